/** What can be told of a label rule without any data. */
import { lowerTrust, type Trust } from "../core/label.ts";
import { PRINCIPAL } from "./names.ts";
import type { Contract, Expression, LabelRule, Name } from "./types.ts";

function uses(variables: readonly string[], expression: Expression): boolean {
  if (expression.kind === "path") return variables.includes(expression.path[0] as string);
  if (expression.kind === "cel") return expression.variables.some((each) => variables.includes(each));
  if (expression.kind === "literal") return false;
  if (expression.kind === "map") return expression.entries.some(([, each]) => uses(variables, each));
  return (expression.kind === "list" ? expression.items : expression.parts).some((each) => uses(variables, each));
}

/** These variables exist only once there is a result. */
export const isLate = (expression: Expression): boolean => uses(["result", "meta", "item", "value"], expression);

export const isLookedUp = (expression: Expression): boolean => uses(["lookup"], expression);

/** The model writes it, and no source or resolver has a say. */
export const isArgument = (name: Name): boolean =>
  typeof name !== "string" && uses(["args"], name.value) && !isLookedUp(name.value) && !isLate(name.value);

export const isEarly = (name: Name): boolean => typeof name === "string" || !isLate(name.value);

const lateness = new WeakMap<LabelRule, boolean>();

/** Whether a rule's own keys, as opposed to its parts', read the result. */
export function readsResult(rule: LabelRule): boolean {
  let late = lateness.get(rule);
  if (late === undefined) {
    late =
      ![...(rule.readers ?? []), rule.owner ?? PRINCIPAL].every(isEarly) ||
      (rule.resolve !== undefined && isLate(rule.resolve.key)) ||
      (rule.cases ?? []).some((each) => isLate(each.test) || readsResult(each.rule));
    lateness.set(rule, late);
  }
  return late;
}

export const partsOf = (rule: LabelRule): LabelRule[] =>
  rule.each ? [rule.each] : (rule.fields ?? []).map(([, field]) => field);

/** Whether a result's label is the same whatever the result is. */
export const hasFixedLabel = ({ returns, classify, attested }: Contract): boolean =>
  !classify && !attested && !readsResult(returns) && partsOf(returns).length === 0;

export const hidesParts = (rule: LabelRule): boolean =>
  partsOf(rule).some((part) => part.hide || part.cases?.some((each) => each.rule.hide) || hidesParts(part));

/** The lowest trust that some visible part is declared to have whatever the data. */
export function certainTrust(rule: LabelRule): Trust {
  if (rule.hide || rule.cases || rule.resolve) return "task";
  return partsOf(rule)
    .map(certainTrust)
    .reduce(lowerTrust, rule.trust ?? "task");
}
