/** Puts a refusal together. */
import type { Decision } from "../core/question.ts";
import { type Examined, hasNoArguments } from "../kernel/admit/examine.ts";
import type { Refusal, Remedy } from "../kernel/types.ts";
import { describe, sourceOf, toolName } from "./wording.ts";

const MAX_FAILURES = 8;

/** What a call goes on to fail without its arguments, its look-ups or its contract is only noise. */
function rootCauses(examined: Examined, failures: Decision["failures"]): Decision["failures"] {
  const { contract, scope } = examined.prepared;
  if (hasNoArguments(examined)) return failures.filter(({ check }) => check === "operation");
  if (contract.lookup.some(([name]) => !Object.hasOwn(scope.lookup as object, name)))
    return failures.filter(({ check, code }) => check === "conditions" && code === "unfinished").slice(0, 1);
  return failures.filter(({ code }) => code === "unlisted" || code === "unknown_request");
}

/** The first few failures that read differently. */
export function failuresOf(examined: Examined, { failures }: Decision): Refusal["failures"] {
  const found = new Map<string, Refusal["failures"][number]>();
  const first = rootCauses(examined, failures);
  // A check that could not finish comes first, since no remedy for the others would do.
  const rest = [...failures.filter(({ code }) => code === "unfinished"), ...failures.slice(0, 100)];
  for (const failure of first.length > 0 ? first : rest) {
    const text = describe(examined, failure);
    const { check, code, rule } = failure;
    if (found.size < MAX_FAILURES) found.set(text, { check, code, text, rule, source: sourceOf(examined, failure) });
  }
  return [...found.values()];
}

export function refusalOf(
  parts: Omit<Refusal, "message" | "code">,
  outcome = parts.verdict === "ask" ? "needs approval" : "was refused",
): Refusal {
  const { tool, policy, failures, remedies, decision } = parts;
  const steps = remedies.map(({ text }: Remedy, i) => `${i + 1}. ${text}`);
  const message = [
    `mayflow: ${toolName(tool)} ${outcome} under policy ${policy.slice(0, 8)} (decision ${decision}).`,
    ...failures.map(({ check, text }) => `- ${check}: ${text}.`),
    ...(steps.length > 0
      ? ["What would work:", ...steps]
      : ["Do not retry it: tell the person, and go on with the rest."]),
  ].join("\n");
  return { ...parts, code: failures[0]?.code ?? "unfinished", message };
}
