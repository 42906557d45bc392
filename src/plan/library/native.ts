/** Helpers for writing builtins. */
import { primitive, wrap } from "../vm/convert.ts";
import type { Machine } from "../vm/machine.ts";
import { type Native, type Primitive, UNDEFINED, type Value } from "../vm/values.ts";

export type Natives = Readonly<Record<string, Native>>;

export const argument = (args: readonly Value[], index: number): Value => args[index] ?? UNDEFINED;

export function primitives(m: Machine, args: readonly Value[], numeric = false): Primitive[] {
  const found: Primitive[] = new Array(args.length);
  for (let i = 0; i < args.length; i++) found[i] = primitive(m, args[i] as Value, numeric);
  return found;
}

/** One builtin for each of the names, which are separated by spaces. */
export const family = (names: string, make: (name: string) => Native): Natives =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, make(name)]));

/** Calls the engine's own function. The name comes from our tables, and the arguments are plain data. */
export const engine = (owner: unknown, name: string, args: readonly unknown[]): unknown =>
  Reflect.apply((owner as Record<string, () => unknown>)[name] as () => unknown, owner, args);

type Borrowed = (...args: Primitive[]) => unknown;

/** Calls the engine's own function on the primitives of the arguments. */
export function apply(m: Machine, run: Borrowed, self: unknown, args: readonly Value[], numeric = false): Value {
  if (args.length === 0) return wrap(m, run.call(self));
  if (args.length === 1) return wrap(m, run.call(self, primitive(m, args[0] as Value, numeric)));
  return wrap(m, run.apply(self, primitives(m, args, numeric)));
}

/** The engine's functions of these names, on primitives, under `prefix`. */
export function borrowed(prefix: string, owner: object, names: string, numeric = true): Natives {
  const make = (name: string): Native => {
    const run = Reflect.get(owner, name);
    return (m, args) => apply(m, run, owner, args, numeric);
  };
  return Object.fromEntries(Object.entries(family(names, make)).map(([name, run]) => [prefix + name, run]));
}

/** Steps for one call that goes through the engine's locale data. */
export const LOCALE_COST = 400;
