/** `run_plan` over the servers' tools. Each call of a plan is decided on its own; the interpreter loads when first used. */
import type { Exchange } from "./clients/exchange.ts";
import type { Hub } from "./hub.ts";
import type { OwnTool } from "./own-tools.ts";
import type { Fields } from "./protocol.ts";
import { textOf } from "./shapes.ts";
import { offeredTools, shownTool } from "./shown-tool.ts";
import { runAdmitted } from "./tools.ts";

/** Without an exchange it can only be described. */
async function build(hub: Hub, exchange?: Exchange) {
  const tools = offeredTools(hub).map((entry) => {
    const { name, description, inputSchema } = shownTool(hub, entry, "plan");
    const outputSchema = entry.definition.outputSchema as Fields | undefined;
    const run = (args: Fields) => runAdmitted(hub, exchange as Exchange, name, args);
    return { name, server: entry.server.name, tool: entry.name, description, inputSchema, outputSchema, run };
  });
  return (await import("../plan/index.ts")).planTool(tools, { task: hub.task });
}

export const planTool = (hub: Hub): OwnTool => ({
  name: "run_plan",
  async define() {
    const { name, description, inputSchema } = await build(hub);
    return { name, description, inputSchema };
  },
  async call(exchange, args) {
    const tool = await build(hub, exchange);
    for (let input = args; ; ) {
      const { text, isError, outcome } = await tool.call(hub.task, input);
      const paused = outcome.status === "paused" ? outcome : undefined;
      const request = paused?.refusal.request;
      if (request && (await hub.relay.askPerson(exchange, request))) input = { ...args, resume: paused.plan };
      else return { result: { content: [textOf(text)], isError } };
    }
  },
});
