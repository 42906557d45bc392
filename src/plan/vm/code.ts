/**
 * A compiled function: a list of steps with jumps between them. From that graph comes the region of each branch,
 * which is all that runs, or is skipped, because of it.
 */
import type { AnyNode } from "acorn";
import type { Meter } from "../limits.ts";
import type { Taint } from "./taint.ts";
import type { Value } from "./values.ts";

/** A variable. It has no value until its declaration has run. */
export interface Cell {
  value: Value | undefined;
  /** The taint of what decided that its declaration has run. */
  declared: Taint;
}

/** A function of the plan or of the prelude, with the variables that it uses from around it. */
export interface Closure {
  readonly kind: "closure";
  readonly code: Code;
  readonly captured: readonly Cell[];
}

/** One running call of a function. */
export interface Frame {
  readonly code: Code;
  readonly captured: readonly Cell[];
  /** The arguments, then the variables. Each is a cell of its own, which a closure can keep. */
  readonly cells: Cell[];
  /** The temporaries. A `for ... of` keeps its place in one. */
  readonly slots: (Value | Iterator<Value> | undefined)[];
  readonly caller: Frame | undefined;
  /** The caller's slot that gets the result. */
  readonly into: number;
  readonly depth: number;
  /** The estimated memory of this frame and of those that called it. */
  readonly bytes: number;
  next: number;
  /** The innermost branch, which is in force until step `until`, and the control taint to go back to. */
  open: { readonly until: number; readonly before: Taint; readonly outer: Frame["open"] } | undefined;
  result: Value;
}

export interface Address {
  at: number;
}

/** A declared name. */
export interface Binding {
  readonly constant: boolean;
  readonly owner: Code;
  /** Its place among the frame's cells. */
  readonly slot: number;
  /** The steps during which its cell is live. */
  readonly scope: { readonly from: number; to: number };
  /** Whatever is ever assigned to it. `part` means that it gets something from inside that value. */
  readonly sources: { readonly node: AnyNode; readonly part: boolean }[];
}

/** What a step may change, as it is written in the source. `caught` means that a `catch` of the function surrounds it. */
export type Effect =
  | { readonly kind: "assign" | "declare"; readonly binding: Binding }
  | { readonly kind: "set" | "delete"; readonly target: AnyNode & { type: "MemberExpression" } }
  | { readonly kind: "call"; readonly node: AnyNode & { type: "CallExpression" }; readonly caught: boolean }
  | { readonly kind: "throw" };

export interface Step {
  readonly cost: number;
  /** Its offset in the source. */
  readonly position: number;
  readonly effect: Effect | undefined;
  /** Where it may jump, and whether it may also go on to the next step. */
  readonly target: Address | undefined;
  readonly continues: boolean;
  /** The first step that runs whichever way this one goes. */
  rejoin: number;
}

export interface Region {
  /** Without the declarations, which change nothing that was there before. */
  readonly effects: readonly Effect[];
  /** The names that may get another value within it. */
  readonly rebound: ReadonlySet<Binding>;
}

/** What the compiler found out about the nodes of one source text. */
export interface Analysis {
  readonly bindings: Map<AnyNode, Binding>;
  readonly functions: Map<AnyNode, Code>;
  /** The keys that the source gives to its own objects. A method of any other name is taken to be the library's. */
  readonly keys: ReadonlySet<string>;
  /** Part of the library rather than of the plan. */
  readonly library: boolean;
}

export class Code {
  readonly steps: Step[] = [];
  /** The names that it uses from the functions around it, each with its place among a closure's cells. */
  readonly captures = new Map<Binding, number>();
  /** Whatever it returns. */
  readonly results: AnyNode[] = [];
  /** For each parameter, the names that it binds. */
  readonly parameters: { readonly bindings: readonly Binding[]; readonly whole: boolean }[] = [];
  readonly analysis: Analysis;
  /** How many parameters it has, and whether the last gathers the remaining arguments. */
  arity = 0;
  gathers = false;
  cells = 0;
  slots = 0;
  private readonly regions = new Map<number, Region>();

  constructor(analysis: Analysis) {
    this.analysis = analysis;
  }

  /** The last step, which every `return` jumps to. */
  get exit(): number {
    return this.steps.length - 1;
  }

  private successors(at: number): number[] {
    const { target, continues } = this.steps[at] as Step;
    return [...(continues ? [at + 1] : []), ...(target ? [target.at] : [])];
  }

  /**
   * Finds each step's immediate post-dominator. Loops are laid out with their test last, so from any step some
   * path runs only forwards to the exit, and a step's post-dominators all lie after it.
   */
  finish(): void {
    const rejoin = (at: number): number => (this.steps[at] as Step).rejoin;
    for (let changed = true; changed; ) {
      changed = false;
      for (let at = this.exit - 1; at >= 0; at--) {
        const known = this.successors(at).filter((next) => next > at || rejoin(next) >= 0);
        let a = known[0] as number;
        let b = known[1] ?? a;
        while (a !== b) {
          if (a < b) a = rejoin(a);
          else b = rejoin(b);
        }
        changed ||= a !== rejoin(at);
        (this.steps[at] as Step).rejoin = a;
      }
    }
  }

  /** All that may run from one step until another is reached. */
  region(m: Meter, from: number, until: number): Region {
    const key = from * this.steps.length + until;
    let region = this.regions.get(key);
    if (region) return region;
    const reached = new Set(from === until ? [] : [from]);
    const effects: Effect[] = [];
    const rebound = new Set<Binding>();
    for (const at of reached) {
      const { effect } = this.steps[at] as Step;
      if (effect && "binding" in effect) rebound.add(effect.binding);
      if (effect && effect.kind !== "declare") effects.push(effect);
      for (const next of this.successors(at)) if (next !== until) reached.add(next);
    }
    region = { effects, rebound };
    this.regions.set(key, region);
    // The library is shared between runs, and what a run is charged must not depend on the runs before it.
    if (!this.analysis.library) m.work(8 * reached.size);
    return region;
  }
}
