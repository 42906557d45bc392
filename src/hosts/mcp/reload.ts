/** Reloads the policy when its file changes. A broken edit is reported, and the last good policy stays in force. */
import { unwatchFile, watchFile } from "node:fs";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { reasonOf } from "./failures.ts";

const POLL_MS = 300;

/** Returns the function that stops it. Polling follows the path through editors that save by renaming, and symlinks. */
export function reloadOnChange(flow: Flow, warn: (message: string) => void): () => void {
  const file = kernelOf(flow).files.policy as string;
  let reloading = Promise.resolve();
  const reload = async () => {
    const before = flow.policy;
    try {
      await flow.reload();
      if (flow.policy !== before) warn(`Policy ${flow.policy.slice(0, 8)} is now in force.`);
    } catch (error) {
      warn(`The policy was not reloaded, so ${before.slice(0, 8)} stays in force.\n${reasonOf(error)}`);
    }
  };
  const changed = () => {
    reloading = reloading.then(reload);
  };
  watchFile(file, { interval: POLL_MS, persistent: false }, changed);
  return () => unwatchFile(file, changed);
}
