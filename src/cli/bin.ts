#!/usr/bin/env node
/** The entry of the `mayflow` command. `hook` and `exec` run for every tool call, so they skip all that the others load. */
import type * as Exec from "../hosts/exec/client.ts";
import type * as Hook from "./hook.ts";

const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
const [command, ...words] = process.argv.slice(2);
const wantsHelp = words
  .slice(0, words.includes("--") ? words.indexOf("--") : undefined)
  .some((word) => /^(--help|-h)$/.test(word));
if (command === "hook" && !wantsHelp) void (require("./hook.cjs") as typeof Hook).run(words);
else if (command === "exec" && !wantsHelp) void (require("./exec.cjs") as typeof Exec).runExec(words);
else void import("./main.ts");
