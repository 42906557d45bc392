/** Divides what a plan returns into what its caller may be shown and what must stay behind handles. */
import type { Label } from "../core/label.ts";
import { exported } from "./boundary.ts";
import type { Machine } from "./vm/machine.ts";
import { join, type Taint } from "./vm/taint.ts";
import { List, Struct, tainted, type Value } from "./vm/values.ts";

export type Part =
  | { readonly kind: "shown"; readonly data: unknown }
  | { readonly kind: "hidden"; readonly data: unknown; readonly label: Label }
  | { readonly kind: "list" | "object"; readonly parts: readonly (readonly [string, Part])[] };

interface Sight {
  readonly shows: (taint: Taint) => boolean;
  readonly label: (taint: Taint) => Label;
}

/** How far a value is divided: a longer list, or a deeper part, is hidden whole. */
const MAX_PARTS = 20;
const MAX_LEVELS = 2;

export function partsOf(m: Machine, value: Value, sight: Sight, level = 0): Part {
  const { data, taint } = exported(m, value);
  if (sight.shows(taint)) return { kind: "shown", data };
  const { raw } = value;
  const divisible = (raw instanceof List || raw instanceof Struct) && level < MAX_LEVELS;
  if (divisible && sight.shows(join(value.taint, raw.shape))) {
    const found = raw instanceof List ? Object.entries(raw.items) : raw.entries();
    if (found.length <= MAX_PARTS) {
      const parts = found.map(([key, item]) => [key, partsOf(m, tainted(item, raw.all), sight, level + 1)] as const);
      return { kind: raw instanceof List ? "list" : "object", parts };
    }
  }
  return { kind: "hidden", data, label: sight.label(taint) };
}
