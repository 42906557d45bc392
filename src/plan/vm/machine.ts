/**
 * Runs compiled steps, and keeps the control taint up to date.
 *
 * Three rules close implicit flows. A branch joins its condition to the control taint until its paths meet again.
 * Inside a `try`, whatever might throw is such a branch too. And nothing is overwritten under a control taint that
 * it does not already carry, or else that taint stays for the rest of the plan (`overwrite`). Soundness rests on
 * those alone; `Foresight` only makes the last one rare.
 */
import { type Limits, SLOT } from "../limits.ts";
import type { Closure, Frame, Step } from "./code.ts";
import { newList } from "./convert.ts";
import { Foresight } from "./foresight.ts";
import { CLEAN, covers, join, type Taint, takeMerges } from "./taint.ts";
import { Tracker } from "./tracker.ts";
import { type Power, Thrown, tainted, UNDEFINED, type Value } from "./values.ts";

/** An exception takes the engine about as long as this many steps. */
const THROW_COST = 300;
const BATCH = 500;

/** An expression with no call, branch or assignment in it. */
export type Operand = (m: Machine) => Value;

/** What the compiler makes of each step. */
export type Instruction = Step & { readonly run: (m: Machine) => void };

interface Handler {
  readonly frame: Frame;
  readonly at: number;
  /** Where the paths through the `try` and its `catch` meet again. */
  readonly until: number;
  /** It surrounds every call of the plan, so an error that reaches it is treated as the plan's failure. */
  readonly last: boolean;
}

export interface Request {
  readonly power: Power;
  readonly args: readonly Value[];
  readonly control: Taint;
  readonly into: number;
}

export class Machine extends Tracker {
  frame: Frame;
  /** Why the machine stopped: it needs a call made, or it has the plan's result. */
  request: Request | undefined;
  result: Value | undefined;
  readonly now: number;
  readonly tools: Value;
  readonly logs: { readonly control: Taint; readonly parts: readonly Value[] }[] = [];
  private readonly handlers: Handler[] = [];
  /** The outermost `try` that the plan could go on after. */
  private guard: Handler | undefined;

  constructor(plan: Closure, tools: Value, now: number, limits: Limits) {
    super(limits);
    this.frame = this.newFrame(plan, undefined, 0);
    this.tools = tools;
    this.now = now;
  }

  private newFrame({ code, captured }: Closure, caller: Frame | undefined, into: number): Frame {
    const depth = caller ? caller.depth + 1 : 0;
    const bytes = (caller?.bytes ?? 0) + 2 * SLOT * Math.max(code.slots, code.cells);
    this.descend(depth);
    this.expect(bytes);
    this.work((code.slots + code.cells) >> 5);
    const cells = new Array(code.cells);
    const slots = new Array(code.slots);
    return { code, captured, cells, slots, caller, into, depth, bytes, next: 0, open: undefined, result: UNDEFINED };
  }

  /** Runs until there is a request or a result, or for about `slice` steps. Throws what the plan does not catch. */
  run(slice: number): void {
    const end = this.steps + slice;
    takeMerges();
    while (this.steps < end && !this.request && !this.result) {
      try {
        this.runBatch();
      } catch (thrown) {
        if (!(thrown instanceof Thrown)) throw thrown;
        this.raise(thrown);
      }
      this.work(takeMerges() >> 2);
    }
  }

  /** The limit is checked between batches, since a check costs as much as a small step. */
  private runBatch(): void {
    const end = this.steps + BATCH;
    while (this.steps < end && this.request === undefined && this.result === undefined) {
      const { frame } = this;
      if (frame.open !== undefined && frame.open.until === frame.next) {
        this.control = join(frame.open.before, this.floor);
        frame.open = frame.open.outer;
      }
      const step = frame.code.steps[frame.next++] as Instruction;
      this.steps += step.cost;
      step.run(this);
    }
  }

  /** The offset in the plan's source of the step that is running. */
  get position(): number {
    let frame = this.frame;
    while (frame.code.analysis.library && frame.caller) frame = frame.caller;
    return frame.code.steps[frame.next - 1]?.position ?? 0;
  }

  /** The running step is about to choose a path by something with this taint. */
  branch(taint: Taint): void {
    // Inside a `try`, the branch lasts as long as that does.
    this.risk(taint);
    if (covers(this.control, taint)) return;
    const { frame } = this;
    const until = (frame.code.steps[frame.next - 1] as Step).rejoin;
    const foresight = new Foresight(this, taint);
    foresight.steps(frame, frame.next - 1, until, false);
    foresight.apply();
    this.openUntil(until);
    this.control = join(this.control, taint);
  }

  /**
   * The running step throws or not by something with this taint. With no `try` around it, that only ends the plan.
   * No data may decide whether this is called, or in what order, unless its own taint has been risked before.
   * So a step risks its operands before it looks at them, and the code that looks at data never calls this, which a
   * test enforces. To leave it out is safe: `raise` concedes a cause that was not risked.
   */
  risk(taint: Taint): void {
    if (this.guard !== undefined && !covers(this.control, taint)) this.branchToCatch(this.guard, taint);
  }

  private branchToCatch(guard: Handler, taint: Taint): void {
    const foresight = new Foresight(this, taint);
    for (let frame = this.frame; frame !== guard.frame; frame = frame.caller as Frame) {
      foresight.steps(frame, frame.next - 1, frame.code.exit, true);
    }
    foresight.steps(guard.frame, guard.frame.next - 1, guard.until, false);
    for (const { frame, at, last } of this.handlers) {
      if (!last)
        foresight.steps(frame, at, frame === guard.frame ? guard.until : frame.code.exit, frame !== guard.frame);
    }
    foresight.apply();
    this.control = join(this.control, taint);
  }

  /** The running step is about to change this container, which something tainted may have chosen. Gives it back. */
  chosen(target: Value): Value {
    if (!covers(this.control, target.taint)) new Foresight(this, target.taint).notChosen(this.frame);
    return target;
  }

  private openUntil(until: number): void {
    const { frame } = this;
    if (frame.open?.until !== until) frame.open = { until, before: this.control, outer: frame.open };
  }

  /** The running step makes this call or not by something with this taint. */
  foresee(closure: Closure, args: readonly Value[], taint: Taint): void {
    if (!covers(this.control, taint)) new Foresight(this, taint).call(closure, args, this.guard !== undefined);
  }

  /** Calls a function, after `foresee`. `choice` is the taint of whatever chose it, or counted its arguments. */
  enter(closure: Closure, args: readonly Value[], into: number, choice: Taint): void {
    if (!covers(this.control, choice)) {
      this.risk(choice);
      if (!this.guard) this.openUntil(this.frame.next);
      this.control = join(this.control, choice);
    }
    const frame = this.newFrame(closure, this.frame, into);
    const { arity, gathers } = closure.code;
    for (let i = 0; i < arity; i++) {
      const isRest = gathers && i === arity - 1;
      const value = isRest ? newList(this, args.slice(i), this.control) : tainted(args[i] ?? UNDEFINED, this.control);
      frame.cells[i] = { value, declared: CLEAN };
    }
    this.frame = frame;
  }

  leave(result: Value): void {
    const { caller, into } = this.frame;
    if (caller) {
      caller.slots[into] = result;
      this.frame = caller;
    } else this.result = tainted(result, this.control);
  }

  /** Gives the answer to the request. `base` is the taint of whether the call failed. */
  answer(value: Value, base: Taint): void {
    this.risk(base);
    this.frame.slots[(this.request as Request).into] = value;
    this.request = undefined;
  }

  /** Ends the request with an exception. Anything that is not the plan's to catch is thrown on. */
  fail(error: unknown): void {
    if (!(error instanceof Thrown)) throw error;
    this.request = undefined;
    this.risk(error.cause);
    this.raise(error);
  }

  enterTry(at: number, last: boolean): void {
    const { frame } = this;
    const handler = { frame, at, until: (frame.code.steps[frame.next - 1] as Step).rejoin, last };
    this.handlers.push(handler);
    if (last || this.guard) return;
    this.guard = handler;
    this.openUntil(handler.until);
  }

  leaveTry(): Handler | undefined {
    const handler = this.handlers.pop();
    if (handler === this.guard) this.guard = undefined;
    return handler;
  }

  /** Goes to the nearest `catch`, which finds the exception as its frame's `result`. */
  private raise(thrown: Thrown): void {
    const handler = this.leaveTry();
    if (!handler) throw thrown;
    this.steps += THROW_COST;
    const cause = join(this.control, thrown.cause);
    // Under any other handler, `risk` has already put the cause in the control taint of every run.
    if (handler.last || cause !== this.control) this.concede(cause);
    if (handler.last) handler.frame.open = undefined;
    this.frame = handler.frame;
    this.frame.next = handler.at;
    this.frame.result = tainted(thrown.value, cause);
  }
}
