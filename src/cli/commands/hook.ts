/** The help for `mayflow hook`. The entry file runs the hook itself, without loading this parser. */
import { Argument, Command } from "commander";
import { HOSTS } from "../../hosts/hooks/agents/index.ts";
import { policyOption, stateOption } from "../options.ts";

export const command = new Command("hook")
  .addArgument(new Argument("<host>", "the agent that calls it").choices(Object.keys(HOSTS)))
  .addOption(policyOption())
  .addOption(stateOption())
  .option("--principal <name>", "whom the agent works for (default: the policy's, or this user)")
  .option("--purpose <name>", "what the work is for")
  .option("--task <name>", "the policy's task")
  .option("--gateway <servers>", "servers that are mayflow's gateway, where the host's settings files do not list them")
  .option("--observe", "record what would be stopped, and stop nothing");
