/**
 * Before a branch on tainted data, taints all that the branch could change, whichever way it then goes. So a
 * variable tells no more by staying as it was than by changing.
 *
 * This is a forecast, and may miss: the machine checks each real change again. What it must never do is leak by
 * itself. Tainting something is a change too, so it is done only where the thing already carries the taint of all
 * that led to it.
 */
import type { AnyNode } from "acorn";
import { APPENDS, CALLS_BACK, MUTATES } from "../library/kinds.ts";
import type { Binding, Code, Effect, Region, Step } from "./code.ts";
import type { Frame } from "./frame.ts";
import {
  alternatives,
  cellOf,
  type Guess,
  guess,
  inside,
  keyOf,
  methodOf,
  type Place,
  reachable,
  slotOf,
} from "./guess.ts";
import type { Machine } from "./machine.ts";
import { covers, join, type Taint } from "./taint.ts";
import { Closure, Container, List, Struct, tainted, Value, Wrapped } from "./values.ts";

type Call = Extract<Effect, { kind: "call" }>;
type Change = { readonly kind: "append" | "any" } | { readonly kind: "key"; readonly key: Value };

const NONE: ReadonlySet<Binding> = new Set();
const APPEND: Change = { kind: "append" };
const ANY: Change = { kind: "any" };

export class Foresight {
  private readonly m: Machine;
  private readonly taint: Taint;
  /** Applied only at the end, since each would otherwise seem to have steered the search for the next. */
  private readonly raises: (() => void)[] = [];
  private readonly entered: (Closure | Code)[] = [];

  constructor(m: Machine, taint: Taint) {
    this.m = m;
    this.taint = taint;
  }

  /** The running step changes a container that was chosen by something tainted, so it taints those not chosen too. */
  static ofChoice(m: Machine, taint: Taint): void {
    const { frame, control } = m;
    const { code, captured } = frame;
    const { effect } = code.steps[frame.next - 1] as Step;
    const target =
      effect?.kind === "call" ? effect.node.callee : effect && "target" in effect ? effect.target : undefined;
    if (target?.type !== "MemberExpression") return;
    const place = { m, code, captured, frame, via: control, rebound: NONE };
    const key = effect?.kind === "set" ? keyOf(target, place) : undefined;
    const change = key ? ({ kind: "key", key } as const) : APPENDS.has(methodOf(target, place) ?? "") ? APPEND : ANY;
    const foresight = new Foresight(m, taint);
    foresight.change(alternatives(target.object, place), change);
    foresight.apply();
  }

  apply(): void {
    for (const raise of this.raises) raise();
  }

  /** Foresees a running function from one step to another. `caught` means that its exceptions end in a `catch`. */
  steps(frame: Frame, from: number, until: number, caught: boolean): void {
    const { code, captured } = frame;
    const region = this.region(code, from, until);
    if (region.effects.length === 0) return;
    const { m } = this;
    this.effects(region, { m, code, captured, frame, via: m.control, rebound: region.rebound }, caught);
  }

  /** Foresees a call whose arguments are known. */
  call(closure: Closure, args: readonly Value[], caught: boolean): void {
    const { control } = this.m;
    const exact = (value: Value): Guess => ({ kind: "exact", value: tainted(value, control) });
    const given = args.slice(0, closure.code.parameters.length).map((value) => [exact(value)]);
    this.invoke([exact(new Value(closure, control))], (index) => given[index] ?? [], caught);
  }

  private region(code: Code, from: number, until: number): Region {
    return code.region(from, until, (size) => this.m.work(8 * size));
  }

  private effects({ effects }: Region, place: Place, caught: boolean): void {
    this.m.work(effects.length);
    for (const effect of effects) {
      if (effect.kind === "assign") this.variable(effect.binding, place);
      else if (effect.kind === "call") this.callSite(effect, place, caught || effect.caught);
      else if (effect.kind === "throw" && !caught) this.escape(place.via);
      else if (effect.kind === "set" || effect.kind === "delete") {
        const key = effect.kind === "set" ? keyOf(effect.target, place) : undefined;
        this.change(guess(effect.target.object, place), key ? { kind: "key", key } : ANY);
      }
    }
  }

  /** A `throw` that nothing catches is an early exit from the whole plan. Not every run may have been led to it. */
  private escape(via: Taint): void {
    const { m, taint } = this;
    const everyRun = covers(m.floor, via);
    this.raises.push(() => (everyRun ? m.keep(taint) : m.concede(join(taint, via))));
  }

  private variable(binding: Binding, place: Place): void {
    const cell = cellOf(binding, place);
    if (!cell?.value || covers(cell.value.taint, this.taint) || !this.m.mayChange(cell.value.taint, place.via)) return;
    this.raises.push(() => {
      cell.value = tainted(cell.value as Value, this.taint);
    });
  }

  private change(targets: readonly Guess[], change: Change): void {
    for (const target of targets) {
      if (target.kind === "exact") this.container(target.value, change);
      if (target.kind !== "within") continue;
      for (const value of reachable(this.m, target, this.taint)) this.container(value, ANY);
    }
  }

  private container({ raw, taint: via }: Value, change: Change): void {
    const { m, taint } = this;
    if (!(raw instanceof Container) || covers(raw.all, taint)) return;
    if (raw instanceof Wrapped && raw.inner instanceof RegExp && !raw.inner.global && !raw.inner.sticky) return;
    const oneKey = change.kind === "key" && covers(via, change.key.taint);
    const slot = oneKey ? slotOf(raw, change.key) : undefined;
    if (oneKey && slot) {
      if (!m.mayChange(join(slot.taint, raw.all), via)) return;
      const key = String(change.key.raw);
      this.raises.push(() => {
        const value = tainted(slotOf(raw, change.key) as Value, taint);
        if (raw instanceof Struct) raw.put(key, value);
        else if (raw instanceof List) raw.items[Number(key)] = value;
      });
      return;
    }
    const adds = change.kind === "append" || (oneKey && !(raw instanceof List && change.key.raw === "length"));
    const held = adds ? raw.shape : raw.all;
    if (covers(held, taint) || !m.mayChange(held, via)) return;
    this.raises.push(() => {
      raw.shape = join(raw.shape, taint);
      if (!adds) raw.all = join(raw.all, taint);
    });
  }

  private callSite({ node }: Call, place: Place, caught: boolean): void {
    const { callee } = node;
    const args = (index: number): Guess[] => {
      const spread = node.arguments.findIndex(({ type }) => type === "SpreadElement");
      const nodes =
        spread >= 0 && spread <= index ? node.arguments.slice(spread) : node.arguments.slice(index, index + 1);
      return nodes.flatMap((argument) => guess(argument, place));
    };
    const name = methodOf(callee, place);
    const receiver = (): Guess[] => (callee.type === "MemberExpression" ? guess(callee.object, place) : []);
    if (name === undefined) this.invoke(guess(callee, place), args, caught);
    else if (name === "Object.assign" || name === "$replaceItems") this.change(args(0), ANY);
    else if (name === "Promise.reject" && !caught) this.escape(place.via);
    else if (APPENDS.has(name)) this.change(receiver(), APPEND);
    else if (MUTATES.has(name)) this.change(receiver(), ANY);
    else if (place.code.analysis.keys.has(name)) this.invoke(guess(callee, place), args, caught);
    if (name === undefined || !CALLS_BACK.has(name)) return;

    const given = node.arguments.flatMap((argument: AnyNode) => guess(argument, place));
    const callbacks = given.filter(({ kind }) => kind === "exact" || kind === "code");
    const data = (): Guess[] => [...receiver(), ...given.filter(({ kind }) => kind !== "code")].map(inside);
    this.invoke(callbacks, data, caught || name === "$catch");
  }

  private invoke(callees: readonly Guess[], args: (index: number) => readonly Guess[], caught: boolean): void {
    for (const callee of callees) {
      if (callee.kind === "code") this.body(callee.code, callee.code, callee.place, args, caught);
      if (callee.kind === "code" || callee.kind === "around") continue;
      for (const { raw, taint } of callee.kind === "within" ? reachable(this.m, callee) : [callee.value]) {
        if (!(raw instanceof Closure)) continue;
        const { code, captured } = raw;
        this.body(raw, code, { m: this.m, code, captured, via: taint, rebound: NONE }, args, caught);
      }
    }
  }

  private body(
    identity: Closure | Code,
    code: Code,
    around: Place,
    args: (index: number) => readonly Guess[],
    caught: boolean,
  ): void {
    if (this.entered.includes(identity)) return;
    const region = this.region(code, 0, code.exit);
    if (region.effects.length === 0) return;
    this.m.descend(4 * this.entered.length);
    this.entered.push(identity);
    this.effects(region, { ...around, call: { code, args, rebound: region.rebound, outer: around.call } }, caught);
    this.entered.pop();
  }
}
