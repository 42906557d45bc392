/**
 * `admit`: decides one call and records the decision. Whatever the call spends or raises is committed with that
 * record, and only then does the caller get the arguments to run.
 */

import { judgedToRead, outgoing } from "../../core/decide.ts";
import { MayflowError } from "../../core/errors.ts";
import { BOTTOM, join } from "../../core/label.ts";
import type { Decision, Fault } from "../../core/question.ts";
import { BadData, copy, isPlain, NO_LIMITS } from "../../data/data.ts";
import { explainStop } from "../../explain/refusal.ts";
import { remediesFor } from "../../explain/remedies.ts";
import { recordId } from "../../store/records.ts";
import { type Drafted, draftRelease, makeRelease } from "../grants/releases.ts";
import { closeRequest, type Frozen, ownRequest, type RequestRow } from "../grants/requests.ts";
import { noteMailedLinks } from "../grants/vouch-links.ts";
import { type Delivery, deliveryOf, FROM_CONTEXT, type Origin } from "../modes.ts";
import { type Attempt, withContextInOrder } from "../state/contexts.ts";
import type { Session } from "../state/engine.ts";
import { keep } from "../state/places.ts";
import { beginSend } from "../state/sends.ts";
import type { Admission, Args, Call, Refusal, Resume } from "../types.ts";
import { recordOf } from "./decision-record.ts";
import { examine, isOnlyObserved, isSend } from "./examine.ts";
import { freezeProspects, freezeStop } from "./freeze-stop.ts";
import { askCandidate, consult, type Judged, judge, REJECTED } from "./judge.ts";
import { type Prepared, prepare, type Submitted } from "./prepare.ts";
import { raiseByVerdict } from "./raise-by-verdict.ts";
import { keptLabelDependsOnSecret, learntFromShared, noteSharedChanges } from "./shared-use.ts";
import { ticketFor } from "./ticket-for.ts";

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

/** Whether the call goes ahead whatever its verdict: it has run already, or is only observed. */
function runsAnyway(prepared: Prepared): boolean {
  const { engine, origin, contract, faults, objections } = prepared;
  const has = (code: Fault["code"]): boolean => faults.some((fault) => fault.code === code);
  if (origin.kind === "recorded" || origin.kind === "already-ran") return true;
  // Without its arguments or its look-ups, a contract cannot label the result.
  if (origin.kind === "unplaced" && !has("unfinished") && !has("bad_arguments")) return true;
  // A release is never merely observed: it would make a value with a label that nobody authorised.
  if (contract.kind === "release" || objections.length > 0) return false;
  // Where only a part is observed, that part must not be able to edit the policy of the rest.
  return engine.host.observe === true || (isOnlyObserved(prepared) && !has("protected"));
}

/** Notes all that a call which is about to run uses up or changes. Gives the keys of the places that it writes to. */
async function spend({ examined, request }: Judged, id: string): Promise<string[] | undefined> {
  const { prepared, declared, question, counters, mentions } = examined;
  const { tx, contract } = prepared;
  for (const [key, total] of counters) tx.write(key, total);
  const kept =
    declared.keeps.length > 0
      ? await keep(prepared, declared.keeps, outgoing(question), id, keptLabelDependsOnSecret(examined))
      : undefined;
  // A person's yes is to what the places hold now, and not to all data with the same label.
  if (isSend(examined)) await beginSend(prepared, id, declared.recalls, request ? BOTTOM : judgedToRead(question));
  await noteSharedChanges(examined);
  noteMailedLinks(examined);
  // Anything but a mere read waits for its record to reach the disk.
  tx.durable ||= contract.effect;
  tx.lazy = mentions.size === 0;
  return kept;
}

async function decideAndRecord(attempt: Attempt, submitted: Submitted, resumed?: RequestRow): Promise<Admission> {
  const { engine, tx, context } = attempt;
  const { call, origin } = submitted;
  const id = recordId(context.id);
  const asWritten = await prepare(attempt, submitted);
  const cause = { decision: id, tool: asWritten.contract.key, at: Date.now() };
  const fromShared = await learntFromShared(asWritten, cause);
  const chosen = fromShared === BOTTOM ? asWritten : { ...asWritten, control: join(asWritten.control, fromShared) };
  const {
    prepared,
    draft,
    probed = false,
  }: Drafted = chosen.contract.kind === "release" ? await draftRelease(chosen) : { prepared: chosen };

  let judged = await judge(await examine(prepared));
  const isObserved = runsAnyway(prepared);
  const candidate =
    engine.candidate && !draft ? await askCandidate(attempt, submitted, engine.candidate, judged) : undefined;
  if (judged.decision.verdict === "ask" && !isObserved)
    judged = await consult(judged, id, draft ? { output: draft.output } : prepared.run);
  const { examined, decision, request } = judged;
  const isAllowed = decision.verdict === "allow";
  // A resumed call that now needs another request, or none, must not run a second time on the old one.
  if (resumed && resumed.id !== request?.id && (isAllowed || request))
    closeRequest(tx, resumed, isAllowed ? "used" : "void");

  const released = isAllowed && draft ? makeRelease(prepared, draft, id, decision.used) : undefined;
  const runs = isAllowed || isObserved;
  const kept = runs && origin.kind !== "unplaced" ? await spend(judged, id) : undefined;
  const raised = await raiseByVerdict(judged, { cause, runs, probed, fromShared });

  const observed = (isObserved && !isAllowed) || undefined;
  const aftermath = { kept, request: request?.id, receipt: released?.receipt, observed, candidate };
  const record = engine.journal.logs ? Object.assign(recordOf(examined, decision, id), aftermath) : undefined;
  if (record) tx.records.push(record);
  const refusal = isAllowed ? undefined : await refuse(attempt, judged, id);
  if (refusal && !runs) return { ok: false, refusal };
  // The tool gets a copy of its own, so that nothing it does to it can change how its result is labelled.
  const args = (draft ? {} : copy(prepared.run, undefined, NO_LIMITS)) as Record<string, unknown>;
  const ticket = ticketFor(examined, id, raised, isObserved, record);
  return { ok: true, ticket, call, args, observed: refusal, released };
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
  const { call } = attempt.engine.keys.unseal<Frozen>(row.sealed);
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
  return withContextInOrder(session, (attempt) =>
    submitted ? decideAndRecord(attempt, submitted) : resume(attempt, request),
  );
}
