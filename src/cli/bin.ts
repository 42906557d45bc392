#!/usr/bin/env node
/** The entry of the `mayflow` command. A hook runs before every tool call, so it skips all that the others load. */
import { launchHook } from "../hosts/hooks/launch.ts";

const [command, ...words] = process.argv.slice(2);
if (command === "hook" && !words.includes("--help") && !words.includes("-h")) launchHook(words);
else void import("./main.ts");
