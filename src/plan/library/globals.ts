/** The library's functions that are not methods: `Math`, `JSON`, `Object` and the like. */

import { CONTAINER, SLOT } from "../limits.ts";
import { newList, newStruct, origin, plain, printed, text } from "../vm/convert.ts";
import { copyOf, elements, entries, get, has, rewrite, toKey } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN } from "../vm/taint.ts";
import {
  Container,
  clean,
  isCallable,
  isNullish,
  type Key,
  List,
  Struct,
  tainted,
  UNDEFINED,
  type Value,
} from "../vm/values.ts";
import { clone } from "./clone.ts";
import { engine, family, type Native, type Natives, primitives } from "./native.ts";
import { occurrences } from "./searches.ts";

export const CONSTANTS = `undefined NaN Infinity Math.PI Math.E Number.EPSILON Number.MAX_VALUE Number.MAX_SAFE_INTEGER
  Number.MIN_SAFE_INTEGER Number.POSITIVE_INFINITY Number.NEGATIVE_INFINITY`.split(/\s+/);

/** The engine's functions of these names, on primitives, under `prefix`. */
const borrowed = (prefix: string, owner: object, names: string, numeric = true): Natives =>
  family(names, (name) => (m, args) => engine(owner, name, primitives(m, args, numeric)), prefix);

/** `Object.keys` and its like. `item` makes one item of the result. */
function listing(item: (m: Machine, key: Value, value: Value) => Value): Native {
  return (m, [object = UNDEFINED]) => {
    if (isNullish(object.raw)) throw new TypeError("Cannot convert undefined or null to object");
    const items = entries(m, object).map(([key, value]) => item(m, clean(key), value));
    return newList(m, items);
  };
}

const fromEntries: Native = (m, [pairs = UNDEFINED]) => {
  const found = elements(m, pairs).map((pair) => {
    m.see(pair.taint);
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
  if (isCallable(args[1]?.raw)) throw new TypeError("A replacer function is not supported: map the value first");
  const [data, keys, gap] = [0, 1, 2].map((index) => plain(m, args[index] ?? UNDEFINED));
  const lines = gap || Array.isArray(keys) ? indentation(data) : 0;
  if (gap) m.allocate(lines * (typeof gap === "number" ? Math.min(Math.max(gap, 1), 10) || 1 : 10));
  if (Array.isArray(keys)) m.work(lines * keys.length);
  return JSON.stringify(data, keys as null, gap as number);
};

/** A tool's result is already data when its text was JSON, and a planner cannot know that, so data passes through. */
const parse: Native = (m, [value = UNDEFINED, reviver]) => {
  if (isCallable(reviver?.raw)) throw new TypeError("A reviver is not supported: map the result instead");
  if (value.raw instanceof Container) return value;
  const source = text(m, value);
  m.work(source.length >> 3);
  m.allocate(2 * source.length);
  m.expect(SLOT * (2 * occurrences(source, "{") + 2 * occurrences(source, "[") + occurrences(source, ",")));
  return JSON.parse(source);
};

const log: Native = (m, args) => {
  const parts = args.map((value) => tainted(printed(m, value), m.control));
  for (const { raw } of parts) m.text((raw as string).length);
  m.allocate(CONTAINER + SLOT * parts.length);
  m.logs.push({ control: origin(m), parts });
};

function encoding(name: string): Native {
  return (m, [value = UNDEFINED]) => {
    const source = text(m, value);
    // One character may become nine.
    m.expect(9 * source.length);
    return engine(globalThis, name, [source]);
  };
}

export const GLOBAL_FUNCTIONS: Natives = {
  ...borrowed(
    "Math.",
    Math,
    "abs ceil floor round trunc sign min max pow sqrt cbrt exp log log2 log10 hypot sin cos tan atan2",
  ),
  ...borrowed("", globalThis, "Number isNaN isFinite"),
  ...borrowed("", globalThis, "String parseInt parseFloat decodeURIComponent decodeURI btoa atob", false),
  ...family("encodeURI encodeURIComponent", encoding),
  ...borrowed("Number.", Number, "parseInt parseFloat", false),
  ...borrowed("String.", String, "fromCharCode fromCodePoint"),
  ...borrowed("Date.", Date, "parse UTC"),
  ...family(
    "isInteger isSafeInteger isFinite isNaN",
    (name) =>
      (_, [value]) =>
        engine(Number, name, [value?.raw]),
    "Number.",
  ),
  Boolean: (_, [value]) => Boolean(value?.raw),
  "Array.isArray": (_, [value]) => value?.raw instanceof List,
  "Array.of": (m, args) => newList(m, [...args]),
  "Date.now": (m) => m.now,
  "Object.keys": listing((_, key) => key),
  "Object.values": listing((_, _key, value) => value),
  "Object.entries": listing((m, key, value) => newList(m, [key, value])),
  "Object.fromEntries": fromEntries,
  "Object.assign": assign,
  "Object.hasOwn": (m, [object = UNDEFINED, key = UNDEFINED]) => has(m, object, key),
  "Object.freeze": (_, [value]) => value,
  "JSON.stringify": stringify,
  "JSON.parse": parse,
  structuredClone: clone,
  "Promise.all": (m, [list = UNDEFINED]) => copyOf(m, list),
  "Promise.resolve": (_, [value]) => value,
  ...family("log info warn error debug", () => log, "console."),
};
