/** Compiles statements, loops aside. */
import type { AnyNode, SwitchStatement, TryStatement, VariableDeclaration } from "acorn";
import type { Address, Operand } from "../vm/code.ts";
import type { Frame } from "../vm/frame.ts";
import { BINARY, type Binary } from "../vm/operators.ts";
import { CLEAN } from "../vm/taint.ts";
import { Thrown, tainted } from "../vm/values.ts";
import { bind, namesIn } from "./assignments.ts";
import { address, type Builder, type Enclosure, falsy, truthy } from "./builder.ts";
import { constant, expression } from "./expressions.ts";
import { anonymous } from "./functions.ts";
import { isLoop, loop } from "./loops.ts";
import { Unsupported, unsupported } from "./unsupported.ts";

/** The names that these statements declare for their block. */
export function declaredBy(nodes: readonly (AnyNode | null | undefined)[]): (readonly [string, boolean])[] {
  return nodes.flatMap((node) => {
    if (node?.type === "FunctionDeclaration") return namesIn(node.id).map((name) => [name, false] as const);
    if (node?.type !== "VariableDeclaration" || node.kind === "var") return [];
    return node.declarations.flatMap(({ id }) => namesIn(id)).map((name) => [name, node.kind === "const"] as const);
  });
}

function hoist(b: Builder, nodes: readonly AnyNode[]): void {
  for (const node of nodes) {
    if (node.type === "FunctionDeclaration" && node.id)
      bind(b, node.id, anonymous(b, node), { node, part: false }, true);
  }
}

export function block(b: Builder, node: AnyNode, nodes: readonly AnyNode[]): void {
  b.scoped(node, declaredBy(nodes), () => {
    hoist(b, nodes);
    for (const each of nodes) statement(b, each);
  });
}

function declaration(b: Builder, { declarations, kind }: VariableDeclaration): void {
  for (const { id, init } of declarations) {
    if (init) bind(b, id, expression(b, init), { node: init, part: false }, kind !== "var");
    else if (kind !== "var") bind(b, id, constant(undefined), undefined, true);
  }
}

/** Leaves each `try` inside the enclosure at `depth`, running its `finally` on the way. */
function unwind(b: Builder, node: AnyNode, depth: number): void {
  for (const enclosure of b.enclosures.slice(depth + 1).reverse()) {
    if (enclosure.kind !== "try") continue;
    b.emit(node, ({ m }) => m.leaveTry());
    enclosure.finalizer?.();
  }
}

export function leaveWith(b: Builder, node: AnyNode, value: Operand): void {
  const result = b.enclosures.some(({ kind }) => kind === "try") ? b.hold(node, value) : value;
  unwind(b, node, -1);
  const target = b.exit;
  const run = (frame: Frame): void => {
    frame.result = tainted(frame.get(result), frame.m.control);
    frame.next = target.at;
  };
  b.emit(node, run, { target, continues: false });
}

function jumpOut(b: Builder, node: AnyNode & { type: "BreakStatement" | "ContinueStatement" }): void {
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
function raise(b: Builder, node: AnyNode, value: Operand, written: boolean): void {
  const run = (frame: Frame): void => {
    throw new Thrown(frame.get(value), CLEAN);
  };
  b.emit(node, run, { effect: written && !b.caught ? { kind: "throw" } : undefined });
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
  b.emit(node, ({ m }) => m.enterTry(target.at, last), { target });
  b.inside(enclosure, body);
  b.emit(node, ({ m }) => m.leaveTry());
  enclosure.finalizer?.();
  b.jump(node, end);
  b.place(target);
  handle(b.hold(node, (frame) => frame.result));
  b.place(end);
}

function tryCatch(b: Builder, node: TryStatement): void {
  const { handler } = node;
  const body = (): void => statement(b, node.block);
  if (!handler) {
    body();
    return;
  }
  guarded(b, node, { kind: "try", catches: node !== b.unit.lastResort }, body, (error) => {
    const names = namesIn(handler.param).map((name) => [name, false] as const);
    b.scoped(handler, names, () => {
      if (handler.param) bind(b, handler.param, error, undefined, true);
      statement(b, handler.body);
    });
  });
}

function tryFinally(b: Builder, node: TryStatement, cleanup: AnyNode): void {
  const outside = { scope: b.scope, enclosures: b.enclosures };
  const finalizer = (): void => {
    const inside = { scope: b.scope, enclosures: b.enclosures };
    b.spend(cleanup, (cleanup.end - cleanup.start) >> 2);
    Object.assign(b, outside);
    statement(b, cleanup);
    Object.assign(b, inside);
  };
  const rethrow = (error: Operand): void => {
    finalizer();
    raise(b, node, error, false);
  };
  guarded(b, node, { kind: "try", catches: false, finalizer }, () => tryCatch(b, node), rethrow);
}

function switchOn(b: Builder, node: SwitchStatement): void {
  const value = b.hold(node, expression(b, node.discriminant));
  const equal = BINARY["==="] as Binary;
  const end = address();
  const cases = node.cases.map((each) => ({ ...each, entry: address() }));
  const nodes = node.cases.flatMap(({ consequent }) => consequent);
  b.scoped(node, declaredBy(nodes), () => {
    hoist(b, nodes);
    for (const { test, entry } of cases) {
      const candidate = test && expression(b, test);
      if (candidate) b.branch(test, (frame) => equal(frame.m, frame.get(value), frame.get(candidate)), truthy, entry);
    }
    b.jump(node, cases.find(({ test }) => !test)?.entry ?? end);
    b.inside({ kind: "target", labels: [""], end }, () => {
      for (const { consequent, entry } of cases) {
        b.place(entry);
        for (const each of consequent) statement(b, each);
      }
    });
  });
  b.place(end);
}

export function statement(b: Builder, node: AnyNode, labels: readonly string[] = []): void {
  if (isLoop(node)) {
    loop(b, node, labels);
    return;
  }
  switch (node.type) {
    case "EmptyStatement":
    case "FunctionDeclaration":
      break;
    case "ExpressionStatement":
      discard(b, node.expression);
      break;
    case "VariableDeclaration":
      declaration(b, node);
      break;
    case "BlockStatement":
      block(b, node, node.body);
      break;
    case "IfStatement": {
      const [otherwise, end] = [address(), address()];
      b.branch(node, expression(b, node.test), falsy, otherwise);
      statement(b, node.consequent);
      if (node.alternate) b.jump(node, end);
      b.place(otherwise);
      if (node.alternate) statement(b, node.alternate);
      b.place(end);
      break;
    }
    case "LabeledStatement": {
      const end = address();
      const all = [...labels, node.label.name];
      b.inside({ kind: "target", labels: all, end }, () => statement(b, node.body, all));
      b.place(end);
      break;
    }
    case "ReturnStatement":
      if (node.argument) b.code.results.push(node.argument);
      leaveWith(b, node, node.argument ? expression(b, node.argument) : constant(undefined));
      break;
    case "BreakStatement":
    case "ContinueStatement":
      jumpOut(b, node);
      break;
    case "ThrowStatement":
      raise(b, node, expression(b, node.argument), true);
      break;
    case "TryStatement":
      if (node.finalizer) tryFinally(b, node, node.finalizer);
      else tryCatch(b, node);
      break;
    case "SwitchStatement":
      switchOn(b, node);
      break;
    case "DebuggerStatement":
      throw new Unsupported(node.start, "`debugger` is not supported. Use `console.log`.");
    default:
      throw unsupported(node);
  }
}

/** Evaluates an expression for what it does. One that is not already a step is run too, since it may throw. */
export function discard(b: Builder, node: AnyNode): void {
  const value = expression(b, node);
  if (!/^(Call|Assignment|Update)Expression$/.test(node.type)) b.emit(node, (frame) => frame.get(value));
}
