/**
 * What a plan computes with. A plan never holds an object of the host: its arrays, objects and functions are
 * the classes here, which have no prototype or constructor that a plan could name.
 */
import type { Depth } from "../library/given-taint.ts";
import type { Code } from "./code.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, join, type Taint } from "./taint.ts";

export type Primitive = string | number | boolean | null | undefined;
export type Raw = Primitive | Container | Closure | Builtin | Power;

/** Data and its taint. The taint of a container's value covers which container it is, not what is inside. */
export class Value {
  readonly raw: Raw;
  readonly taint: Taint;
  /** Long text that was joined without copying. Its memory is counted when its content is first read. */
  unpaid: boolean;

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
  shape: Taint;
  /** Joins every read, because any element or field may have been changed under it. */
  all: Taint;

  constructor(taint: Taint) {
    this.shape = taint;
    this.all = taint;
  }
}

export class List extends Container {
  items: Value[];
  /** The `index` and `groups` of a match. */
  named: ReadonlyMap<string, Value> | undefined;

  constructor(taint: Taint, items: Value[]) {
    super(taint);
    this.items = items;
  }

  get length(): number {
    return this.items.length;
  }

  /** Where an element lands tells the length, so it carries the shape's taint. */
  add(value: Value): void {
    this.items.push(tainted(value, this.shape));
  }
}

/** An object. */
export class Struct extends Container {
  readonly fields = new Map<string, Value>();

  field(key: string | number): Value | undefined {
    const found = this.fields.get(String(key));
    return found && tainted(found, this.all);
  }

  /** In JavaScript's order, which puts keys that are indices first. */
  entries(): [string, Value][] {
    const place = ([key]: [string, Value]): number => (isIndex(key) ? Number(key) : 2 ** 32);
    return [...this.fields].sort((a, b) => place(a) - place(b));
  }

  /** It checks nothing, so it is for a new object, or one whose change the machine has been told of. */
  put(key: string | number, value: Value): void {
    this.fields.set(String(key), value);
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

/** The values in a container. The keys of a map are among them, since a key can be a container too. */
export function partsIn(container: Container): Iterable<Value> {
  if (container instanceof Struct) return container.fields.values();
  if (container instanceof List) return container.items;
  if (!(container instanceof Table)) return [];
  return [...container.entries].flatMap(([key, item]) => [new Value(key, container.all), item]);
}

export class Closure {
  readonly code: Code;
  readonly captured: readonly Cell[];

  constructor(code: Code, captured: readonly Cell[]) {
    this.code = code;
    this.captured = captured;
  }
}

/** A function of the library. It runs only through `callBuiltin`, which works out the taint of what it gives or throws. */
export type Native = (m: Machine, args: readonly Value[], self: Value) => Value;

export class Builtin {
  readonly run: Native;
  readonly depths: readonly Depth[];
  /** How many arguments it gets. Any others are dropped. */
  readonly arity: number;

  constructor(run: Native, depths: readonly Depth[], arity = Number.POSITIVE_INFINITY) {
    this.run = run;
    this.depths = depths;
    this.arity = arity;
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
