/** Calls that wait for a person while the conversation goes on, perhaps for hours and in another process. */

import { resultText } from "../api/agent-tools.ts";
import { asText } from "../data/data.ts";
import { type Admission, FROM_CONTEXT, fromTurn, type LabelId, type Port, type TurnToken } from "../kernel/port.ts";
import { UNSAFE_storedTurn } from "../kernel/unsafe.ts";
import { own } from "../policy/evaluate.ts";
import type { ToolCall } from "./parts.ts";

/** A tool of the host's, not guarded: whoever runs it has admitted the call. */
export interface HostTool {
  readonly name: string;
  readonly inputSchema?: object;
  run(args: Record<string, unknown>): unknown;
  /** What a model is shown of a whole result, where the host keeps some of that to itself. */
  render?(value: unknown, args: unknown): unknown;
}

export const requestOf = (admission: Admission): string | undefined =>
  admission.ok ? undefined : admission.refusal.request;

/** Admits a call of a turn. If it must wait, that turn is kept with its request: later reads cannot have shaped it. */
export async function admitOfTurn(
  port: Port,
  { tool, args }: Omit<ToolCall, "id">,
  turn: TurnToken,
): Promise<Admission> {
  const admission = await port.admitAsking({ tool, args: args as never }, fromTurn(turn), "shown");
  const request = requestOf(admission);
  if (request) await port.table<LabelId>("paused/").put(request, turn.id);
  return admission;
}

/** Deletes a row that holds a turn, and gives that turn. So it serves once, however many ask at the same time. */
export async function takeTurn(port: Port, row: string): Promise<TurnToken | undefined> {
  const id = await port.table<LabelId>("paused/").change(async (rows) => {
    const found = await rows.read(row);
    if (found !== undefined) rows.write(row, undefined);
    return found;
  });
  return id === undefined ? undefined : UNSAFE_storedTurn(port, id);
}

/** Runs an admitted call, and gives the words that a model gets for its result, its error or its refusal. */
export async function runAsText(port: Port, admission: Admission, tool?: HostTool): Promise<string> {
  const result = admission.ok ? await port.execute(admission, (args) => tool?.run(args)) : admission;
  if (!admission.ok || !result.ok) return resultText(result);
  const { value, rebuilt } = result;
  if ("threw" in result) return `The tool failed: ${value instanceof Error ? value.message : asText(value)}`;
  if (rebuilt || !tool?.render) return resultText(result);
  const rendered = await tool.render(value, admission.call.args);
  return asText(own(rendered, "value") ?? rendered ?? value);
}

/** Takes up a request's call, exactly as it was written. A request that is open afterwards is added to `waiting`. */
export async function resumeRequest(
  port: Port,
  request: string,
  tools: readonly HostTool[],
  waiting: string[] = [],
): Promise<string> {
  const call = await port.waitingCall(request);
  const tool = tools.find(({ name }) => call && "tool" in call && call.server === undefined && call.tool === name);
  // Admitting it would spend the approval.
  if (call && !tool && !("channel" in call && call.channel.startsWith("release:")))
    return "mayflow cannot run that call from here. Make the same call again.";
  const turn = tool && (await takeTurn(port, request));
  const admission =
    tool && turn
      ? await admitOfTurn(port, { tool: tool.name, args: call?.args }, turn)
      : await port.admit({ resume: request }, FROM_CONTEXT, "shown");
  waiting.push(requestOf(admission) ?? "");
  return runAsText(port, admission, tool);
}
