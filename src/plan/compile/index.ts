/** Compiles a plan, and the functions of the prelude that it uses. */
import type { AnyNode, BlockStatement, ExpressionStatement } from "acorn";
import { own } from "../../policy/evaluate.ts";
import { GLOBALS } from "../library/index.ts";
import { PRELUDE } from "../library/prelude.ts";
import { MAX_CODE_LENGTH } from "../limits.ts";
import type { Closure } from "../vm/code.ts";
import { clean, type Value } from "../vm/values.ts";
import { ASSIGNMENTS } from "./assignments.ts";
import { Builder, type Unit } from "./builder.ts";
import { CALLS } from "./calls.ts";
import { OPERATORS } from "./expressions.ts";
import { FUNCTIONS, functionBody } from "./functions.ts";
import { LITERALS } from "./literals.ts";
import { LOOPS } from "./loops.ts";
import { NAMES } from "./names.ts";
import { type Parsed, parse } from "./parse.ts";
import { STATEMENTS } from "./statements.ts";
import type { Node } from "./syntax.ts";
import { Unsupported } from "./unsupported.ts";

const LANGUAGE = {
  expressions: { ...NAMES, ...LITERALS, ...OPERATORS, ...ASSIGNMENTS, ...CALLS, ...FUNCTIONS },
  statements: { ...STATEMENTS, ...LOOPS },
  global,
  room: 2 * MAX_CODE_LENGTH,
};

function compile(source: Parsed & Pick<Unit, "tools" | "library">, params: AnyNode[], body: AnyNode): Closure {
  const unit = { ...LANGUAGE, ...source, bindings: new Map(), functions: new Map() };
  return { kind: "closure", code: functionBody(new Builder(unit), body, params, body), captured: [] };
}

const compiled = new Map<string, Value>();

/** Each function of the prelude is compiled when it is first needed. */
function global(name: string): Value | undefined {
  const source = own(PRELUDE, name) as string | undefined;
  if (source && !compiled.has(name)) {
    const parsed = parse(source);
    const { expression } = parsed.program.body[0] as ExpressionStatement;
    const { params, body } = expression as Node<"ArrowFunctionExpression">;
    const lastResort = name === "$report" ? (body as BlockStatement).body[0] : undefined;
    compiled.set(name, clean(compile({ ...parsed, lastResort, tools: [], library: true }, params, body)));
  }
  return compiled.get(name) ?? GLOBALS.get(name);
}

const onlyDefines = (node: AnyNode): boolean =>
  (node.type === "ExpressionStatement" ? node.expression : node).type.includes("Function");

/** Throws `Unsupported` for anything outside the language. */
export function compilePlan(source: string, tools: readonly string[]): Closure {
  const parsed = parse(source);
  if (parsed.program.body.every(onlyDefines)) {
    throw new Unsupported(
      { start: 0 },
      "The code runs nothing. Write the body of a function, not the function itself.",
    );
  }
  return compile({ ...parsed, tools, library: false }, [], parsed.program);
}
