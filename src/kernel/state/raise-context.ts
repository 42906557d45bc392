/** Raises a context for a reason other than a result, as when a plan fails on a secret. */

import type { Label } from "../../core/label.ts";
import { raise, withContext } from "./contexts.ts";
import { inOrder, type Session } from "./engine.ts";
import { recordId } from "./records.ts";

/** `tool` is what `status` will name as the cause, and `decision` the record that explains it. */
export function raiseContext(session: Session, label: Label, tool: string, decision?: string): Promise<void> {
  const { engine, principal } = session;
  return inOrder(session, () =>
    withContext(session, async ({ tx, context }) => {
      const id = recordId(context.id);
      const raised = raise(engine, tx, context, label, { decision: id, tool, at: Date.now() });
      if (raised === context) return;
      const details = { tool, decision, label: raised.stored.id };
      tx.records.push({ kind: "event", id, at: Date.now(), event: "learn", by: principal.id, details });
    }),
  );
}
