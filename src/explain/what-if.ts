/** Puts a refused call's question again, with something changed. Remedies are found this way, never by rules of their own. */
import { decide } from "../core/decide.ts";
import { BOTTOM, joinAll, type Label } from "../core/label.ts";
import type { Decision, Grant, Question } from "../core/question.ts";
import type { Examined } from "../kernel/admit/examine.ts";
import { inspectedLabel } from "../kernel/admit/prepare.ts";
import type { Value } from "../kernel/state/handles.ts";
import type { Steering } from "../policy/types.ts";
import { argumentName } from "./wording.ts";

export const passes = (question: Question): boolean => decide(question).verdict === "allow";

/** The call as the next attempt will find it: a refusal tells of some handles, and their labels join the context. */
export function afterRefusal(examined: Examined): Examined {
  const { prepared, question } = examined;
  if (prepared.origin.kind === "tracked") return examined;
  const floating = [...prepared.values.values()].flat().flatMap(({ floating, label }) => (floating ? [label] : []));
  const control = joinAll([question.control, inspectedLabel(prepared), ...floating]);
  return { ...examined, question: { ...question, control } };
}

/** With other labels on its handles, and so on whatever is derived from them. */
export function withHandles(
  { prepared, question }: Examined,
  labelOf: (value: Value, argument: string) => Label,
): Question {
  const labels = new Map(prepared.labels);
  const given = "args" in prepared.origin ? prepared.origin.args : undefined;
  for (const [name, held] of prepared.values)
    labels.set(name, joinAll([given?.get(name) ?? BOTTOM, ...held.map((each) => labelOf(each, name))]));
  const derived = inspectedLabel({ ...prepared, labels });
  const isDerived = (name: string): boolean =>
    prepared.contract.steering.some((each) => each.value && each.name === name);
  const relabelled = question.arguments.map((each) => ({
    ...each,
    label: labels.get(each.name) ?? (isDerived(each.name) ? derived : each.label),
  }));
  return { ...question, arguments: relabelled };
}

export function withEndorsed(question: Question, rules: readonly Steering[]): Question {
  const grants = rules.map(
    ({ name }): Grant => ({ authority: "", lifts: { kind: "endorsement" }, scope: { argument: name }, evidence: [] }),
  );
  return { ...question, grants: [...question.grants, ...grants] };
}

export const withoutRecipients = (question: Question, ids: ReadonlySet<string | undefined>): Question => ({
  ...question,
  recipients: question.recipients.filter(({ id }) => !ids.has(id)),
});

export const withoutFaults = (question: Question, codes: readonly string[]): Question => ({
  ...question,
  faults: question.faults.filter(({ code }) => !codes.includes(code)),
});

/** The steering rules that found no evidence. */
export const unmetRules = ({ prepared }: Examined, { failures }: Decision): Steering[] =>
  prepared.contract.steering.filter(({ name }) =>
    failures.some(({ code, argument }) => code === "untrusted" && argument === name),
  );

export const argumentNames = (examined: Examined, names: readonly string[]): string =>
  names.map((name) => argumentName(examined, name)).join(" and ");
