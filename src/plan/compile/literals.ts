/** Compiles array and object literals. A spread taints the shape, and whatever it could have moved or replaced. */
import type { AnyNode, ObjectExpression } from "acorn";
import { CONTAINER, SLOT } from "../limits.ts";
import type { Operand } from "../vm/code.ts";
import { newList } from "../vm/convert.ts";
import { append, elements, entries, type Key, toKey } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN, join, type Taint } from "../vm/taint.ts";
import { Container, type List, Struct, tainted, Value } from "../vm/values.ts";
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
    for (const [index, value] of values.entries())
      append(m, result, spreads[index] ? (value.raw as List).items : [value], spreads[index] ? value.taint : CLEAN);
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

/** `values` has one for each property, and one before it for a computed key. */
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
  return (frame) => build(frame.m, node, names, evaluate(parts, frame));
}
