/** Helpers for writing the library's functions. */
import { primitive } from "../vm/convert.ts";
import type { Machine } from "../vm/machine.ts";
import type { Primitive, Value } from "../vm/values.ts";

/** It gives a `Value` or plain data. It runs only through `builtin`, which works out the taint of that or of its error. */
export type Native = (m: Machine, args: readonly Value[], self: Value) => unknown;
export type Natives = Readonly<Record<string, Native>>;

export const primitives = (m: Machine, args: readonly Value[], numeric = false): Primitive[] =>
  args.map((value) => primitive(m, value, numeric));

/** One function for each of the names, which are separated by spaces. */
export const family = (names: string, make: (name: string) => Native, prefix = ""): Natives =>
  Object.fromEntries(names.split(/\s+/).map((name) => [prefix + name, make(name)]));

/** Calls the engine's own function. The name comes from our tables, and the arguments are plain data. */
export const engine = (owner: unknown, name: string, args: readonly unknown[]): unknown =>
  Reflect.apply((owner as Record<string, () => unknown>)[name] as () => unknown, owner, args);
