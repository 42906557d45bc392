/** The gateway's own tools: only those that the policy makes useful, and none that approves, accepts or resets. */

import { type AgentTool, agentTools, asksPeople, resultText, usesHandles } from "../../api/agent-tools.ts";
import { kernelOf } from "../../api/flow.ts";
import { portOf } from "../../api/task.ts";
import type { Call, Result } from "../../kernel/port.ts";
import type { Entry } from "./catalog.ts";
import type { Exchange } from "./clients/exchange.ts";
import type { Hub, OwnTool } from "./hub.ts";
import { planTool } from "./plan-tool.ts";
import type { Fields, Reply } from "./protocol.ts";
import { refusedTool, textOf, toolError } from "./shapes.ts";
import { callServerTool, completeTool, findTool } from "./tools.ts";

export const isOwnName = (name: string): boolean => name.startsWith("mayflow_") || name === "run_plan";

const replyOf = (result: Result): Reply =>
  result.ok ? { result: { content: [textOf(resultText(result))] } } : refusedTool(result.refusal);

/** A tool of one text argument. */
function simpleTool(
  name: string,
  description: string,
  argument: string,
  run: (exchange: Exchange, text: string) => Promise<Reply>,
): OwnTool {
  const inputSchema = { type: "object", properties: { [argument]: { type: "string" } }, required: [argument] };
  return {
    name,
    define: async () => ({ name, description, inputSchema }),
    call: async (exchange, { [argument]: text }) =>
      typeof text === "string" ? run(exchange, text) : toolError(`mayflow: ${name} needs "${argument}", as a string.`),
  };
}

/** The tool that would run this call, or why none can. */
async function toolFor(hub: Hub, call: Call): Promise<Entry | string> {
  const known = hub.catalog
    .known("tools")
    .find(({ server, name }) => server.name === call.server && "tool" in call && name === call.tool);
  if (known) return findTool(hub, known.shownAs);
  return "mayflow: that request is not for a tool of this gateway. Make the same call again instead.";
}

async function resume(hub: Hub, exchange: Exchange, request: string): Promise<Reply> {
  // A client may have a gateway for each server, all with this tool.
  const waiting = await portOf(hub.task).waitingCall(request);
  const found = waiting && "tool" in waiting ? await toolFor(hub, waiting) : undefined;
  if (typeof found === "string") return toolError(found);
  const admission = await hub.relay.admit(exchange, { resume: request });
  if (!admission.ok) return refusedTool(admission.refusal);
  const { call, ticket, released } = admission;
  if (released) {
    const result = await portOf(hub.task).execute(admission, () => {});
    return replyOf(result.ok ? { ...result, value: released.handle } : result);
  }
  const entry = found ?? (await toolFor(hub, call));
  if (typeof entry !== "string") return completeTool(hub, exchange, entry, admission);
  await hub.task.settle(ticket, { error: "not run" });
  return toolError(entry);
}

function fromRuntime(hub: Hub, { name, description, inputSchema, run }: AgentTool): OwnTool {
  return {
    name,
    define: async () => ({ name, description, inputSchema: inputSchema as Fields }),
    async call(exchange, args) {
      let result = await run(hub.task, args);
      const request = result.ok ? undefined : result.refusal.request;
      if (request && (await hub.relay.askPerson(exchange, request))) result = await run(hub.task, args);
      if (name !== "mayflow_status" || !result.ok) return replyOf(result);
      const servers = hub.servers.map((server) => `Server ${server.name}: ${server.status}`);
      return replyOf({ ...result, value: [result.value, ...servers].join("\n") });
    },
  };
}

function hiddenTool(hub: Hub): OwnTool {
  const name = "mayflow_call_hidden";
  const description =
    "Calls a tool and gives a handle in place of its result, which then does not restrict this conversation. Use it for data that you only pass on.";
  const properties = { tool: { type: "string" }, arguments: { type: "object" } };
  return {
    name,
    define: async () => ({ name, description, inputSchema: { type: "object", properties, required: ["tool"] } }),
    call: (exchange, args) => callServerTool(hub, exchange, String(args.tool), args.arguments, { hide: true }),
  };
}

const RESUME = "Runs a call that a person has approved, exactly as it was first written. Give the id of its request.";
const FORK =
  "Gives a job to a sub-agent that has the same tools. What it reads does not restrict this conversation. Its answer comes back as a handle.";

export function ownTools(hub: Hub): OwnTool[] {
  const { rules, options } = kernelOf(hub.flow);
  const { policy } = rules;
  const plans = hub.options.plans ? [planTool(hub)] : [];
  if (options.observe) return plans;
  const tools = agentTools(hub.task).map((tool) => fromRuntime(hub, tool));
  if (usesHandles(policy)) tools.push(hiddenTool(hub));
  if (asksPeople(policy))
    tools.push(simpleTool("mayflow_resume", RESUME, "request", (exchange, id) => resume(hub, exchange, id)));
  if (policy.extraction?.url) {
    const fork = async (exchange: Exchange, job: string) =>
      replyOf(await (await import("./fork.ts")).fork(hub, exchange, job));
    tools.push(simpleTool("mayflow_fork", FORK, "instruction", fork));
  }
  return [...tools, ...plans];
}
