/** A recorded question's labels, as they would be if some sources were labelled otherwise. */
import { atLeast, BOTTOM, join, type Label, label, restrict } from "../core/label.ts";
import type { Question } from "../core/question.ts";
import type { Contract } from "../policy/types.ts";
import { Labeller, type OnBehalfOf, UNSTATED } from "./archive.ts";
import { contractOf, isFixed, type PolicyChange } from "./policy-change.ts";

/** Where a record cannot tell a fact, it is taken once at its best for the call, and once at its worst. */
export type Bound = "best" | "worst";

/** A relabelled source whose data a call may carry. `seen` if it is surely in the control label. */
export interface Carried {
  readonly source: string;
  readonly seen: boolean;
}

function labelOf(onBehalfOf: OnBehalfOf, change: PolicyChange, source: string, bound: Bound): Label {
  const labeller = new Labeller(onBehalfOf, source);
  if (!change.sources.get(source)?.fixed) return bound === "best" ? BOTTOM : labeller.nobody();
  return labeller.complete(labeller.state((contractOf(change.after, source) as Contract).returns, {}, UNSTATED));
}

/** Swaps a source's restrictions for its new ones. A release still holds if the owner is the same. */
function swap(old: Label, source: string, fresh: Label): Label {
  const replaced = old.restrictions.flatMap((each) => {
    if (each.source !== source) return [each];
    return fresh.restrictions.map((now) =>
      now.owner === each.owner && each.released ? restrict({ ...now, released: each.released }) : now,
    );
  });
  return label(old.trust, replaced);
}

function mapLabels(question: Question, change: (old: Label) => Label): Question {
  const { control, reads, result } = question;
  const all = question.arguments.map((each) => ({ ...each, label: change(each.label) }));
  return { ...question, control: change(control), reads: change(reads), result: change(result), arguments: all };
}

export function relabel(
  onBehalfOf: OnBehalfOf,
  change: PolicyChange,
  { tool, question, carried }: { tool: string; question: Question; carried: readonly Carried[] },
  bound: Bound,
): Question {
  const sources = carried.map(({ source, seen }) => {
    const old = contractOf(change.before, source)?.returns;
    const fresh = labelOf(onBehalfOf, change, source, bound);
    const wasPublic = ![question.control, question.reads, ...question.arguments.map((each) => each.label)].some(
      ({ restrictions }) => restrictions.some((each) => each.source === source),
    );
    const rose = !old || !isFixed(old) || !atLeast(old.trust ?? "external", fresh.trust);
    // Under a rule for parts, the model may have been shown none of them.
    return { source, seen: seen && !!old && isFixed(old), fresh, wasPublic, rose };
  });
  let result = question;
  // A label does not say whose trust it has. If a source's rose, the best case is that no other was low.
  if (bound === "best" && sources.some(({ rose }) => rose))
    result = mapLabels(result, ({ restrictions }) => label("task", restrictions));
  for (const { source, seen, fresh, wasPublic } of sources) {
    result = mapLabels(result, (old) => swap(old, source, fresh));
    const more = wasPublic ? fresh : label(fresh.trust);
    if (seen || bound === "worst") result = { ...result, control: join(result.control, more) };
  }
  if (!change.sources.has(tool)) return result;
  return { ...result, result: join(swap(result.result, tool, BOTTOM), labelOf(onBehalfOf, change, tool, bound)) };
}
