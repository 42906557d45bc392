/** Puts a refusal together. */
import { outgoing } from "../core/decide.ts";
import { needsOf } from "../core/grants.ts";
import { BOTTOM } from "../core/label.ts";
import type { Decision } from "../core/question.ts";
import { spoken } from "../policy/names.ts";
import { mayBeCap } from "./remedy-edits.ts";
import type { Stop } from "./stop.ts";
import type { Refusal, Remedy } from "./types.ts";
import { unmetRules } from "./what-if.ts";
import { blockingReads, describe, inProse, sourceOf, toolName } from "./wording.ts";

const MAX_FAILURES = 8;

/** What a call goes on to fail without its arguments, its look-ups or its contract is only noise. */
function rootCauses({ lacks, decision: { failures } }: Stop): Decision["failures"] {
  if (lacks === "arguments") return failures.filter(({ check }) => check === "operation");
  if (lacks === "lookup")
    return failures.filter(({ check, code }) => check === "conditions" && code === "unfinished").slice(0, 1);
  return failures
    .filter(({ code }) => code === "unlisted" || code === "unknown_request" || code === "rejected")
    .slice(0, 1);
}

/** The first few failures that read differently. */
export function failuresOf(stop: Stop): Refusal["failures"] {
  const { failures } = stop.decision;
  const found = new Map<string, Refusal["failures"][number]>();
  const first = rootCauses(stop);
  // A check that could not finish comes first, since no remedy for the others would do.
  const rest = [...failures.filter(({ code }) => code === "unfinished"), ...failures.slice(0, 100)];
  for (const failure of first.length > 0 ? first : rest) {
    const text = describe(stop, failure);
    const { check, code, rule } = failure;
    if (found.size < MAX_FAILURES) found.set(text, { check, code, text, rule, source: sourceOf(stop, failure) });
  }
  return [...found.values()];
}

/** What a model cannot tell from the failures, and would otherwise find out by trying. */
function* notesOn(stop: Stop): Generator<string> {
  const { question, decision } = stop;
  if (rootCauses(stop).length > 0) return;
  const reads = blockingReads(stop).map(toolName);
  if (reads.length > 0)
    yield `This conversation has read ${inProse(reads)}. Anything written after that may depend on it, so rewording the call will not help.`;
  if (unmetRules(stop).some(mayBeCap) || decision.failures.some(({ code }) => code === "when" || code === "limit"))
    yield "Do not split the request into smaller calls, or disguise it, to get past this rule.";
  // With nothing to read, every authority could be asked: so these are the ones that may not see the call.
  const unaskable =
    decision.verdict === "deny" &&
    outgoing(question).restrictions.length > 0 &&
    needsOf(decision.failures, BOTTOM, question);
  if (unaskable) {
    const approvers = [...new Set(unaskable.map(({ authority }) => spoken(authority.by.id)))];
    yield `It would need approval by ${inProse(approvers)}, but an approver must be allowed to read all the data in the call, so nobody can be asked.`;
  }
}

export function refusalOf(
  parts: Omit<Refusal, "message" | "code">,
  outcome: string,
  notes: readonly string[] = [],
): Refusal {
  const { tool, policy, failures, remedies, decision } = parts;
  const steps = remedies.map(({ text }, i) => `${i + 1}. ${text}`);
  const message = [
    `mayflow: ${toolName(tool)} ${outcome} under policy ${policy.slice(0, 8)} (decision ${decision}).`,
    ...failures.map(({ check, text }) => `- ${check}: ${text}.`),
    ...notes,
    ...(steps.length > 0
      ? ["What would work:", ...steps]
      : ["Do not retry it. Tell the person what happened, and go on with the rest of the task."]),
  ].join("\n");
  return { ...parts, code: failures[0]?.code ?? "unfinished", message };
}

/** `decision` is the id of its record, and `request` that of the request which waits for a person. */
export function explainStop(stop: Stop, remedies: readonly Remedy[], decision: string, request?: string): Refusal {
  const { checks, verdict } = stop.decision;
  const about = {
    tool: stop.contract.key,
    checks,
    failures: failuresOf(stop),
    remedies,
    policy: stop.rules.policy.version,
  };
  return refusalOf(
    { verdict: verdict === "ask" ? "ask" : "deny", ...about, decision, request },
    verdict === "ask" ? "needs approval" : "was refused",
    [...notesOn(stop)],
  );
}
