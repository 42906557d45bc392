/**
 * Compiles expressions. Calls, branches and assignments become steps, which leave their result in a temporary. The
 * rest becomes a tree of closures that the next step evaluates.
 */
import type { AnyNode, BinaryExpression, Literal, TemplateLiteral, UnaryExpression } from "acorn";
import { INSTANCES } from "../library/constructors.ts";
import { Pattern } from "../library/pattern.ts";
import { CONTAINER } from "../limits.ts";
import type { Address, Operand } from "../vm/code.ts";
import type { Frame } from "../vm/frame.ts";
import { remove, toKey } from "../vm/heap.ts";
import { add, BINARY, type Binary, operand, UNARY } from "../vm/operators.ts";
import { CLEAN } from "../vm/taint.ts";
import { type Primitive, Value, Wrapped } from "../vm/values.ts";
import { assignment, update } from "./assignments.ts";
import { address, type Builder, type Condition, falsy, nullish, truthy } from "./builder.ts";
import { call, construct } from "./calls.ts";
import { closure } from "./functions.ts";
import { arrayLiteral, objectLiteral } from "./literals.ts";
import { type Chain, key, member, objectOf } from "./members.ts";
import { global, globalName, read } from "./names.ts";
import { Unsupported, unsupported } from "./unsupported.ts";

/** When each logical operator leaves its right side unevaluated. */
export const SHORT_CIRCUITS: Readonly<Record<string, Condition>> = {
  "&&": falsy,
  "||": truthy,
  "??": (raw) => !nullish(raw),
};

export const constant = (raw: Primitive): Value => new Value(raw, CLEAN);

/** Whether the node is sure to compile to no step. */
export function isSimple(node: AnyNode | null): boolean {
  switch (node?.type) {
    case undefined:
    case "Literal":
    case "Identifier":
    case "ArrowFunctionExpression":
      return true;
    case "MemberExpression":
      return !node.optional && isSimple(node.object) && isSimple(node.property);
    case "BinaryExpression":
      return isSimple(node.left) && isSimple(node.right);
    case "TemplateLiteral":
      return node.expressions.every(isSimple);
    case "UnaryExpression":
      return node.operator !== "delete" && isSimple(node.argument);
    default:
      return false;
  }
}

/** Compiles operands in order. One that comes before a step is held, since the step could change what it reads. */
export function operands(
  b: Builder,
  nodes: readonly AnyNode[],
  each: (node: AnyNode) => Operand = (node) => expression(b, node),
): Operand[] {
  const last = nodes.findLastIndex((node) => !isSimple(node));
  return nodes.map((node, index) => (index < last && node.type !== "Literal" ? b.hold(node, each(node)) : each(node)));
}

export const evaluate = (parts: readonly Operand[], frame: Frame): Value[] => parts.map((part) => frame.get(part));

function literal(b: Builder, node: Literal): Operand {
  if (node.bigint !== undefined) throw new Unsupported(node.start, "A BigInt is not supported. Use a number.");
  if (!node.regex) return constant(node.value as Primitive);
  let pattern: Pattern;
  try {
    pattern = new Pattern(node.regex.pattern, node.regex.flags);
  } catch (error) {
    throw new Unsupported(node.start, (error as Error).message);
  }
  b.spend(node, pattern.size);
  return ({ m }) => {
    m.allocate(CONTAINER);
    return new Value(new Wrapped(m.control, pattern.fresh()), CLEAN);
  };
}

function template(b: Builder, node: TemplateLiteral): Operand {
  const [head, ...tails] = node.quasis.map(({ value }) => new Value(value.cooked, CLEAN));
  const last = node.expressions.findLast((each) => !isSimple(each));
  // A later step could change an array that is held, so it is made text first.
  const parts = operands(b, node.expressions, (each) => {
    const part = expression(b, each);
    return last && each.start < last.start ? (frame) => operand(frame.m, frame.get(part)) : part;
  });
  return (frame) => {
    let result = head as Value;
    for (let i = 0; i < parts.length; i++) {
      result = add(frame.m, result, frame.get(parts[i] as Operand));
      if ((tails[i] as Value).raw !== "") result = add(frame.m, result, tails[i] as Value);
    }
    return result;
  };
}

function unary(b: Builder, node: UnaryExpression): Operand {
  const apply = UNARY[node.operator];
  if (apply) {
    const value = expression(b, node.argument);
    return (frame) => apply(frame.m, frame.get(value));
  }
  const target = node.argument;
  if (target.type !== "MemberExpression") throw new Unsupported(node.start, "Write `delete object.key`.");
  const object = objectOf(b, target, undefined);
  const property = key(b, target);
  b.emit(node, (frame) => remove(frame.m, frame.get(object), toKey(frame.m, frame.get(property))), {
    effect: { kind: "delete", target },
  });
  return constant(true);
}

export function operation(operator: string, left: Operand, right: Operand): Operand {
  const apply = BINARY[operator] as Binary;
  return (frame) => apply(frame.m, frame.get(left), frame.get(right));
}

function binary(b: Builder, node: BinaryExpression): Operand {
  if (BINARY[node.operator]) {
    const [left, right] = operands(b, [node.left, node.right]) as [Operand, Operand];
    return operation(node.operator, left, right);
  }
  const isInstance = INSTANCES.get(globalName(b, node.right) ?? "");
  if (!isInstance) {
    throw new Unsupported(
      node.start,
      `\`instanceof\` takes one of ${[...INSTANCES.keys()].join(", ")}. Use \`typeof\`.`,
    );
  }
  const value = expression(b, node.left);
  return (frame) => isInstance(frame.get(value));
}

/** Compiles two paths that leave their result in one temporary. `first` jumps to its address to take the second. */
function either(b: Builder, node: AnyNode, first: (other: Address) => Operand, second: () => Operand): Operand {
  const [temp, other, end] = [b.temp(), address(), address()];
  b.move(node, temp, first(other));
  b.jump(node, end);
  b.place(other);
  b.move(node, temp, second());
  b.place(end);
  return temp;
}

export function expression(b: Builder, node: AnyNode, chain?: Chain): Operand {
  b.nodes++;
  const name = globalName(b, node);
  if (name !== undefined) return global(b, node, name);
  switch (node.type) {
    case "Identifier":
      return read(b, b.resolve(node) as NonNullable<ReturnType<Builder["resolve"]>>);
    case "Literal":
      return literal(b, node);
    case "TemplateLiteral":
      return template(b, node);
    case "ArrayExpression":
      return arrayLiteral(b, node.elements);
    case "ObjectExpression":
      return objectLiteral(b, node);
    case "ArrowFunctionExpression":
    case "FunctionExpression":
      return closure(b, node);
    case "MemberExpression":
      return member(objectOf(b, node, chain), key(b, node));
    case "CallExpression":
      return call(b, node, chain);
    case "NewExpression":
      return construct(b, node);
    case "UnaryExpression":
      return unary(b, node);
    case "BinaryExpression":
      return binary(b, node);
    case "AssignmentExpression":
      return assignment(b, node);
    case "UpdateExpression":
      return update(b, node);
    case "AwaitExpression":
      return expression(b, node.argument);
    case "SequenceExpression":
      return node.expressions.map((each) => b.hold(each, expression(b, each))).at(-1) as Operand;
    case "ChainExpression":
      return either(
        b,
        node,
        (missing) => expression(b, node.expression, missing),
        () => constant(undefined),
      );
    case "ConditionalExpression": {
      const consequent = (alternate: Address): Operand => {
        b.branch(node, expression(b, node.test), falsy, alternate);
        return expression(b, node.consequent);
      };
      return either(b, node, consequent, () => expression(b, node.alternate));
    }
    case "LogicalExpression": {
      const [temp, end] = [b.temp(), address()];
      b.branch(node, b.move(node, temp, expression(b, node.left)), SHORT_CIRCUITS[node.operator] ?? falsy, end);
      b.move(node, temp, expression(b, node.right));
      b.place(end);
      return temp;
    }
    default:
      throw unsupported(node);
  }
}
