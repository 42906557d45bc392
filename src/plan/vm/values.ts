/**
 * What a plan computes with. A plan never holds an object of the host: its arrays, objects and functions are
 * the classes here, which have no prototype or constructor that a plan could name.
 */
import type { Code } from "./code.ts";
import type { Layout } from "./layout.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, join, type Taint } from "./taint.ts";

export type Primitive = string | number | boolean | null | undefined;
export type Raw = Primitive | Container | Closure | Builtin | Power;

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

export const UNDEFINED = new Value(undefined, CLEAN);

export function tainted(value: Value, taint: Taint): Value {
  const joined = join(value.taint, taint);
  return joined === value.taint ? value : new Value(value.raw, joined, value.unpaid);
}

/** A variable. It has no value until its declaration has run. */
export interface Cell {
  value: Value | undefined;
}

export class Container {
  /** Covers the length, and which keys there are and in what order. It always covers `all`. */
  declare shape: Taint;
  /** Joins every read, because any element or field may have been changed under it. */
  declare all: Taint;

  constructor(taint: Taint) {
    this.shape = taint;
    this.all = taint;
  }
}

/** An array. While all its elements have one taint, it may hold them with no values around them. Asking for `items` ends that. */
export class List extends Container {
  /** The `index` and `groups` of a match. */
  declare named: ReadonlyMap<string | number, Value> | undefined;
  declare private content: Value[] | Raw[];
  declare private each: Taint | undefined;

  constructor(taint: Taint, content: Value[]);
  constructor(taint: Taint, content: Raw[], each: Taint);
  constructor(taint: Taint, content: Value[] | Raw[], each?: Taint) {
    super(taint);
    this.named = undefined;
    this.content = content;
    this.each = each;
  }

  get length(): number {
    return this.content.length;
  }

  /** An element that it has, as read by way of something with this taint. */
  at(index: number, via: Taint): Value {
    const { content, each } = this;
    const taint = join(via, this.all);
    return each === undefined
      ? tainted(content[index] as Value, taint)
      : new Value(content[index] as Raw, join(each, taint));
  }

  /** Where an element lands tells the length, so it carries the shape's taint. */
  add(value: Value): void {
    const taint = join(value.taint, this.shape);
    if (this.content.length === 0) this.each = taint;
    if (this.each === taint && !value.unpaid) (this.content as Raw[]).push(value.raw);
    else this.items.push(tainted(value, taint));
  }

  get items(): Value[] {
    const { each } = this;
    if (each !== undefined) this.items = (this.content as Raw[]).map((raw) => new Value(raw, each));
    return this.content as Value[];
  }

  set items(items: Value[]) {
    this.content = items;
    this.each = undefined;
  }
}

/** A primitive with no value around it has the taint `all` of the object that it is in. */
export type Packed = Value | Primitive;

const NOT_PACKED: readonly Packed[] = [];

/**
 * An object. Most are records that are made once and only read, so one may start out packed: a layout, and its values
 * side by side in an array that all the records of a result share. Asking for `fields` unpacks it.
 */
export class Struct extends Container {
  declare layout: Layout | undefined;
  declare private content: readonly Packed[] | Map<string, Value>;
  declare private readonly start: number;

  constructor(taint: Taint, layout?: Layout, values = NOT_PACKED, start = 0) {
    super(taint);
    this.layout = layout;
    this.content = layout ? values : new Map();
    this.start = start;
  }

  /** The field at a place in the layout, as read by way of something with this taint. */
  packedAt(index: number, via: Taint): Value {
    const found = (this.content as readonly Packed[])[this.start + index];
    const taint = join(via, this.all);
    return typeof found === "object" && found !== null ? tainted(found, taint) : new Value(found, taint);
  }

  /** A field, as read by way of something with this taint. */
  field(key: string | number, via: Taint): Value | undefined {
    if (this.layout) {
      const index = this.layout.indexOf(String(key));
      return index < 0 ? undefined : this.packedAt(index, via);
    }
    const found = this.fields.get(String(key));
    return found && tainted(found, join(via, this.all));
  }

  /** In JavaScript's order, which puts keys that are indices first. */
  forEach(visit: (field: Value, key: string) => void): void {
    const keys = this.layout?.keys();
    if (keys) {
      for (let i = 0; i < keys.length; i++) visit(this.packedAt(i, CLEAN), keys[i] as string);
      return;
    }
    const { fields } = this;
    const indices = [...fields.keys()].filter(isIndex).sort((a, b) => Number(a) - Number(b));
    for (const key of indices) visit(fields.get(key) as Value, key);
    for (const [key, field] of fields) if (indices.length === 0 || !isIndex(key)) visit(field, key);
  }

  entries(): [string, Value][] {
    const found: [string, Value][] = [];
    this.forEach((field, key) => {
      found.push([key, field]);
    });
    return found;
  }

  /** It checks nothing, so it is for a new object, or one whose change the machine has been told of. */
  put(key: string | number, value: Value): void {
    this.fields.set(String(key), value);
  }

  get fields(): Map<string, Value> {
    if (this.layout) {
      this.content = new Map(this.entries());
      this.layout = undefined;
    }
    return this.content as Map<string, Value>;
  }
}

export const isIndex = (key: string): boolean => key.charCodeAt(0) <= 57 && String(Number(key) >>> 0) === key;

/** What `new Error` makes. */
export class Fault extends Struct {}

/** A `Map` or a `Set`. */
export class Table extends Container {
  readonly entries = new Map<Raw, Value>();
  readonly isSet: boolean;

  constructor(taint: Taint, isSet: boolean) {
    super(taint);
    this.isSet = isSet;
  }
}

/** A date, a regular expression or a URL, whose whole state is under `all`. */
export class Wrapped extends Container {
  readonly inner: Date | RegExp | URL;

  constructor(taint: Taint, inner: Wrapped["inner"]) {
    super(taint);
    this.inner = inner;
  }
}

export class Closure {
  declare readonly code: Code;
  declare readonly captured: readonly Cell[];

  constructor(code: Code, captured: readonly Cell[]) {
    this.code = code;
    this.captured = captured;
  }
}

/**
 * A function of the library. It tells the machine of all that it inspects, with `see`, and the machine joins that
 * to its result or its error. What it only moves, such as the elements of a slice, keeps its own taint.
 */
export type Native = (m: Machine, args: readonly Value[], self: Value) => Value;

export class Builtin {
  readonly run: Native;

  constructor(run: Native) {
    this.run = run;
  }
}

/** A way out of the plan. The machine stops, and its host makes the call. */
export class Power {
  readonly kind: "tool" | "extract" | "release" | "load";
  readonly name: string;

  constructor(kind: Power["kind"], name: string = kind) {
    this.kind = kind;
    this.name = name;
  }
}

export const isCallable = (raw: Raw): boolean => typeof raw === "object" && raw !== null && !(raw instanceof Container);

export function errorValue(name: string, message: Value, taint: Taint): Value {
  const error = new Fault(taint);
  error.put("name", new Value(name, taint));
  error.put("message", message);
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
export const failure = (name: string, message: string, cause: Taint): Thrown =>
  new Thrown(errorValue(name, new Value(message, cause), cause), cause, `${name}: ${message}`);
