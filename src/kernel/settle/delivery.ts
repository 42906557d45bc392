/** Takes a labelled result apart: what the model sees, what it gets a handle for, and what is withheld. */
import { joinAll, type Label, type Trust } from "../../core/label.ts";
import { emptyMap, setKey } from "../../data/data.ts";
import { itemsOf } from "../../policy/evaluate.ts";
import { newHandle } from "../state/handles.ts";
import type { Handle } from "../types.ts";
import type { Labelled } from "./label-result.ts";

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

export interface Delivery {
  readonly value: unknown;
  /** The join of all that is visible in `value`. */
  readonly label: Label;
  readonly tree: LabelTree;
  readonly withheld: number;
  readonly withheldLabels: ReadonlySet<Label>;
  readonly why?: readonly string[];
  readonly hidden: readonly {
    readonly handle: Handle;
    readonly field?: string;
    readonly data: unknown;
    readonly label: Label;
  }[];
  readonly vouchers: readonly Voucher[];
}

export interface Audience {
  /** Whether data with this label may be kept at all. */
  readonly keeps: (label: Label) => boolean;
  /** Whether it may also enter the context. Absent when nothing is to be hidden. */
  readonly sees?: (label: Label) => boolean;
}

/** The caller has checked that the root's own label may be kept. */
export function deliver(root: Labelled, data: unknown, { keeps, sees }: Audience): Delivery {
  const hidden: Delivery["hidden"][number][] = [];
  const vouchers: Voucher[] = [];
  const visible: Label[] = [];
  let withheld = 0;
  const withheldLabels = new Set<Label>();

  function visit(node: Labelled, value: unknown): [unknown, LabelTree] {
    if (node.vouches) {
      for (const item of itemsOf(value)) {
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
      const own = part && (part.covered ? part.stated : part.base);
      if (!part || !own) kept.push([key as string, item]);
      else if (!keeps(own) || (sees && !part.hide && !sees(own))) {
        withheld++;
        withheldLabels.add(own);
      } else if (sees && part.hide) kept.push([key as string, hide(part, item)]);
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
    const tree = {
      label: shape === node.base ? shape : joinAll([shape, ...[...parts.values()].map(({ label }) => label)]),
      shape,
      stated: node.stated,
      parts,
    };
    if (intact) return [value, tree];
    if (isList) return [kept.map(([, item]) => item), tree];
    const rebuilt = emptyMap(kept[0]?.[0]);
    for (const [key, item] of kept) setKey(rebuilt, key, item);
    return [rebuilt, tree];
  }

  function hide(node: Labelled, value: unknown): Handle {
    // What is withheld inside a hidden value is not counted: the count would tell of it.
    const inner = deliver(node, value, { keeps });
    const handle = newHandle();
    hidden.push({ handle, field: node.field, data: inner.value, label: inner.label });
    return handle;
  }

  if (sees && (root.hide || !sees(root.covered ? root.stated : root.base))) {
    const none = joinAll([]);
    return { value: hide(root, data), label: none, tree: { label: none }, withheld, withheldLabels, hidden, vouchers };
  }
  const [value, tree] = visit(root, data);
  return { value, label: joinAll(visible), tree, withheld, withheldLabels, hidden, vouchers };
}
