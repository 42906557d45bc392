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

interface Send {
  readonly decision: string;
  /** Sealed. */
  readonly places: string;
  readonly label: LabelId;
  readonly expires: number;
}

export const SENDS = "sending/";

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

/** Begins a send that was judged with this label, or lets it last longer. With no label, ends it. */
export async function noteSend(
  attempt: Attempt,
  { decision, recalls }: Pick<Pending, "decision" | "recalls">,
  sent: Label | undefined,
): Promise<void> {
  const { engine, tx, context } = attempt;
  const label = sent && engine.labels.saveAsDifference(tx, sent, [context.stored]);
  for (const { key, group, sends } of await rowsFor(attempt, recalls)) {
    const rest = sends.filter((each) => each.decision !== decision);
    if (label) rest.push({ decision, places: engine.keys.seal(group), label, expires: Date.now() + SEND_LASTS });
    tx.write(key, rest.length > 0 ? rest : undefined);
  }
}

/** For a tool that is run here: its send lasts for as long as `work` does. */
export async function whileSending<T>(session: Session, call: Pending, work: () => Promise<T>): Promise<T> {
  if (!call.isSending) return work();
  const sent = joinAll([call.control ?? BOTTOM, call.argumentsLabel, call.reads]);
  // If the store fails now, so will each write that the note is there to stop.
  const prolong = () => withContext(session, (attempt) => noteSend(attempt, call, sent)).catch(() => {});
  const timer = setInterval(prolong, SEND_LASTS / 3).unref();
  return work().finally(() => clearInterval(timer));
}

/** Whether data with this label, if it were stored in these places, could leave with a call that was judged without it. */
export async function isBeingSent(attempt: Attempt, places: readonly string[], stored: Label): Promise<boolean> {
  const { labels, keys } = attempt.engine;
  for (const { group, sends } of await rowsFor(attempt, places)) {
    for (const send of sends)
      if (!covers(await labels.load(send.label), stored) && overlap(keys.unseal(send.places), group)) return true;
  }
  return false;
}
