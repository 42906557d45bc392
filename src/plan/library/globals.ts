/** The library's functions that are not methods: `Math`, `JSON`, `Object` and the like. */

import { CONTAINER, SLOT } from "../limits.ts";
import { newList, newStruct, origin, plain, printed, text, wrap } from "../vm/convert.ts";
import { elements, entries, get, has, type Key, rewrite, toKey } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN } from "../vm/taint.ts";
import { Container, isCallable, List, type Native, type Primitive, Struct, UNDEFINED, Value } from "../vm/values.ts";
import { clone } from "./clone.ts";
import { argument, borrowed, type Natives } from "./native.ts";
import { occurrences } from "./strings.ts";

export const CONSTANTS: Readonly<Record<string, Primitive>> = {
  undefined,
  NaN: Number.NaN,
  Infinity: Number.POSITIVE_INFINITY,
  "Math.PI": Math.PI,
  "Math.E": Math.E,
  "Number.EPSILON": Number.EPSILON,
  "Number.MAX_VALUE": Number.MAX_VALUE,
  "Number.MAX_SAFE_INTEGER": Number.MAX_SAFE_INTEGER,
  "Number.MIN_SAFE_INTEGER": Number.MIN_SAFE_INTEGER,
  "Number.POSITIVE_INFINITY": Number.POSITIVE_INFINITY,
  "Number.NEGATIVE_INFINITY": Number.NEGATIVE_INFINITY,
};

/** A question about a value itself, which reads nothing inside it. */
const asking =
  (answer: (raw: Value["raw"]) => boolean): Native =>
  (_, args) =>
    new Value(answer(argument(args, 0).raw), CLEAN);

/** `Object.keys` and its like. `item` makes one item of the result. */
const listing =
  (item: (m: Machine, key: Value, value: Value) => Value): Native =>
  (m, [object = UNDEFINED]) => {
    if (object.raw === undefined || object.raw === null)
      throw new TypeError("Cannot convert undefined or null to object");
    const items = entries(m, object).map(([key, value]) => item(m, new Value(key, CLEAN), value));
    return newList(m, items);
  };

const fromEntries: Native = (m, args) => {
  const found = elements(m, argument(args, 0)).map((pair) => {
    const key = toKey(m, get(m, pair, 0, CLEAN));
    m.see(key.taint);
    return [key.raw as Key, get(m, pair, 1, CLEAN)] as const;
  });
  return newStruct(m, found);
};

const assign: Native = (m, [target = UNDEFINED, ...sources]) => {
  if (!(target.raw instanceof Struct)) throw new TypeError("Object.assign needs an object to assign to");
  const found = sources.flatMap((source) => entries(m, source));
  m.allocate(SLOT * found.length);
  rewrite(m, target, m.seen);
  for (const [key, value] of found) target.raw.put(key, value);
  return target;
};

/** How many characters indenting adds, at one for each level of each line. */
function indentation(data: unknown, depth = 1): number {
  if (typeof data !== "object" || data === null) return depth;
  return Object.values(data).reduce<number>((sum, part) => sum + indentation(part, depth + 1), 2 * depth);
}

const stringify: Native = (m, args) => {
  const replacer = argument(args, 1);
  if (isCallable(replacer.raw)) throw new TypeError("A replacer function is not supported: map the value first");
  const [data, keys, gap] = [0, 1, 2].map((index) => plain(m, argument(args, index)));
  const lines = gap || Array.isArray(keys) ? indentation(data) : 0;
  if (gap) m.allocate(lines * (typeof gap === "number" ? Math.min(Math.max(gap, 1), 10) || 1 : 10));
  if (Array.isArray(keys)) m.work(lines * keys.length);
  return wrap(m, JSON.stringify(data, keys as null, gap as number));
};

/** A tool's result is already data when its text was JSON, and a planner cannot know that, so data passes through. */
const parse: Native = (m, args) => {
  const value = argument(args, 0);
  if (isCallable(argument(args, 1).raw)) throw new TypeError("A reviver is not supported: map the result instead");
  if (value.raw instanceof Container) return value;
  const source = text(m, value);
  m.work(source.length >> 3);
  m.allocate(2 * source.length);
  m.expect(SLOT * (2 * occurrences(source, "{") + 2 * occurrences(source, "[") + occurrences(source, ",")));
  return wrap(m, JSON.parse(source));
};

const log: Native = (m, args) => {
  const outer = m.seen;
  const parts = args.map((value) => {
    m.seen = CLEAN;
    return wrap(m, printed(m, value));
  });
  m.allocate(CONTAINER + SLOT * parts.length);
  m.seen = outer;
  m.logs.push({ control: origin(m), parts });
  return UNDEFINED;
};

const encoding =
  (encode: (text: string) => string): Native =>
  (m, args) => {
    const source = text(m, argument(args, 0));
    // One character may become nine.
    m.expect(9 * source.length);
    return wrap(m, encode(source));
  };

export const GLOBAL_FUNCTIONS: Natives = {
  ...borrowed(
    "Math.",
    Math,
    "abs ceil floor round trunc sign min max pow sqrt cbrt exp log log2 log10 hypot sin cos tan atan2",
  ),
  ...borrowed("", globalThis, "Number isNaN isFinite"),
  ...borrowed("", globalThis, "String parseInt parseFloat decodeURIComponent decodeURI btoa atob", false),
  encodeURI: encoding(encodeURI),
  encodeURIComponent: encoding(encodeURIComponent),
  ...borrowed("Number.", Number, "parseInt parseFloat", false),
  ...borrowed("String.", String, "fromCharCode fromCodePoint"),
  ...borrowed("Date.", Date, "parse UTC"),
  Boolean: asking(Boolean),
  "Number.isInteger": asking(Number.isInteger),
  "Number.isSafeInteger": asking(Number.isSafeInteger),
  "Number.isFinite": asking(Number.isFinite),
  "Number.isNaN": asking(Number.isNaN),
  "Array.isArray": asking((raw) => raw instanceof List),
  "Array.of": (m, args) => newList(m, [...args]),
  "Date.now": (m) => new Value(m.now, CLEAN),
  "Object.keys": listing((_, key) => key),
  "Object.values": listing((_, _key, value) => value),
  "Object.entries": listing((m, key, value) => newList(m, [key, value])),
  "Object.fromEntries": fromEntries,
  "Object.assign": assign,
  "Object.hasOwn": (m, args) => has(m, argument(args, 0), argument(args, 1)),
  "Object.freeze": (_, args) => argument(args, 0),
  "JSON.stringify": stringify,
  "JSON.parse": parse,
  structuredClone: clone,
  "Promise.all": (m, args) => newList(m, elements(m, argument(args, 0)).slice()),
  "Promise.resolve": (_, args) => argument(args, 0),
  ...Object.fromEntries(["log", "info", "warn", "error", "debug"].map((name) => [`console.${name}`, log])),
};
