#!/usr/bin/env node
/** The entry of the `mayflow` command. A hook runs before every tool call, so it skips all that the others load. */
import type * as Hook from "../hosts/hooks/process.ts";

const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
const [command, ...words] = process.argv.slice(2);
if (command === "hook" && !words.includes("--help") && !words.includes("-h")) {
  void (require("./hook.cjs") as typeof Hook).runHook(words);
} else void import("./main.ts");
