/** Compiles literals. A spread taints the shape, and whatever it could have moved or replaced. */
import type { AnyNode, Literal, ObjectExpression, TemplateLiteral } from "acorn";
import { Pattern } from "../library/pattern.ts";
import { CONTAINER, SLOT } from "../limits.ts";
import { newList } from "../vm/convert.ts";
import { append, copyOf, entries, toKey } from "../vm/heap.ts";
import type { Machine, Operand } from "../vm/machine.ts";
import { add, operand } from "../vm/operators.ts";
import { CLEAN, join, type Taint } from "../vm/taint.ts";
import {
  Container,
  clean,
  type Key,
  type List,
  type Primitive,
  Struct,
  shapeOf,
  tainted,
  Value,
  Wrapped,
} from "../vm/values.ts";
import { type Builder, constant, type Expressions, risked } from "./builder.ts";
import { isSimple, literalNode, staticKey } from "./syntax.ts";
import { Unsupported } from "./unsupported.ts";

export const evaluate = (m: Machine, parts: readonly Operand[]): Value[] => parts.map((part) => part(m));

function literal(b: Builder, node: Literal): Operand {
  if (node.bigint !== undefined) throw new Unsupported(node, "A BigInt is not supported. Use a number.");
  if (!node.regex) return constant(node.value as Primitive);
  let pattern: Pattern;
  try {
    pattern = new Pattern(node.regex.pattern, node.regex.flags);
  } catch (error) {
    throw new Unsupported(node, (error as Error).message);
  }
  b.spend(node, pattern.size);
  return (m) => {
    m.allocate(CONTAINER);
    return clean(new Wrapped(m.control, pattern.fresh()));
  };
}

function template(b: Builder, node: TemplateLiteral): Operand {
  const [head, ...tails] = node.quasis.map(({ value }) => value.cooked);
  const last = node.expressions.findLast((each) => !isSimple(each));
  // A later step could change an array that is held, so it is made text first.
  const parts = b.operands(node.expressions, (each) => {
    const part = b.expression(each);
    return last && each.start < last.start ? (m) => operand(m, part(m)) : part;
  });
  const pieces = parts.flatMap((part, i) => (tails[i] ? [part, constant(tails[i])] : [part]));
  const start = clean(head);
  return (m) => pieces.reduce((text, piece) => add(m, text, piece(m)), start);
}

export function arrayLiteral(b: Builder, elements: readonly (AnyNode | null)[]): Operand {
  const nodes = elements.map((node) => node ?? literalNode());
  const parts = b.operands(nodes, (node) => {
    if (node.type !== "SpreadElement") return b.expression(node);
    // A spread array is copied at once, since a later element could change it.
    const list = risked(b.expression(node.argument));
    return (m) => copyOf(m, list(m));
  });
  if (nodes.every(({ type }) => type !== "SpreadElement")) return (m) => newList(m, evaluate(m, parts), m.control);
  return (m) => {
    const values = evaluate(m, parts);
    const result = newList(m, [], m.control);
    for (const [index, value] of values.entries()) {
      if (nodes[index]?.type === "SpreadElement") append(m, result, (value.raw as List).slice(), value.taint);
      else append(m, result, [value], CLEAN);
    }
    return result;
  };
}

/** Any field so far may have been replaced, because of something with this taint. */
function overlay(m: Machine, struct: Struct, taint: Taint): void {
  if (taint === CLEAN) return;
  const fields = struct.entries();
  m.work(fields.length);
  struct.shape = join(struct.shape, taint);
  for (const [name, field] of fields) struct.put(name, tainted(field, taint));
}

function spreadInto(m: Machine, struct: Struct, source: Value): void {
  const found = entries(m, source);
  const via = source.raw instanceof Container ? join(source.taint, source.raw.all) : source.taint;
  m.allocate(SLOT * found.length);
  overlay(m, struct, shapeOf(source));
  for (const [name, field] of found) struct.put(name, tainted(field, via));
}

function objectLiteral(b: Builder, { properties }: ObjectExpression): Operand {
  const keysAndValues = properties.flatMap((property) => {
    if (property.type === "SpreadElement") return [literalNode(), property.argument];
    const name = staticKey(property);
    return [name === undefined ? property.key : literalNode(name), property.value];
  });
  const parts = b.operands(keysAndValues);
  return (m) => {
    const values = evaluate(m, parts);
    m.allocate(2 * CONTAINER + SLOT * properties.length);
    const struct = new Struct("Object", m.control);
    for (let index = 0; index < properties.length; index++) {
      const value = values[2 * index + 1] as Value;
      if (properties[index]?.type === "SpreadElement") spreadInto(m, struct, value);
      else {
        const { raw, taint } = toKey(m, values[2 * index] as Value);
        overlay(m, struct, taint);
        struct.put(raw as Key, tainted(value, join(taint, struct.all)));
      }
    }
    return new Value(struct, m.control);
  };
}

export const LITERALS: Expressions = {
  Literal: literal,
  TemplateLiteral: template,
  ArrayExpression: (b, node) => arrayLiteral(b, node.elements),
  ObjectExpression: objectLiteral,
};
