/**
 * `admit`: decides one call and records the decision. Whatever the call spends or raises is committed with that
 * record, and only then does the caller get the arguments to run.
 */

import { outgoing } from "../../core/decide.ts";
import type { Handover } from "../../core/deliver.ts";
import { MayflowError } from "../../core/errors.ts";
import { ANYONE, BOTTOM, join, type Label, lowerTrust } from "../../core/label.ts";
import type { Decision, Fault } from "../../core/question.ts";
import { learntFromVerdict } from "../../core/reveal.ts";
import { BadData, copy, isPlain, NO_LIMITS } from "../../data/data.ts";
import { explainStop } from "../../explain/refusal.ts";
import { remediesFor } from "../../explain/remedies.ts";
import { hasFixedLabel } from "../../policy/rule-shape.ts";
import { type Draft, draftRelease, makeRelease } from "../grants/releases.ts";
import { closeRequest, type Frozen, ownRequest, type RequestRow } from "../grants/requests.ts";
import { noteMailedLinks } from "../grants/vouch-links.ts";
import { type Delivery, deliveryOf, FROM_CONTEXT, type Origin } from "../modes.ts";
import { issue } from "../settle/ticket.ts";
import { type Attempt, type Context, raise, withContext } from "../state/contexts.ts";
import { inOrder, type Session } from "../state/engine.ts";
import { keep } from "../state/places.ts";
import { type DecisionRecord, recordId } from "../state/records.ts";
import type { Admission, Args, Call, Refusal, Resume, Ticket } from "../types.ts";
import { recordOf } from "./decision-record.ts";
import { type Examined, examine } from "./examine.ts";
import { freezeProspects, freezeStop } from "./freeze-stop.ts";
import { askCandidate, consult, type Judged, judge, REJECTED } from "./judge.ts";
import { inspectedLabel, prepare, type Submitted } from "./prepare.ts";
import { learntFromShared, noteSharedChanges } from "./shared-use.ts";

async function refuse(attempt: Attempt, { examined, decision, request }: Judged, id: string): Promise<Refusal> {
  const { call, origin, delivery, objections } = examined.prepared;
  const retry = async (omit: readonly string[]): Promise<Decision> => {
    const isKept = ([name]: [string, unknown]): boolean => !omit.includes(name);
    const args = Object.fromEntries(Object.entries(call.args ?? {}).filter(isKept));
    const from = "args" in origin ? { ...origin, args: new Map([...origin.args].filter(isKept)) } : origin;
    const again = await prepare(attempt, { call: { ...call, args }, origin: from, delivery, objections });
    return (await judge(await examine(again))).decision;
  };
  const stop = freezeStop(examined, decision);
  const remedies =
    origin.kind === "recorded" ? [] : remediesFor(await freezeProspects(examined, stop, request?.id, retry));
  return explainStop(stop, remedies, id, request?.id);
}

function handoverOf(origin: Origin, delivery: Delivery, observed: boolean): Handover {
  if (origin.kind === "unplaced") return "checked";
  if (observed || delivery === "unchecked") return "whole";
  if (origin.kind === "tracked") return "to-tracker";
  return delivery === "opened" ? "opened" : "checked";
}

function ticketFor(
  { prepared, question, argumentsLabel, hide, recalls }: Examined,
  id: string,
  context: Context,
  observed: boolean,
  record?: DecisionRecord,
): Ticket {
  const { contract, scope, control, origin, delivery, values } = prepared;
  const held = [...values.values()].flat();
  return issue({
    decision: id,
    context: context.id,
    contract,
    scope,
    control,
    known: context.stored.label,
    argumentsLabel,
    reads: question.reads,
    chosen: lowerTrust(control.trust, argumentsLabel.trust),
    hasNoHandles: held.length === 0 && argumentsLabel.restrictions.length === 0,
    // What a secret argument fetches has a label of its own, unless the contract fixes it.
    labelDependsOnSecret: held.some(({ labelDependsOnSecret }) => labelDependsOnSecret || !hasFixedLabel(contract)),
    hide: origin.kind === "tracked" ? delivery === "hidden" && !observed : hide && origin.kind !== "recorded",
    saysDone: hide && delivery === "shown" && contract.returns.status,
    recalls,
    handover: handoverOf(origin, delivery, observed),
    isUnplaced: origin.kind === "unplaced" || undefined,
    record,
  });
}

/** A verdict tells the model something of each handle that a check looked into, or whose label hangs on a secret. */
function toldBy({ examined: { prepared, mentions }, decision }: Judged, probed = false): Label {
  if (prepared.labels.size === 0) return BOTTOM;
  const failed = (name: string): boolean =>
    prepared.faults.some(({ code, argument }) => argument === name && code !== "unknown_handle") ||
    mentions.get(ANYONE)?.some(({ unaccounted, byContent }) => unaccounted === name && byContent) === true;
  const handles = [...prepared.values].flatMap(([name, held]) =>
    held.map(({ label, labelDependsOnSecret }) => ({
      label,
      couldCauseRefusal: labelDependsOnSecret || probed || failed(name),
    })),
  );
  return learntFromVerdict(inspectedLabel(prepared), handles, decision.verdict === "allow");
}

async function decideAndRecord(attempt: Attempt, submitted: Submitted, resumed?: RequestRow): Promise<Admission> {
  const { session, tx, context } = attempt;
  const { engine } = session;
  const { call, origin, objections } = submitted;
  const id = recordId(context.id);
  let prepared = await prepare(attempt, submitted);
  const cause = { decision: id, tool: prepared.contract.key, at: Date.now() };
  const fromShared = await learntFromShared(prepared, cause);
  if (fromShared !== BOTTOM) prepared = { ...prepared, control: join(prepared.control, fromShared) };
  let draft: Draft | undefined;
  let probed: boolean | undefined;
  if (prepared.contract.kind === "release") ({ prepared, draft, probed } = await draftRelease(prepared));

  let judged = await judge(await examine(prepared));
  // A release is never merely observed: it would make a value with a label that nobody authorised.
  const isUnplaced = origin.kind === "unplaced";
  // Without its arguments or its look-ups, a contract cannot label the result.
  const isLabelled = !prepared.faults.some(({ code }) => code === "unfinished" || code === "bad_arguments");
  const hasRun = origin.kind === "recorded" || origin.kind === "already-ran" || (isUnplaced && isLabelled);
  // Where only a part is observed, that part must not be able to edit the policy of the rest.
  const isWaved =
    prepared.rules.onlyObserves(prepared.contract.key, session.principal.tenant) &&
    !prepared.faults.some(({ code }) => code === "protected");
  const observed =
    hasRun ||
    ((engine.host.observe === true || isWaved) && prepared.contract.kind !== "release" && objections.length === 0);
  const candidate =
    engine.candidate && !draft ? await askCandidate(attempt, submitted, engine.candidate, judged) : undefined;
  if (judged.decision.verdict === "ask" && !observed)
    judged = await consult(judged, id, draft ? { output: draft.output } : prepared.run);
  const { examined, decision, request } = judged;
  const allowed = decision.verdict === "allow";
  // A resumed call that now needs another request, or none, must not run a second time on the old one.
  if (resumed && resumed.id !== request?.id && (allowed || request))
    closeRequest(attempt, resumed, allowed ? "used" : "void");

  const runs = allowed || observed;
  const released = allowed && draft ? makeRelease(prepared, draft, id, decision.used) : undefined;
  let kept: string[] | undefined;
  if (runs && !isUnplaced) {
    for (const [key, total] of examined.counters) tx.write(key, total);
    if (examined.keeps.length > 0) kept = await keep(attempt, examined.keeps, outgoing(examined.question), id);
    await noteSharedChanges(prepared, examined.argumentsLabel);
    // Anything but a mere read waits for its record to reach the disk.
    tx.durable ||= prepared.contract.effect;
    noteMailedLinks(examined);
    tx.lazy = examined.mentions.size === 0;
  }
  const joinsNow = origin.kind !== "tracked" && origin.kind !== "recorded";
  const learnt = joinsNow
    ? join(toldBy(judged, probed), runs && !isUnplaced ? examined.labelKnownBeforeCall : BOTTOM)
    : BOTTOM;
  const raised = raise(engine, tx, context, join(learnt, fromShared), cause);

  let record: DecisionRecord | undefined;
  if (engine.journal.logs) {
    record = recordOf(examined, decision, id);
    if (request || released || kept || (observed && !allowed)) {
      record = {
        ...record,
        kept,
        request: request?.id,
        receipt: released?.receipt,
        observed: (observed && !allowed) || undefined,
      };
    }
    if (candidate) record = { ...record, candidate };
    tx.records.push(record);
  }
  const refusal = allowed ? undefined : await refuse(attempt, judged, id);
  if (refusal && !runs) return { ok: false, refusal };
  // The tool gets a copy of its own, so that nothing it does to it can change how its result is labelled.
  const args = (draft ? {} : copy(prepared.run, undefined, NO_LIMITS)) as Record<string, unknown>;
  return {
    ok: true,
    ticket: ticketFor(examined, id, raised, observed, record),
    call,
    args,
    observed: refusal,
    released,
  };
}

/** Copies the arguments before anything is awaited, so that what is checked is what runs. */
function freeze(submitted: Submitted): Submitted {
  const { call } = submitted;
  if (typeof ("tool" in call ? call.tool : call.channel) !== "string") {
    throw new MayflowError("misuse", 'A call needs a "tool" or a "channel".');
  }
  try {
    if (call.args !== undefined && call.args !== null && !isPlain(call.args))
      throw new BadData("they are not an object");
    return { ...submitted, call: { ...call, args: copy(call.args ?? {}) as Args } };
  } catch (error) {
    if (!(error instanceof BadData)) throw error;
    const fault: Fault = { check: "operation", code: "bad_arguments", rule: error.message };
    return { ...submitted, call: { ...call, args: {}, schema: undefined }, objections: [fault] };
  }
}

async function resume(attempt: Attempt, request: unknown): Promise<Admission> {
  const row = await ownRequest(attempt, request);
  if (!row) {
    const objections = [{ check: "operation", code: "unknown_request" } as const];
    return decideAndRecord(attempt, {
      call: { channel: "resume" },
      origin: FROM_CONTEXT,
      delivery: "shown",
      objections,
    });
  }
  const { call } = attempt.session.engine.keys.unseal<Frozen>(row.sealed);
  const objections: Fault[] = row.state === "rejected" ? [REJECTED] : [];
  return decideAndRecord(attempt, { call, origin: FROM_CONTEXT, delivery: deliveryOf(call), objections }, row);
}

/** A resumed call comes from the context, and is delivered as it first was to be. */
export async function admit(
  session: Session,
  call: Call | Resume,
  origin: Origin,
  delivery: Delivery,
  objections: readonly Fault[] = [],
): Promise<Admission> {
  const request = (call as Partial<Resume>).resume;
  const submitted = request === undefined ? freeze({ call: call as Call, origin, delivery, objections }) : undefined;
  return inOrder(session, () =>
    withContext(session, (attempt) => (submitted ? decideAndRecord(attempt, submitted) : resume(attempt, request))),
  );
}
