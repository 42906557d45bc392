/**
 * An effect that reads a place, as for an attachment, was judged by the label that the place had then. Until it ends,
 * this process stores nothing stricter there, or the effect could carry that out.
 */
import { MayflowError } from "../core/errors.ts";
import { BOTTOM, covers, joinAll, type Label } from "../core/label.ts";
import type { Pending } from "./settle/ticket.ts";
import type { Engine } from "./state/engine.ts";
import { overlap } from "./state/places.ts";

const running = new WeakMap<Engine, Set<Pending>>();

const sentBy = ({ control = BOTTOM, argumentsLabel, reads }: Pending): Label =>
  joinAll([control, argumentsLabel, reads]);

export async function apartFromSends<T>(engine: Engine, call: Pending, work: () => T): Promise<T> {
  const sends = running.get(engine) ?? new Set<Pending>();
  const { keeps = [], recalls, contract } = call;
  for (const send of keeps.length > 0 ? sends : []) {
    if (!covers(sentBy(send), sentBy(call)) && overlap(send.recalls, keeps))
      throw new MayflowError("busy", "This call did not run, since another is still using that place. Try again.");
  }
  if (contract.effect && recalls.length > 0) running.set(engine, sends.add(call));
  try {
    return await work();
  } finally {
    sends.delete(call);
  }
}
