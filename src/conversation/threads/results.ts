/** A result that a client sends. It reaches the model only as `settle` gives it. */
import { resultText } from "../../api/agent-tools.ts";
import { MayflowError } from "../../core/errors.ts";
import { asText } from "../../data/data.ts";
import type { Call, Port, Return, Settled, Ticket } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { type CallEntry, identityOf, type ResultEntry } from "./entry.ts";
import type { Thread } from "./find-thread.ts";
import { callOf } from "./tools.ts";

export interface IssuedCall {
  /** As the model wrote it, with its handles. */
  readonly call: Call;
  readonly ticket: string;
}

const NO_CALL = "mayflow withheld this result: it answers no call that is known here, so its label is unknown.";

/** A call's row is named by all of its content. An id alone may also be that of another call in the context. */
export const digestOf = ({ port }: Thread, call: CallEntry): string => port.kernel.digest(identityOf(call));

/** OpenAI's formats cannot mark a failure, so frameworks say it in words. */
const readsAsFailure = (data: unknown): boolean =>
  typeof data === "string"
    ? /^\W*(an error|\w*error|\w*exception|traceback|failed)\b/i.test(data.slice(0, 80))
    : Boolean(own(data, "error") ?? own(data, "isError"));

/** A `chunk` is labelled as a value is, but confirms no success: it satisfies no `after`, and vouches for nothing. */
function outcomeOf({ part, asData }: ResultEntry): Return {
  const data = asData ? asData(part.value) : part.value;
  if (part.failed) return { error: data };
  return readsAsFailure(data) ? { chunk: data } : { value: data };
}

async function settleUnplaced(port: Port, call: Call, outcome: Return): Promise<[Settled, Ticket?]> {
  const admission = await port.admit(call, { kind: "unplaced" }, "shown");
  return admission.ok ? [await port.settle(admission.ticket, outcome), admission.ticket] : [admission];
}

async function settle(thread: Thread, result: ResultEntry, call: CallEntry | undefined): Promise<[Settled?, Ticket?]> {
  const { port, rows } = thread;
  const outcome = outcomeOf(result);
  const digest = call ? digestOf(thread, call) : new Map(thread.stored?.unanswered).get(result.part.id);
  const issued = digest && (await rows.readSealed<IssuedCall>(thread.keyHere("call", digest)));
  if (!issued) {
    if (!call) return [];
    // The result may echo what filled the call, whose label the context lacks while a view stands in the call's place.
    const [filled] = await rows.labels("parts", [[identityOf(call)]]);
    if (filled) await port.taint(filled, "#history");
    return settleUnplaced(port, callOf(port.kernel.rules, call.part), outcome);
  }
  // This row is committed with the result's passages. A failure may come between that and the spending of the ticket.
  const noted = thread.keyHere("seen", `ticket ${issued.ticket}`);
  try {
    const ticket = port.unsealTicket(issued.ticket);
    const settled = await port.settle(ticket, outcome);
    rows.put(noted, {});
    return [settled, ticket];
  } catch (error) {
    if (!(error instanceof MayflowError && error.code === "bad_ticket")) throw error;
    // The call has had its result, which the client has since cut or changed.
    const [settled, ticket] = await settleUnplaced(port, issued.call, outcome);
    // A piece that can no longer be labelled must not make the words of the whole unreadable.
    const [isNoted] = await rows.read([noted]);
    return [settled, settled.ok || !isNoted ? ticket : undefined];
  }
}

/** Gives the text that the model gets in the result's place, or nothing if the result goes on as it is. */
export async function takeInResult(
  thread: Thread,
  result: ResultEntry,
  call: CallEntry | undefined,
): Promise<string | undefined> {
  const { port, quotes } = thread;
  const [settled, ticket] = await settle(thread, result, call);
  if (!settled) return NO_CALL;
  const instead = settled.ok && !settled.rebuilt ? undefined : resultText(settled);
  // The client holds all of the result, also what the model does not get, and may paste it into a prompt.
  if (ticket) quotes.keep(asText(result.part.value), port.wholeLabel(ticket), instead);
  if (settled.ok && instead) quotes.keep(asText(settled.value), (await thread.now()).label);
  return instead;
}
