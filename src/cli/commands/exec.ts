/** The help for `mayflow exec`. The entry file runs the command itself, without loading this parser. */
import { Command } from "commander";
import { policyOption, stateOption } from "../options.ts";

export const command = new Command("exec")
  .argument("<command>", "one Bash command line, after --")
  .addOption(policyOption())
  .addOption(stateOption())
  .requiredOption("--session <id>", "the conversation, as its hook knows it")
  .option("--principal <name>", "whom the agent works for (default: the policy's, or this user)")
  .option("--purpose <name>", "what the work is for")
  .option("--task <name>", "the policy's task")
  .option("--claude-code", "the command is the script that Claude Code gives its shell prefix");
