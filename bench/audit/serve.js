// `mayflow serve` on one of the stores, for the length of some work.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { MIA } from "./stores.js";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

export async function serving(store, work) {
  const state = ["--state", store.state];
  const args = [CLI, "serve", "--policy", store.policy, "--port", "0", ...state];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  try {
    const [url] = /http:\S+\d/.exec((await Promise.race([once(child.stdout, "data"), closed])).toString());
    const key = (...options) =>
      execFileSync(process.execPath, [CLI, "keys", "create", MIA, ...options, ...state], { stdio: "pipe" })
        .toString()
        .trim();
    return await work({ ...store, url, key });
  } finally {
    child.kill();
    await closed;
  }
}
