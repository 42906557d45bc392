/** Finds the library's functions by name. Only a table's own entries count, so a plan's key never finds a host's property. */
import { own } from "../../policy/evaluate.ts";
import { compileLibrary } from "../compile/functions.ts";
import { CLEAN } from "../vm/taint.ts";
import { Builtin, type Closure, List, type Native, Power, type Raw, Table, Value, Wrapped } from "../vm/values.ts";
import { COLLECTION_FUNCTIONS, COMMON_METHODS, LIST_METHODS, MAP_METHODS, SET_METHODS } from "./collections.ts";
import { CONSTRUCTORS } from "./constructors.ts";
import { CONSTANTS, GLOBAL_FUNCTIONS } from "./globals.ts";
import { CHANGES, MUTATES } from "./kinds.ts";
import type { Natives } from "./native.ts";
import { PRELUDE_FUNCTIONS, PRELUDE_METHODS } from "./prelude.ts";
import { DATE_METHODS, NUMBER_METHODS, PATTERN_METHODS, STRING_METHODS, TEXT_FUNCTIONS } from "./strings.ts";

const NATIVE_METHODS: readonly Natives[] = [
  LIST_METHODS,
  STRING_METHODS,
  NUMBER_METHODS,
  MAP_METHODS,
  SET_METHODS,
  DATE_METHODS,
  PATTERN_METHODS,
  COMMON_METHODS,
];

/** Which of those tables a value's methods are in. */
export function kindOf(raw: Raw): number {
  if (raw instanceof List) return 0;
  if (typeof raw === "string") return 1;
  if (typeof raw === "number") return 2;
  if (raw instanceof Table) return raw.isSet ? 4 : 3;
  if (raw instanceof Wrapped && raw.inner instanceof Date) return 5;
  if (raw instanceof Wrapped && raw.inner instanceof RegExp) return 6;
  return 7;
}

/** All that is known of a method by its name, so that a call site looks it up once. */
export interface Method {
  readonly name: string;
  /** No name has both this and natives, so which sort is called never depends on the receiver. */
  readonly closure: Closure | undefined;
  /** For each kind of receiver. */
  readonly natives: readonly (Native | undefined)[];
  /** Whether each kind of receiver has it. */
  readonly offered: readonly boolean[];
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

export const METHOD_NAMES: ReadonlySet<string> = new Set([...NATIVE_METHODS, PRELUDE_METHODS].flatMap(Object.keys));

/** The kinds of receiver that a method of the prelude is for. */
const receiversOf = (name: string): readonly number[] =>
  name === "forEach" ? [0, 3, 4] : name.startsWith("replace") ? [1] : [0];

export function methodNamed(name: string): Method {
  const closure = libraryMethod(name);
  const natives = NATIVE_METHODS.map(
    (methods) => (own(methods, name) ?? own(COMMON_METHODS, name)) as Native | undefined,
  );
  const offered = natives.map((run, kind) => (closure ? receiversOf(name).includes(kind) : run !== undefined));
  return { name, closure, natives, offered, mutates: MUTATES.has(name), fallible: !CHANGES.has(name) };
}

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
