/** What can be told of a label rule without any data. */
import { ANYONE, atLeast, lowerTrust, type Trust } from "../core/label.ts";
import { PRINCIPAL } from "./names.ts";
import type { Contract, Expression, LabelRule, Name } from "./types.ts";

/** The literals, paths and CEL that an expression is made of. */
export function leavesOf(expression: Expression): Expression[] {
  if (expression.kind === "map") return expression.entries.flatMap(([, each]) => leavesOf(each));
  if (expression.kind === "list") return expression.items.flatMap(leavesOf);
  return expression.kind === "text" ? expression.parts.flatMap(leavesOf) : [expression];
}

function uses(variables: readonly string[], expression: Expression): boolean {
  if (expression.kind === "path") return variables.includes(expression.path[0] as string);
  if (expression.kind === "cel") return expression.variables.some((each) => variables.includes(each));
  return expression.kind !== "literal" && leavesOf(expression).some((each) => uses(variables, each));
}

/** These variables exist only once there is a result. */
export const needsResult = (expression: Expression): boolean => uses(["result", "meta", "item", "value"], expression);

export const isLookedUp = (expression: Expression): boolean => uses(["lookup"], expression);

/** The model writes it, and no source or resolver has a say. */
export const isArgument = (name: Name): boolean =>
  typeof name !== "string" && uses(["args"], name.value) && !isLookedUp(name.value) && !needsResult(name.value);

export const isKnownBeforeCall = (name: Name): boolean => typeof name === "string" || !needsResult(name.value);

const lateness = new WeakMap<LabelRule, boolean>();

/** Whether a rule's own keys, as opposed to its parts', read the result. */
export function readsResult(rule: LabelRule): boolean {
  let late = lateness.get(rule);
  if (late === undefined) {
    late =
      ![...(rule.readers ?? []), rule.owner ?? PRINCIPAL].every(isKnownBeforeCall) ||
      (rule.resolve !== undefined && needsResult(rule.resolve.key)) ||
      (rule.cases ?? []).some((each) => needsResult(each.test) || readsResult(each.rule));
    lateness.set(rule, late);
  }
  return late;
}

export const partsOf = (rule: LabelRule): LabelRule[] =>
  rule.each ? [rule.each] : (rule.fields ?? []).map(([, field]) => field);

/** A rule, its cases, and those of all its parts. */
export const rulesIn = (rule: LabelRule): LabelRule[] => [
  rule,
  ...(rule.cases ?? []).map((each) => each.rule),
  ...partsOf(rule).flatMap(rulesIn),
];

export const branchesOf = (contract: Contract): Contract[] => [
  contract,
  ...contract.cases.map((each) => each.contract),
];

const narrowsReaders = (rule: LabelRule): boolean =>
  Boolean(rule.resolve || rule.owner || rule.sealed || (rule.readers && !rule.readers.includes(ANYONE)));

/** Whether a rule could give a value, or a part of it, a stricter label than that of what holds it. */
export const mayTighten = (rule: LabelRule): boolean =>
  narrowsReaders(rule) ||
  Boolean(rule.hide || rule.purposes || !atLeast(rule.trust ?? "task", "verified")) ||
  [...(rule.cases ?? []).map((each) => each.rule), ...partsOf(rule)].some(mayTighten);

/**
 * Whether a value comes from a public source: anyone may read all of it, or it is strangers' text with a few private
 * fields. The rule's own `cases` are left to the caller.
 */
export function isPublic(rule: LabelRule, around = false): boolean {
  if (narrowsReaders(rule)) return false;
  const stated = around || rule.readers !== undefined;
  if (stated && rule.fields && rule.trust && !atLeast(rule.trust, "verified")) return true;
  const parts = partsOf(rule);
  return parts.length > 0 ? parts.every((part) => isPublic(part, stated)) : stated;
}

/** Whether its arguments go to the public because it names no recipient. */
export const sendsToThePublic = ({ effect, recipients, recalls, kind, returns }: Contract): boolean =>
  effect ? !recipients?.length : !recipients && recalls.length === 0 && kind === "tool" && isPublic(returns);

/** Whether a result's label is the same whatever the result is. */
export const hasFixedLabel = ({ returns, classify, attested }: Contract): boolean =>
  !classify && !attested && !readsResult(returns) && partsOf(returns).length === 0;

export const hidesParts = (rule: LabelRule): boolean =>
  partsOf(rule).some((part) => part.hide || part.cases?.some((each) => each.rule.hide) || hidesParts(part));

/** The lowest trust that some visible part is declared to have whatever the data. */
export function certainTrust(rule: LabelRule): Trust {
  if (rule.hide || rule.cases || rule.resolve) return "task";
  // A list may be empty, so what its items would have is not certain.
  return (rule.each ? [] : partsOf(rule)).map(certainTrust).reduce(lowerTrust, rule.trust ?? "task");
}
