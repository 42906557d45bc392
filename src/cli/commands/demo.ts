import { Command } from "commander";

export const command: Command = new Command("demo")
  .description("watch a scripted, hijacked agent on real MCP servers: unguarded, then guarded")
  .action(async () => (await import("../../demo/run.ts")).runDemo());
