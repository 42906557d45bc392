/** Finds the library's functions by name. Only a table's own entries count, so a plan's key never finds a host's property. */
import { own } from "../../policy/evaluate.ts";
import type { Builtin, Method } from "../vm/calls.ts";
import type { Closure } from "../vm/code.ts";
import { MUTATES } from "../vm/library-effects.ts";
import { clean, type Primitive, type Value } from "../vm/values.ts";
import { COLLECTION_FUNCTIONS, COMMON_METHODS, LIST_METHODS, MAP_METHODS, SET_METHODS } from "./collections.ts";
import { CONSTRUCTORS } from "./constructors.ts";
import { builtin } from "./given-taint.ts";
import { CONSTANTS, GLOBAL_FUNCTIONS } from "./globals.ts";
import type { Native } from "./native.ts";
import { PRELUDE } from "./prelude.ts";
import { DATE_METHODS, NUMBER_METHODS, STRING_METHODS } from "./scalars.ts";
import { PATTERN_METHODS, SEARCH_FUNCTIONS, SEARCH_METHODS } from "./searches.ts";

const METHODS = {
  Array: LIST_METHODS,
  String: { ...STRING_METHODS, ...SEARCH_METHODS },
  Number: NUMBER_METHODS,
  Map: MAP_METHODS,
  Set: SET_METHODS,
  Date: DATE_METHODS,
  RegExp: PATTERN_METHODS,
  Object: COMMON_METHODS,
};

const inPrelude = Object.keys(PRELUDE);

export const METHOD_NAMES: ReadonlySet<string> = new Set([
  ...Object.values(METHODS).flatMap(Object.keys),
  ...inPrelude.filter((name) => name.startsWith("#")).map((name) => name.slice(1)),
]);

/** `global` gives the prelude's functions, compiled. */
export function methodNamed(name: string, global: (name: string) => Value | undefined): Method {
  const closure = global(`#${name}`)?.raw as Closure | undefined;
  const kinds = name === "forEach" ? ["Array", "Map", "Set"] : name.startsWith("replace") ? ["String"] : ["Array"];
  const byKind = new Map<string, Closure | Builtin>(closure && kinds.map((kind) => [kind, closure]));
  for (const [kind, methods] of Object.entries(METHODS)) {
    const run = (own(methods, name) ?? own(COMMON_METHODS, name)) as Native | undefined;
    for (const each of kind === "Object" ? [kind, "Error", "URL", "Other"] : [kind]) {
      if (run) byKind.set(each, builtin(`${kind}#${name}`, run));
    }
  }
  return { name, closure, byKind, mutates: MUTATES.has(name) };
}

/** What JavaScript has under one of our tables' names. */
const original = (name: string): unknown =>
  name.split(".").reduce<unknown>((owner, key) => Reflect.get(owner as object, key), globalThis);

const TAKES_ANY_NUMBER = /^(new |\$|console)|^Array$|\.(min|max|hypot|of|assign|fromCharCode|fromCodePoint)$/;

/**
 * In `rows.map(Number)` each call is also handed the whole list, whose every label it would then carry. So a function
 * gets no more arguments than JavaScript's own of that name declares, unless that takes any number of them.
 */
function arityOf(name: string): number | undefined {
  if (TAKES_ANY_NUMBER.test(name)) return undefined;
  return Math.max(1, (original(name) as () => unknown).length);
}

const FUNCTIONS = { ...GLOBAL_FUNCTIONS, ...CONSTRUCTORS, ...COLLECTION_FUNCTIONS, ...SEARCH_FUNCTIONS };

/** All but the prelude's. */
export const GLOBALS: ReadonlyMap<string, Value> = new Map([
  ...CONSTANTS.map((name) => [name, clean(original(name) as Primitive)] as const),
  ...Object.entries(FUNCTIONS).map(([name, run]) => [name, clean(builtin(name, run, arityOf(name)))] as const),
  ...(["extract", "release", "load"] as const).map((name) => [name, clean({ kind: name, name })] as const),
]);

export const GLOBAL_NAMES = ["tools", ...GLOBALS.keys(), ...inPrelude].filter((name) => !/^[$#]/.test(name));
