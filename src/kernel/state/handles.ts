/** Stored values, and the handles that stand for them. A handle is good in its own context and that context's forks. */
import type { Label, Trust } from "../../core/label.ts";
import { asText, BadData, copy } from "../../data/data.ts";
import { newNonce } from "../../store/keys.ts";
import type { LabelId } from "../../store/records.ts";
import type { Handle } from "../types.ts";
import type { Attempt } from "./contexts.ts";

interface ValueFacts {
  readonly scope: string;
  /** The decision that yielded it, and that decision's tool. */
  readonly decision: string;
  readonly tool: string;
  /** The trust of whatever chose this value rather than another. */
  readonly chosen: Trust;
  /** It is as a source yielded it: no model, and no handle in the arguments, had a hand in it. */
  readonly isAsSourceGaveIt: boolean;
  /** Its label may itself depend on a secret, so a refusal that the label causes tells of that secret. */
  readonly labelDependsOnSecret: boolean;
  readonly at: number;
}

/** The store has shorter names for two of the facts. */
export interface ValueRow extends Omit<ValueFacts, "isAsSourceGaveIt" | "labelDependsOnSecret"> {
  readonly direct?: boolean;
  readonly floating?: boolean;
  readonly label: LabelId;
  readonly sealed: string;
}

export interface Value extends ValueFacts {
  readonly handle: string;
  readonly label: Label;
  readonly data: unknown;
  /** About how many bytes it has. */
  readonly size: number;
}

export const VALUES = "value/";
const PREFIX = "mfh_";
const HANDLE = /mfh_[0-9a-f]{24}/g;

export const isHandle = (value: unknown): value is Handle =>
  typeof value === "string" && /^mfh_[0-9a-f]{24}$/.test(value);

/** The handles in a value, at any depth and inside strings. The value has been through `copy`. */
export function handlesIn(value: unknown, found: string[] = []): string[] {
  if (typeof value === "string") {
    if (value.includes(PREFIX)) for (const [handle] of value.matchAll(HANDLE)) found.push(handle);
  } else if (typeof value === "object" && value !== null && !(value instanceof Uint8Array)) {
    for (const item of Object.values(value)) handlesIn(item, found);
  }
  return found;
}

/** A handle that is unknown, and one of another context, look the same: both are simply absent from the map. */
export async function loadValues(
  { engine, tx, context }: Attempt,
  handles: readonly string[],
): Promise<Map<string, Value>> {
  const distinct = [...new Set(handles)];
  const rows = await tx.readAll<ValueRow>(distinct.map((handle) => VALUES + handle));
  const values = new Map<string, Value>();
  for (const [i, handle] of distinct.entries()) {
    const row = rows[i];
    if (!row || !context.scopes.includes(row.scope)) continue;
    const { sealed, direct: isAsSourceGaveIt = false, floating: labelDependsOnSecret = false, ...rest } = row;
    values.set(handle, {
      ...rest,
      isAsSourceGaveIt,
      labelDependsOnSecret,
      handle,
      label: await engine.labels.load(row.label),
      data: engine.keys.unseal(sealed),
      size: sealed.length * 0.75,
    });
  }
  return values;
}

const inText = (data: unknown): string => asText(data instanceof Date ? data.toJSON() : data);

/** A few lines that repeat one large value's handle would otherwise fill the process's memory. */
const MAX_REPEATED = 64 * 1024 * 1024;

/**
 * Gives a function that fills in one call's handles. A string that is one handle becomes its value; one inside a string
 * becomes its text. What goes in is not searched again.
 */
export function filler(values: ReadonlyMap<string, Value>): (value: unknown) => unknown {
  const used = new Set<string>();
  let repeated = 0;
  function dataOf(handle: string): unknown {
    const { data, size } = values.get(handle) as Value;
    if (used.has(handle)) repeated += size;
    if (repeated > MAX_REPEATED) throw new BadData("they repeat more than 64 MB of hidden values");
    used.add(handle);
    return data;
  }
  const fillText = (text: string): unknown =>
    values.has(text)
      ? dataOf(text)
      : text.replace(HANDLE, (handle) => (values.has(handle) ? inText(dataOf(handle)) : handle));
  return (value) => copy(value, fillText);
}

type NewValue = Omit<Value, "handle" | "scope" | "at" | "size">;

export function storeValue(
  { engine, tx, context }: Attempt,
  { data, label, isAsSourceGaveIt: direct, labelDependsOnSecret: floating, ...rest }: NewValue,
  handle = newHandle(),
): Handle {
  const row: ValueRow = {
    ...rest,
    direct,
    floating,
    scope: context.scope,
    label: engine.labels.saveAsDifference(tx, label, [context.stored]),
    at: Date.now(),
    sealed: engine.keys.seal(data),
  };
  tx.write(VALUES + handle, row);
  return handle;
}

export const newHandle = (): Handle => (PREFIX + newNonce().toString("hex")) as Handle;
