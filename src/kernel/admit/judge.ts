/** The verdict on an examined call, with the grants and the approval that it may use. */
import { decide, outgoing } from "../../core/decide.ts";
import type { Decision, Fault, Question } from "../../core/question.ts";
import { reasonsForApprover } from "../../explain/approver-reasons.ts";
import type { Rules } from "../../policy/rules.ts";
import type { DecisionRecord } from "../../store/records.ts";
import { authoritiesFor, stillNames } from "../grants/authorities.ts";
import {
  approvedGrants,
  closeRequest,
  findRequest,
  openRequest,
  type RequestRow,
  roomForRequest,
  wasRejected,
} from "../grants/requests.ts";
import { standingGrants } from "../grants/standing.ts";
import { policyGrants } from "../grants/vouching.ts";
import type { Attempt } from "../state/contexts.ts";
import type { Args } from "../types.ts";
import { askedNearby, noteAsked } from "./asked-nearby.ts";
import { type Examined, examine } from "./examine.ts";
import { freezeStop } from "./freeze-stop.ts";
import { prepare, type Submitted } from "./prepare.ts";

export interface Judged {
  readonly examined: Examined;
  readonly decision: Decision;
  readonly request?: RequestRow;
}

export const REJECTED: Fault = { check: "conditions", code: "rejected" };

function redecide(examined: Examined, more: Partial<Pick<Question, "grants" | "faults" | "authorities">>): Judged {
  const { grants, faults, authorities } = examined.question;
  const question = {
    ...examined.question,
    grants: [...grants, ...(more.grants ?? [])],
    faults: [...faults, ...(more.faults ?? [])],
    authorities: more.authorities ?? authorities,
  };
  return { examined: { ...examined, question }, decision: decide(question) };
}

/** Most calls pass as they are, so grants and authorities are looked up only after a failure. */
export async function judge(examined: Examined): Promise<Judged> {
  const plain = decide(examined.question);
  if (plain.verdict === "allow") return { examined, decision: plain };
  const grants = await policyGrants(examined, plain.failures);
  const judged = redecide(examined, {
    grants,
    authorities: authoritiesFor(examined.prepared, outgoing(examined.question)),
  });
  if (
    judged.decision.verdict !== "deny" &&
    (await wasRejected(examined.prepared, await askedNearby(examined.prepared)))
  )
    return redecide(examined, { faults: [REJECTED] });
  if (judged.decision.verdict !== "ask") return judged;
  const standing = await standingGrants(judged.examined, judged.decision);
  return standing.length > 0 ? redecide(judged.examined, { grants: standing }) : judged;
}

/** Settles an `ask` by the request for this very call: spends its approval, or leaves one open. */
export async function consult(judged: Judged, id: string, shown: Args): Promise<Judged> {
  const { examined, decision } = judged;
  const { prepared } = examined;
  const request = await findRequest(examined, decision, shown);
  if (request?.state === "pending" && stillNames(prepared, request.needs, request.owners))
    return { ...judged, request };
  if (request?.state === "rejected") return redecide(examined, { faults: [REJECTED] });
  if (request) {
    const approved = redecide(examined, { grants: await approvedGrants(examined, request, decision.needs) });
    const allowed = approved.decision.verdict === "allow";
    closeRequest(prepared.tx, request, allowed ? "used" : "void");
    if (allowed) return { ...approved, request };
  }
  const full = await roomForRequest(prepared, await askedNearby(prepared));
  if (full) return redecide(examined, { faults: [full] });
  const reasons = reasonsForApprover(freezeStop(examined, decision));
  const opened = openRequest(examined, decision, id, { shown, reasons });
  await noteAsked(examined, opened.id);
  return { ...judged, request: opened };
}

/** The same call under another policy, with the labels that the live one gave. Nothing that goes wrong here stops the call. */
export async function askCandidate(
  attempt: Attempt,
  submitted: Submitted,
  rules: Rules,
  live: Judged,
): Promise<DecisionRecord["candidate"]> {
  try {
    const { verdict } = (await judge(await examine(await prepare({ ...attempt, rules }, submitted)))).decision;
    return { policy: rules.policy.version, differs: verdict === live.decision.verdict ? undefined : verdict };
  } catch {
    return undefined;
  }
}
