/** Carries labels between two gateways in signed envelopes. What is not in the envelope, such as progress, is not sent. */

import { portOf } from "../../api/task.ts";
import { label } from "../../core/label.ts";
import type { Admitted } from "../../kernel/port.ts";
import { ENVELOPE, openCall, signCall } from "../boundaries/mcp.ts";
import type { Job } from "./hub.ts";
import { type Fields, fieldsOf, type Reply, without } from "./protocol.ts";
import type { Answered } from "./relay.ts";
import { type Destination, send } from "./send.ts";
import { textOf } from "./shapes.ts";

const opened = (message: Fields): Fields => {
  const _meta = without(fieldsOf(message._meta), ENVELOPE);
  return { ...message, _meta: Object.keys(_meta).length > 0 ? _meta : undefined };
};

/** Sends an admitted call to a server that the policy lists as a callee. Undefined for any other server. */
export async function sendSigned(job: Job, admitted: Admitted, to: Destination): Promise<Answered | undefined> {
  const sealed = await signCall(job.task, admitted, to.server.name, to.params);
  if (!sealed) return undefined;
  const port = portOf(job.task);
  const { isTracked, control, contract } = port.describe(admitted.ticket);
  // The callee keeps one context for this conversation, so its later replies would tell whether a plan made this call.
  if (isTracked && control)
    await port.taint(label("task", control.restrictions), contract.key, admitted.ticket.decision);
  const { result, error } = await send(job, { ...to, params: sealed.params });
  return { result: result && opened(result), error, provenance: sealed.provenance(result) };
}

/** Makes a caller's call in the task that its envelope names, and signs whatever comes of it. */
export async function answerSigned(
  job: Job,
  params: Fields,
  call: (job: Job, params: Fields) => Promise<Reply>,
): Promise<Reply> {
  const caller = await openCall(job.flow, params, portOf(job.task).task);
  if (!caller) return call(job, params);
  const { result, error } = await call({ ...job, task: caller.task, isSilent: true }, opened(params));
  // Anything else in the result would travel with no signature.
  const answer: Fields = result ?? { content: [textOf(String(error?.message))], isError: true };
  const { content = [], structuredContent, isError } = answer;
  return { result: await caller.seal({ content, structuredContent, isError }) };
}
