/** `structuredClone`. The copy has one taint throughout. */
import { CONTAINER, SLOT } from "../limits.ts";
import { origin } from "../vm/convert.ts";
import type { Taint } from "../vm/taint.ts";
import { Container, clean, List, Struct, Table, UNDEFINED, Value, Wrapped } from "../vm/values.ts";
import { tableKey } from "./collections.ts";
import type { Native } from "./native.ts";
import { Pattern } from "./pattern.ts";

function emptyLike(original: Container, taint: Taint): Container {
  if (original instanceof List) return new List(taint, []);
  if (!(original instanceof Wrapped)) return new (original instanceof Table ? Table : Struct)(original.kind, taint);
  const { inner } = original;
  return new Wrapped(taint, inner instanceof Date ? new Date(inner) : inner instanceof Pattern ? inner.fresh() : inner);
}

export const clone: Native = (m, [root = UNDEFINED]) => {
  const copies = new Map<Container, Container>();
  const copyOf = ({ raw, unpaid }: Value): Value => {
    m.work(2);
    m.allocate(2 * SLOT);
    if (raw instanceof Container && !copies.has(raw)) copies.set(raw, emptyLike(raw, origin(m)));
    return new Value(raw instanceof Container ? copies.get(raw) : raw, origin(m), unpaid);
  };
  const result = copyOf(root);
  for (const [original, copy] of copies) {
    m.allocate(2 * CONTAINER);
    if (copy instanceof List) for (const item of (original as List).slice()) copy.put(copy.length, copyOf(item));
    else if (copy instanceof Struct) {
      for (const [key, field] of (original as Struct).entries())
        copy.put(tableKey(m, clean(key)) as string, copyOf(field));
    } else if (copy instanceof Table) {
      for (const [key, item] of (original as Table).entries)
        copy.entries.set(tableKey(m, copyOf(clean(key))), copyOf(item));
    }
  }
  return result;
};
