/** Collects the steps of one function, and keeps its scopes and temporaries. */
import type { AnyNode, Identifier } from "acorn";
import { MAX_CODE_LENGTH } from "../limits.ts";
import { type Address, type Analysis, type Binding, Code, type Effect, type Operand } from "../vm/code.ts";
import type { Frame } from "../vm/frame.ts";
import { type Cell, type Raw, tainted } from "../vm/values.ts";
import type { Parsed } from "./parse.ts";
import { Unsupported } from "./unsupported.ts";

/** One source text that is being compiled. */
export interface Unit extends Parsed, Analysis {
  readonly tools: readonly string[];
  /** How many more steps it may compile to. Each `finally` is copied to every way out of its `try`. */
  room: number;
}

export interface Scope {
  readonly names: Map<string, Binding>;
  readonly outer: Scope | undefined;
}

/** Something that a `break`, `continue` or `return` may leave. */
export type Enclosure =
  | { readonly kind: "target"; readonly labels: readonly string[]; readonly end: Address; readonly next?: Address }
  | { readonly kind: "try"; readonly catches: boolean; readonly finalizer?: () => void };

interface Options {
  readonly effect?: Effect;
  readonly target?: Address;
  readonly continues?: boolean;
}

export const MAX_STEPS = 2 * MAX_CODE_LENGTH;

export const address = (): Address => ({ at: -1 });

export type Condition = (raw: Raw) => boolean;

export const truthy: Condition = (raw) => !!raw;
export const falsy: Condition = (raw) => !raw;
export const nullish: Condition = (raw) => raw === undefined || raw === null;

export class Builder {
  readonly code: Code;
  readonly unit: Unit;
  readonly exit = address();
  scope: Scope | undefined;
  enclosures: readonly Enclosure[] = [];
  /** The expression nodes compiled since the last step, which the next one pays for. */
  nodes = 0;

  constructor(unit: Unit, scope?: Scope) {
    this.unit = unit;
    this.scope = scope;
    this.code = new Code(unit);
  }

  /** Counts against the size of the compiled plan, which can be far above that of its source. */
  spend(node: AnyNode, size: number): void {
    this.unit.room -= size;
    if (this.unit.room >= 0) return;
    throw new Unsupported(
      node.start,
      "The plan is too large. Use fewer `finally` blocks, or smaller regular expressions.",
    );
  }

  emit(node: AnyNode, run: (frame: Frame) => void, { effect, target, continues = true }: Options = {}): void {
    const cost = 1 + (this.nodes >> 2);
    this.spend(node, cost);
    this.code.steps.push({ run, cost, position: node.start, effect, target, continues, rejoin: -1 });
    this.nodes = 0;
  }

  place(target: Address): void {
    target.at = this.code.steps.length;
  }

  jump(node: AnyNode, target: Address): void {
    const run = (frame: Frame): void => {
      frame.next = target.at;
    };
    this.emit(node, run, { target, continues: false });
  }

  /** Every choice of path in a plan is compiled here, so none can skip the machine's `branch`. */
  branch(node: AnyNode, test: Operand, when: Condition, target: Address): void {
    const run = (frame: Frame): void => {
      const { raw, taint } = frame.get(test);
      frame.m.branch(taint);
      if (when(raw)) frame.next = target.at;
    };
    this.emit(node, run, { target });
  }

  temp(): number {
    return this.code.slots++;
  }

  /** Sets a temporary. It is joined with the control taint, since another path may set it to something else. */
  move(node: AnyNode, temp: number, value: Operand): Operand {
    const run = (frame: Frame): void => {
      frame.slots[temp] = tainted(frame.get(value), frame.m.control);
    };
    this.emit(node, run);
    return temp;
  }

  /** Evaluates an operand now, for use later. */
  hold(node: AnyNode, value: Operand): Operand {
    return this.move(node, this.temp(), value);
  }

  get caught(): boolean {
    return this.enclosures.some((enclosure) => enclosure.kind === "try" && enclosure.catches);
  }

  inside(enclosure: Enclosure, body: () => void): void {
    const before = this.enclosures;
    this.enclosures = [...before, enclosure];
    body();
    this.enclosures = before;
  }

  /** Compiles `body` in a new scope. Each entry to it makes new cells, so a closure keeps those of its own turn. */
  scoped(node: AnyNode, names: readonly (readonly [string, constant: boolean])[], body: (scope: Scope) => void): void {
    const { code } = this;
    const scope: Scope = { names: new Map(), outer: this.scope };
    const first = code.cells;
    for (const [name, constant] of names) {
      if (scope.names.has(name)) continue;
      const range = { from: code.steps.length + 1, to: 0 };
      scope.names.set(name, { name, constant, owner: code, slot: code.cells++, scope: range, sources: [] });
    }
    const end = code.cells;
    this.nodes += end - first;
    if (end > first) {
      this.emit(node, ({ cells }) => {
        for (let slot = first; slot < end; slot++) cells[slot] = { value: undefined };
      });
    }
    this.scope = scope;
    body(scope);
    this.scope = scope.outer;
    for (const binding of scope.names.values()) binding.scope.to = code.steps.length;
  }

  resolve(node: Identifier): Binding | undefined {
    for (let scope = this.scope; scope; scope = scope.outer) {
      const binding = scope.names.get(node.name);
      if (!binding) continue;
      this.unit.bindings.set(node, binding);
      return binding;
    }
    return undefined;
  }

  /** Every name in scope, for a spelling hint. */
  *names(): Iterable<string> {
    for (let scope = this.scope; scope; scope = scope.outer) yield* scope.names.keys();
  }

  cell(binding: Binding): (frame: Frame) => Cell {
    const { slot } = binding;
    if (binding.owner === this.code) return (frame) => frame.cells[slot] as Cell;
    const { captures } = this.code;
    const index = captures.get(binding) ?? captures.size;
    captures.set(binding, index);
    return (frame) => frame.captured[index] as Cell;
  }
}
