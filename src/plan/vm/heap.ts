/** Reads and changes arrays and objects. Only a container's own data is ever found: there is no prototype chain. */
import { SHARED_LENGTH, SLOT } from "../limits.ts";
import { newList, number, paid, text } from "./convert.ts";
import { CLEAN, covers, join, type Taint } from "./taint.ts";
import type { Tracker } from "./tracker.ts";
import {
  type Container,
  isNullish,
  type Key,
  List,
  type Raw,
  Struct,
  shapeOf,
  Table,
  tainted,
  typeError,
  Value,
  Wrapped,
} from "./values.ts";

/** What can be read of a regular expression or a URL. Each is a primitive, or absent. */
const PROPERTIES = new Set<Key>(
  `source flags global ignoreCase multiline dotAll unicode sticky lastIndex
  href origin protocol username password host hostname port pathname search hash`.split(/\s+/),
);

/** A computed key as a number or text, with the taint of all that went into it. */
export function toKey(m: Tracker, key: Value): Value {
  const { raw } = key;
  if (typeof raw === "number" || (typeof raw === "string" && raw.length < 64)) return key;
  const { data: name, taint } = m.watch(() => text(m, key));
  // The engine hashes very long keys by their length alone, so a table of them is searched one by one.
  m.work((name.length >> 13) * name.length);
  if (name.length > SHARED_LENGTH) m.text(name.length);
  return new Value(name, taint);
}

/** The position that a key names in an array, or -1. */
function indexOf(key: Key): number {
  if (typeof key === "number") return Number.isInteger(key) && key >= 0 ? key : -1;
  return /^(0|[1-9]\d*)$/.test(key) ? Number(key) : -1;
}

/** An element or a field, with the taint of any change that it may have had. */
export function slotOf(raw: Raw, key: Key): Value | undefined {
  if (raw instanceof Struct) return raw.field(key);
  if (!(raw instanceof List)) return undefined;
  const found = raw.at(indexOf(key));
  return found && tainted(found, raw.all);
}

export function get(m: Tracker, object: Value, key: Key, keyTaint: Taint): Value {
  const found = slotOf(object.raw, key);
  return found ? tainted(found, join(object.taint, keyTaint)) : property(m, object, key, keyTaint);
}

/** What can be read of a value other than its elements and fields. */
function property(m: Tracker, object: Value, key: Key, keyTaint: Taint): Value {
  const { raw } = object;
  const via = join(object.taint, keyTaint);
  if (typeof raw === "string") return new Value(key === "length" ? raw.length : paid(m, object)[indexOf(key)], via);
  if (isNullish(raw)) {
    const what = keyTaint === CLEAN ? `"${String(key).slice(0, 60)}"` : "a property";
    throw typeError(`Cannot read ${what} of ${raw}`, object.taint);
  }
  const shape = join(via, shapeOf(object));
  if (raw instanceof List && key === "length") return new Value(raw.length, shape);
  const named = raw instanceof List && raw.named?.field(key);
  if (named) return tainted(named, join(via, raw.all));
  if (raw instanceof Wrapped && PROPERTIES.has(key)) return new Value(Reflect.get(raw.inner, key), join(via, raw.all));
  return new Value(raw instanceof Table && key === "size" ? raw.entries.size : undefined, shape);
}

export function has(m: Tracker, object: Value, key: Value): Value {
  const { raw: name, taint } = toKey(m, key);
  const isThere = slotOf(object.raw, name as Key) !== undefined || (object.raw instanceof List && name === "length");
  return new Value(isThere, join(taint, shapeOf(object)));
}

/** Prepares for a change that may touch any part of a container. `how` is the taint of what decides which. */
export function rewrite(m: Tracker, target: Value, how: Taint): void {
  const container = target.raw as Container;
  const cause = join(m.control, target.taint);
  m.overwrite(container.all, cause);
  container.all = join(container.all, join(cause, how));
  container.shape = join(container.shape, container.all);
}

/** Adds to the end of an array. `count` is the taint of how many values there are. */
export function append(m: Tracker, target: Value, values: readonly Value[], count: Taint): void {
  const list = target.raw as List;
  const cause = join(m.control, target.taint);
  m.overwrite(list.shape, cause);
  m.allocate(SLOT * values.length);
  list.shape = join(list.shape, join(cause, count));
  // Where an element lands tells the length, so it carries the shape's taint.
  for (const value of values) list.put(list.length, tainted(value, list.shape));
}

function resize(m: Tracker, list: List, length: number): void {
  m.allocate(SLOT * Math.max(0, length - list.length));
  while (list.length < length) list.put(list.length, new Value(undefined, list.shape));
  if (list.length > length) list.splice(length, list.length - length, []);
}

export function set(m: Tracker, object: Value, key: Key, keyTaint: Taint, value: Value): void {
  const { raw } = object;
  const cause = join(m.control, object.taint);
  const resizes = key === "length" && raw instanceof List;
  if (resizes || (key === "lastIndex" && raw instanceof Wrapped && raw.kind === "RegExp")) {
    rewrite(m, object, join(keyTaint, value.taint));
    const size = typeof value.raw === "object" ? 0 : Math.max(0, Math.trunc(number(m, value))) || 0;
    if (raw instanceof List) resize(m, raw, size);
    else if (/[gy]/.test((raw.inner as RegExp).flags)) (raw.inner as RegExp).lastIndex = size;
    return;
  }
  if (!(raw instanceof Struct) && !(raw instanceof List && indexOf(key) >= 0)) {
    throw typeError("Only a field of an object or an element of an array can be set", join(object.taint, keyTaint));
  }
  if (!covers(cause, keyTaint)) rewrite(m, object, keyTaint);
  const old = slotOf(raw, key);
  m.overwrite(old?.taint ?? raw.shape, cause);
  if (!old && raw instanceof List) resize(m, raw, indexOf(key) + 1);
  else if (!old) m.allocate(2 * SLOT);
  raw.put(key, tainted(value, cause));
}

export function remove(m: Tracker, object: Value, key: Value): void {
  if (!(object.raw instanceof Struct)) {
    throw typeError("Only a field of an object can be deleted; for an array, use splice", object.taint);
  }
  if (!covers(m.floor, join(join(m.control, object.taint), key.taint))) rewrite(m, object, key.taint);
  object.raw.delete(key.raw as Key);
}

/** The items of an array, map, set or text, one at a time, so that a loop sees what is changed meanwhile. */
export function* itemsOf(m: Tracker, source: Value): Generator<Value, undefined> {
  const { raw } = source;
  if (raw instanceof List) for (let i = 0; i < raw.length; i++) yield get(m, source, i, CLEAN);
  else if (raw instanceof Table) {
    // The engine passes over deleted entries one by one, and may keep a few times as many as are left.
    m.work(raw.entries.size >> 4);
    for (const [key, item] of raw.entries) {
      const taint = join(m.control, shapeOf(source));
      yield raw.kind === "Set" ? new Value(key, taint) : newList(m, [new Value(key, taint), item], taint);
    }
  } else if (typeof raw !== "string") throw typeError("The value is not iterable", source.taint);
  else for (const character of paid(m, source)) yield new Value(character, source.taint);
}

/** Anything iterable as an array. An array is returned itself. */
export function asList(m: Tracker, value: Value): Value {
  if (value.raw instanceof List) return value;
  if (typeof value.raw === "string") m.expect(SLOT * value.raw.length);
  return newList(m, [...itemsOf(m, value)], join(m.control, shapeOf(value)));
}

/** The elements of anything iterable. Their number and order have the taint `shapeOf(value)`. */
export function elements(m: Tracker, value: Value): readonly Value[] {
  const items = (asList(m, value).raw as List).slice();
  m.work(items.length);
  return items;
}

/** A new array of the elements of anything iterable, from one position on. */
export const copyOf = (m: Tracker, value: Value, from = 0): Value =>
  newList(m, elements(m, value).slice(from), join(m.control, shapeOf(value)));

/** The own keys and values of anything. Which keys there are has the taint `shapeOf(value)`. */
export function entries(m: Tracker, value: Value): [string, Value][] {
  const { raw } = value;
  if (raw instanceof List || typeof raw === "string") {
    m.allocate(2 * SLOT * raw.length);
    return elements(m, value).map((item, at) => [String(at), item]);
  }
  const found = raw instanceof Struct ? raw.entries() : [];
  m.work(4 * found.length);
  return found;
}
