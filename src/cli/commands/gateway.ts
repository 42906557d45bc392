/** `mayflow gateway`: the MCP gateway, on stdio or HTTP. */
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { wholeNumber } from "../../hosts/http/options.ts";
import type { CommandOptions } from "../../hosts/mcp/run.ts";
import { policyOption, stateOption } from "../options.ts";

function seconds(text: string): number {
  if (Number(text) > 0 && Number(text) <= 86_400) return Number(text);
  throw new InvalidArgumentError("Expected a number of seconds, up to 86400.");
}

export const command: Command = new Command("gateway")
  .addOption(policyOption())
  .requiredOption("--servers <file>", 'the servers, as { "mcpServers": { ... } }')
  .addOption(stateOption())
  .option("--client <name>", "the client's name; each name has a conversation of its own", "gateway")
  .option("--project <dir>", "give this folder a conversation of its own", (folder) => resolve(folder))
  .option("--conversation <id>", "the conversation, in place of the default")
  .option("--principal <name>", "whom the agent acts for (default: the policy's)")
  .option("--purpose <name>", "what the work is for (default: the policy's)")
  .option("--task <name>", "the task (default: the policy's)")
  .option("--observe", "record what would have been stopped, and STOP NOTHING")
  .option("--plans", "offer the tool run_plan, with which the model runs a short program of calls")
  .option("--no-elicit", "never ask for an approval in the client")
  .option("--no-instructions", "keep the servers' instructions from the client")
  .option("--start-timeout <seconds>", "how long to wait for a slow server (default: 8, or 30 for a lone one)", seconds)
  .option("--call-timeout <seconds>", "give up a call that is silent for this long (default: never)", seconds)
  .option("--server-stderr", "show the servers' standard error, which mayflow does not check")
  .option("--port <number>", "serve Streamable HTTP instead of stdio", wholeNumber(0, 65_535))
  .option("--host <address>", "the address to listen on", "127.0.0.1")
  .option("--allow-host <name...>", "more names that Host and Origin may hold")
  .action(async (options: CommandOptions) => (await import("../../hosts/mcp/run.ts")).runGateway(options));
