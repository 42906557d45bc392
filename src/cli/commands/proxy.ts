/** `mayflow proxy`: guards an agent at its model's API. */
import { Command } from "commander";
import { portOption } from "../../hosts/http/options.ts";
import { proxyOptions } from "../../hosts/proxy/options.ts";
import type { CommandOptions } from "../../hosts/proxy/run.ts";
import { policyOption, print, stateOption } from "../options.ts";

const PORT = 7438;

export const command: Command = new Command("proxy")
  .addOption(policyOption())
  .addOption(stateOption())
  .addOption(portOption(PORT))
  .option("--principal <name>", "whom the agent acts for (default: the policy's)")
  .option("--purpose <name>", "the purpose (default: the policy's)")
  .option("--task <name>", "the task (default: the policy's)")
  .option("--observe", "record what would be stopped, and stop nothing")
  .action(async (options: CommandOptions) => (await import("../../hosts/proxy/run.ts")).runProxy(options, print));
for (const option of proxyOptions(true)) command.addOption(option);
