/** A sub-agent in a fork, on the policy's extraction endpoint. That model is a sink, so each turn of it is a call. */

import { type ChatMessage, chat } from "../../api/chat.ts";
import { ownTools, type ToolDefinition } from "../../conversation/own-tools.ts";
import { MayflowError } from "../../core/errors.ts";
import { asText } from "../../data/data.ts";
import type { Result } from "../../kernel/port.ts";
import type { Extraction } from "../../policy/types.ts";
import type { Job } from "./hub.ts";
import { type Fields, isFields, type Reply } from "./protocol.ts";
import { shownTool } from "./shown-tool.ts";
import { toolValue } from "./tool-value.ts";
import { callServerTool } from "./tools.ts";

const MOST_TURNS = 24;
const SYSTEM = {
  role: "system",
  content: "Do the job that you are given with your tools, then answer with its result alone.",
};

type ChildTool = ToolDefinition & { run(args: Fields): Promise<string> };

function textIn({ result, error }: Reply): string {
  const text = result ? asText(toolValue(result)) : error?.message;
  return `${result && !result.isError ? "" : "Error: "}${text}`;
}

/** A sub-agent calls a server's tool as a client does, in its own context. The client hears nothing of it. */
function toolsOf(job: Job): ChildTool[] {
  const theirs = job.catalog.offered("tools").map((entry) => ({
    ...shownTool(job, entry),
    run: async (args: Fields) => textIn(await callServerTool({ ...job, isSilent: true }, entry.shownAs, args)),
  }));
  return [...theirs, ...ownTools(job.task).filter(({ name }) => name === "mayflow_open")];
}

async function outcomeOf(tool: ChildTool | undefined, written: string): Promise<string> {
  if (!tool) return "There is no such tool.";
  try {
    const args: unknown = JSON.parse(written || "{}");
    return isFields(args) ? await tool.run(args) : "The arguments must be an object.";
  } catch (error) {
    return `Error: ${(error as Error).message}`;
  }
}

async function work(job: Job, instruction: string): Promise<string> {
  const endpoint = job.kernel.rules.policy.extraction as Extraction;
  const available = toolsOf(job);
  const tools = available.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }));
  // The instruction is no argument of the call, or a handle in it would be filled in, and hide the model's reply.
  const history: ChatMessage[] = [{ role: "user", content: instruction }];
  const call = { channel: "model", args: { model: endpoint.model ?? "extraction" } };
  for (let turn = 0; turn < MOST_TURNS && !job.exchange.over; turn++) {
    const reply = await job.task.call(call, () => chat(endpoint, { messages: [SYSTEM, ...history], tools }));
    if (!reply.ok) throw new MayflowError("refused", reply.refusal.message);
    const { content, tool_calls: calls = [] } = reply.value;
    if (!calls?.length) return content ?? "";
    history.push({ role: "assistant", content, tool_calls: calls });
    for (const { id, function: called } of calls) {
      const tool = available.find(({ name }) => name === called?.name);
      history.push({ role: "tool", tool_call_id: id, content: await outcomeOf(tool, called?.arguments) });
    }
  }
  throw new MayflowError("limit", `The sub-agent did not finish in ${MOST_TURNS} turns.`);
}

export const fork = (job: Job, instruction: string): Promise<Result> =>
  job.task.fork((task) => work({ ...job, task }, instruction), { hide: true });
