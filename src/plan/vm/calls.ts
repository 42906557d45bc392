/** Calls a function or a method. Which function runs is a choice like any branch, and its taint counts. */
import { givenTaint } from "../library/given-taint.ts";
import { kindOf, type Method } from "../library/index.ts";
import { Halt } from "../limits.ts";
import { get } from "./heap.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, covers, join, type Taint } from "./taint.ts";
import { Builtin, Closure, errorValue, failure, Power, Struct, Thrown, tainted, UNDEFINED, Value } from "./values.ts";

/** `count` is the taint of how many arguments there are, which a spread decides. */
export interface Arguments {
  readonly values: readonly Value[];
  readonly count: Taint;
}

/** Every function of the library runs here. */
function callBuiltin(m: Machine, builtin: Builtin, self: Value | undefined, args: Arguments, fallible: boolean): Value {
  const values = args.values.slice(0, builtin.arity);
  m.seen = givenTaint(m, self ? [self, ...values] : values, builtin.depths, args.count);
  try {
    const result = tainted(builtin.run(m, values, self ?? UNDEFINED), m.seen);
    if (fallible) m.risk(m.seen);
    return result;
  } catch (error) {
    if (error instanceof Halt) throw error;
    const cause = error instanceof Thrown ? join(m.seen, error.cause) : m.seen;
    m.risk(cause);
    if (error instanceof Thrown) throw new Thrown(error.value, cause, error.wording);
    // The engine's message may quote the arguments, and nothing else: they are all that it was given.
    const { name, message } = error as Error;
    throw new Thrown(errorValue(name, new Value(message, cause), cause), cause);
  }
}

export function call(m: Machine, callee: Value, args: Arguments, into: number, name: string): void {
  const { raw, taint } = callee;
  m.risk(taint);
  if (raw instanceof Power) {
    m.request = { power: raw, args: args.values, control: join(m.control, join(taint, args.count)), into };
    return;
  }
  if (!(raw instanceof Closure || raw instanceof Builtin))
    throw failure("TypeError", `${name} is not a function`, taint);
  // There is no telling what the functions that were not chosen would have changed.
  if (!covers(m.control, taint)) m.concede(taint);
  if (raw instanceof Closure) m.enter(raw, args.values, into, args.count);
  else m.frame.slots[into] = callBuiltin(m, raw, undefined, args, true);
}

/** What `self.name?.()` tests: it is nullish if there is nothing to call. */
export function presence(m: Machine, self: Value, { name, kinds }: Method): Value {
  const has = self.raw !== undefined && self.raw !== null && kinds.includes(kindOf(self.raw));
  return has ? new Value(true, self.taint) : get(m, self, name, CLEAN);
}

export function callMethod(
  m: Machine,
  self: Value,
  method: Method,
  choice: Taint,
  args: Arguments,
  into: number,
): void {
  const { raw } = self;
  const { name, closure } = method;
  const kind = kindOf(raw);
  const builtin = method.builtins[kind];
  // What is foreseen must not hang on the kind of receiver, nor on a computed name: either may be a secret.
  if ((closure || method.mutates) && !covers(m.control, choice)) m.concede(choice);
  if (method.mutates) m.chosen(self.taint);
  if (raw === undefined || raw === null || raw instanceof Struct || !method.kinds.includes(kind)) {
    if (closure) m.foresee(closure, [self, ...args.values], join(self.taint, args.count));
    const field = get(m, self, name, choice);
    if (field.raw !== undefined || !builtin) {
      call(m, field, args, into, choice === CLEAN ? name : "The method");
      return;
    }
    choice = field.taint;
  }
  const receiver = tainted(self, choice);
  if (closure) {
    m.enter(closure, [receiver, ...args.values], into, join(receiver.taint, args.count));
    return;
  }
  m.risk(receiver.taint);
  m.frame.slots[into] = callBuiltin(m, builtin as Builtin, receiver, args, method.fallible);
}
