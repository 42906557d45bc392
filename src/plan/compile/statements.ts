/** Compiles statements, loops aside. */
import type { AnyNode, IfStatement, SwitchStatement, TryStatement } from "acorn";
import type { Address } from "../vm/code.ts";
import type { Machine, Operand } from "../vm/machine.ts";
import { binaryOperation } from "../vm/operators.ts";
import { CLEAN } from "../vm/taint.ts";
import { Thrown } from "../vm/values.ts";
import { bind } from "./assignments.ts";
import {
  address,
  type Builder,
  constant,
  type Declared,
  type Enclosure,
  falsy,
  type Statements,
  truthy,
} from "./builder.ts";
import { closure, returnFrom, unwind } from "./functions.ts";
import { type Maybe, type Node, namesIn } from "./syntax.ts";

/** The names that these statements declare for their block. */
export function declaredBy(nodes: readonly Maybe[]): Declared {
  return nodes.flatMap((node): Declared => {
    if (node?.type === "FunctionDeclaration") return namesIn(node.id).map((name) => [name, false]);
    if (node?.type !== "VariableDeclaration" || node.kind === "var") return [];
    return node.declarations.flatMap(({ id }) => namesIn(id)).map((name) => [name, node.kind === "const"]);
  });
}

/** Compiles `body` in the scope of these statements, whose functions come first. */
function inScopeOf(b: Builder, at: AnyNode, nodes: readonly AnyNode[], body: () => void): void {
  b.scoped(at, declaredBy(nodes), () => {
    for (const node of nodes) {
      if (node.type === "FunctionDeclaration" && node.id)
        bind(b, node.id, closure(b, node), { node, part: false }, true);
    }
    body();
  });
}

function block(b: Builder, node: Node<"BlockStatement" | "Program">): void {
  inScopeOf(b, node, node.body, () => {
    for (const each of node.body) b.statement(each);
  });
}

/** Evaluates an expression for what it does. One that is not already a step is run too, since it may throw. */
export function discard(b: Builder, node: AnyNode): void {
  // Nothing needs the old value of `i++`, and `++i` takes a step less.
  const value = b.expression(node.type === "UpdateExpression" ? { ...node, prefix: true } : node);
  if (!/^(Call|Assignment|Update)Expression$/.test(node.type)) b.emit(node, value);
}

function jumpOut(b: Builder, node: Node<"BreakStatement" | "ContinueStatement">): void {
  const continues = node.type === "ContinueStatement";
  const label = node.label?.name ?? "";
  const depth = b.enclosures.findLastIndex(
    (each) => each.kind === "target" && each.labels.includes(label) && (!continues || each.next),
  );
  const { end, next } = b.enclosures[depth] as Enclosure & { kind: "target" };
  unwind(b, node, depth);
  b.jump(node, continues ? (next as Address) : end);
}

/** In the graph a `throw` goes on to the next step. Where it really goes is the machine's concern, in `risk`. */
function raise(b: Builder, node: AnyNode, value: Operand): void {
  const run = (m: Machine): void => {
    throw new Thrown(value(m), CLEAN);
  };
  b.emit(node, run, { effect: node.type === "ThrowStatement" && !b.caught ? { kind: "throw" } : undefined });
}

/** Compiles `body` under a handler, and then the handler, which is given the exception. */
function guarded(
  b: Builder,
  node: TryStatement,
  enclosure: Enclosure & { kind: "try" },
  body: () => void,
  handle: (error: Operand) => void,
): void {
  const [target, end] = [address(), address()];
  const last = node === b.unit.lastResort;
  b.emit(node, (m) => m.enterTry(target.at, last), { target });
  b.inside(enclosure, body);
  b.emit(node, (m) => m.leaveTry());
  enclosure.finalizer?.();
  b.jump(node, end);
  b.place(target);
  handle(b.hold(node, (m) => m.frame.result));
  b.place(end);
}

function tryCatch(b: Builder, node: TryStatement, handler: Node<"CatchClause">): void {
  const names = namesIn(handler.param).map((name) => [name, false] as const);
  const handle = (error: Operand): void =>
    b.scoped(handler, names, () => {
      if (handler.param) bind(b, handler.param, error, undefined, true);
      block(b, handler.body);
    });
  guarded(b, node, { kind: "try", catches: node !== b.unit.lastResort }, () => block(b, node.block), handle);
}

function tryFinally(b: Builder, node: TryStatement, cleanup: AnyNode, body: () => void): void {
  const outside = { scopes: b.scopes, enclosures: b.enclosures };
  const finalizer = (): void => {
    const inside = { scopes: b.scopes, enclosures: b.enclosures };
    b.spend(cleanup, (cleanup.end - cleanup.start) >> 2);
    Object.assign(b, outside).statement(cleanup);
    Object.assign(b, inside);
  };
  guarded(b, node, { kind: "try", catches: false, finalizer }, body, (error) => {
    finalizer();
    raise(b, node, error);
  });
}

function switchOn(b: Builder, node: SwitchStatement): void {
  const value = b.hold(node, b.expression(node.discriminant));
  const end = address();
  const cases = node.cases.map((each) => ({ ...each, entry: address() }));
  const statements = cases.flatMap(({ consequent }) => consequent);
  inScopeOf(b, node, statements, () => {
    for (const { test, entry } of cases) {
      if (test) b.branch(test, binaryOperation("===", value, b.expression(test)), truthy, entry);
    }
    b.jump(node, cases.find(({ test }) => !test)?.entry ?? end);
    b.inside({ kind: "target", labels: [""], end }, () => {
      for (const { consequent, entry } of cases) {
        b.place(entry);
        for (const each of consequent) b.statement(each);
      }
    });
  });
  b.place(end);
}

function ifElse(b: Builder, node: IfStatement): void {
  const [otherwise, end] = [address(), address()];
  b.branch(node, b.expression(node.test), falsy, otherwise);
  b.statement(node.consequent);
  if (node.alternate) b.jump(node, end);
  b.place(otherwise);
  if (node.alternate) b.statement(node.alternate);
  b.place(end);
}

export const STATEMENTS: Statements = {
  EmptyStatement() {},
  FunctionDeclaration() {},
  Program: block,
  BlockStatement: block,
  IfStatement: ifElse,
  SwitchStatement: switchOn,
  BreakStatement: jumpOut,
  ContinueStatement: jumpOut,
  ExpressionStatement: (b, node) => discard(b, node.expression),
  ReturnStatement: (b, node) => returnFrom(b, node, node.argument),
  ThrowStatement: (b, node) => raise(b, node, b.expression(node.argument)),
  VariableDeclaration(b, { declarations, kind }) {
    for (const { id, init } of declarations) {
      if (init) bind(b, id, b.expression(init), { node: init, part: false }, kind !== "var");
      else if (kind !== "var") bind(b, id, constant(undefined), undefined, true);
    }
  },
  LabeledStatement(b, node, outer) {
    const [labels, end] = [[...outer, node.label.name], address()];
    b.inside({ kind: "target", labels, end }, () => b.statement(node.body, labels));
    b.place(end);
  },
  TryStatement(b, node) {
    const body = (): void => (node.handler ? tryCatch(b, node, node.handler) : block(b, node.block));
    if (node.finalizer) tryFinally(b, node, node.finalizer, body);
    else body();
  },
};
