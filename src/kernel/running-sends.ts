/**
 * An effect that reads a place, as for an attachment, was judged by the label that the place had then. Until it is
 * settled, this process lets nothing stricter be stored there, or the effect could carry that out.
 */
import { MayflowError } from "../core/errors.ts";
import { BOTTOM, covers, joinAll, type Label } from "../core/label.ts";
import type { Pending } from "./settle/ticket.ts";
import type { Engine } from "./state/engine.ts";
import { overlap } from "./state/places.ts";

interface Send {
  readonly places: readonly string[];
  readonly label: Label;
  readonly until: number;
}

/** In milliseconds. A caller that runs a tool itself may never settle it. */
const UNSETTLED_FOR = 10 * 60_000;

/** By the id of their decisions. */
const running = new WeakMap<Engine, Map<string, Send>>();

function sendsOf(engine: Engine): Map<string, Send> {
  const sends = running.get(engine) ?? new Map<string, Send>();
  running.set(engine, sends);
  for (const [decision, { until }] of sends) if (until < Date.now()) sends.delete(decision);
  return sends;
}

const sentBy = ({ control = BOTTOM, argumentsLabel, reads }: Pending): Label =>
  joinAll([control, argumentsLabel, reads]);

export function beginSend(engine: Engine, call: Pending, lasts = UNSETTLED_FOR): void {
  if (!call.contract.effect || call.recalls.length === 0) return;
  sendsOf(engine).set(call.decision, { places: call.recalls, label: sentBy(call), until: Date.now() + lasts });
}

export const endSend = (engine: Engine, { decision }: Pending): void => void running.get(engine)?.delete(decision);

/** Whether data with this label, if it were stored in these places, could leave with a call that was judged without it. */
export const isBeingSent = (engine: Engine, places: readonly string[], label: Label): boolean =>
  places.length > 0 &&
  [...sendsOf(engine).values()].some((send) => !covers(send.label, label) && overlap(send.places, places));

/** For a tool that is run here. Another conversation's send may have been admitted together with it, so this looks again. */
export function keepApartFromSends(engine: Engine, call: Pending): void {
  if (call.keeps?.length && isBeingSent(engine, call.keeps, sentBy(call)))
    throw new MayflowError("busy", "This call did not run, since another is still using that place. Try again.");
  beginSend(engine, call, Number.POSITIVE_INFINITY);
}
