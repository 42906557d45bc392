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
  declare readonly m: Machine;
  declare readonly caller: Frame | undefined;
  declare readonly depth: number;
  /** The variables. Each is a cell of its own, which a closure can keep. */
  declare readonly cells: Cell[];
  /** The arguments, then the temporaries. */
  declare readonly slots: Value[];
  declare code: Code;
  declare captured: readonly Cell[];
  /** The caller's slot that gets the result. */
  declare into: number;
  declare next: number;
  declare open: Open | undefined;
  declare result: Value;
  declare private below: Frame | undefined;

  constructor(m: Machine, { code, captured }: Closure, caller?: Frame) {
    this.m = m;
    this.caller = caller;
    this.depth = caller ? caller.depth + 1 : 0;
    this.cells = [];
    this.slots = [UNDEFINED];
    this.code = code;
    this.captured = captured;
    this.into = 0;
    this.next = 0;
    this.open = undefined;
    this.result = UNDEFINED;
    this.below = undefined;
    this.makeRoom();
  }

  /** The frame for a call from this one, with no arguments yet. */
  callee(closure: Closure, into: number): Frame {
    this.below ??= new Frame(this.m, closure, this);
    const frame = this.below;
    if (frame.code !== closure.code) {
      frame.code = closure.code;
      frame.makeRoom();
    }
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
