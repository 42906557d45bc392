/** Finds the library's functions by name. Only a table's own entries count, so a plan's key never finds a host's property. */
import { own } from "../../policy/evaluate.ts";
import { compileLibrary } from "../compile/functions.ts";
import { CLEAN } from "../vm/taint.ts";
import { Builtin, type Closure, List, type Native, Power, type Raw, Table, Value, Wrapped } from "../vm/values.ts";
import { COLLECTION_FUNCTIONS, COMMON_METHODS, LIST_METHODS, MAP_METHODS, SET_METHODS } from "./collections.ts";
import { CONSTRUCTORS } from "./constructors.ts";
import { depthsOf } from "./given-taint.ts";
import { CONSTANTS, GLOBAL_FUNCTIONS } from "./globals.ts";
import { CHANGES, MUTATES } from "./kinds.ts";
import { PRELUDE_FUNCTIONS, PRELUDE_METHODS } from "./prelude.ts";
import { DATE_METHODS, NUMBER_METHODS, PATTERN_METHODS, STRING_METHODS, TEXT_FUNCTIONS } from "./strings.ts";

const NATIVE_METHODS = {
  Array: LIST_METHODS,
  String: STRING_METHODS,
  Number: NUMBER_METHODS,
  Map: MAP_METHODS,
  Set: SET_METHODS,
  Date: DATE_METHODS,
  RegExp: PATTERN_METHODS,
  Object: COMMON_METHODS,
};
type Kind = keyof typeof NATIVE_METHODS;

export function kindOf(raw: Raw): Kind {
  if (raw instanceof List) return "Array";
  if (typeof raw === "string") return "String";
  if (typeof raw === "number") return "Number";
  if (raw instanceof Table) return raw.isSet ? "Set" : "Map";
  if (raw instanceof Wrapped && raw.inner instanceof Date) return "Date";
  return raw instanceof Wrapped && raw.inner instanceof RegExp ? "RegExp" : "Object";
}

/** All that is known of a method by its name, so that a call site looks it up once. */
export interface Method {
  readonly name: string;
  /** No name has both this and builtins, so which sort is called never depends on the receiver. */
  readonly closure: Closure | undefined;
  readonly builtins: Partial<Record<Kind, Builtin>>;
  /** The kinds of receiver that have it. */
  readonly kinds: readonly Kind[];
  readonly mutates: boolean;
  readonly fallible: boolean;
}

/** Compiles each function of the prelude when it is first needed. */
function lazily(sources: Readonly<Record<string, string>>): (name: string) => Closure | undefined {
  const found = new Map<string, string | Closure>(Object.entries(sources));
  return (name) => {
    const entry = found.get(name);
    if (typeof entry !== "string") return entry;
    const closure = compileLibrary(entry, name === "$report");
    found.set(name, closure);
    return closure;
  };
}

const libraryMethod = lazily(PRELUDE_METHODS);
const libraryFunction = lazily(PRELUDE_FUNCTIONS);

export const METHOD_NAMES: ReadonlySet<string> = new Set(
  [...Object.values(NATIVE_METHODS), PRELUDE_METHODS].flatMap(Object.keys),
);

/** The kinds of receiver that a method of the prelude is for. */
const receiversOf = (name: string): readonly Kind[] =>
  name === "forEach" ? ["Array", "Map", "Set"] : name.startsWith("replace") ? ["String"] : ["Array"];

export function methodNamed(name: string): Method {
  const closure = libraryMethod(name);
  const builtins: Method["builtins"] = {};
  for (const [kind, methods] of Object.entries(NATIVE_METHODS)) {
    const run = (own(methods, name) ?? own(COMMON_METHODS, name)) as Native | undefined;
    if (run) builtins[kind as Kind] = new Builtin(run, depthsOf(`${kind}#${name}`));
  }
  const kinds = closure ? receiversOf(name) : (Object.keys(builtins) as Kind[]);
  return { name, closure, builtins, kinds, mutates: MUTATES.has(name), fallible: !CHANGES.has(name) };
}

const TAKES_ANY_NUMBER = /^(new |\$|console)|^Array$|\.(min|max|hypot|of|assign|fromCharCode|fromCodePoint)$/;

/**
 * In `rows.map(Number)` each call is also handed the whole list, whose every label it would then carry. So a function
 * gets no more arguments than JavaScript's own of that name declares, unless that takes any number of them.
 */
function arityOf(name: string): number | undefined {
  if (TAKES_ANY_NUMBER.test(name)) return undefined;
  const original = name.split(".").reduce<unknown>((owner, key) => Reflect.get(owner as object, key), globalThis);
  return Math.max(1, (original as () => unknown).length);
}

const NATIVE_FUNCTIONS = { ...GLOBAL_FUNCTIONS, ...CONSTRUCTORS, ...COLLECTION_FUNCTIONS, ...TEXT_FUNCTIONS };

const GLOBALS = new Map<string, Raw>([
  ...Object.entries(CONSTANTS),
  ...Object.entries(NATIVE_FUNCTIONS).map(
    ([name, run]) => [name, new Builtin(run, depthsOf(name), arityOf(name))] as const,
  ),
  ...(["extract", "release", "load"] as const).map((name) => [name, new Power(name)] as const),
]);

export function globalValue(name: string): Value | undefined {
  const closure = libraryFunction(name);
  return closure || GLOBALS.has(name) ? new Value(closure ?? GLOBALS.get(name), CLEAN) : undefined;
}

export const globalNames = (): string[] =>
  ["tools", ...GLOBALS.keys(), ...Object.keys(PRELUDE_FUNCTIONS)].filter((name) => !name.startsWith("$"));
