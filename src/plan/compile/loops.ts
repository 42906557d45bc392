/** Compiles loops. Each has its test last, even `for (;;)`, which is what lets `Code.finish` find where paths meet. */
import type { AnyNode, ForInStatement, ForOfStatement, ForStatement } from "acorn";
import type { Operand } from "../vm/code.ts";
import { newList, origin } from "../vm/convert.ts";
import { Cursor } from "../vm/cursor.ts";
import { entries, get, iterate } from "../vm/heap.ts";
import { CLEAN, join } from "../vm/taint.ts";
import { type Cell, type List, Table, Value } from "../vm/values.ts";
import { bind } from "./assignments.ts";
import { address, type Builder, truthy } from "./builder.ts";
import { constant, expression } from "./expressions.ts";
import { declaredBy, discard, statement } from "./statements.ts";

const LOOPS = ["WhileStatement", "DoWhileStatement", "ForStatement", "ForOfStatement", "ForInStatement"] as const;
type Loop = AnyNode & { type: (typeof LOOPS)[number] };

export const isLoop = (node: AnyNode): node is Loop => LOOPS.some((type) => type === node.type);

interface Parts {
  readonly body: () => void;
  readonly advance?: () => void;
  readonly test: () => Operand;
}

function repeat(b: Builder, node: Loop, labels: readonly string[], { body, advance, test }: Parts): void {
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

function counted(b: Builder, node: ForStatement, labels: readonly string[]): void {
  b.scoped(node, declaredBy([node.init]), (scope) => {
    if (node.init?.type === "VariableDeclaration") statement(b, node.init);
    else if (node.init) discard(b, node.init);
    const advance = (): void => {
      // Each turn has its own variables, which only a closure can tell.
      for (const { slot } of scope.names.values()) {
        b.emit(node, ({ cells }) => {
          cells[slot] = { value: (cells[slot] as Cell).value };
        });
      }
      if (node.update) discard(b, node.update);
    };
    const test = (): Operand => (node.test ? expression(b, node.test) : constant(true));
    repeat(b, node, labels, { body: () => statement(b, node.body), advance, test });
  });
}

function each(b: Builder, node: ForOfStatement | ForInStatement, labels: readonly string[]): void {
  const source = expression(b, node.right);
  const list = b.hold(node.right, (frame) => {
    const { m } = frame;
    const value = frame.get(source);
    if (node.type === "ForOfStatement") {
      m.risk(value.taint);
      return value.raw instanceof Table ? new Value(new Cursor(m, value.raw), value.taint) : iterate(m, value);
    }
    m.seen = CLEAN;
    const keys = entries(m, value).map(([key]) => new Value(key, origin(m)));
    return newList(m, keys);
  });
  const counter = b.temp();
  const index = b.move(node, counter, constant(0));
  const item: Operand = (frame) => {
    const at = frame.get(index).raw as number;
    frame.slots[counter] = new Value(at + 1, CLEAN);
    return get(frame.m, frame.get(list), at, CLEAN);
  };
  const more: Operand = (frame) => {
    const { raw, taint } = frame.get(list);
    const at = frame.get(index).raw as number;
    if (at === (raw as List).length && raw instanceof Cursor) raw.advance(frame.m);
    return new Value(at < (raw as List).length, join(taint, (raw as List).shape));
  };
  const { left } = node;
  const declares = left.type === "VariableDeclaration";
  const pattern = declares ? (left.declarations[0]?.id as AnyNode) : left;
  const body = (): void =>
    b.scoped(node, declaredBy([left]), () => {
      bind(b, pattern, item, { node: node.right, part: true }, declares && left.kind !== "var");
      statement(b, node.body);
    });
  repeat(b, node, labels, { body, test: () => more });
}

export function loop(b: Builder, node: Loop, labels: readonly string[]): void {
  if (node.type === "ForStatement") counted(b, node, labels);
  else if (node.type === "ForOfStatement" || node.type === "ForInStatement") each(b, node, labels);
  else repeat(b, node, labels, { body: () => statement(b, node.body), test: () => expression(b, node.test) });
}
