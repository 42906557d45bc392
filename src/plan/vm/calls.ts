/** Calls a function or a method. Which function runs is a choice like any branch, and its taint counts. */
import type { Closure } from "./code.ts";
import { get } from "./heap.ts";
import { MOVES_PATTERN } from "./library-effects.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, covers, join, type Taint } from "./taint.ts";
import { isCallable, isNullish, kindOf, type Power, Struct, tainted, typeError, Value } from "./values.ts";

/** The arguments of a call. `shape` is the taint of how many there are, which a spread decides. */
export type Arguments = { readonly items: readonly Value[]; readonly shape: Taint };

/** A function of the library. `self` is a method's receiver. */
export interface Builtin {
  readonly kind: "builtin";
  readonly call: (m: Machine, args: Arguments, self?: Value) => Value;
}

/** All that is known of a method by its name, so that a call site looks it up once. */
export interface Method {
  readonly name: string;
  readonly mutates: boolean;
  /** It is in the prelude for every kind of receiver that has it, or for none. */
  readonly closure: Closure | undefined;
  /** What it is for each kind of receiver that has it. */
  readonly byKind: ReadonlyMap<string, Closure | Builtin>;
}

export function callValue(m: Machine, { raw, taint }: Value, args: Arguments, into: number, name: string): void {
  m.risk(taint);
  if (!isCallable(raw)) throw typeError(`${name} is not a function`, taint);
  const callee = raw as Closure | Builtin | Power;
  if (callee.kind !== "closure" && callee.kind !== "builtin") {
    m.request = { power: callee, args: args.items, control: join(m.control, join(taint, args.shape)), into };
    return;
  }
  // There is no telling what the functions that were not chosen would have changed.
  if (!covers(m.control, taint)) m.concede(taint);
  if (callee.kind === "closure") {
    m.foresee(callee, args.items, args.shape);
    m.enter(callee, args.items, into, args.shape);
  } else m.frame.slots[into] = callee.call(m, args);
}

/** What `self.name?.()` tests: it is nullish if there is nothing to call. */
export function presence(m: Machine, self: Value, { name, byKind }: Method): Value {
  m.risk(self.taint);
  const has = !isNullish(self.raw) && byKind.has(kindOf(self.raw));
  return has ? new Value(true, self.taint) : get(m, self, name, CLEAN);
}

/** `choice` is the taint of the method's name. */
export function callMethod(
  m: Machine,
  self: Value,
  method: Method,
  choice: Taint,
  args: Arguments,
  into: number,
): void {
  const { name, closure, mutates, byKind } = method;
  const found = isNullish(self.raw) ? undefined : byKind.get(kindOf(self.raw));
  // What is foreseen must not hang on the kind of receiver, nor on a computed name: either may be a secret.
  if (!covers(m.control, choice) && (closure || mutates || MOVES_PATTERN.has(name))) m.concede(choice);
  if (mutates) m.chosen(self);
  if (closure) m.foresee(closure, [self, ...args.items], join(self.taint, args.shape));
  m.risk(join(self.taint, choice));
  if (!found || self.raw instanceof Struct) {
    const field = get(m, self, name, choice);
    m.risk(field.taint);
    // Another receiver would have moved the pattern, and nothing tells which.
    if (!covers(m.control, self.taint) && MOVES_PATTERN.has(name)) m.concede(self.taint);
    if (field.raw !== undefined || !found) {
      callValue(m, field, args, into, choice === CLEAN ? name : "The method");
      return;
    }
    choice = field.taint;
  }
  const receiver = tainted(self, choice);
  if (found.kind === "closure") m.enter(found, [receiver, ...args.items], into, join(receiver.taint, args.shape));
  else m.frame.slots[into] = found.call(m, args, receiver);
}
