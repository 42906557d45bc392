/** Puts a refused call's question again, with something changed. Remedies are found this way, never by rules of their own. */
import { decide } from "../core/decide.ts";
import { BOTTOM, joinAll, type Label } from "../core/label.ts";
import type { Grant, Question } from "../core/question.ts";
import type { Steering } from "../policy/types.ts";
import type { HeldHandle, Prospects, Stop } from "./stop.ts";

export const passes = (question: Question): boolean => decide(question).verdict === "allow";

/** With other labels on its handles, and so on whatever is derived from them. */
export function withHandles(
  { question, handles, givenLabels, contract: { inspects, steering } }: Prospects,
  labelOf: (held: HeldHandle, argument: string) => Label,
): Question {
  const labels = new Map(givenLabels);
  for (const [name, held] of handles)
    labels.set(name, joinAll([givenLabels.get(name) ?? BOTTOM, ...held.map((each) => labelOf(each, name))]));
  const derived = joinAll(
    [...labels].flatMap(([name, label]) => (inspects === "all" || inspects.includes(name) ? label : [])),
  );
  const isDerived = (name: string): boolean => steering.some((each) => each.value && each.name === name);
  const relabelled = question.arguments.map((each) => ({
    ...each,
    label: labels.get(each.name) ?? (isDerived(each.name) ? derived : each.label),
  }));
  return { ...question, arguments: relabelled };
}

export function withEndorsed(question: Question, rules: readonly Pick<Steering, "name">[]): Question {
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
export const unmetRules = ({ contract, decision }: Stop): Steering[] =>
  contract.steering.filter(({ name }) =>
    decision.failures.some(({ code, argument }) => code === "untrusted" && argument === name),
  );
