/** Compiles operators, and the expressions that choose a path. */
import type { AnyNode, BinaryExpression, UnaryExpression } from "acorn";
import { INSTANCE_TYPES, isInstance } from "../library/constructors.ts";
import type { Address } from "../vm/code.ts";
import { remove } from "../vm/heap.ts";
import type { Operand } from "../vm/machine.ts";
import { binaryOperation, unaryOperation } from "../vm/operators.ts";
import { address, type Builder, constant, type Expressions, falsy, risked, SHORT_CIRCUITS } from "./builder.ts";
import { globalName, keyOf, objectOf } from "./names.ts";
import { Unsupported } from "./unsupported.ts";

function unary(b: Builder, node: UnaryExpression): Operand {
  const { operator, argument: target } = node;
  if (operator !== "delete") return unaryOperation(operator, b.expression(target));
  if (target.type !== "MemberExpression") throw new Unsupported(node, "Write `delete object.key`.");
  const [object, key] = [risked(objectOf(b, target, undefined)), keyOf(b, target)];
  b.emit(node, (m) => remove(m, m.chosen(object(m)), key(m)), { effect: { kind: "delete", target } });
  return constant(true);
}

function binary(b: Builder, node: BinaryExpression): Operand {
  const { operator, left, right } = node;
  if (operator !== "instanceof") return binaryOperation(operator, ...(b.operands([left, right]) as [Operand, Operand]));
  const type = globalName(b, right) ?? "";
  if (!INSTANCE_TYPES.includes(type)) {
    throw new Unsupported(node, `\`instanceof\` takes one of ${INSTANCE_TYPES.join(", ")}. Use \`typeof\`.`);
  }
  const value = b.expression(left);
  return (m) => isInstance(value(m), type);
}

/** Compiles two paths that leave their result in one temporary. `first` jumps to its address to take `second`. */
function either(b: Builder, node: AnyNode, first: (other: Address) => Operand, second?: AnyNode): Operand {
  const [slot, other, end] = [b.temp(), address(), address()];
  b.hold(node, first(other), slot);
  b.jump(node, end);
  b.place(other);
  const result = b.hold(node, second ? b.expression(second) : constant(undefined), slot);
  b.place(end);
  return result;
}

export const OPERATORS: Expressions = {
  UnaryExpression: unary,
  BinaryExpression: binary,
  AwaitExpression: (b, node) => b.expression(node.argument),
  SequenceExpression: (b, node) => node.expressions.map((each) => b.hold(each, b.expression(each))).at(-1) as Operand,
  ChainExpression: (b, node) => either(b, node, (missing) => b.expression(node.expression, missing)),
  LogicalExpression: (b, node) =>
    b.orElse(node, b.expression(node.left), SHORT_CIRCUITS[node.operator] ?? falsy, () => b.expression(node.right)),
  ConditionalExpression(b, node) {
    const consequent = (alternate: Address): Operand => {
      b.branch(node, b.expression(node.test), falsy, alternate);
      return b.expression(node.consequent);
    };
    return either(b, node, consequent, node.alternate);
  },
};
