/** Raises a context for a reason other than a result, as when a plan fails on a secret. */

import type { Label } from "../../core/label.ts";
import { recordId } from "../../store/records.ts";
import { raise, withContextInOrder } from "./contexts.ts";
import type { Session } from "./engine.ts";

/** `tool` is what `status` will name as the cause, and `decision` the record that explains it. */
export function raiseContext(session: Session, label: Label, tool: string, decision?: string): Promise<void> {
  return withContextInOrder(session, async ({ engine, principal, tx, context }) => {
    const id = recordId(context.id);
    const raised = raise(engine, tx, context, label, { decision: id, tool, at: Date.now() });
    if (raised === context) return;
    const details = { tool, decision, label: raised.stored.id };
    tx.records.push({ kind: "event", id, at: Date.now(), event: "learn", by: principal.id, details });
  });
}
