/** `mayflow console`: the console alone, for the person at this machine. */
import { Command } from "commander";
import { portOption } from "../../hosts/http/options.ts";
import { stateOption } from "../options.ts";

export const command: Command = new Command("console")
  .addOption(stateOption())
  .addOption(portOption(0))
  .option("--as <name>", "who you are (default: the policy's principal)")
  .action(async (options) => (await import("../../hosts/http/run.ts")).runConsole(options));
