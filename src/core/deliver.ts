/** Takes a labelled result apart: what the model sees, what it gets a handle for, and what is withheld. */
import { join, joinAll, type Label, type Trust } from "./label.ts";
import { type Labelled, ownLabel } from "./labelled.ts";
import { mayReceive, type Party, type Use } from "./party.ts";

/** The labels of a delivered value, in its shape. A part that is not listed has the label of what holds it. */
export interface LabelTree {
  readonly label: Label;
  readonly parts?: ReadonlyMap<string | number, LabelTree>;
  /** With `parts`: the label of its length and keys, and that of its being there at all. */
  readonly shape?: Label;
  readonly stated?: Label;
}

export interface Voucher {
  readonly name: string;
  readonly trust: Trust;
  readonly value: string;
}

export interface Divided {
  readonly value: unknown;
  /** The join of all that is visible in `value`. */
  readonly label: Label;
  readonly tree: LabelTree;
  readonly withheld: number;
  readonly withheldLabels: ReadonlySet<Label>;
  readonly hidden: readonly {
    readonly handle: string;
    readonly field?: string;
    readonly data: unknown;
    readonly label: Label;
  }[];
  readonly vouchers: readonly Voucher[];
}

/** What the core cannot make by itself: a new handle, and a plain object of some entries. */
export interface Makers {
  handle(): string;
  object(entries: readonly (readonly [string, unknown])[]): object;
}

interface Tests {
  /** Whether data with this label may be kept at all. */
  readonly mayKeep: (label: Label) => boolean;
  /** Whether it may also enter the context. Absent when nothing is to be hidden. */
  readonly maySee?: (label: Label) => boolean;
}

/** The caller has checked that the root's own label may be kept. */
function divide(root: Labelled, data: unknown, { mayKeep, maySee }: Tests, make: Makers): Divided {
  const hidden: Divided["hidden"][number][] = [];
  const vouchers: Voucher[] = [];
  const visible: Label[] = [];
  let withheld = 0;
  const withheldLabels = new Set<Label>();

  function visit(node: Labelled, value: unknown): [unknown, LabelTree] {
    if (node.vouches) {
      for (const item of [value].flat(Number.POSITIVE_INFINITY)) {
        if (typeof item === "string" || typeof item === "number")
          vouchers.push({ ...node.vouches, value: String(item) });
      }
    }
    if (!node.parts) {
      visible.push(node.base);
      return [value, { label: node.base }];
    }
    const before = withheld + hidden.length;
    const isList = Array.isArray(value);
    const kept: [string, unknown][] = [];
    const parts = new Map<string | number, LabelTree>();
    for (const [key, item] of isList ? value.entries() : Object.entries(value as object)) {
      const part = node.parts.get(key);
      const own = part && ownLabel(part);
      if (!part || !own) kept.push([key as string, item]);
      else if (!mayKeep(own) || (maySee && !part.hide && !maySee(own))) {
        withheld++;
        withheldLabels.add(own);
      } else if (maySee && part.hide) kept.push([key as string, hide(part, item)]);
      else {
        const [shown, tree] = visit(part, item);
        parts.set(isList ? kept.length : key, tree);
        kept.push([key as string, shown]);
      }
    }
    const intact = withheld + hidden.length === before;
    // A shape has the label of the parts that show. Where a handle stands, or nothing is left, the base counts again.
    const shape = node.covered && (intact || (parts.size === kept.length && kept.length > 0)) ? node.stated : node.base;
    visible.push(shape);
    // A key that the policy does not name is withheld with its item, and so has that item's label.
    const keyed = isList ? [] : [...node.parts].filter(([key, { field }]) => field === undefined && parts.has(key));
    const withKeys = joinAll([shape, node.length ?? shape, ...keyed.map(([, part]) => ownLabel(part))]);
    const tree = { label: node.base, shape: withKeys, stated: node.stated, parts };
    if (intact) return [value, tree];
    return [isList ? kept.map(([, item]) => item) : make.object(kept), tree];
  }

  function hide(node: Labelled, value: unknown): string {
    // What is withheld inside a hidden value is not counted: the count would tell of it.
    const inner = divide(node, value, { mayKeep }, make);
    const handle = make.handle();
    hidden.push({ handle, field: node.field, data: inner.value, label: inner.label });
    return handle;
  }

  if (maySee && (root.hide || !maySee(ownLabel(root)))) {
    const none = joinAll([]);
    return { value: hide(root, data), label: none, tree: { label: none }, withheld, withheldLabels, hidden, vouchers };
  }
  const [value, tree] = visit(root, data);
  return { value, label: joinAll(visible), tree, withheld, withheldLabels, hidden, vouchers };
}

/**
 * How a result is handed over. `checked`: what may not be seen is withheld or hidden. `opened`: the same, with the
 * arguments' handles. `whole`: nothing is held back, since the call was only observed. `to-tracker`: with its labels.
 */
export type Handover = "checked" | "opened" | "whole" | "to-tracker";

/** What came back from a call. */
export interface Returned {
  readonly labels: Labelled;
  readonly data: unknown;
  readonly isError: boolean;
  readonly handover: Handover;
  /** All of it is to be given as one handle. */
  readonly hide: boolean;
  readonly argumentsLabel: Label;
}

/** `parties` are the principal, and then the task's audience. Gives nothing if none of it may be delivered. */
export function deliver(returned: Returned, parties: readonly Party[], use: Use, make: Makers): Divided | undefined {
  const { labels, data, isError, handover, hide, argumentsLabel } = returned;
  const isChecked = handover !== "whole";
  const principal = parties.slice(0, 1);
  const mayKeep = (each: Label): boolean => !isChecked || mayReceive(principal, each, use);
  const maySee = (each: Label): boolean => !isChecked || parties.length === 1 || mayReceive(parties, each, use);
  const withNothingHidden = (): Divided => divide(labels, data, { mayKeep }, make);
  if (!mayKeep(ownLabel(labels))) return undefined;
  // An error cannot be hidden: that there is one must show.
  if (isError)
    return mayKeep(argumentsLabel) && maySee(join(labels.base, argumentsLabel)) ? withNothingHidden() : undefined;
  if (handover === "opened") return maySee(labels.base) ? withNothingHidden() : undefined;
  if (data === undefined || (handover !== "checked" && !hide)) return withNothingHidden();
  const divided = hide ? undefined : divide(labels, data, { mayKeep, maySee }, make);
  // What is left may still be more than the audience may see, as the shape of a list with gaps can be.
  if (divided && maySee(divided.label)) return divided;
  return divide({ ...labels, hide: true }, data, { mayKeep, maySee }, make);
}
