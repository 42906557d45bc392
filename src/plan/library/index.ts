/** Finds the library's functions by name. Every table is a `Map`, so a plan's key can never find a host's property. */
import { compileLibrary } from "../compile/functions.ts";
import { CLEAN } from "../vm/taint.ts";
import { Builtin, type Closure, List, type Native, Power, type Raw, Table, Value, Wrapped } from "../vm/values.ts";
import { COLLECTION_FUNCTIONS, COMMON_METHODS, LIST_METHODS, MAP_METHODS, SET_METHODS } from "./collections.ts";
import { CONSTRUCTORS } from "./constructors.ts";
import { CONSTANTS, GLOBAL_FUNCTIONS } from "./globals.ts";
import type { Natives } from "./native.ts";
import { PRELUDE_FUNCTIONS, PRELUDE_METHODS } from "./prelude.ts";
import { DATE_METHODS, NUMBER_METHODS, PATTERN_METHODS, STRING_METHODS, TEXT_FUNCTIONS } from "./strings.ts";

const table = (methods: Natives): ReadonlyMap<string, Native> =>
  new Map(Object.entries({ ...COMMON_METHODS, ...methods }));

const METHODS = {
  string: table(STRING_METHODS),
  number: table(NUMBER_METHODS),
  list: table(LIST_METHODS),
  map: table(MAP_METHODS),
  set: table(SET_METHODS),
  date: table(DATE_METHODS),
  pattern: table(PATTERN_METHODS),
  other: table({}),
};

export function nativeMethod(raw: Raw, name: string): Native | undefined {
  if (raw instanceof List) return METHODS.list.get(name);
  if (typeof raw === "string") return METHODS.string.get(name);
  if (typeof raw === "number") return METHODS.number.get(name);
  if (raw instanceof Table) return METHODS[raw.isSet ? "set" : "map"].get(name);
  if (raw instanceof Wrapped) return METHODS[raw.inner instanceof Date ? "date" : "pattern"].get(name);
  return METHODS.other.get(name);
}

/** Compiles each function of the prelude when it is first needed. */
function lazily(sources: Readonly<Record<string, string>>): (name: string) => Closure | undefined {
  const found = new Map<string, string | Closure>(Object.entries(sources));
  return (name) => {
    const entry = found.get(name);
    if (typeof entry !== "string") return entry;
    const closure = compileLibrary(entry);
    found.set(name, closure);
    return closure;
  };
}

/** No name is both one of these and a native method, so which kind is called never depends on the receiver. */
export const libraryMethod: (name: string) => Closure | undefined = lazily(PRELUDE_METHODS);
const libraryFunction = lazily(PRELUDE_FUNCTIONS);

const METHOD_NAMES: ReadonlySet<string> = new Set([
  ...Object.values(METHODS).flatMap((methods) => [...methods.keys()]),
  ...Object.keys(PRELUDE_METHODS),
]);

export const methodNames = (): ReadonlySet<string> => METHOD_NAMES;

const NATIVE_FUNCTIONS = { ...GLOBAL_FUNCTIONS, ...CONSTRUCTORS, ...COLLECTION_FUNCTIONS, ...TEXT_FUNCTIONS };

const GLOBALS = new Map<string, Raw>([
  ...Object.entries(CONSTANTS),
  ...Object.entries(NATIVE_FUNCTIONS).map(([name, run]) => [name, new Builtin(run)] as const),
  ...(["extract", "release", "load"] as const).map((name) => [name, new Power(name)] as const),
]);

export function globalValue(name: string): Value | undefined {
  const closure = libraryFunction(name);
  return closure || GLOBALS.has(name) ? new Value(closure ?? GLOBALS.get(name), CLEAN) : undefined;
}

export const globalNames = (): string[] =>
  ["tools", ...GLOBALS.keys(), ...Object.keys(PRELUDE_FUNCTIONS)].filter((name) => !name.startsWith("$"));
