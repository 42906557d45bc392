/**
 * An `ask` that the host puts to the person itself. We hear no answer: if the person agrees the call simply runs, and
 * its after-call event is the evidence.
 */
import { outgoing } from "../../core/decide.ts";
import { admit } from "../../kernel/admit/admit.ts";
import { examine } from "../../kernel/admit/examine.ts";
import { knownParty } from "../../kernel/admit/parties.ts";
import { prepare } from "../../kernel/admit/prepare.ts";
import { answerRequest, findRow } from "../../kernel/grants/approvals.ts";
import { closeRequest, isLive, REQUESTS, type RequestRow, speaksFor } from "../../kernel/grants/requests.ts";
import { loadContext, raise } from "../../kernel/state/contexts.ts";
import type { Session } from "../../kernel/state/engine.ts";
import { keep } from "../../kernel/state/places.ts";
import type { Admission, Call } from "../../kernel/types.ts";

/** Whoever sits at the host is the principal, so its prompt will do only where their word alone is enough. */
export async function principalMayAnswer({ engine, principal, purpose }: Session, request: string): Promise<boolean> {
  const person = knownParty({ engine, rules: engine.rules, principal, purpose }, principal.id);
  const row = await findRow(engine, request);
  return row?.needs.every((need) => need.authority.count === 1 && speaksFor(person, need, principal)) === true;
}

/** The call may run with no further event, so the label of its result counts from now, whatever the answer. */
export function expectResult(session: Session, call: Call, decision: string): Promise<void> {
  const { engine, tenant } = session;
  return engine.journal.transact(tenant, async (tx) => {
    const context = await loadContext(session, tx);
    const { early, keeps, prepared, question } = await examine(await prepare({ session, tx, context }, call, {}));
    const origin = { decision, tool: prepared.contract.key, at: question.now };
    raise(engine, tx, context, early, origin);
    // A file that may be about to hold a secret is marked now. Mere distrust waits, or a "no" would mark it for good.
    const sent = outgoing(question);
    if (keeps.length > 0 && sent.restrictions.length > 0) await keep(engine, tx, keeps, sent, context.stored, decision);
  });
}

/** Records a call that has run already, so that its labels count whatever the verdict. */
export function admitAsRun(session: Session, call: Call): Promise<Admission> {
  const { engine } = session;
  return admit({ ...session, engine: { ...engine, host: { ...engine.host, observe: true } } }, call);
}

/** Records the person's approval, and the call as one that ran. The approval is spent, so no second call can use it. */
export async function recordRun(session: Session, request: string, call: Call): Promise<Admission> {
  const { engine, tenant, principal } = session;
  const row = await findRow(engine, request);
  if (row?.state === "pending" && isLive(row)) {
    await answerRequest(engine, request, { by: principal.id, approve: true, credential: "the host's prompt" });
  }
  await engine.journal.transact(tenant, async (tx) => {
    const approved = await tx.read<RequestRow>(REQUESTS + request);
    if (approved) closeRequest({ tx }, approved, "used");
  });
  return admitAsRun(session, call);
}
