/**
 * What a plan computes with. A plan never holds an object of the host: its arrays, objects and functions are
 * the types here, which have no prototype or constructor that a plan could name.
 *
 * Fields that a constructor sets are marked `declare`, so that the engine sets each once, and not first to `undefined`.
 */
import { CLEAN, join, type Taint } from "./taint.ts";

export type Primitive = string | number | boolean | null | undefined;
export type Raw = Primitive | Container | Callable;
export type Key = string | number;

/** Data and its taint. The taint of a container's value covers which container it is, not what is inside. */
export class Value {
  declare readonly raw: Raw;
  declare readonly taint: Taint;
  /** Long text that was joined without copying. Its memory is counted when its content is first read. */
  declare unpaid: boolean;

  constructor(raw: Raw, taint: Taint, unpaid = false) {
    this.raw = raw;
    this.taint = taint;
    this.unpaid = unpaid;
  }
}

export const clean = (raw: Raw): Value => new Value(raw, CLEAN);
export const UNDEFINED = clean(undefined);

export function tainted(value: Value, taint: Taint): Value {
  const joined = join(value.taint, taint);
  return joined === value.taint ? value : new Value(value.raw, joined, value.unpaid);
}

export abstract class Container {
  declare readonly kind: "Array" | "Object" | "Error" | "Map" | "Set" | "Date" | "RegExp" | "URL";
  /** Covers the length, and which keys there are and in what order. It always covers `all`. */
  declare shape: Taint;
  /** Joins every read, because any element or field may have been changed under it. */
  declare all: Taint;

  constructor(kind: Container["kind"], taint: Taint) {
    this.kind = kind;
    this.shape = taint;
    this.all = taint;
  }
}

export class List extends Container {
  /** The items lie from `start` on. The engine would move them all for each one that comes or goes at the front. */
  declare private store: Value[];
  private start = 0;
  /** The `index` and `groups` of a match. */
  named: Struct | undefined;
  /** The join of the items' taints, once it is known and if none of them is a container. Each change forgets it. */
  itemsTaint: Taint | undefined;

  constructor(taint: Taint, items: Value[]) {
    super("Array", taint);
    this.store = items;
  }

  get length(): number {
    return this.store.length - this.start;
  }

  at(index: number): Value | undefined {
    return index < 0 ? undefined : this.store[this.start + index];
  }

  slice(from = 0, to = this.length): Value[] {
    return this.store.slice(this.start + from, this.start + to);
  }

  put(index: Key, value: Value): void {
    this.itemsTaint = undefined;
    this.store[this.start + Number(index)] = value;
  }

  /** Replaces a range that lies within the list. At the front it moves nothing, and elsewhere the items after it. */
  splice(from: number, count: number, added: readonly Value[]): Value[] {
    this.itemsTaint = undefined;
    if (from > 0) return this.store.splice(this.start + from, count, ...added);
    const removed = this.slice(0, count);
    this.start += count - added.length;
    if (this.start < 0) {
      const room = this.store.length - this.start;
      this.store = new Array(room).concat(this.store);
      this.start += room;
    }
    for (const [index, value] of added.entries()) this.put(index, value);
    return removed;
  }
}

/** Fields inherit from this, which has no keys at all. With no prototype, the engine would make each a hash table. */
const NOTHING = Object.freeze(Object.create(null));

/** An object or an error. */
export class Struct extends Container {
  /** A primitive with no value around it has the taint `all`, as most fields of most records do. */
  private readonly fields: Record<Key, Value | Primitive> = Object.create(NOTHING);
  private isSparse = false;

  field(key: Key): Value | undefined {
    const found = this.fields[key];
    if (typeof found === "object" && found !== null) return tainted(found, this.all);
    return found === undefined ? found : new Value(found, this.all);
  }

  entries(): [string, Value][] {
    return Object.keys(this.fields).map((key) => [key, this.field(key) as Value]);
  }

  /** It checks nothing, so it is for a new object, or one whose change the machine has been told of. */
  put(key: Key, value: Value): void {
    if (!this.isSparse && (typeof key === "number" || key.charCodeAt(0) <= 57)) {
      // The engine would give `{ 1000: x }` room for a thousand more, unless it has seen a far larger index.
      this.fields[2 ** 31] = this.isSparse = true;
      this.delete(2 ** 31);
    }
    const { raw, taint, unpaid } = value;
    this.fields[key] = taint === this.all && typeof raw !== "object" && raw !== undefined && !unpaid ? raw : value;
  }

  delete(key: Key): void {
    delete this.fields[key];
  }
}

/** A `Map` or a `Set`. */
export class Table extends Container {
  readonly entries = new Map<Raw, Value>();
}

/** A date, a regular expression or a URL, whose whole state is under `all`. */
export class Wrapped extends Container {
  readonly inner: Date | RegExp | URL;

  constructor(taint: Taint, inner: Wrapped["inner"]) {
    super(inner instanceof Date ? "Date" : inner instanceof RegExp ? "RegExp" : "URL", taint);
    this.inner = inner;
  }
}

/** A way out of the plan. The machine stops, and its host makes the call. */
export interface Power {
  readonly kind: "tool" | "extract" | "release" | "load";
  readonly name: string;
}

/** The others are a `Closure` and a `Builtin`. What is in those is known only to the code that runs them. */
type Callable = Power | { readonly kind: "closure" | "builtin" };

export const isNullish = (raw: Raw): raw is null | undefined => raw === undefined || raw === null;

export const isCallable = (raw: Raw): raw is Callable =>
  typeof raw === "object" && raw !== null && !(raw instanceof Container);

export function kindOf(raw: Raw): string {
  if (raw instanceof Container) return raw.kind;
  return typeof raw === "string" ? "String" : typeof raw === "number" ? "Number" : "Other";
}

/** The taint of a value, and of its length or keys. */
export const shapeOf = ({ raw, taint }: Value): Taint => (raw instanceof Container ? join(taint, raw.shape) : taint);

/** The values in an object, or in the first `most` items of a list or table. A map's keys can be containers too. */
export function partsIn(container: Container, most = Number.POSITIVE_INFINITY): readonly Value[] {
  if (container instanceof Struct) return container.entries().map(([, field]) => field);
  if (container instanceof List) return container.slice(0, most);
  const parts: Value[] = [];
  for (const [key, item] of container instanceof Table ? container.entries : []) {
    if (parts.push(new Value(key, container.all), item) >= 2 * most) break;
  }
  return parts;
}

export function errorValue(name: string, message: string, taint: Taint): Value {
  const error = new Struct("Error", taint);
  error.put("name", new Value(name, taint));
  error.put("message", new Value(message, taint));
  return new Value(error, taint);
}

/** An exception on its way to the plan's nearest `catch`. `cause` is the taint of what decided that it is thrown. */
export class Thrown {
  readonly value: Value;
  readonly cause: Taint;
  /** Its text, if that is the interpreter's own and quotes no data. */
  readonly wording: string | undefined;

  constructor(value: Value, cause: Taint, wording?: string) {
    this.value = value;
    this.cause = cause;
    this.wording = wording;
  }
}

/** An error in the interpreter's own words, which may quote the plan's source and nothing else. */
export const typeError = (message: string, cause: Taint): Thrown =>
  new Thrown(errorValue("TypeError", message, cause), cause, `TypeError: ${message}`);
