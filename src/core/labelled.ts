/** A result's labels, part by part. */
import { BOTTOM, join, joinAll, type Label, type Trust } from "./label.ts";

/** A value's labels, in the value's own shape. */
export interface Labelled {
  /** What the policy states for this value and those around it. Whoever cannot read this gets none of it. */
  readonly stated: Label;
  /** The label of its shape and of whatever `parts` does not list, with the defaults filled in. */
  readonly base: Label;
  /** By index for a list, and by key for a map. */
  readonly parts?: ReadonlyMap<string | number, Labelled>;
  /** `parts` accounts for all of it, so that their join will do for the whole without the defaults. */
  readonly covered?: boolean;
  /** For such a list: what its length has besides `stated`. */
  readonly length?: Label;
  readonly hide?: boolean;
  /** At the root: what was joined on from outside the rule, and so bears on every part. */
  readonly inEveryPart?: Label;
  /** The field's name in the policy. */
  readonly field?: string;
  readonly vouches?: { readonly name: string; readonly trust: Trust };
}

export const leaf = (label: Label, hide?: boolean): Labelled => ({ stated: label, base: label, hide });

function gather(node: Labelled, into: Label[]): Label[] {
  into.push(ownLabel(node));
  for (const part of node.parts?.values() ?? []) gather(part, into);
  return into;
}

/** The join of a value and all its parts. */
export const wholeLabel = (node: Labelled): Label => (node.parts ? joinAll(gather(node, [])) : node.base);

/** The label of all that lies at this path in a value. */
export function labelAt(node: Labelled, [step, ...rest]: readonly string[]): Label {
  const part = step === undefined ? undefined : node.parts?.get(step);
  if (part) return join(node.stated, labelAt(part, rest));
  return step === undefined || node.covered ? wholeLabel(node) : node.base;
}

/** The label that decides whether a value may be had at all. Its parts may be stricter. */
export const ownLabel = (node: Labelled): Label => (node.covered ? node.stated : node.base);

/** Pass the larger label first: `join` then copies nothing, and a place's label often holds the rest already. */
export function joinIntoEveryPart(root: Labelled, more: Label): Labelled {
  if (more === BOTTOM) return root;
  const inEveryPart = join(root.inEveryPart ?? BOTTOM, more);
  return { ...root, stated: join(more, root.stated), base: join(more, root.base), inEveryPart };
}
