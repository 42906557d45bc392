/**
 * A request on its way to a server. Whatever the server says meanwhile is part of that call's result, and is labelled
 * as such before the client hears it. A question is the server's output too, and its answer is a flow to the server.
 */
import { portOf, type Task } from "../../api/task.ts";
import type { Ticket } from "../../kernel/port.ts";
import type { Exchange } from "./clients/exchange.ts";
import { Stopped } from "./failures.ts";
import { type Fields, LIMITS, type Question } from "./protocol.ts";

export interface Flight {
  readonly exchange: Exchange;
  readonly task: Task;
  /** Absent when the result is not the client's to see, as in a plan or a fork: then it hears nothing of the call. */
  readonly ticket: Ticket | undefined;
  /** How many messages wait for their check. */
  backlog: number;
  /** The last message that is still ahead of the result, if there has been any. */
  ahead?: Promise<unknown>;
}

/**
 * Whether the client may have a message whole. As text it takes the strictest label of any part of the result that it
 * may quote; `null` quotes none, and takes the base label. Messages are checked in order, and before the result.
 */
export function passes(flight: Flight, text: string | null | Promise<string>): Promise<boolean> {
  const { exchange, task, ticket } = flight;
  if (!ticket || exchange.over || flight.backlog >= LIMITS.backlog) return Promise.resolve(false);
  flight.backlog++;
  const passed = Promise.all([text, flight.ahead])
    .then(([chunk]) => portOf(task).settle(ticket, { chunk }))
    .catch(() => undefined)
    .then((settled) => {
      flight.backlog--;
      return settled?.ok === true && !settled.rebuilt;
    });
  flight.ahead = passed;
  return passed;
}

/** The question as the client may have it. It may quote any call that is running, so it takes all of their labels. */
export async function checkQuestion(
  task: Task,
  server: string,
  question: Question,
  flights: readonly Flight[],
  key?: string,
): Promise<Question> {
  const { method, params } = question;
  // A request for roots says nothing, once its parameters are gone. Its key is the only text left.
  const wordless = method === "roots/list";
  if (wordless && key === undefined) return { method };
  const text = JSON.stringify([key, question]);
  if ((await Promise.all(flights.map((flight) => passes(flight, text)))).includes(false)) throw new Stopped();
  if (wordless) return { method, params: {} };
  const result = await task.call({ server, channel: "messages", args: { method } }, () => params);
  if (!result.ok) throw new Stopped(result.refusal);
  if (result.rebuilt) throw new Stopped();
  return question;
}

/** The copy of `reply` that the server may have. */
export async function checkReply(task: Task, server: string, reply: Fields): Promise<Fields> {
  const admission = await task.admit({ server, channel: "replies", args: { reply } });
  if (!admission.ok) throw new Stopped(admission.refusal);
  await task.settle(admission.ticket, { value: null });
  return admission.args.reply as Fields;
}
