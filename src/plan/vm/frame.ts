/** One running call of a function: its variables and temporaries, and how far it has got. */
import { Halt, SLOT } from "../limits.ts";
import type { Code, Operand } from "./code.ts";
import type { Machine } from "./machine.ts";
import type { Taint } from "./taint.ts";
import { type Cell, type Closure, UNDEFINED, type Value } from "./values.ts";

/** A branch that is in force until step `until`, and the control taint to go back to. */
interface Open {
  readonly until: number;
  readonly before: Taint;
  readonly outer: Open | undefined;
}

const NO_CELL: Cell = Object.freeze({ value: undefined });

/**
 * There is one frame for each depth, which every call at that depth takes over. What an earlier call left in it is
 * never read: a temporary is set before its use, and a variable is live only once it is declared.
 */
export class Frame {
  readonly m: Machine;
  readonly caller: Frame | undefined;
  readonly depth: number;
  /** The variables. Each is a cell of its own, which a closure can keep. */
  readonly cells: Cell[] = [];
  /** The arguments, then the temporaries. */
  readonly slots = [UNDEFINED];
  code: Code;
  captured: readonly Cell[];
  /** The caller's slot that gets the result. */
  into = 0;
  next = 0;
  open: Open | undefined;
  result = UNDEFINED;
  private below: Frame | undefined;

  constructor(m: Machine, { code, captured }: Closure, caller?: Frame) {
    this.m = m;
    this.caller = caller;
    this.depth = caller ? caller.depth + 1 : 0;
    this.code = code;
    this.captured = captured;
    this.makeRoom();
  }

  /** The frame for a call from this one, with no arguments yet. */
  callee(closure: Closure, into: number): Frame {
    this.below ??= new Frame(this.m, closure, this);
    const frame = this.below;
    frame.code = closure.code;
    frame.makeRoom();
    frame.captured = closure.captured;
    frame.into = into;
    frame.next = 0;
    frame.open = undefined;
    return frame;
  }

  private makeRoom(): void {
    const { m, code, slots, cells, depth } = this;
    m.descend(depth);
    while (slots.length < code.slots || cells.length < code.cells) {
      m.allocate(2 * SLOT);
      slots.push(UNDEFINED);
      cells.push(NO_CELL);
    }
  }

  get(operand: Operand): Value {
    if (typeof operand === "number") return this.slots[operand] as Value;
    return typeof operand === "function" ? operand(this) : operand;
  }
}

export function uninitialised(): never {
  throw new Halt("plan_error", "A variable is used before its declaration has run.");
}
