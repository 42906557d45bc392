/** One line on a terminal that shows a long command at work. Where standard error is no terminal, it shows nothing. */
import type { Log } from "../audit/log.ts";

const EVERY = 500;
const WIPE = "\r\x1b[K";

let last = performance.now();
let showing = false;

export function showProgress(count: number, what: string): void {
  if (!process.stderr.isTTY || performance.now() - last < EVERY) return;
  process.stderr.write(`${WIPE}${count.toLocaleString("en")} ${what}…`);
  [last, showing] = [performance.now(), true];
}

/** Comes before any other output. */
export function clearProgress(): void {
  if (showing) process.stderr.write(WIPE);
  showing = false;
}

/** Every long command on a store walks its log or its rows, so counting what is read covers them all. */
export function countReads(store: Log["store"]): void {
  const [entries, list] = [store.entries.bind(store), store.list.bind(store)];
  let count = 0;
  function counted<T>(page: T[]): T[] {
    count += page.length;
    if (page.length > 1) showProgress(count, "records read");
    return page;
  }
  store.entries = (range) => entries(range).then(counted);
  store.list = (prefix, page) => list(prefix, page).then(counted);
}
