/** JavaScript's operators. A result carries the taint of both operands, and no operator throws. */

import { SLOT } from "../limits.ts";
import { paid, primitive } from "./convert.ts";
import { has } from "./heap.ts";
import type { Machine, Operand } from "./machine.ts";
import { join } from "./taint.ts";
import { clean, isCallable, isNullish, type Primitive, Value } from "./values.ts";

type Binary = (m: Machine, a: Value, b: Value) => Value;

/** Text up to this length is counted when it is made, and longer text when it is read. */
const SHORT = 64;
const ZERO = clean(0);

type Arithmetic = (a: number, b: number) => Primitive;

/** Operands may be any primitive: these are typed as numbers only to let the engine's own conversions apply. */
function numeric(apply: Arithmetic): Binary {
  return (m, a, b) => {
    m.seen = join(a.taint, b.taint);
    if (typeof a.raw === "number" && typeof b.raw === "number") return new Value(apply(a.raw, b.raw), m.seen);
    return new Value(apply(primitive(m, a, true) as number, primitive(m, b, true) as number), m.seen);
  };
}

/** A value as a primitive, with text left unread so that adding to a long string does not copy it. */
export function operand(m: Machine, value: Value): Value {
  if (typeof value.raw !== "object") return value;
  const { data, taint } = m.watch(() => primitive(m, value));
  return new Value(data, taint);
}

export const add: Binary = (m, left, right) => {
  const a = operand(m, left);
  const b = operand(m, right);
  const sum: string | number = (a.raw as number) + (b.raw as number);
  if (typeof sum === "number") return new Value(sum, join(a.taint, b.taint));
  const { length } = sum as string;
  m.fits(length);
  m.allocate(length > SHORT ? SLOT : Math.min(SLOT, length));
  return new Value(sum, join(a.taint, b.taint), length > SHORT);
};

export function same(m: Machine, a: Value, b: Value): boolean {
  if (typeof a.raw === "string" && a.raw.length > 64 && typeof b.raw === "string" && a.raw.length === b.raw.length) {
    m.work(a.raw.length >> 6);
    return paid(m, a) === paid(m, b);
  }
  return a.raw === b.raw;
}

function loosely(equal: boolean): Binary {
  return (m, a, b) => {
    m.seen = join(a.taint, b.taint);
    if (isNullish(a.raw) || isNullish(b.raw))
      return new Value((isNullish(a.raw) && isNullish(b.raw)) === equal, m.seen);
    // biome-ignore lint/suspicious/noDoubleEquals: this is the plan's own `==`
    const result = typeof a.raw === typeof b.raw ? same(m, a, b) : primitive(m, a) == primitive(m, b);
    return new Value(result === equal, m.seen);
  };
}

const ON_NUMBERS: Readonly<Record<string, Arithmetic>> = {
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "**": (a, b) => a ** b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << b,
  ">>": (a, b) => a >> b,
  ">>>": (a, b) => a >>> b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

const BINARY: Readonly<Record<string, Binary>> = {
  ...Object.fromEntries(Object.entries(ON_NUMBERS).map(([operator, apply]) => [operator, numeric(apply)])),
  "+": add,
  "===": (m, a, b) => new Value(same(m, a, b), join(a.taint, b.taint)),
  "!==": (m, a, b) => new Value(!same(m, a, b), join(a.taint, b.taint)),
  "==": loosely(true),
  "!=": loosely(false),
  in: (m, key, object) => has(m, object, key),
};

/** These are given a second operand too, which is zero, so that they convert theirs as the others do. */
const UNARY: Readonly<Record<string, Binary>> = {
  "-": numeric((a) => -a),
  "+": numeric((a) => +a),
  "++": numeric((a) => +a + 1),
  "--": numeric((a) => a - 1),
  "~": numeric((a) => ~a),
  "!": (_, a) => new Value(!a.raw, a.taint),
  void: (_, a) => new Value(undefined, a.taint),
  typeof: (_, a) => new Value(isCallable(a.raw) ? "function" : typeof a.raw, a.taint),
};

export function binaryOperation(operator: string, left: Operand, right: Operand): Operand {
  const apply = BINARY[operator] as Binary;
  return (m) => apply(m, left(m), right(m));
}

export function unaryOperation(operator: string, value: Operand): Operand {
  const apply = UNARY[operator] as Binary;
  return (m) => apply(m, value(m), ZERO);
}
