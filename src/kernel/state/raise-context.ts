/** Raises a context for a reason other than a result, as when a plan fails on a secret. */

import type { Label } from "../../core/label.ts";
import { recordId } from "../../store/records.ts";
import { raise, withContextInOrder } from "./contexts.ts";
import type { Session } from "./engine.ts";
import { shareFailure } from "./shared-state.ts";

function learn(
  session: Session,
  label: Label,
  tool: string,
  decision: string | undefined,
  isFailure: boolean,
): Promise<void> {
  return withContextInOrder(session, async (attempt) => {
    const { engine, principal, tx, context } = attempt;
    const id = recordId(context.id);
    const cause = { decision: id, tool, at: Date.now() };
    const raised = raise(engine, tx, context, label, cause);
    if (raised === context) return;
    if (isFailure) await shareFailure(attempt, label, cause);
    const details = { tool, decision, label: raised.stored.id };
    tx.records.push({ kind: "event", id, at: Date.now(), event: "learn", by: principal.id, details });
  });
}

/** `tool` is what `status` will name as the cause, and `decision` the record that explains it. */
export function raiseContext(session: Session, label: Label, tool: string, decision?: string): Promise<void> {
  return learn(session, label, tool, decision, false);
}

/** The same, for a label that only a failure brings. In a fork, the contexts above it take it too. */
export function raiseByFailure(session: Session, label: Label, tool: string, decision?: string): Promise<void> {
  return learn(session, label, tool, decision, true);
}
