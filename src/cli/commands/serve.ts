/** `mayflow serve`: the service for a team. */
import { Command } from "commander";
import { origin, portOption, SERVICE_PORT, wholeNumber } from "../../hosts/http/options.ts";
import type { ServeOptions } from "../../hosts/http/run.ts";
import { proxyOptions } from "../../hosts/proxy/options.ts";
import { policyOption, stateOption } from "../options.ts";

export const command: Command = new Command("serve")
  .addOption(policyOption())
  .addOption(stateOption())
  .addOption(portOption(SERVICE_PORT))
  .option("--host <address>", "the address to listen on", "127.0.0.1")
  .option("--url <url>", "where people reach it, behind a proxy", origin)
  .option("--servers <file>", "offer these MCP servers at /mcp")
  .option("--plans", "offer the tool run_plan there")
  .option("--observe", "record what would be stopped, and stop nothing")
  .option("--rate <number>", "requests a second for each principal (default: 1000)", wholeNumber(1, 1e9))
  .option("--webhook <url>", "tell this URL of each request for approval, signed with $MAYFLOW_WEBHOOK_SECRET")
  .option("--issuer <url>", "accept JWTs of this OpenID Connect issuer")
  .option("--audience <name>", "the audience that they must name")
  .option("--jwks <file or url>", "the issuer's keys (default: by discovery)")
  .option("--principal-claim <name>", "the claim that names the person (default: email if verified, else sub)")
  .option("--tenant-claim <name>", "the claim that names the tenant")
  .option("--roles-claim <name>", "the claim that lists mayflow:ROLE (default: roles)")
  .action(async (options: ServeOptions) => (await import("../../hosts/http/run.ts")).runService(options));
for (const option of proxyOptions(false)) command.addOption(option);
