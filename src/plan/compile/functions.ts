/** Compiles functions, and a whole plan as one. */
import type { AnyNode, BlockStatement, ExpressionStatement, Function as FunctionNode, Identifier } from "acorn";
import { CONTAINER, SLOT } from "../limits.ts";
import type { Binding, Code, Operand } from "../vm/code.ts";
import { CLEAN } from "../vm/taint.ts";
import { Closure, Value } from "../vm/values.ts";
import { bind, namesIn } from "./assignments.ts";
import { Builder, MAX_STEPS, type Unit } from "./builder.ts";
import { constant, expression } from "./expressions.ts";
import { parse } from "./parse.ts";
import { block, leaveWith } from "./statements.ts";
import { Unsupported } from "./unsupported.ts";

/** The names that `var` declares anywhere in a function. */
function varsIn(node: unknown): string[] {
  if (Array.isArray(node)) return node.flatMap(varsIn);
  const statement = node as AnyNode | null | undefined;
  if (statement?.type === "VariableDeclaration") {
    return statement.kind === "var" ? statement.declarations.flatMap(({ id }) => namesIn(id)) : [];
  }
  return /Statement$|^SwitchCase$|^CatchClause$/.test(statement?.type ?? "")
    ? varsIn(Object.values(statement as object))
    : [];
}

/** The frame has already put the argument in the slot of that number. */
function parameter(b: Builder, node: AnyNode, index: number): void {
  const bindings = namesIn(node).map((name) => b.scope?.names.get(name) as Binding);
  bind(b, node.type === "RestElement" ? node.argument : node, index, undefined, true);
  b.code.parameters.push({ bindings, whole: node.type === "Identifier" });
}

function body(b: Builder, node: AnyNode, params: readonly AnyNode[], content: AnyNode | AnyNode[]): Code {
  const given = params.flatMap(namesIn);
  const vars = [...new Set(varsIn(content))].filter((name) => !given.includes(name));
  const names = [...given, ...vars].map((name) => [name, false] as const);
  b.code.arity = b.code.slots = params.length;
  b.code.gathers = params.at(-1)?.type === "RestElement";
  b.scoped(node, names, () => {
    for (const [index, param] of params.entries()) parameter(b, param, index);
    for (const name of vars) {
      const variable: Identifier = { type: "Identifier", name, start: node.start, end: node.start };
      bind(b, variable, constant(undefined), undefined, true);
    }
    if (Array.isArray(content)) block(b, node, content);
    else b.code.results.push(content);
    leaveWith(b, node, Array.isArray(content) ? constant(undefined) : expression(b, content));
  });
  b.place(b.exit);
  b.emit(node, ({ m, result }) => m.leave(result), { continues: false });
  b.code.finish();
  return b.code;
}

export function anonymous(b: Builder, node: AnyNode & FunctionNode): Operand {
  const content = node.body.type === "BlockStatement" ? node.body.body : node.body;
  const code = body(new Builder(b.unit, b.scope), node, node.params, content);
  b.unit.functions.set(node, code);
  const cells = Array.from(code.captures.keys(), (binding) => b.cell(binding));
  return (frame) => {
    frame.m.allocate(CONTAINER + SLOT * cells.length);
    const captured = cells.map((cell) => cell(frame));
    return new Value(new Closure(code, captured), CLEAN);
  };
}

/** A function as an expression. One with a name can call itself by it. */
export function closure(b: Builder, node: AnyNode & FunctionNode): Operand {
  const { id } = node;
  if (!id) return anonymous(b, node);
  const temp = b.temp();
  let result: Operand | undefined;
  b.scoped(node, [[id.name, true]], () => {
    result = b.move(node, temp, anonymous(b, node));
    bind(b, id, result, { node, part: false }, true);
  });
  return result as Operand;
}

function unit(source: string, tools: readonly string[], library: boolean): Unit {
  return { ...parse(source), bindings: new Map(), functions: new Map(), library, tools, room: MAX_STEPS };
}

const onlyDefines = (node: AnyNode): boolean =>
  (node.type === "ExpressionStatement" ? node.expression : node).type.includes("Function");

/** Throws `Unsupported` for anything outside the language. */
export function compilePlan(source: string, tools: readonly string[]): Closure {
  const plan = unit(source, tools, false);
  if (plan.program.body.every(onlyDefines)) {
    throw new Unsupported(0, "The code runs nothing. Write the body of a function, not the function itself.");
  }
  return new Closure(body(new Builder(plan), plan.program, [], plan.program.body), []);
}

/** Compiles one arrow function of the library. `reports` means that it opens with the `try` of a last resort. */
export function compileLibrary(source: string, reports: boolean): Closure {
  const library = unit(source, [], true);
  const arrow = (library.program.body[0] as ExpressionStatement).expression as AnyNode & FunctionNode;
  const lastResort = reports ? (arrow.body as BlockStatement).body[0] : undefined;
  anonymous(new Builder({ ...library, lastResort }), arrow);
  return new Closure(library.functions.get(arrow) as Code, []);
}
