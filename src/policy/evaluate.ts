/** Evaluates a compiled expression. Whatever it throws may quote data, so callers never pass the message on. */
import type { Environment } from "@marcbachmann/cel-js";
import type { Expression } from "./types.ts";

export type Scope = Readonly<Record<string, unknown>>;

let environment: Environment | undefined;
const programs = new WeakMap<Expression, (scope: Scope) => unknown>();

/** Call this before evaluating the expressions of anything marked `cel`. */
export async function loadCel(): Promise<void> {
  environment ??= (await import("./cel.ts")).environment;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A key of the data itself, never one of its prototype. */
export const own = (value: unknown, key: string): unknown =>
  isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;

/** Through upper case, so that the long s and the Kelvin sign fold too. */
export const foldCase = (text: string): string => text.toUpperCase().toLowerCase();

/** The one of `names` that a key of this value, or of one `depth` levels inside it, spells in another case. */
export function twinIn(value: unknown, names: readonly string[], depth = Number.POSITIVE_INFINITY): string | undefined {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const folded = Array.isArray(value) || names.includes(key) ? undefined : foldCase(key);
    const twin = folded && names.find((name) => foldCase(name) === folded);
    const found = twin || (depth > 0 ? twinIn(item, names, depth - 1) : undefined);
    if (found) return found;
  }
  return undefined;
}

/** A server that ignores case might take another spelling's value for the one that was checked. */
function refuseTwins(value: unknown, names: readonly string[], depth?: number): void {
  if (twinIn(value, names, depth)) throw new TypeError("a key is given in another case");
}

/** These name recipients and places, where to find nothing is to check nothing. A result that names no reader is stricter. */
const OF_THE_CALL = ["args", "lookup", "env"];

function step(value: unknown, key: string, depth: number, [variable = ""]: readonly string[]): unknown {
  if (depth > 1 && OF_THE_CALL.includes(variable)) {
    // A list of maps, or JSON written as text, may well hold the key for the tool.
    if (value !== undefined && value !== null && !isRecord(value)) throw new TypeError("expected a map");
    if (variable === "args") refuseTwins(value, [key], 0);
  }
  return own(value, key);
}

/** CEL's integers are big, and JSON's are not. */
function plain(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  return Array.isArray(value) ? value.map(plain) : value;
}

export function evaluate(expression: Expression, scope: Scope): unknown {
  switch (expression.kind) {
    case "literal":
      return expression.value;
    case "path":
      return expression.path.reduce<unknown>(step, scope);
    case "list":
      return expression.items.map((item) => evaluate(item, scope));
    case "map":
      return Object.fromEntries(expression.entries.map(([key, value]) => [key, evaluate(value, scope)]));
    case "text":
      return expression.parts.map((part) => textOf(evaluate(part, scope))).join("");
    case "cel": {
      const { args = [], keys = [] } = expression;
      for (const name of args) refuseTwins(name === "*" ? scope.args : own(scope.args, name), keys);
      let program = programs.get(expression);
      if (!program) {
        program = (environment as Environment).parse(expression.source);
        programs.set(expression, program);
      }
      return plain(program(scope));
    }
  }
}

export function textOf(value: unknown): string {
  if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") return String(value);
  throw new TypeError("expected text or a number");
}

/** A condition holds or fails only on a boolean; anything else is a check that could not finish. */
export function holds(expression: Expression, scope: Scope): boolean {
  const value = evaluate(expression, scope);
  if (typeof value !== "boolean") throw new TypeError("expected true or false");
  return value;
}

/** A value, or the values in a list of any depth, less the absent ones. */
export function itemsOf(value: unknown): unknown[] {
  if (!Array.isArray(value)) return value === undefined || value === null ? [] : [value];
  return value.flat(Number.POSITIVE_INFINITY).filter((item) => item !== undefined && item !== null);
}
