/** Where values cross between a plan and its host: taints become labels on the way out, and labels taints on the way in. */

import { BOTTOM, type Label } from "../core/label.ts";
import type { LabelTree, Refusal } from "../kernel/port.ts";
import { newList, newStruct, plain, wrap } from "./vm/convert.ts";
import { get } from "./vm/heap.ts";
import type { Machine, Request } from "./vm/machine.ts";
import { CLEAN, join, type Taint, type Taints } from "./vm/taint.ts";
import { Container, type Power, Struct, shapeOf, typeError, UNDEFINED, Value } from "./vm/values.ts";

export interface HostCall extends Power {
  readonly args: Readonly<Record<string, unknown>>;
  /** The result is wanted as a handle. */
  readonly hide: boolean;
  /** The label of all that decided that this call is made. */
  readonly control: Label;
  readonly labels: ReadonlyMap<string, Label>;
}

/** `under` bears on the whole reply. The interpreter adds the control label, and for a tool its arguments' labels. */
export type Reply = { readonly under?: Label } & (
  | { readonly kind: "value"; readonly value: unknown; readonly labels: LabelTree }
  /** `foreseen`: a success would have had this label too, so a run in which the call succeeds has allowed for it. */
  | { readonly kind: "error"; readonly message: string; readonly label: Label; readonly foreseen: boolean }
  | { readonly kind: "refusal"; readonly refusal: Refusal }
);

/** Whatever makes a plan's calls. */
export type Host = (call: HostCall) => Promise<Reply>;

/** A value as plain data, with the taint of all of it. */
export const exported = (m: Machine, value: Value): { data: unknown; taint: Taint } => m.watch(() => plain(m, value));

/** A call's arguments by name, and the taint of whatever else shapes it. */
function named(
  m: Machine,
  { power, args, control }: Request,
): { fields: [string, Value][]; choice: Taint; hide: boolean } {
  const [first = UNDEFINED, second = UNDEFINED, third = UNDEFINED] = args;
  if (power.kind !== "tool") {
    const fields = {
      extract: { data: first, instruction: second, schema: third },
      release: { name: first, value: second },
      load: { handle: first },
    }[power.kind];
    // What an extraction may endorse, and what is released or loaded, must be chosen by something trusted.
    const steering = power.kind === "extract" ? [second, third] : [first, second];
    const choice = steering.map((value) => exported(m, value).taint).reduce(join);
    return { fields: Object.entries(fields), choice, hide: false };
  }
  m.risk(first.taint);
  if (first.raw !== undefined && !(first.raw instanceof Struct)) {
    throw typeError("A tool takes one object of arguments", join(control, first.taint));
  }
  const hide = second.raw instanceof Container ? get(m, second, "hide", CLEAN) : new Value(false, second.taint);
  return { fields: first.raw?.entries() ?? [], choice: join(shapeOf(first), hide.taint), hide: hide.raw === true };
}

/** `sent` joins the control taint and every argument's. */
export function outgoing(
  m: Machine,
  taints: Taints,
  request: Request,
): { call: HostCall; control: Taint; sent: Taint } {
  const { fields, choice, hide } = named(m, request);
  const control = join(join(request.control, m.control), choice);
  const labels = new Map<string, Label>();
  const args: [string, unknown][] = [];
  let sent = control;
  const labelled = (taint: Taint): Label => {
    const found = taints.label(taint);
    m.work(20 + 4 * found.restrictions.length);
    return found;
  };
  for (const [name, value] of fields) {
    const { data, taint } = exported(m, value);
    if (data !== undefined) args.push([name, data]);
    labels.set(name, taint === CLEAN ? BOTTOM : labelled(taint));
    sent = join(sent, taint);
  }
  const call = { ...request.power, args: Object.fromEntries(args), hide, control: labelled(control), labels };
  return { call, control, sent };
}

/** Plain data as a value in which each part has its own label, joined with `around`. */
export function imported(m: Machine, taints: Taints, data: unknown, labels: LabelTree, around: Taint): Value {
  const { parts } = labels;
  if (!parts || typeof data !== "object" || data === null) return wrap(m, data, join(around, taints.of(labels.label)));
  const own = join(around, taints.of(labels.stated ?? BOTTOM));
  // Taken before the parts are, since a limit can be met by their number.
  const shape = join(own, taints.of(labels.shape ?? labels.label));
  const part = (key: string | number, item: unknown): Value =>
    imported(m, taints, item, parts.get(key) ?? { label: labels.label }, own);
  const items = Array.isArray(data) && data.map((item, index) => part(index, item));
  const fields = () => Object.entries(data).map(([key, item]) => [key, part(key, item)] as const);
  const value = items ? newList(m, items, own) : newStruct(m, fields(), own);
  (value.raw as Container).shape = shape;
  if (items) m.labelledLists.push({ shape, items: items.map(({ taint }) => taint) });
  return value;
}
