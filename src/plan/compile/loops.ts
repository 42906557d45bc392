/** Compiles loops. Each has its test last, even `for (;;)`, which is what lets `Code.finish` find where paths meet. */
import type { AnyNode, ForStatement } from "acorn";
import type { Cell } from "../vm/code.ts";
import { newList } from "../vm/convert.ts";
import { entries, itemsOf } from "../vm/heap.ts";
import type { Machine, Operand } from "../vm/machine.ts";
import { join } from "../vm/taint.ts";
import { clean, shapeOf, Value } from "../vm/values.ts";
import { bind } from "./assignments.ts";
import { address, type Builder, constant, inSlot, type Statements, truthy } from "./builder.ts";
import { declaredBy, discard } from "./statements.ts";
import type { Node } from "./syntax.ts";

interface Parts {
  readonly body: () => void;
  readonly advance?: () => void;
  readonly test: () => Operand;
}

function repeat(b: Builder, node: AnyNode, labels: readonly string[], { body, advance, test }: Parts): void {
  const [top, next, check, end] = [address(), address(), address(), address()];
  if (node.type !== "DoWhileStatement") b.jump(node, check);
  b.place(top);
  b.inside({ kind: "target", labels: ["", ...labels], end, next }, body);
  b.place(next);
  advance?.();
  b.place(check);
  b.branch(node, test(), truthy, top);
  b.place(end);
}

function whileLoop(b: Builder, node: Node<"WhileStatement" | "DoWhileStatement">, labels: readonly string[]): void {
  repeat(b, node, labels, { body: () => b.statement(node.body), test: () => b.expression(node.test) });
}

function forLoop(b: Builder, node: ForStatement, labels: readonly string[]): void {
  b.scoped(node, declaredBy([node.init]), (bindings) => {
    if (node.init?.type === "VariableDeclaration") b.statement(node.init);
    else if (node.init) discard(b, node.init);
    const advance = (): void => {
      // Each turn has its own variables, which only a closure can tell.
      for (const { slot } of bindings)
        b.emit(node, ({ frame: { cells } }) => (cells[slot] = { ...(cells[slot] as Cell) }));
      if (node.update) discard(b, node.update);
    };
    const test = (): Operand => (node.test ? b.expression(node.test) : constant(true));
    repeat(b, node, labels, { body: () => b.statement(node.body), advance, test });
  });
}

function keysOf(m: Machine, object: Value): Value {
  const keys = entries(m, object).map(([key]) => clean(key));
  return newList(m, keys, join(m.control, shapeOf(object)));
}

function eachLoop(b: Builder, node: Node<"ForOfStatement" | "ForInStatement">, labels: readonly string[]): void {
  const { left, right } = node;
  const given = b.expression(right);
  const source = b.hold(right, node.type === "ForOfStatement" ? given : (m) => keysOf(m, given(m)));
  const [cursor, item] = [b.temp(), b.temp()];
  b.emit(right, (m) => {
    m.risk(source(m).taint);
    m.frame.slots[cursor] = itemsOf(m, source(m));
  });
  const hasMore: Operand = (m) => {
    const { done, value } = (m.frame.slots[cursor] as Iterator<Value>).next();
    m.frame.slots[item] = value;
    return new Value(!done, shapeOf(source(m)));
  };
  const declares = left.type === "VariableDeclaration";
  const pattern = declares ? (left.declarations[0]?.id as AnyNode) : left;
  const body = (): void =>
    b.scoped(node, declaredBy([left]), () => {
      bind(b, pattern, inSlot(item), { node: right, part: true }, declares && left.kind !== "var");
      b.statement(node.body);
    });
  repeat(b, right, labels, { body, test: () => hasMore });
}

export const LOOPS: Statements = {
  WhileStatement: whileLoop,
  DoWhileStatement: whileLoop,
  ForStatement: forLoop,
  ForOfStatement: eachLoop,
  ForInStatement: eachLoop,
};
