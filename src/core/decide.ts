/**
 * The one decision. It is pure: time, memberships and history come in the question. Every check is evaluated,
 * even after one has failed, so that a refusal can say all that stands in the way.
 */
import { applyGrants, needsOf } from "./grants.ts";
import { atLeast, join, joinAll, type Label, lowerTrust, secrecyOf, type Trust } from "./label.ts";
import { inDoubt, mayRead, mayUse } from "./party.ts";
import type { Check, Decision, Failure, Outcome, Question } from "./question.ts";

/** Each recipient may fail each restriction, and the pairs could fill any memory. */
const MOST_FAILURES = 200_000;

export const allPassed = (): Record<Check, Outcome> => ({
  operation: "pass",
  destination: "pass",
  readers: "pass",
  purpose: "pass",
  conditions: "pass",
});
const ALLOWED: Decision = Object.freeze({
  verdict: "allow",
  checks: Object.freeze(allPassed()),
  failures: [],
  used: [],
  needs: [],
});

/** All that leaves with a call. That a call is made at all tells of the control label, so it always counts. */
export function outgoing(question: Question): Label {
  let label = join(question.control, question.reads);
  for (const argument of question.arguments) label = join(label, argument.label);
  return label;
}

/** What a call could read for itself with the same verdict. A payload's low trust is no licence for its script. */
export function judgedToRead(question: Question): Label {
  const { control, controlNeeds, reads } = question;
  return controlNeeds ? joinAll([secrecyOf(outgoing(question)), control, reads]) : outgoing(question);
}

const untrusted = (trust: Trust, argument?: string): Failure => ({
  check: "destination",
  code: "untrusted",
  argument,
  trust,
  lift: { kind: "endorsement" },
});

function checkDestination({ control, controlNeeds, reads, arguments: all }: Question, failures: Failure[]): void {
  for (const { name, label, needs, pinned } of all) {
    if (needs === undefined || pinned) continue;
    const trust = lowerTrust(label.trust, control.trust);
    if (!atLeast(trust, needs)) failures.push(untrusted(trust, name));
  }
  // What a call reads for itself, such as the script that it runs, decides what it does as much as the context.
  const trust = lowerTrust(control.trust, reads.trust);
  if (controlNeeds && !atLeast(trust, controlNeeds)) failures.push(untrusted(trust));
}

function checkOutgoing(question: Question, sent: Label, failures: Failure[]): void {
  for (const restriction of inDoubt(question.recipients, sent)) {
    if (failures.length > MOST_FAILURES) {
      failures.push({ check: "readers", code: "unfinished", rule: "too many recipients fail too many restrictions" });
      return;
    }
    const { owner } = restriction;
    for (const party of question.recipients) {
      if (mayRead(party, restriction, question)) continue;
      const lift = { kind: "release", owner } as const;
      failures.push({ check: "readers", code: "not_a_reader", restriction, recipient: party.id, lift });
    }
    if (!mayUse(restriction, question)) {
      failures.push({ check: "purpose", code: "wrong_purpose", restriction, lift: { kind: "release", owner } });
    }
  }
}

/** No grant lifts these: the result would stay in a context whose principal may not see it. */
function checkResult(question: Question, failures: Failure[]): void {
  for (const restriction of inDoubt(question.receivers, question.result)) {
    for (const party of question.receivers) {
      if (mayRead(party, restriction, question)) continue;
      failures.push({ check: "readers", code: "unreadable_result", restriction, recipient: party.id });
    }
    if (!mayUse(restriction, question)) failures.push({ check: "purpose", code: "wrong_purpose", restriction });
  }
}

export function decide(question: Question): Decision {
  const sent = outgoing(question);
  const found: Failure[] = [...question.faults];
  checkDestination(question, found);
  checkOutgoing(question, sent, found);
  checkResult(question, found);
  if (question.confirm) found.push({ check: "conditions", code: "unconfirmed", lift: { kind: "confirmation" } });
  if (found.length === 0) return ALLOWED;

  const { failures, used } = applyGrants(found, question);
  const checks = allPassed();
  for (const { check, code } of failures) {
    if (checks[check] !== "unknown") checks[check] = code === "unfinished" ? "unknown" : "fail";
  }
  if (failures.length === 0) return { verdict: "allow", checks, failures, used, needs: [] };
  const needs = needsOf(failures, sent, question);
  return { verdict: needs ? "ask" : "deny", checks, failures, used, needs: needs ?? [] };
}
