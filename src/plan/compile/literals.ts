/** Compiles array and object literals. A spread taints the shape, and whatever it could have moved or replaced. */
import type { AnyNode, ObjectExpression } from "acorn";
import { CONTAINER, SLOT } from "../limits.ts";
import type { Operand } from "../vm/code.ts";
import { newList } from "../vm/convert.ts";
import { append, elements, entries, type Key, push, toKey } from "../vm/heap.ts";
import { Layout, MAX_PACKED } from "../vm/layout.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN, covers, join, type Taint } from "../vm/taint.ts";
import { Container, type List, type Packed, Struct, tainted, Value } from "../vm/values.ts";
import type { Builder } from "./builder.ts";
import { constant, evaluate, expression, operands } from "./expressions.ts";
import { staticKey } from "./nodes.ts";

/** A spread array is copied at once, since a later element could change it. */
function element(b: Builder, node: AnyNode): Operand {
  if (node.type !== "SpreadElement") return expression(b, node);
  const list = expression(b, node.argument);
  return (frame) => {
    const { m } = frame;
    const value = frame.get(list);
    m.seen = CLEAN;
    return newList(m, elements(m, value).slice());
  };
}

export function arrayLiteral(b: Builder, nodes: readonly (AnyNode | null)[]): Operand {
  const present = operands(
    b,
    nodes.filter((node) => node !== null),
    (node) => element(b, node),
  ).reverse();
  const parts = nodes.map((node) => (node ? (present.pop() as Operand) : constant(undefined)));
  const spreads = nodes.map((node) => node?.type === "SpreadElement");
  if (!spreads.includes(true)) return (frame) => newList(frame.m, evaluate(parts, frame), frame.m.control);
  return (frame) => {
    const values = evaluate(parts, frame);
    const { m } = frame;
    const result = newList(m, [], m.control);
    values.forEach((value, index) => {
      if (spreads[index]) append(m, result, (value.raw as List).items, value.taint);
      else push(m, result, value);
    });
    return result;
  };
}

/** Any field so far may have been replaced, because of something with this taint. */
function overlay(m: Machine, struct: Struct, taint: Taint): void {
  if (taint === CLEAN) return;
  m.work(struct.fields.size);
  struct.shape = join(struct.shape, taint);
  for (const [name, field] of struct.fields) struct.put(name, tainted(field, taint));
}

type Names = readonly (string | undefined)[];

interface Extension {
  readonly layout: Layout;
  readonly places: readonly number[];
}

/** A layout with these keys added, and where each one is. None if a key is computed, or is one that JavaScript moves. */
function extend(base: Layout, names: Names, m?: Machine): Extension | undefined {
  let layout = base;
  const places: number[] = [];
  m?.work(names.length * (1 + (base.size >> 2)));
  for (const name of names) {
    if (name === undefined || /^\d/.test(name) || layout.size === MAX_PACKED) return undefined;
    if (layout.indexOf(name) < 0) layout = layout.followedBy(name, m);
    places.push(layout.indexOf(name));
  }
  return { layout, places };
}

/** A field needs no value around it if the object's own taint says as much. */
const packed = (value: Value, all: Taint): Packed =>
  typeof value.raw === "object" || value.unpaid || !covers(all, value.taint) ? value : value.raw;

/** Makes a packed object of a literal with no spread, or of one that opens with the spread of the packed `base`. */
function pack(m: Machine, { layout, places }: Extension, given: readonly Value[], base?: Value): Value {
  const { shelf, control } = m;
  const start = shelf.open();
  const { values } = shelf;
  shelf.used += layout.size;
  m.allocate(CONTAINER + SLOT * layout.size);
  const struct = new Struct(control, layout, values as Packed[], start);
  if (base) {
    const from = base.raw as Struct;
    const size = (from.layout as Layout).size;
    m.work(size >> 1);
    struct.shape = join(control, join(base.taint, from.shape));
    for (let i = 0; i < size; i++) values[start + i] = packed(from.packedAt(i, base.taint), control);
  }
  const skipped = given.length - places.length;
  for (let i = 0; i < places.length; i++) {
    values[start + (places[i] as number)] = packed(given[skipped + i] as Value, control);
  }
  return new Value(struct, control);
}

/** Makes any object. `values` has one for each property, and one before it for a computed key. */
function build(m: Machine, node: ObjectExpression, names: Names, values: readonly Value[]): Value {
  m.allocate(2 * CONTAINER + SLOT * names.length);
  const struct = new Struct(m.control);
  for (let index = 0, at = 0; index < names.length; index++) {
    const name = names[index];
    const value = values[at++] as Value;
    if (name !== undefined) struct.put(name, value);
    else if (node.properties[index]?.type === "SpreadElement") {
      m.seen = CLEAN;
      const found = entries(m, value);
      const via = value.raw instanceof Container ? join(value.taint, value.raw.all) : value.taint;
      m.allocate(SLOT * found.length);
      overlay(m, struct, m.seen);
      for (const [field, content] of found) struct.put(field, tainted(content, via));
    } else {
      const { raw, taint } = toKey(m, value);
      overlay(m, struct, taint);
      struct.put(raw as Key, tainted(values[at++] as Value, taint));
    }
  }
  return new Value(struct, m.control);
}

export function objectLiteral(b: Builder, node: ObjectExpression): Operand {
  const names = node.properties.map(staticKey);
  const nodes = node.properties.flatMap((property, index): AnyNode[] => {
    if (property.type === "SpreadElement") return [property.argument];
    return names[index] === undefined ? [property.key, property.value] : [property.value];
  });
  const parts = operands(b, nodes);
  const copies = node.properties[0]?.type === "SpreadElement";
  let known: Layout | undefined;
  // The library outlives a run, so it has no layouts for runs to add to.
  let extension = copies || b.unit.library ? undefined : extend(new Layout(), names);
  return (frame) => {
    const { m } = frame;
    const values = evaluate(parts, frame);
    const base = copies ? values[0] : undefined;
    const layout = base?.raw instanceof Struct ? base.raw.layout : undefined;
    if (layout !== known) {
      known = layout;
      extension = layout && extend(layout, names.slice(1), m);
    }
    return extension ? pack(m, extension, values, base) : build(m, node, names, values);
  };
}
