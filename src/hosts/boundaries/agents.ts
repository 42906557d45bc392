/** Messages to and from other agents and services, as `{ payload, envelope }` over HTTP or anything that carries JSON. */

import { type Flow, kernelOf } from "../../api/flow.ts";
import { portOf, type Task } from "../../api/task.ts";
import { History } from "../../conversation/history.ts";
import { MayflowError } from "../../core/errors.ts";
import { FROM_CONTEXT, Reported, type Result } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { wholeBody } from "./body.ts";
import { type AgentMessage, openRequest, type Received, signRequest } from "./envelope.ts";

/** A URL to post to, or a function that delivers a message and gives the reply. */
export type Transport = string | URL | ((message: AgentMessage) => Promise<unknown>);

async function post(url: string | URL, message: AgentMessage, signal?: AbortSignal): Promise<unknown> {
  const headers = { "content-type": "application/json" };
  // The host named this address for the agent, not wherever it may point.
  const init = { method: "POST", headers, body: JSON.stringify(message), redirect: "error", signal } as const;
  const response = await fetch(url, init);
  const body = await wholeBody(response);
  if (!response.ok) throw new MayflowError("agent_failed", `The agent answered with status ${response.status}.`);
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new MayflowError("agent_failed", "The agent's reply is not JSON.");
  }
}

/**
 * Sends a payload to the recipient `agent:TO`, and gives the payload of its reply, whose label joins the context.
 *
 * @example
 * const reply = await askAgent(task, "billing", { question }, "https://billing.internal/ask");
 */
export async function askAgent<T = unknown>(
  task: Task,
  to: string,
  payload: unknown,
  transport: Transport,
  { signal }: { readonly signal?: AbortSignal } = {},
): Promise<Result<T>> {
  const port = portOf(task);
  const admitted = await port.admitAsking({ channel: "agent", args: { to, payload } }, FROM_CONTEXT, "shown");
  if (!admitted.ok) return admitted;
  const request = await signRequest(port, admitted, to, admitted.args.payload);
  const message = { payload: admitted.args.payload, envelope: request?.envelope };
  const result = await port.execute(admitted, async () => {
    try {
      const reply = await (typeof transport === "function" ? transport(message) : post(transport, message, signal));
      return new Reported({ value: own(reply, "payload") ?? null }, request?.provenance(Object(reply)));
    } catch (error) {
      // What `post` throws holds nothing of the reply. Another transport's error may, and no envelope labels that.
      return new Reported({ error }, typeof transport === "function" ? request?.provenance() : undefined);
    }
  });
  if (result.ok && result.failed) throw result.value;
  return result as Result<T>;
}

/** Takes in a caller's message, parsed from JSON. Throws `bad_envelope` if its envelope is missing, altered or foreign. */
export async function receive(
  flow: Flow,
  message: unknown,
  options: { readonly task?: string } = {},
): Promise<Received> {
  const payload = own(message, "payload");
  const received = await openRequest(kernelOf(flow), options.task, own(message, "envelope"), payload);
  // Its label is in the context now, so a model may be given it as a prompt.
  await new History(portOf(received.task)).remember([{ role: "user", data: payload }]);
  return received;
}
