/** Envelopes in the `_meta` of an MCP tool call and its result, so that one gateway behind another keeps labels. */

import { type Flow, kernelOf } from "../../api/flow.ts";
import { portOf, type Task } from "../../api/task.ts";
import type { Admitted, Provenance } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { openRequest, peersOf, signRequest } from "./envelope.ts";

export const ENVELOPE = "mayflow/envelope";

type Message = Readonly<Record<string, unknown>>;

// Each revision of the protocol adds fields on the way, so only those that hold data are signed.
const callPayload = (params: Message): object => ({ name: params.name, arguments: params.arguments ?? {} });
const resultPayload = ({ content = [], structuredContent, isError }: Message): object => ({
  content,
  structuredContent,
  isError: isError === true,
});

const withEnvelope = (message: Message, envelope: string): Message => ({
  ...message,
  _meta: { ...(message._meta as object | undefined), [ENVELOPE]: envelope },
});

/** For an admitted call to a server that the policy lists under `callees`: what to send, and how to settle the result. */
export async function signCall(
  task: Task,
  admitted: Admitted,
  server: string,
  params: Message,
): Promise<{ params: Message; provenance(result?: Message): Provenance } | undefined> {
  const request = await signRequest(portOf(task), admitted, server, callPayload(params));
  if (!request) return undefined;
  return {
    params: withEnvelope(params, request.envelope),
    provenance: (result) =>
      request.provenance(result && { payload: resultPayload(result), envelope: own(result._meta, ENVELOPE) }),
  };
}

/** Where the policy lists `callers`: the task to run a call under, and how to sign its result. Throws `bad_envelope`. */
export async function openCall(
  flow: Flow,
  params: Message,
  task?: string,
): Promise<{ task: Task; seal(result: Message): Promise<Message> } | undefined> {
  const kernel = kernelOf(flow);
  if (peersOf(kernel, "callers").length === 0) return undefined;
  const received = await openRequest(kernel, task, own(params._meta, ENVELOPE), callPayload(params));
  return {
    task: received.task,
    async seal(result) {
      const sealed = await received.reply(resultPayload(result));
      if (!sealed.ok) return { content: [{ type: "text", text: sealed.refusal.message }], isError: true };
      return withEnvelope({ ...result, ...(sealed.message.payload as object) }, sealed.message.envelope);
    },
  };
}
