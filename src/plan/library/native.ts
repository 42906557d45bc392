/** Helpers for writing builtins. */
import { primitive, wrap } from "../vm/convert.ts";
import type { Machine } from "../vm/machine.ts";
import { type Native, type Primitive, UNDEFINED, type Value } from "../vm/values.ts";

export type Natives = Readonly<Record<string, Native>>;

export const argument = (args: readonly Value[], index: number): Value => args[index] ?? UNDEFINED;

export const primitives = (m: Machine, args: readonly Value[], numeric = false): Primitive[] =>
  args.map((value) => primitive(m, value, numeric));

/** One builtin for each of the names, which are separated by spaces. */
export const family = (names: string, make: (name: string) => Native): Natives =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, make(name)]));

/** Calls the engine's own function. The name comes from our tables, and the arguments are plain data. */
export const engine = (owner: unknown, name: string, args: readonly unknown[]): unknown =>
  Reflect.apply((owner as Record<string, () => unknown>)[name] as () => unknown, owner, args);

/** The engine's functions of these names, on primitives, under `prefix`. */
export function borrowed(prefix: string, owner: object, names: string, numeric = true): Natives {
  const make =
    (name: string): Native =>
    (m, args) =>
      wrap(m, engine(owner, name, primitives(m, args, numeric)));
  return Object.fromEntries(names.split(" ").map((name) => [prefix + name, make(name)]));
}

/** Steps for one call that goes through the engine's locale data. */
export const LOCALE_COST = 400;
