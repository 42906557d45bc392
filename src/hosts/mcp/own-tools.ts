/** The gateway's own tools: only those that the policy makes useful, and none that approves, accepts or resets. */
import { type AgentTool, agentTools, asksPeople, resultText, usesHandles } from "../../api/agent-tools.ts";
import { portOf } from "../../api/task.ts";
import type { Call, Result } from "../../kernel/port.ts";
import { transport } from "../../plan/transport.ts";
import { askPerson } from "./ask-person.ts";
import type { Entry } from "./catalog.ts";
import { type Hub, type Job, mayHear } from "./hub.ts";
import type { Fields, Reply } from "./protocol.ts";
import { admit } from "./relay.ts";
import { refusedTool, textOf, toolError } from "./shapes.ts";
import { shownTool } from "./shown-tool.ts";
import { callServerTool, completeTool, findTool, schemaOf, sendPlanned } from "./tools.ts";

interface OwnTool {
  readonly name: string;
  define(): Promise<{ readonly description: string; readonly inputSchema: object }>;
  call(job: Job, args: Fields): Promise<Reply>;
}

const replyOf = (result: Result): Reply =>
  result.ok ? { result: { content: [textOf(resultText(result))] } } : refusedTool(result.refusal);

/** A tool of one text argument. */
function simpleTool(
  name: string,
  description: string,
  argument: string,
  run: (job: Job, text: string) => Promise<Reply>,
): OwnTool {
  const inputSchema = { type: "object", properties: { [argument]: { type: "string" } }, required: [argument] };
  return {
    name,
    define: async () => ({ description, inputSchema }),
    call: async (job, { [argument]: text }) =>
      typeof text === "string" ? run(job, text) : toolError(`mayflow: ${name} needs "${argument}", as a string.`),
  };
}

/** The tool that would run this call, or why none can. */
async function toolFor(hub: Hub, call: Call): Promise<Entry | string> {
  const isCalled = ({ server, name }: Entry) => server.name === call.server && "tool" in call && name === call.tool;
  const known = hub.catalog.known("tools").find(isCalled);
  if (!known) return "mayflow: that request is not for a tool of this gateway. Make the same call again instead.";
  // While the call waited, its server may have changed the tool without saying so.
  if (await mayHear(hub)(known.server)) await hub.catalog.read(known.server, "tools");
  return findTool(hub, known.shownAs);
}

async function resume(job: Job, request: string): Promise<Reply> {
  // A client may have a gateway for each server, all with this tool.
  const waiting = await portOf(job.task).waitingCall(request);
  const isRelease = waiting && "channel" in waiting && waiting.channel.startsWith("release:");
  const entry = waiting && !isRelease ? await toolFor(job, waiting) : undefined;
  if (typeof entry === "string") return toolError(entry);
  const admission = await admit(job, { resume: request });
  if (entry) return completeTool(job, entry, admission);
  if (!admission.ok) return refusedTool(admission.refusal);
  const result = await portOf(job.task).execute(admission, () => {});
  return replyOf(result.ok ? { ...result, value: admission.released?.handle } : result);
}

const fromLibrary = ({ name, description, inputSchema, run }: AgentTool): OwnTool => ({
  name,
  define: async () => ({ description, inputSchema }),
  async call(job, args) {
    let result = await run(job.task, args);
    if (!result.ok && (await askPerson(job, result.refusal.request))) result = await run(job.task, args);
    if (name !== "mayflow_status" || !result.ok) return replyOf(result);
    const servers = job.servers.map((server) => `Server ${server.name}: ${server.status}`);
    return replyOf({ ...result, value: [result.value, ...servers].join("\n") });
  },
});

const HIDDEN: OwnTool = {
  name: "mayflow_call_hidden",
  define: async () => ({
    description:
      "Calls a tool and gives a handle in place of its result, which then does not restrict this conversation. Use it for data that you only pass on.",
    inputSchema: {
      type: "object",
      properties: { tool: { type: "string" }, arguments: { type: "object" } },
      required: ["tool"],
    },
  }),
  call: (job, args) => callServerTool(job, String(args.tool), args.arguments, { hide: true }),
};

const RESUME = simpleTool(
  "mayflow_resume",
  "Runs a call that a person has approved, exactly as it was first written. Give the id of its request.",
  "request",
  resume,
);

const FORK = simpleTool(
  "mayflow_fork",
  "Gives a job to a sub-agent that has the same tools. What it reads does not restrict this conversation. Its answer comes back as a handle.",
  "instruction",
  async (job, instruction) => replyOf(await (await import("./fork.ts")).fork(job, instruction)),
);

/** Each call of a plan is decided on its own. The interpreter loads when it is first used. */
const planTool = (hub: Hub): OwnTool => ({
  name: "run_plan",
  async define() {
    // The planner is told of a tool without its pinned arguments.
    const tools = hub.catalog.offered("tools").map((entry) => ({
      ...shownTool(hub, entry, "plan"),
      outputSchema: entry.definition.outputSchema as Fields | undefined,
      run() {},
    }));
    const { description, inputSchema } = (await import("../../plan/index.ts")).planTool(tools, { task: hub.task });
    return { description, inputSchema };
  },
  async call(job, args) {
    const tools = job.catalog.offered("tools").map((entry) => {
      const run = transport((admitted) => sendPlanned(job, entry, admitted));
      return { name: entry.shownAs, server: entry.server.name, tool: entry.name, inputSchema: schemaOf(entry), run };
    });
    const tool = (await import("../../plan/index.ts")).planTool(tools, { task: job.task });
    for (let input = args; ; ) {
      const { text, isError, outcome } = await tool.call(job.task, input);
      const isAnswered = outcome.status === "paused" && (await askPerson(job, outcome.refusal.request));
      if (!isAnswered) return { result: { content: [textOf(text)], isError } };
      input = { ...args, resume: outcome.plan };
    }
  },
});

export function ownTools(hub: Hub): OwnTool[] {
  const { policy } = hub.kernel.rules;
  const plans = hub.options.plans ? [planTool(hub)] : [];
  if (hub.kernel.options.observe) return plans;
  return [
    ...agentTools(hub.task).map(fromLibrary),
    ...(usesHandles(policy) ? [HIDDEN] : []),
    ...(asksPeople(policy) ? [RESUME] : []),
    ...(policy.extraction?.url ? [FORK] : []),
    ...plans,
  ];
}

export const ownToolNamed = (hub: Hub, name: string): OwnTool | undefined =>
  name.startsWith("mayflow_") || name === "run_plan" ? ownTools(hub).find((tool) => tool.name === name) : undefined;
