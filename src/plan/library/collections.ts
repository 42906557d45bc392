/** The methods of arrays, maps, sets and objects that call nothing back. Elements that are moved keep their taints. */
import { CONTAINER, overLimit, SLOT } from "../limits.ts";
import { joined, newList, number, text } from "../vm/convert.ts";
import { append, asList, copyOf, elements, has, rewrite, toKey } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { same } from "../vm/operators.ts";
import { clean, List, type Raw, shapeOf, type Table, UNDEFINED, type Value } from "../vm/values.ts";
import { engine, family, type Native, type Natives, primitives } from "./native.ts";

const itemsIn = (self: Value): readonly Value[] => (self.raw as List).items;

/** The items of an array that is about to change. Any of them may move, so all come to carry the shape's taint. */
function changing(m: Machine, self: Value): Value[] {
  rewrite(m, self, m.seen);
  return (self.raw as List).edit();
}

/** Fewer than the engine takes in one call, so that a change never fails halfway. */
const MAX_INSERTED = 50_000;

function splice(m: Machine, self: Value, range: readonly unknown[], added: readonly Value[]): Value[] {
  if (added.length > MAX_INSERTED) throw overLimit(`${MAX_INSERTED} elements inserted at once`);
  const items = changing(m, self);
  m.allocate(SLOT * added.length);
  m.work(items.length >> 3);
  return engine(items, "splice", [...range, ...added]) as Value[];
}

/** Counts only the items that it passes, so that looking for what is near the start is quick in any list. */
function searching(name: string): Native {
  const step = name === "lastIndexOf" ? -1 : 1;
  return (m, [sought = UNDEFINED, from], self) => {
    const items = itemsIn(self);
    const given = from ? Math.trunc(number(m, from)) || 0 : Math.min(step, 0);
    const start = given < 0 ? given + items.length : given;
    for (let at = step > 0 ? Math.max(start, 0) : Math.min(start, items.length - 1); at in items; at += step) {
      m.work(1);
      const item = items[at] as Value;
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
    if (levels >= 1 && item.raw instanceof List) flatten(m, item.raw.items, levels - 1, into, depth + 1);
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
    return itemsIn(self).length;
  },
  pop: (m, _, self) => changing(m, self).pop(),
  shift: (m, _, self) => {
    m.work(itemsIn(self).length >> 6);
    return changing(m, self).shift();
  },
  unshift: (m, args, self) => {
    splice(m, self, [0, 0], args);
    return itemsIn(self).length;
  },
  splice: (m, args, self) => newList(m, splice(m, self, primitives(m, args.slice(0, 2), true), args.slice(2))),
  reverse: (m, _, self) => {
    m.work(changing(m, self).reverse().length >> 2);
    return self;
  },
  fill: (m, [value = UNDEFINED, ...given], self) => {
    const range = primitives(m, given, true);
    m.work((engine(changing(m, self), "fill", [value, ...range]) as Value[]).length >> 2);
    return self;
  },
  at: (m, [index = UNDEFINED], self) => itemsIn(self).at(number(m, index)),
  slice: (m, args, self) => newList(m, engine(itemsIn(self), "slice", primitives(m, args, true)) as Value[]),
  concat: (m, args, self) => newList(m, flatten(m, [self, ...args], 1)),
  flat: (m, args, self) => {
    const [levels = 1] = primitives(m, args, true);
    return newList(m, flatten(m, itemsIn(self), Number(levels)));
  },
  toReversed: (m, _, self) => newList(m, elements(m, self).toReversed()),
  join: (m, args, self) => {
    const [separator = ","] = primitives(m, args);
    return clean(joined(m, self.raw as List, String(separator)));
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
    Object.assign(changing(m, list), sorted).length = sorted.length;
    return list;
  },
};
