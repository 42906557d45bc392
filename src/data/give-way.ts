/** SQLite answers without yielding, so a long search would keep every other caller of its process waiting. */
import { setImmediate } from "node:timers";

const SLICE = 2;

let since = 0;

/** Lets other work run, if this has had the process for some milliseconds. A driver also frees its memory only then. */
export async function giveWay(): Promise<void> {
  if (performance.now() - since < SLICE) return;
  await new Promise((resolve) => setImmediate(resolve));
  since = performance.now();
}
