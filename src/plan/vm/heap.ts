/** Reads and changes arrays and objects. Only a container's own data is ever found: there is no prototype chain. */
import { SLOT } from "../limits.ts";
import { newList, number, paid, text } from "./convert.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, covers, join, type Taint } from "./taint.ts";
import { Container, failure, List, type Raw, Struct, Table, tainted, Value, Wrapped } from "./values.ts";

export type Key = string | number;

/** What can be read of a regular expression or a URL. Each is a primitive, or absent. */
const PROPERTIES = new Set<Key>(
  `source flags global ignoreCase multiline dotAll unicode sticky lastIndex
  href origin protocol username password host hostname port pathname search hash`.split(/\s+/),
);

/** A computed key as a number or text, with the taint of all that went into it. */
export function toKey(m: Machine, key: Value): Value {
  const { raw } = key;
  if (typeof raw === "number" || (typeof raw === "string" && raw.length < 64)) return key;
  const { seen } = m;
  m.seen = CLEAN;
  const name = new Value(text(m, key), m.seen);
  m.see(seen);
  const { length } = name.raw as string;
  // The engine hashes very long keys by their length alone, so a table of them is searched one by one.
  m.work((length >> 13) * length);
  return name;
}

/** The position that a key names in an array, or -1. */
function indexOf(key: Key): number {
  if (typeof key === "number") return Number.isInteger(key) && key >= 0 ? key : -1;
  return String(Number(key)) === key ? indexOf(Number(key)) : -1;
}

export function get(m: Machine, object: Value, key: Key, keyTaint: Taint): Value {
  const { raw } = object;
  const via = join(object.taint, keyTaint);
  m.risk(object.taint);
  let found: Value | undefined;
  if (raw instanceof Struct) found = raw.fields.get(String(key));
  else if (raw instanceof List) {
    if (key === "length") return new Value(raw.length, join(via, raw.shape));
    found = raw.items[indexOf(key)] ?? raw.named?.get(String(key));
  } else if (typeof raw === "string") {
    return new Value(key === "length" ? raw.length : paid(m, object)[indexOf(key)], via);
  } else if (raw instanceof Table && key === "size") return new Value(raw.entries.size, join(via, raw.shape));
  else if (raw instanceof Wrapped && PROPERTIES.has(key)) {
    return new Value(Reflect.get(raw.inner, key), join(via, raw.all));
  } else if (raw === undefined || raw === null) {
    const what = keyTaint === CLEAN ? `"${String(key).slice(0, 60)}"` : "a property";
    throw failure("TypeError", `Cannot read ${what} of ${raw}`, object.taint);
  }
  if (!(raw instanceof Container)) return new Value(undefined, via);
  return found ? tainted(found, join(via, raw.all)) : new Value(undefined, join(via, raw.shape));
}

export function has(m: Machine, { raw, taint }: Value, key: Value): Value {
  const name = toKey(m, key);
  const via = join(taint, name.taint);
  if (!(raw instanceof Container)) return new Value(false, via);
  const index = indexOf(name.raw as Key);
  const inList = raw instanceof List && (name.raw === "length" || (index >= 0 && index < raw.length));
  const inStruct = raw instanceof Struct && raw.fields.has(String(name.raw));
  return new Value(inList || inStruct, join(via, raw.shape));
}

/** Prepares for a change that may touch any part of a container. `how` is the taint of what decides which. */
export function rewrite(m: Machine, target: Value, how: Taint): void {
  const container = target.raw as Container;
  const cause = join(m.control, target.taint);
  m.overwrite(container.all, cause);
  container.all = join(container.all, join(cause, how));
  container.shape = join(container.shape, container.all);
}

/** Adds to the end of an array. `count` is the taint of how many values there are. */
export function append(m: Machine, target: Value, values: readonly Value[], count: Taint): void {
  const list = target.raw as List;
  const cause = join(m.control, target.taint);
  m.overwrite(list.shape, cause);
  m.allocate(SLOT * values.length);
  list.shape = join(list.shape, join(cause, count));
  for (const value of values) list.add(value);
}

function resize(m: Machine, list: List, length: number): void {
  const { items } = list;
  m.allocate(SLOT * Math.max(0, length - items.length));
  const gap = new Value(undefined, list.shape);
  while (items.length < length) items.push(gap);
  items.length = length;
}

export function set(m: Machine, object: Value, key: Key, keyTaint: Taint, value: Value): void {
  const { raw } = object;
  m.risk(join(object.taint, keyTaint));
  m.chosen(object.taint);
  const cause = join(m.control, object.taint);
  const resizes = raw instanceof List && key === "length";
  if (resizes || (raw instanceof Wrapped && raw.inner instanceof RegExp && key === "lastIndex")) {
    rewrite(m, object, join(keyTaint, value.taint));
    const size = typeof value.raw === "object" ? 0 : Math.max(0, Math.trunc(number(m, value))) || 0;
    if (raw instanceof List) resize(m, raw, size);
    else if (/[gy]/.test((raw.inner as RegExp).flags)) (raw.inner as RegExp).lastIndex = size;
    return;
  }
  const index = raw instanceof List ? indexOf(key) : -1;
  if (!(raw instanceof Struct) && !(raw instanceof List && index >= 0)) {
    const message = "Only a field of an object or an element of an array can be set";
    throw failure("TypeError", message, join(object.taint, keyTaint));
  }
  if (!covers(cause, keyTaint)) rewrite(m, object, keyTaint);
  const old = raw instanceof Struct ? raw.fields.get(String(key)) : raw.items[index];
  m.overwrite(old ? join(old.taint, raw.all) : raw.shape, cause);
  if (raw instanceof Struct) {
    if (!old) m.allocate(2 * SLOT);
    raw.put(key, tainted(value, cause));
  } else {
    if (!old) resize(m, raw, index + 1);
    raw.items[index] = tainted(value, cause);
  }
}

export function remove(m: Machine, object: Value, key: Value): void {
  m.risk(object.taint);
  m.chosen(object.taint);
  if (!(object.raw instanceof Struct)) {
    throw failure("TypeError", "Only a field of an object can be deleted; for an array, use splice", object.taint);
  }
  const { raw: struct } = object;
  const cause = join(m.control, object.taint);
  if (!covers(m.floor, join(cause, key.taint))) rewrite(m, object, key.taint);
  struct.fields.delete(String(key.raw));
}

/** What iterating gives for one entry of a map or set. */
export const entryOf = (m: Machine, { isSet }: Table, [key, item]: [Raw, Value], taint: Taint): Value =>
  isSet ? new Value(key, taint) : newList(m, [new Value(key, taint), item], taint);

/** The elements that `for ... of` would visit. An array is returned itself, so a loop sees what is added to it. */
export function iterate(m: Machine, value: Value): Value {
  const { raw } = value;
  m.risk(value.taint);
  if (raw instanceof List) return value;
  const taint = join(m.control, raw instanceof Container ? join(value.taint, raw.shape) : value.taint);
  if (typeof raw === "string") {
    m.allocate(SLOT * raw.length);
    const characters = Array.from(raw, (character) => new Value(character, taint));
    return new Value(new List(taint, characters), taint);
  }
  if (!(raw instanceof Table)) throw failure("TypeError", "The value is not iterable", value.taint);
  const items = Array.from(raw.entries, (entry) => entryOf(m, raw, entry, taint));
  return newList(m, items, taint);
}

/** The elements of anything iterable, for a builtin. Their number is seen. */
export function elements(m: Machine, value: Value): readonly Value[] {
  const { raw, taint } = iterate(m, value);
  const { items, shape } = raw as List;
  m.see(join(taint, shape));
  m.work(items.length);
  return items;
}

/** The own keys and values of anything, for a builtin. Which keys there are is seen. */
export function entries(m: Machine, value: Value): [string, Value][] {
  const { raw } = value;
  m.see(raw instanceof Container ? join(value.taint, raw.shape) : value.taint);
  if (raw instanceof List || typeof raw === "string") {
    m.allocate(2 * SLOT * raw.length);
    return elements(m, value).map((item, at) => [String(at), item]);
  }
  const found = raw instanceof Struct ? raw.entries() : [];
  m.work(4 * found.length);
  return found;
}
