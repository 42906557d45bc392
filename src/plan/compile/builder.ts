/**
 * Collects the steps of one function, and keeps its scopes and temporaries. Calls, branches and assignments become
 * steps, which leave their result in a temporary. The rest becomes a tree of closures that the next step evaluates.
 */
import type { AnyNode, Identifier } from "acorn";
import { type Address, type Analysis, type Binding, type Cell, Code, type Step } from "../vm/code.ts";
import type { Instruction, Machine, Operand } from "../vm/machine.ts";
import { CLEAN } from "../vm/taint.ts";
import { clean, isNullish, type Raw, tainted, type Value } from "../vm/values.ts";
import { isSimple, type Node } from "./syntax.ts";
import { Unsupported, unsupported } from "./unsupported.ts";

/** Where an optional chain goes when it meets `null` or `undefined`. */
export type Chain = Address | undefined;

type Compiler<Compiled, Given, Result> = (b: Builder, node: Compiled, given: Given) => Result;
type Compilers<Given, Result> = { readonly [Type in AnyNode["type"]]?: Compiler<Node<Type>, Given, Result> };
export type Expressions = Compilers<Chain, Operand>;
/** A statement is given its labels. */
export type Statements = Compilers<readonly string[], void>;

/** One source text that is being compiled. */
export interface Unit extends Analysis {
  readonly expressions: Expressions;
  readonly statements: Statements;
  /** The library's constant or function of this name. */
  readonly global: (name: string) => Value | undefined;
  readonly tools: readonly string[];
  /** A `try` that only turns the plan's failure into a report, if there is one. */
  readonly lastResort: AnyNode | undefined;
  /** How many more steps it may compile to. Each `finally` is copied to every way out of its `try`. */
  room: number;
}

/** Something that a `break`, `continue` or `return` may leave. */
export type Enclosure =
  | { readonly kind: "target"; readonly labels: readonly string[]; readonly end: Address; readonly next?: Address }
  | { readonly kind: "try"; readonly catches: boolean; readonly finalizer?: () => void };

export type Declared = readonly (readonly [name: string, constant: boolean])[];
export type Condition = (raw: Raw) => boolean;

export const truthy: Condition = (raw) => !!raw;
export const falsy: Condition = (raw) => !raw;

/** When each logical operator leaves its right side unevaluated. */
export const SHORT_CIRCUITS: Readonly<Record<string, Condition>> = {
  "&&": falsy,
  "||": truthy,
  "??": (raw) => !isNullish(raw),
};

export const address = (): Address => ({ at: -1 });

export const inSlot =
  (slot: number): Operand =>
  (m) =>
    m.frame.slots[slot] as Value;

export function constant(raw: Raw): Operand {
  const value = clean(raw);
  return () => value;
}

/** An operand whose use may throw. It is risked whatever it turns out to be. */
export const risked =
  (operand: Operand): Operand =>
  (m) => {
    const value = operand(m);
    m.risk(value.taint);
    return value;
  };

export class Builder {
  readonly code: Code;
  readonly unit: Unit;
  readonly exit = address();
  /** The names of each scope around the current step, the innermost last. */
  scopes: readonly ReadonlyMap<string, Binding>[];
  enclosures: readonly Enclosure[] = [];
  /** The expression nodes compiled since the last step, which the next one pays for. */
  private nodes = 0;

  constructor(unit: Unit, scopes: Builder["scopes"] = []) {
    this.unit = unit;
    this.scopes = scopes;
    this.code = new Code(unit);
  }

  expression(node: AnyNode, chain?: Chain): Operand {
    this.nodes++;
    const compile = this.unit.expressions[node.type] as Compiler<AnyNode, Chain, Operand> | undefined;
    return (compile ?? unsupported(node))(this, node, chain);
  }

  statement(node: AnyNode, labels: readonly string[] = []): void {
    const compile = this.unit.statements[node.type] as Compiler<AnyNode, readonly string[], void> | undefined;
    (compile ?? unsupported(node))(this, node, labels);
  }

  /** Compiles operands in order. One that comes before a step is held, since the step could change what it reads. */
  operands(nodes: readonly AnyNode[], compile = (node: AnyNode) => this.expression(node)): Operand[] {
    const last = nodes.findLastIndex((node) => !isSimple(node));
    return nodes.map((node, i) =>
      i < last && node.type !== "Literal" ? this.hold(node, compile(node)) : compile(node),
    );
  }

  /** Counts against the size of the compiled plan, which can be far above that of its source. */
  spend(node: AnyNode, size: number): void {
    this.unit.room -= size;
    if (this.unit.room >= 0) return;
    throw new Unsupported(node, "The plan is too large. Use fewer `finally` blocks, or smaller regular expressions.");
  }

  emit(node: AnyNode, run: Instruction["run"], { effect, target, continues = true }: Partial<Step> = {}): void {
    const cost = 1 + (this.nodes >> 2);
    this.spend(node, cost);
    const step: Instruction = { run, cost, position: node.start, effect, target, continues, rejoin: -1 };
    this.code.steps.push(step);
    this.nodes = 0;
  }

  place(target: Address): void {
    target.at = this.code.steps.length;
  }

  jump(node: AnyNode, target: Address): void {
    this.emit(node, (m) => (m.frame.next = target.at), { target, continues: false });
  }

  /** Every choice of path in a plan is compiled here, so none can skip the machine's `branch`. */
  branch(node: AnyNode, test: Operand, when: Condition, target: Address): void {
    const run = (m: Machine): void => {
      const { raw, taint } = test(m);
      m.branch(taint);
      if (when(raw)) m.frame.next = target.at;
    };
    this.emit(node, run, { target });
  }

  temp(): number {
    return this.code.slots++;
  }

  /** Evaluates an operand now, for use later. It takes the control taint, since another path may set the same slot. */
  hold(node: AnyNode, value: Operand, slot = this.temp(), effect?: Step["effect"]): Operand {
    this.emit(node, (m) => (m.frame.slots[slot] = tainted(value(m), m.control)), { effect });
    return inSlot(slot);
  }

  /** `first` if it is good enough, and otherwise what `second` compiles. */
  orElse(node: AnyNode, first: Operand, isEnough: Condition, second: () => Operand): Operand {
    const [slot, end] = [this.temp(), address()];
    this.branch(node, this.hold(node, first, slot), isEnough, end);
    const result = this.hold(node, second(), slot);
    this.place(end);
    return result;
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
  scoped<T>(node: AnyNode, declared: Declared, body: (bindings: readonly Binding[]) => T): T {
    const { code, scopes } = this;
    const scope = { from: 0, to: 0 };
    const names = new Map<string, Binding>();
    for (const [name, constant] of declared) {
      if (!names.has(name)) names.set(name, { constant, owner: code, slot: code.cells++, scope, sources: [] });
    }
    const [first, end] = [Math.max(code.cells - names.size, code.arity), code.cells];
    this.nodes += end - first;
    if (end > first) {
      this.emit(node, ({ frame }) => {
        for (let slot = first; slot < end; slot++) frame.cells[slot] = { value: undefined, declared: CLEAN };
      });
    }
    scope.from = code.steps.length;
    this.scopes = [...scopes, names];
    const result = body([...names.values()]);
    this.scopes = scopes;
    scope.to = code.steps.length;
    return result;
  }

  find(name: string): Binding | undefined {
    return this.scopes.findLast((names) => names.has(name))?.get(name);
  }

  /** As `find`, and notes the answer for `Foresight`. */
  resolve(node: Identifier): Binding | undefined {
    const binding = this.find(node.name);
    if (binding) this.unit.bindings.set(node, binding);
    return binding;
  }

  cell(binding: Binding): (m: Machine) => Cell {
    const { slot } = binding;
    if (binding.owner === this.code) return (m) => m.frame.cells[slot] as Cell;
    const { captures } = this.code;
    const index = captures.get(binding) ?? captures.size;
    captures.set(binding, index);
    return (m) => m.frame.captured[index] as Cell;
  }
}
