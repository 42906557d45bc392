/** `run_plan` over the servers' tools. Each call of a plan is decided on its own; the interpreter loads when first used. */
import type { PlanTool } from "../../plan/tools.ts";
import { transport } from "../../plan/transport.ts";
import type { Entry } from "./catalog.ts";
import type { Exchange } from "./clients/exchange.ts";
import type { Hub, OwnTool } from "./hub.ts";
import type { Fields } from "./protocol.ts";
import { textOf } from "./shapes.ts";
import { offeredTools, shownTool } from "./shown-tool.ts";
import { callOf, sendPlanned } from "./tools.ts";

async function over(hub: Hub, tools: readonly PlanTool[]) {
  return (await import("../../plan/index.ts")).planTool(tools, { task: hub.task });
}

/** As the planner is told of it, which is without its pinned arguments. */
const described = (hub: Hub, entry: Entry): PlanTool => ({
  ...shownTool(hub, entry, "plan"),
  outputSchema: entry.definition.outputSchema as Fields | undefined,
  run() {},
});

/** As it is checked and run, which is like any other call of it. */
function runnable(hub: Hub, exchange: Exchange, entry: Entry): PlanTool {
  const { server, tool, schema } = callOf(entry, {});
  const run = transport((admitted) => sendPlanned(hub, exchange, entry.shownAs, admitted));
  return { name: entry.shownAs, server, tool, inputSchema: schema, run };
}

export const planTool = (hub: Hub): OwnTool => ({
  name: "run_plan",
  async define() {
    const tools = offeredTools(hub).map((entry) => described(hub, entry));
    const { name, description, inputSchema } = await over(hub, tools);
    return { name, description, inputSchema };
  },
  async call(exchange, args) {
    const tools = offeredTools(hub).map((entry) => runnable(hub, exchange, entry));
    const tool = await over(hub, tools);
    for (let input = args; ; ) {
      const { text, isError, outcome } = await tool.call(hub.task, input);
      const paused = outcome.status === "paused" ? outcome : undefined;
      const request = paused?.refusal.request;
      if (request && (await hub.relay.askPerson(exchange, request))) input = { ...args, resume: paused.plan };
      else return { result: { content: [textOf(text)], isError } };
    }
  },
});
