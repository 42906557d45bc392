/** Compiles array and object literals. A spread taints the shape, and whatever it could have moved or replaced. */
import type { AnyNode, ObjectExpression } from "acorn";
import { CONTAINER, SLOT } from "../limits.ts";
import type { Operand } from "../vm/code.ts";
import { newList } from "../vm/convert.ts";
import { append, elements, entries, type Key, toKey } from "../vm/heap.ts";
import { CLEAN, join, type Taint } from "../vm/taint.ts";
import { Container, type List, Struct, tainted, Value } from "../vm/values.ts";
import type { Builder } from "./builder.ts";
import { constant, evaluate, expression, operands } from "./expressions.ts";
import { staticKey } from "./parse.ts";

/** A spread array is copied at once, since a later element could change it. */
function element(b: Builder, node: AnyNode): Operand {
  if (node.type !== "SpreadElement") return expression(b, node);
  const list = expression(b, node.argument);
  return (frame) => {
    const { m } = frame;
    const value = list(frame);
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
  return (frame) => {
    const values = evaluate(parts, frame);
    const { m } = frame;
    if (!spreads.includes(true)) return newList(m, values, m.control);
    const result = newList(m, [], m.control);
    values.forEach((value, index) => {
      if (spreads[index]) append(m, result, (value.raw as List).items, value.taint);
      else append(m, result, [value], CLEAN);
    });
    return result;
  };
}

/** Any field so far may have been replaced, because of something with this taint. */
function overlay(struct: Struct, taint: Taint): void {
  if (taint === CLEAN) return;
  struct.shape = join(struct.shape, taint);
  for (const name of Object.keys(struct.fields)) struct.fields[name] = tainted(struct.fields[name] as Value, taint);
}

export function objectLiteral(b: Builder, node: ObjectExpression): Operand {
  const names = node.properties.map(staticKey);
  const nodes = node.properties.flatMap((property, index): AnyNode[] => {
    if (property.type === "SpreadElement") return [property.argument];
    return names[index] === undefined ? [property.key, property.value] : [property.value];
  });
  const parts = operands(b, nodes);
  const spreads = node.properties.map(({ type }) => type === "SpreadElement");
  return (frame) => {
    const values = evaluate(parts, frame);
    const { m } = frame;
    m.allocate(CONTAINER + SLOT * names.length);
    const struct = new Struct(m.control);
    for (let index = 0, at = 0; index < names.length; index++) {
      const name = names[index];
      const value = values[at++] as Value;
      if (name !== undefined) struct.fields[name] = value;
      else if (spreads[index]) {
        m.seen = CLEAN;
        const found = entries(m, value);
        const via = value.raw instanceof Container ? join(value.taint, value.raw.all) : value.taint;
        m.allocate(SLOT * found.length);
        m.work(Object.keys(struct.fields).length);
        overlay(struct, m.seen);
        for (const [field, content] of found) struct.fields[field] = tainted(content, via);
      } else {
        const { raw, taint } = toKey(m, value);
        m.work(Object.keys(struct.fields).length);
        overlay(struct, taint);
        struct.fields[raw as Key] = tainted(values[at++] as Value, taint);
      }
    }
    return new Value(struct, m.control);
  };
}
