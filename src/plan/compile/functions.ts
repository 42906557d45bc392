/** Compiles functions, and the ways out of one. */
import type { AnyNode, Function as FunctionNode } from "acorn";
import { CONTAINER, SLOT } from "../limits.ts";
import type { Binding, Closure, Code } from "../vm/code.ts";
import type { Machine, Operand } from "../vm/machine.ts";
import { clean, tainted, type Value } from "../vm/values.ts";
import { bind } from "./assignments.ts";
import { Builder, constant, type Expressions } from "./builder.ts";
import { type Maybe, namesIn } from "./syntax.ts";

/** The names that `var` declares anywhere in a function. */
function varsIn(node: unknown): string[] {
  if (Array.isArray(node)) return node.flatMap(varsIn);
  const statement = node as Maybe;
  if (statement?.type === "VariableDeclaration") {
    return statement.kind === "var" ? statement.declarations.flatMap(({ id }) => namesIn(id)) : [];
  }
  const holdsStatements = /Statement$|^(Program|SwitchCase|CatchClause)$/.test(statement?.type ?? "");
  return holdsStatements ? varsIn(Object.values(statement as object)) : [];
}

/** Leaves each `try` inside the enclosure at `depth`, running its `finally` on the way. */
export function unwind(b: Builder, node: AnyNode, depth: number): void {
  for (const enclosure of b.enclosures.slice(depth + 1).reverse()) {
    if (enclosure.kind !== "try") continue;
    b.emit(node, (m) => m.leaveTry());
    enclosure.finalizer?.();
  }
}

export function returnFrom(b: Builder, node: AnyNode, returned?: Maybe): void {
  if (returned) b.code.results.push(returned);
  const value = returned ? b.expression(returned) : constant(undefined);
  const result = b.enclosures.some(({ kind }) => kind === "try") ? b.hold(node, value) : value;
  unwind(b, node, -1);
  const target = b.exit;
  const run = (m: Machine): void => {
    m.frame.result = tainted(result(m), m.control);
    // The last step ends the branches that are still open. With none, it can be saved.
    if (m.frame.open) m.frame.next = target.at;
    else m.leave(m.frame.result);
  };
  b.emit(node, run, { target, continues: false });
}

export function functionBody(b: Builder, node: AnyNode, params: readonly AnyNode[], body: AnyNode): Code {
  const given = params.flatMap(namesIn);
  const vars = [...new Set(varsIn(body))].filter((name) => !given.includes(name));
  const patterns = params.map((param) => (param.type === "RestElement" ? param.argument : param));
  b.code.arity = params.length;
  b.code.gathers = params.at(-1)?.type === "RestElement";
  // The machine puts each argument in the cell of its number. Up to the first pattern, that is the variable itself.
  const firstPattern = patterns.findIndex(({ type }) => type !== "Identifier");
  const isVariable = (index: number): boolean => firstPattern < 0 || index < firstPattern;
  const argumentNames = params.map((_, index) =>
    isVariable(index) ? (given[index] as string) : `(argument ${index})`,
  );
  const names = [...argumentNames, ...given, ...vars].map((name) => [name, false] as const);
  b.scoped(node, names, () => {
    for (const [index, pattern] of patterns.entries()) {
      if (!isVariable(index)) bind(b, pattern, (m) => m.frame.cells[index]?.value as Value, undefined, true);
      const bindings = namesIn(pattern).map((name) => b.find(name) as Binding);
      b.code.parameters.push({ bindings, whole: params[index]?.type === "Identifier" });
    }
    for (const name of vars) bind(b, { ...node, type: "Identifier", name }, constant(undefined), undefined, true);
    const isBlock = body.type === "BlockStatement" || body.type === "Program";
    if (isBlock) b.statement(body);
    returnFrom(b, node, isBlock ? undefined : body);
  });
  b.place(b.exit);
  b.emit(node, (m) => m.leave(m.frame.result), { continues: false });
  b.code.finish();
  return b.code;
}

export function closure(b: Builder, node: AnyNode & FunctionNode): Operand {
  const code = functionBody(new Builder(b.unit, b.scopes), node, node.params, node.body);
  b.unit.functions.set(node, code);
  const cells = Array.from(code.captures.keys(), (binding) => b.cell(binding));
  return (m) => {
    m.allocate(CONTAINER + SLOT * cells.length);
    return clean({ kind: "closure", code, captured: cells.map((cell) => cell(m)) } as Closure);
  };
}

export const FUNCTIONS: Expressions = {
  ArrowFunctionExpression: closure,
  FunctionExpression(b, node) {
    const { id } = node;
    if (!id) return closure(b, node);
    // One with a name can call itself by it.
    return b.scoped(node, [[id.name, true]], () => {
      const made = b.hold(node, closure(b, node));
      bind(b, id, made, { node, part: false }, true);
      return made;
    });
  },
};
