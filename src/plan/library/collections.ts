/** The methods of arrays, maps, sets and objects that call nothing back. Elements that are moved keep their taints. */
import { CONTAINER, overLimit, SLOT } from "../limits.ts";
import { joined, newList, number, text } from "../vm/convert.ts";
import { append, asList, copyOf, elements, has, rewrite, toKey } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { same } from "../vm/operators.ts";
import { clean, List, type Raw, shapeOf, type Table, UNDEFINED, type Value } from "../vm/values.ts";
import { family, type Native, type Natives, primitives } from "./native.ts";

const listOf = (self: Value): List => self.raw as List;

/** An array that is about to change. Any of its items may move, so all come to carry the shape's taint. */
function changing(m: Machine, self: Value): List {
  rewrite(m, self, m.seen);
  return listOf(self);
}

/** An argument as a place in an array. A negative one counts from the end. */
function position(m: Machine, self: Value, given: Value | undefined, otherwise: number): number {
  const { length } = listOf(self);
  const at = given?.raw === undefined ? otherwise : Math.trunc(number(m, given)) || 0;
  return at < 0 ? Math.max(at + length, 0) : Math.min(at, length);
}

/** Puts these items in the place of an array's own. */
function replaceItems(m: Machine, self: Value, items: readonly Value[]): Value {
  const list = changing(m, self);
  list.splice(0, list.length, items);
  return self;
}

/** Fewer than the engine takes in one call, so that a change never fails halfway. */
const MAX_INSERTED = 50_000;

function splice(m: Machine, self: Value, from: number, count: number, added: readonly Value[] = []): Value[] {
  if (added.length > MAX_INSERTED) throw overLimit(`${MAX_INSERTED} elements inserted at once`);
  const list = changing(m, self);
  m.allocate(SLOT * added.length);
  if (from > 0) m.work((list.length - from) >> 3);
  return list.splice(from, Math.min(Math.max(count, 0), list.length - from), added);
}

/** Counts only the items that it passes, so that looking for what is near the start is quick in any list. */
function searching(name: string): Native {
  const step = name === "lastIndexOf" ? -1 : 1;
  return (m, [sought = UNDEFINED, from], self) => {
    const list = listOf(self);
    const given = from ? Math.trunc(number(m, from)) || 0 : Math.min(step, 0);
    const start = given < 0 ? given + list.length : given;
    for (let at = step > 0 ? Math.max(start, 0) : Math.min(start, list.length - 1); list.at(at); at += step) {
      m.work(1);
      const item = list.at(at) as Value;
      if (same(m, item, sought)) return name === "includes" || at;
      if (name === "includes" && Object.is(item.raw, sought.raw)) return true;
    }
    return name === "includes" ? false : -1;
  };
}

/** Whether an item is an array, and its length, decide where the items after it go, so they are seen. */
function flatten(m: Machine, items: readonly Value[], levels: number, into: Value[] = [], depth = 0): Value[] {
  m.descend(depth);
  m.allocate(8 * items.length);
  m.work(items.length);
  for (const item of items) {
    if (levels >= 1) m.see(item.raw instanceof List ? shapeOf(item) : item.taint);
    if (levels >= 1 && item.raw instanceof List) flatten(m, item.raw.slice(), levels - 1, into, depth + 1);
    else into.push(item);
  }
  return into;
}

function pairs(m: Machine, self: Value, key: (item: Value, at: number) => Value): Value {
  const made = elements(m, self).map((item, at) => newList(m, [key(item, at), item]));
  return newList(m, made);
}

export const LIST_METHODS: Natives = {
  push: (m, args, self) => {
    append(m, self, args, m.seen);
    return listOf(self).length;
  },
  pop: (m, _, self) => splice(m, self, position(m, self, undefined, -1), 1)[0],
  shift: (m, _, self) => splice(m, self, 0, 1)[0],
  unshift: (m, args, self) => {
    splice(m, self, 0, 0, args);
    return listOf(self).length;
  },
  splice: (m, [from, count, ...added], self) => {
    const most = count ? Math.trunc(number(m, count)) || 0 : from ? Infinity : 0;
    return newList(m, splice(m, self, position(m, self, from, 0), most, added));
  },
  reverse: (m, _, self) => replaceItems(m, self, elements(m, self).toReversed()),
  fill: (m, [value = UNDEFINED, from, to], self) => {
    const [start, end] = [position(m, self, from, 0), position(m, self, to, Infinity)];
    const list = changing(m, self);
    m.work(Math.max(end - start, 0) >> 2);
    for (let at = start; at < end; at++) list.put(at, value);
    return self;
  },
  at: (m, [index = UNDEFINED], self) => {
    const at = Math.trunc(number(m, index)) || 0;
    return listOf(self).at(at < 0 ? at + listOf(self).length : at);
  },
  slice: (m, [from, to], self) =>
    newList(m, listOf(self).slice(position(m, self, from, 0), position(m, self, to, Infinity))),
  concat: (m, args, self) => newList(m, flatten(m, [self, ...args], 1)),
  flat: (m, args, self) => {
    const [levels = 1] = primitives(m, args, true);
    return newList(m, flatten(m, listOf(self).slice(), Number(levels)));
  },
  toReversed: (m, _, self) => newList(m, elements(m, self).toReversed()),
  join: (m, args, self) => {
    const [separator = ","] = primitives(m, args);
    return clean(joined(m, listOf(self), String(separator)));
  },
  ...family("includes indexOf lastIndexOf", searching),
  keys: (m, _, self) => [...elements(m, self).keys()],
  values: (m, _, self) => copyOf(m, self),
  entries: (m, _, self) => pairs(m, self, (_item, at) => clean(at)),
};

export const tableKey = (m: Machine, key = UNDEFINED): Raw => (typeof key.raw === "string" ? toKey(m, key) : key).raw;

const entriesOf = (self: Value): Table["entries"] => (self.raw as Table).entries;

export function put(m: Machine, self: Value, key = UNDEFINED, value = UNDEFINED): Value {
  const raw = tableKey(m, key);
  rewrite(m, self, m.seen);
  if (!entriesOf(self).has(raw)) m.allocate(CONTAINER);
  entriesOf(self).set(raw, value);
  return self;
}

const TABLE_METHODS: Natives = {
  has: (m, [key], self) => entriesOf(self).has(tableKey(m, key)),
  delete: (m, [key], self) => {
    rewrite(m, self, m.seen);
    return entriesOf(self).delete(tableKey(m, key));
  },
  clear: (m, _, self) => {
    rewrite(m, self, m.control);
    // The engine makes a new table, and a loop that is under way keeps every old one.
    m.allocate(CONTAINER);
    entriesOf(self).clear();
  },
  keys: (m, _, self) => newList(m, Array.from(entriesOf(self).keys(), clean)),
  values: (m, _, self) => newList(m, [...entriesOf(self).values()]),
};

export const MAP_METHODS: Natives = {
  ...TABLE_METHODS,
  get: (m, [key], self) => entriesOf(self).get(tableKey(m, key)),
  set: (m, [key, value], self) => put(m, self, key, value),
  entries: (m, _, self) => asList(m, self),
};

export const SET_METHODS: Natives = {
  ...TABLE_METHODS,
  add: (m, [item], self) => put(m, self, item, item),
  entries: (m, _, self) => pairs(m, self, (item) => item),
};

/** What every value but `null` and `undefined` has. */
export const COMMON_METHODS: Natives = {
  hasOwnProperty: (m: Machine, [key = UNDEFINED]: readonly Value[], self: Value) => has(m, self, key),
  toString: (m: Machine, _: readonly Value[], self: Value) => clean(text(m, self)),
};

export const COLLECTION_FUNCTIONS: Natives = {
  $list: (m, [source = UNDEFINED]) => copyOf(m, source),
  $first: (m, [list = UNDEFINED]) => {
    const [first] = elements(m, list);
    if (!first) throw new TypeError("Reduce of empty array with no initial value");
    return first;
  },
  /** What `sort` ends with. */
  $replaceItems: (m, [list = UNDEFINED, source = UNDEFINED]) => {
    if (!(list.raw instanceof List)) throw new TypeError("sort is not a function");
    const sorted = elements(m, source);
    m.allocate(8 * sorted.length);
    return replaceItems(m, list, sorted);
  },
};
