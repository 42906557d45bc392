/** The methods of arrays, maps, sets and objects that call nothing back. Elements that are moved keep their taints. */
import { CONTAINER, overLimit, SLOT } from "../limits.ts";
import { joined, newList, number, text } from "../vm/convert.ts";
import { append, elements, has, iterate, rewrite, toKey } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN } from "../vm/taint.ts";
import { List, type Native, type Raw, type Table, UNDEFINED, Value } from "../vm/values.ts";
import { argument, engine, family, type Natives, primitives } from "./native.ts";

const clean = (raw: Raw): Value => new Value(raw, CLEAN);

/** The items of an array that is about to change. Any of them may move, so all come to carry the shape's taint. */
function changing(m: Machine, self: Value): Value[] {
  rewrite(m, self, m.seen);
  return (self.raw as List).items;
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

const searching =
  (name: string): Native =>
  (m, [sought = UNDEFINED, from], self) => {
    const raws = (self.raw as List).items.map((item) => (typeof item.raw === "string" ? text(m, item) : item.raw));
    return clean(engine(raws, name, from ? [sought.raw, number(m, from)] : [sought.raw]) as Raw);
  };

/** Whether an item is an array decides where the items after it go, so it is seen. */
function flatten(m: Machine, items: readonly Value[], levels: number, into: Value[], depth = 0): Value[] {
  m.descend(depth);
  for (const item of items) {
    if (levels >= 1) m.see(item.taint);
    if (levels >= 1 && item.raw instanceof List) flatten(m, elements(m, item), levels - 1, into, depth + 1);
    else {
      m.allocate(8);
      into.push(item);
    }
  }
  return into;
}

const pairs = (m: Machine, items: readonly Value[], key: (item: Value, at: number) => Value): Value =>
  newList(
    m,
    items.map((item, at) => newList(m, [key(item, at), item])),
  );

export const LIST_METHODS: Natives = {
  push: (m, args, self) => {
    append(m, self, args, m.seen);
    return clean((self.raw as List).length);
  },
  pop: (m, _, self) => changing(m, self).pop() ?? UNDEFINED,
  shift: (m, _, self) => {
    const items = changing(m, self);
    m.work(items.length >> 6);
    return items.shift() ?? UNDEFINED;
  },
  unshift: (m, args, self) => {
    splice(m, self, [0, 0], args);
    return clean((self.raw as List).items.length);
  },
  splice: (m, args, self) => newList(m, splice(m, self, primitives(m, args.slice(0, 2), true), args.slice(2))),
  reverse: (m, _, self) => {
    m.work(changing(m, self).reverse().length >> 2);
    return self;
  },
  fill: (m, args, self) => {
    const range = primitives(m, args.slice(1), true);
    m.work((engine(changing(m, self), "fill", [argument(args, 0), ...range]) as Value[]).length >> 2);
    return self;
  },
  at: (m, args, self) => (self.raw as List).items.at(number(m, argument(args, 0))) ?? UNDEFINED,
  slice: (m, args, self) => newList(m, engine((self.raw as List).items, "slice", primitives(m, args, true)) as Value[]),
  concat: (m, args, self) => newList(m, flatten(m, [self, ...args], 1, [])),
  flat: (m, args, self) => {
    const [levels = 1] = primitives(m, args, true);
    return newList(m, flatten(m, elements(m, self), Number(levels), []));
  },
  toReversed: (m, _, self) => newList(m, elements(m, self).toReversed()),
  join: (m, args, self) => {
    const [separator = ","] = primitives(m, args);
    return clean(joined(m, self.raw as List, String(separator)));
  },
  ...family("includes indexOf lastIndexOf", searching),
  keys: (m, _, self) => newList(m, Array.from(elements(m, self).keys(), clean)),
  values: (m, _, self) => newList(m, elements(m, self).slice()),
  entries: (m, _, self) => pairs(m, elements(m, self), (_item, at) => clean(at)),
};

const tableKey = (m: Machine, key: Value): Raw => (typeof key.raw === "string" ? toKey(m, key).raw : key.raw);

const entriesOf = (self: Value): Table["entries"] => (self.raw as Table).entries;

export function put(m: Machine, self: Value, key: Value, value: Value): Value {
  const entries = entriesOf(self);
  const raw = tableKey(m, key);
  rewrite(m, self, m.seen);
  if (!entries.has(raw)) m.allocate(CONTAINER);
  entries.set(raw, value);
  return self;
}

function listing(m: Machine, self: Value, part: "keys" | "values"): Value {
  const entries = entriesOf(self);
  m.work(entries.size);
  return newList(m, part === "values" ? [...entries.values()] : Array.from(entries.keys(), clean));
}

const TABLE_METHODS: Natives = {
  has: (m, args, self) => clean(entriesOf(self).has(tableKey(m, argument(args, 0)))),
  delete: (m, args, self) => {
    const key = tableKey(m, argument(args, 0));
    rewrite(m, self, m.seen);
    return clean(entriesOf(self).delete(key));
  },
  clear: (m, _, self) => {
    rewrite(m, self, CLEAN);
    // The engine makes a new table, and a loop that is under way keeps every old one.
    m.allocate(CONTAINER);
    entriesOf(self).clear();
    return UNDEFINED;
  },
  keys: (m, _, self) => listing(m, self, "keys"),
  values: (m, _, self) => listing(m, self, "values"),
};

export const MAP_METHODS: Natives = {
  ...TABLE_METHODS,
  get: (m, args, self) => entriesOf(self).get(tableKey(m, argument(args, 0))) ?? UNDEFINED,
  set: (m, args, self) => put(m, self, argument(args, 0), argument(args, 1)),
  entries: (m, _, self) => iterate(m, self),
};

export const SET_METHODS: Natives = {
  ...TABLE_METHODS,
  add: (m, args, self) => put(m, self, argument(args, 0), argument(args, 0)),
  entries: (m, _, self) => pairs(m, elements(m, self), (item) => item),
};

/** What every value but `null` and `undefined` has. */
export const COMMON_METHODS: Natives = {
  hasOwnProperty: (m: Machine, args: readonly Value[], self: Value) => has(m, self, argument(args, 0)),
  toString: (m: Machine, _: readonly Value[], self: Value) => clean(text(m, self)),
};

export const COLLECTION_FUNCTIONS: Natives = {
  $list: (m, args) => newList(m, elements(m, argument(args, 0)).slice()),
  $first: (m, args) => {
    const [first] = elements(m, argument(args, 0));
    if (!first) throw new TypeError("Reduce of empty array with no initial value");
    return first;
  },
  /** `(list, items)`: what `sort` ends with. */
  $replaceItems: (m, args) => {
    const list = argument(args, 0);
    if (!(list.raw instanceof List)) throw new TypeError("sort is not a function");
    const items = elements(m, argument(args, 1)).slice();
    m.allocate(8 * items.length);
    changing(m, list);
    list.raw.items = items;
    return list;
  },
};
