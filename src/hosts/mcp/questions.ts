/** A server's requests to the client: the request is that server's output, and the reply is a flow to that server. */

import type { Task } from "../../api/task.ts";
import type { Refusal } from "../../kernel/port.ts";
import type { Question } from "./clients/exchange.ts";
import { CODE, capabilityFor, type Fields, fieldsOf, RpcError } from "./protocol.ts";
import type { Greeting } from "./servers/handshake.ts";
import type { Server } from "./servers/server.ts";

/** Carries a refusal out of a call that had already begun. */
export class Stopped extends RpcError {
  readonly refusal: Refusal | undefined;

  constructor(refusal?: Refusal) {
    const message =
      refusal?.message ?? "mayflow withheld the server's question, which the policy keeps from this model.";
    super(CODE.refused, message, refusal && { code: refusal.code, decision: refusal.decision });
    this.refusal = refusal;
  }
}

export function supports({ capabilities }: Greeting, { method, params }: Question): boolean {
  const declared = capabilities[capabilityFor(method) ?? ""];
  if (!declared || method !== "elicitation/create") return !!declared;
  const { form, url } = fieldsOf(declared);
  return params?.mode === "url" ? !!url : !!form || !url;
}

/** The question as the client may have it. It may quote any call that is running, so it takes all of their labels. */
export async function checkQuestion(
  task: Task,
  server: Server,
  question: Question,
  flights: readonly { passes(text: string): Promise<boolean> }[],
  key?: string,
): Promise<Question> {
  // A request for roots says nothing, once its parameters are gone. Its key is the only text left.
  const wordless = question.method === "roots/list";
  if (wordless && key === undefined) return { method: question.method };
  const text = JSON.stringify([key, question]);
  const passed = await Promise.all(flights.map((flight) => flight.passes(text)));
  if (passed.includes(false)) throw new Stopped();
  if (wordless) return { method: question.method, params: {} };
  const args = { method: question.method };
  const result = await task.call({ server: server.name, channel: "messages", args }, () => question.params);
  if (!result.ok) throw new Stopped(result.refusal);
  if (result.rebuilt) throw new Stopped();
  return question;
}

/** The copy of `reply` that the server may have. */
export async function checkReply(task: Task, server: Server, reply: Fields): Promise<Fields> {
  const admission = await task.admit({ server: server.name, channel: "replies", args: { reply } });
  if (!admission.ok) throw new Stopped(admission.refusal);
  await task.settle(admission.ticket, { value: null });
  return admission.args.reply as Fields;
}
