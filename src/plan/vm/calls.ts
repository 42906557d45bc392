/** Calls a function or a method. Which function runs is a choice like any branch, and its taint counts. */
import { kindOf, type Method } from "../library/index.ts";
import { Halt } from "../limits.ts";
import type { Operand } from "./code.ts";
import type { Frame } from "./frame.ts";
import { get, push } from "./heap.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, covers, join, type Taint } from "./taint.ts";
import {
  Builtin,
  Closure,
  errorValue,
  failure,
  List,
  type Native,
  Power,
  Struct,
  Thrown,
  tainted,
  UNDEFINED,
  Value,
} from "./values.ts";

/** `count` is the taint of how many arguments there are, which a spread decides. */
export interface Arguments {
  readonly values: readonly Value[];
  readonly count: Taint;
}

function native(m: Machine, run: Native, self: Value, args: Arguments, fallible: boolean): Value {
  m.seen = join(self.taint, args.count);
  try {
    const result = tainted(run(m, args.values, self), m.seen);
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
    m.ask({ power: raw, args: args.values, control: join(m.control, join(taint, args.count)), into });
    return;
  }
  if (!(raw instanceof Closure || raw instanceof Builtin))
    throw failure("TypeError", `${name} is not a function`, taint);
  // There is no telling what the functions that were not chosen would have changed.
  if (!covers(m.control, taint)) m.concede(taint);
  if (raw instanceof Closure) m.enter(raw, args.values, into, args.count);
  else m.frame.slots[into] = native(m, raw.run, UNDEFINED, args, true);
}

/**
 * The usual call, in which `call` would find nothing to track: the control taint already covers the choice of function.
 * The arguments go straight into the new frame. Gives false, having done nothing, for any other call.
 */
export function callDirectly(frame: Frame, { raw, taint }: Value, args: readonly Operand[], into: number): boolean {
  const { m } = frame;
  if (!(raw instanceof Closure) || raw.code.gathers || m.guard || !covers(m.control, taint)) return false;
  const callee = frame.callee(raw, into);
  const { arity } = raw.code;
  for (let i = 0; i < arity || i < args.length; i++) {
    const value = i < args.length ? frame.get(args[i] as Operand) : UNDEFINED;
    if (i < arity) callee.slots[i] = tainted(value, m.control);
  }
  m.frame = callee;
  return true;
}

/** Likewise for the statement `list.push(item)`, where the control taint already covers the choice of list. */
export function pushDirectly(frame: Frame, self: Value, item: Operand): boolean {
  const { m } = frame;
  if (!(self.raw instanceof List) || !covers(m.control, self.taint)) return false;
  push(m, self, frame.get(item));
  return true;
}

/** What `self.name?.()` tests: it is nullish if there is nothing to call. */
export function presence(m: Machine, self: Value, { name, offered }: Method): Value {
  const has = self.raw !== undefined && self.raw !== null && offered[kindOf(self.raw)];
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
  const run = method.natives[kind];
  // What is foreseen must not hang on the kind of receiver, nor on a computed name: either may be a secret.
  if ((closure || method.mutates) && !covers(m.control, choice)) m.concede(choice);
  if (method.mutates) m.chosen(self.taint);
  if (raw === undefined || raw === null || raw instanceof Struct || !method.offered[kind]) {
    if (closure) m.foresee(closure, [self, ...args.values], join(self.taint, args.count));
    const field = get(m, self, name, choice);
    if (field.raw !== undefined || !run) {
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
  m.frame.slots[into] = native(m, run as Native, receiver, args, method.fallible);
}
