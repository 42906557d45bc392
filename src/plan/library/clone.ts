/** `structuredClone`. The copy has one taint throughout. */
import { CONTAINER, SLOT } from "../limits.ts";
import { origin } from "../vm/convert.ts";
import { toKey } from "../vm/heap.ts";
import { CLEAN, type Taint } from "../vm/taint.ts";
import { Container, Fault, List, type Native, Struct, Table, Value, Wrapped } from "../vm/values.ts";
import { argument } from "./native.ts";
import { Pattern } from "./pattern.ts";

function emptyLike(original: Container, taint: Taint): Container {
  if (original instanceof List) return new List(taint, []);
  if (original instanceof Table) return new Table(taint, original.isSet);
  if (!(original instanceof Wrapped)) return original instanceof Fault ? new Fault(taint) : new Struct(taint);
  const { inner } = original;
  return new Wrapped(taint, inner instanceof Date ? new Date(inner) : inner instanceof Pattern ? inner.fresh() : inner);
}

export const clone: Native = (m, args) => {
  const copies = new Map<Container, Container>();
  const copyOf = ({ raw, unpaid }: Value): Value => {
    m.work(2);
    m.allocate(2 * SLOT);
    if (!(raw instanceof Container)) return new Value(raw, CLEAN, unpaid);
    if (!copies.has(raw)) copies.set(raw, emptyLike(raw, origin(m)));
    return new Value(copies.get(raw), CLEAN);
  };
  const result = copyOf(argument(args, 0));
  const keyOf = (key: Value): Value => (typeof key.raw === "string" ? toKey(m, key) : copyOf(key));
  for (const [original, copy] of copies) {
    m.allocate(2 * CONTAINER);
    if (copy instanceof List) copy.items = (original as List).items.map(copyOf);
    else if (copy instanceof Struct) {
      for (const [key, field] of (original as Struct).entries()) {
        copy.put(keyOf(new Value(key, CLEAN)).raw as string, copyOf(field));
      }
    } else if (copy instanceof Table) {
      for (const [key, item] of (original as Table).entries) {
        copy.entries.set(keyOf(new Value(key, CLEAN)).raw, copyOf(item));
      }
    }
  }
  return result;
};
