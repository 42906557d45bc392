/** Carries labels between two gateways in signed envelopes. What is not in the envelope, such as progress, is not sent. */
import { ENVELOPE, openCall, sealCall } from "../boundaries/mcp.ts";
import { sessionOf } from "../runtime/task.ts";
import type { Admitted } from "../runtime/types.ts";
import type { Exchange } from "./clients/exchange.ts";
import type { Destination } from "./flights.ts";
import type { Hub } from "./hub.ts";
import { type Fields, fieldsOf, type Reply, without } from "./protocol.ts";
import { type Shape, textOf } from "./shapes.ts";

const opened = (message: Fields): Fields => {
  const _meta = without(fieldsOf(message._meta), ENVELOPE);
  return { ...message, _meta: Object.keys(_meta).length > 0 ? _meta : undefined };
};

/** Runs an admitted call on a server that the policy lists as a callee. Undefined for any other server. */
export async function completeSealed(
  { task, relay }: Hub,
  exchange: Exchange,
  admitted: Admitted,
  shape: Shape,
  destination: Destination,
): Promise<Reply | undefined> {
  const sealed = await sealCall(task, admitted, destination.server.name, destination.params);
  if (!sealed) return undefined;
  const run = () => relay.fly(exchange, { ...destination, params: sealed.params });
  const reply = await relay.complete(admitted, { ...shape, knowledge: sealed.knowledge }, run);
  return reply.result ? { result: opened(reply.result) } : reply;
}

/** Makes a caller's call in the task that its envelope names, and signs whatever comes of it. */
export async function answerSealed(
  hub: Hub,
  params: Fields,
  call: (hub: Hub, params: Fields) => Promise<Reply>,
): Promise<Reply> {
  const caller = await openCall(hub.flow, params, sessionOf(hub.task).task);
  if (!caller) return call(hub, params);
  const { task } = caller;
  const { result, error } = await call(
    { ...hub, task, relay: hub.relay.within(task, { silent: true }) },
    opened(params),
  );
  // Anything else in the result would travel with no signature.
  const {
    content = [],
    structuredContent,
    isError,
  } = result ?? { content: [textOf(String(error?.message))], isError: true };
  return { result: await caller.seal({ content, structuredContent, isError }) };
}
