/**
 * An `ask` that the host puts to the person itself. We hear no answer: if the person agrees the call simply runs, and
 * its after-call event is the evidence.
 */

import { outgoing } from "../../core/decide.ts";
import { speaksFor } from "../../core/endorse-standing.ts";
import { examine } from "../admit/examine.ts";
import { knownParty } from "../admit/parties.ts";
import { prepare } from "../admit/prepare.ts";
import { FROM_CONTEXT } from "../modes.ts";
import { raise, withContext } from "../state/contexts.ts";
import type { Engine, Session } from "../state/engine.ts";
import { keep } from "../state/places.ts";
import type { Call } from "../types.ts";
import { answerRequest, findRow } from "./approvals.ts";
import { closeRequest, isLive, REQUESTS, type RequestRow } from "./requests.ts";

/** Whoever sits at the host is the principal, so its prompt will do only where their word alone is enough. */
export async function principalMayAnswer({ engine, principal }: Session, request: string): Promise<boolean> {
  const person = knownParty({ rules: engine.rules, principal }, principal.id);
  const row = await findRow(engine, request);
  return row?.needs.every((need) => need.authority.count === 1 && speaksFor(person, need, principal.id)) === true;
}

/** The call may run with no further event, so the label of its result counts from now, whatever the answer. */
export function expectResult(session: Session, call: Call, decision: string): Promise<void> {
  return withContext(session, async (attempt) => {
    const { engine, tx, context } = attempt;
    const submitted = { call, origin: FROM_CONTEXT, delivery: "unchecked", objections: [] } as const;
    const { labelKnownBeforeCall, declared, prepared, question } = await examine(await prepare(attempt, submitted));
    const origin = { decision, tool: prepared.contract.key, at: question.now };
    raise(engine, tx, context, labelKnownBeforeCall, origin);
    // A file that may be about to hold a secret is marked now. Mere distrust waits, or a "no" would mark it for good.
    const sent = outgoing(question);
    if (declared.keeps.length > 0 && sent.restrictions.length > 0)
      await keep(attempt, declared.keeps, sent, decision, false);
  });
}

/** Records the principal's approval, and spends it, so that no second call can use it. */
export async function spendHostApproval(engine: Engine, request: string): Promise<void> {
  const row = await findRow(engine, request);
  if (!row) return;
  if (row.state === "pending" && isLive(row))
    await answerRequest(engine, request, {
      by: row.principal.id,
      approve: true,
      forConversation: true,
      credential: "the host's prompt",
    });
  await engine.journal.transact(row.tenant, async (tx) => {
    const approved = await tx.read<RequestRow>(REQUESTS + request);
    if (approved) closeRequest(tx, approved, "used");
  });
}
