/**
 * An effect that reads a place, as for an attachment, is judged by the label that the place has then. Until it is
 * settled, nothing stricter may be stored there, or the effect could carry that out. Each such send is noted in the
 * commit that admits it, and each write reads those notes, so of two that are admitted at once one is decided again.
 */
import { BOTTOM, covers, joinAll, type Label } from "../../core/label.ts";
import type { LabelId } from "../../store/records.ts";
import type { Pending } from "../settle/ticket.ts";
import { type Attempt, withContext } from "./contexts.ts";
import type { Session } from "./engine.ts";
import { overlap } from "./places.ts";
import { holdsTyped, noteChange } from "./shared-state.ts";
import { isTypist, type Typist, typistOf } from "./typed-words.ts";

interface Send {
  readonly decision: string;
  /** Sealed. */
  readonly places: string;
  readonly label: LabelId;
  /** Whose typed words it may carry, though no label says so. */
  readonly typist: Typist;
  readonly expires: number;
}

export const SENDS = "sending/";
export const RUNNING_SENDS = "sends";

/** In milliseconds. A process may die, and a caller that runs a tool itself may never settle it. */
const SEND_LASTS = 10 * 60_000;

/** Places that overlap start alike, so the sends of places with one first step share a row. */
async function rowsFor({ engine, tx }: Attempt, places: readonly string[]) {
  const groups = new Map<string, string[]>();
  for (const place of places) {
    const [first = ""] = place.split("/", 1);
    if (!groups.get(first)?.push(place)) groups.set(first, [place]);
  }
  const keys = [...groups.keys()].map((first) => SENDS + engine.keys.digest(first));
  const rows = await tx.readAll<Send[]>(keys);
  return [...groups.values()].map((group, i) => ({
    key: keys[i] as string,
    group,
    sends: (rows[i] ?? []).filter(({ expires }) => Date.now() < expires),
  }));
}

/** Until it ends, only data that `sent` covers may be stored in these places. */
export async function beginSend(
  attempt: Attempt,
  decision: string,
  places: readonly string[],
  sent: Label,
): Promise<void> {
  const { session, engine, tx, context } = attempt;
  const label = engine.labels.saveAsDifference(tx, sent, [context.stored]);
  const send = { decision, label, typist: typistOf(session), expires: Date.now() + SEND_LASTS };
  for (const { key, group, sends } of await rowsFor(attempt, places))
    tx.write(key, [...sends, { ...send, places: engine.keys.seal(group) }] satisfies Send[]);
}

/** Ends a send now, or after this many milliseconds. One that has ended stays so. */
export async function endSend(attempt: Attempt, { decision, recalls }: Pending, after = 0): Promise<void> {
  const moved = (send: Send): Send[] => (after > 0 ? [{ ...send, expires: Date.now() + after }] : []);
  for (const { key, sends } of await rowsFor(attempt, recalls)) {
    const left = sends.flatMap((send) => (send.decision === decision ? moved(send) : send));
    attempt.tx.write(key, left.length > 0 ? left : undefined);
  }
}

/** For a tool that is run here: its send lasts for as long as `work` does. A server that gave no answer may read on. */
export async function whileSending<T>(session: Session, call: Pending, work: () => Promise<T>): Promise<T> {
  if (!call.isSending) return work();
  // If the store fails now, so will each write that the note is there to stop.
  const prolong = () => withContext(session, (attempt) => endSend(attempt, call, SEND_LASTS)).catch(() => {});
  const timer = setInterval(prolong, SEND_LASTS / 3).unref();
  try {
    return await work();
  } catch (error) {
    if (call.contract.server === undefined) throw error;
    // Settling it now ends nothing. That the place stays in use tells of all that the failure may hang on.
    call.isSending = undefined;
    const sent = joinAll([call.control ?? BOTTOM, call.argumentsLabel, call.reads]);
    await withContext(session, (attempt) => noteChange(attempt, [RUNNING_SENDS], sent));
    await prolong();
    throw error;
  } finally {
    clearInterval(timer);
  }
}

/** Whether data with this label, if it were stored in these places, could leave with a call that was judged without it. */
export async function isBeingSent(attempt: Attempt, places: readonly string[], stored: Label): Promise<boolean> {
  const { labels, keys } = attempt.engine;
  for (const { group, sends } of await rowsFor(attempt, places)) {
    for (const { label, typist } of sends.filter((send) => overlap(keys.unseal(send.places), group))) {
      if (!covers(await labels.load(label), stored)) return true;
      if (!isTypist(attempt.session, typist) && (await holdsTyped(attempt))) return true;
    }
  }
  return false;
}
