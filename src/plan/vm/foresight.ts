/**
 * Before a branch on tainted data, taints all that the branch could change, whichever way it then goes. So a
 * variable tells no more by staying as it was than by changing.
 *
 * This is a forecast, and may miss: the machine checks each real change again. What it must never do is leak by
 * itself. Tainting something is a change too, so it is done only where the thing already carries the taint of all
 * that led to it.
 */
import type { Binding, Closure, Code, Effect, Frame, Region } from "./code.ts";
import {
  alternatives,
  cellOf,
  exact,
  type Guess,
  guess,
  inside,
  keyOf,
  methodOf,
  type Place,
  reachable,
} from "./guess.ts";
import { slotOf } from "./heap.ts";
import { CALLS_BACK, MUTATES } from "./library-effects.ts";
import { covers, join, type Taint } from "./taint.ts";
import type { Tracker } from "./tracker.ts";
import { Container, clean, isCallable, List, type Struct, tainted, type Value, Wrapped } from "./values.ts";

/** What may happen to a container: it grows at the end, any part changes, or the part with this key is set. */
type Change = "append" | "any" | Value;
type GuessedArguments = (index: number) => readonly Guess[];

const NONE: ReadonlySet<Binding> = new Set();

/** How often a container is searched, each time for another label, before `widened` puts an end to that. */
const MAX_SEARCHES = 16;
const searches = new WeakMap<Container, number>();

/** In a search for functions, this many items stand for a whole list, or a loop would read all of it for each label. */
const SAMPLE = 32;

export class Foresight {
  private readonly m: Tracker;
  private readonly taint: Taint;
  /** Applied only at the end, since each would otherwise seem to have steered the search for the next. */
  private readonly raises: (() => void)[] = [];
  private readonly entered: (Closure | Code)[] = [];

  constructor(m: Tracker, taint: Taint) {
    this.m = m;
    this.taint = taint;
  }

  apply(): void {
    for (const raise of this.raises) raise();
  }

  /** The running step changes a container that was chosen by something tainted, so it taints those not chosen too. */
  notChosen(frame: Frame): void {
    const { code, captured, next } = frame;
    const effect = code.steps[next - 1]?.effect;
    const target = effect?.kind === "call" ? effect.node.callee : effect && "target" in effect ? effect.target : null;
    if (target?.type !== "MemberExpression") return;
    const place = { m: this.m, code, captured, frame, via: this.m.control, rebound: NONE };
    const key = effect?.kind === "set" ? keyOf(target, place) : undefined;
    this.change(alternatives(target.object, place), key ?? (methodOf(target, place) === "push" ? "append" : "any"));
    this.apply();
  }

  /** Foresees a running function between two steps, for `apply`. `caught` means that its exceptions end in a `catch`. */
  steps(frame: Frame, from: number, until: number, caught: boolean): void {
    const { m } = this;
    const { code, captured } = frame;
    const region = code.region(m, from, until);
    this.effects(region, { m, code, captured, frame, via: m.control, rebound: region.rebound }, caught);
  }

  /** Taints what a call could change, given its arguments. */
  call(closure: Closure, args: readonly Value[], caught: boolean): void {
    const { control } = this.m;
    const given: GuessedArguments = (index) => (args[index] ? [exact(args[index], control)] : []);
    this.invoke([exact(clean(closure), control)], given, caught);
    this.apply();
  }

  private effects({ effects }: Region, place: Place, caught: boolean): void {
    this.m.work(effects.length);
    for (const effect of effects) {
      if (effect.kind === "assign") this.variable(effect.binding, place);
      else if (effect.kind === "call") this.callSite(effect, place, caught || effect.caught);
      else if (effect.kind === "throw" && !caught) this.escape(place.via);
      else if (effect.kind === "set" || effect.kind === "delete") {
        const key = effect.kind === "set" ? keyOf(effect.target, place) : undefined;
        this.change(guess(effect.target.object, place), key ?? "any");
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
    if (!cell?.value) return;
    const raised = tainted(cell.value, this.taint);
    if (raised !== cell.value && this.m.mayChange(cell.value.taint, place.via))
      this.raises.push(() => (cell.value = raised));
  }

  private change(targets: readonly Guess[], change: Change): void {
    for (const target of targets) {
      if (target.kind === "exact") this.container(target.value, change, this.taint);
      if (target.kind !== "within") continue;
      const taint = this.widened(target.value);
      for (const value of reachable(this.m, target, Infinity, taint)) this.container(value, "any", taint);
    }
  }

  /**
   * A loop that branches on each item of a list would search all of a container for each item's label, which is
   * quadratic. So after a few, the container takes the labels of all the other items at once, and is then passed over.
   * That tells nothing new: the count moves, and a list is picked, only by what the container comes to carry.
   */
  private widened({ raw, taint: via }: Value): Taint {
    const { m, taint } = this;
    if (!(raw instanceof Container) || covers(raw.all, taint) || !m.mayChange(raw.all, via)) return taint;
    const count = (searches.get(raw) ?? 0) + 1;
    searches.set(raw, count);
    if (count % MAX_SEARCHES !== 0) return taint;
    const held = join(raw.all, taint);
    return m.labelledLists.reduce((wider, { shape, items }) => {
      m.work(1 + items.length);
      const isUnderWay = covers(held, shape) && items.some((item) => !covers(shape, item) && covers(held, item));
      return isUnderWay ? items.reduce(join, wider) : wider;
    }, taint);
  }

  private container({ raw, taint: via }: Value, change: Change, taint: Taint): void {
    const { m } = this;
    if (!(raw instanceof Container) || covers(raw.all, taint)) return;
    if (raw instanceof Wrapped && raw.inner instanceof RegExp && !raw.inner.global && !raw.inner.sticky) return;
    const oneKey = typeof change === "object" && covers(via, change.taint);
    const key = oneKey ? String(change.raw) : "";
    const slot = oneKey && slotOf(raw, key);
    if (slot) {
      if (m.mayChange(slot.taint, via)) this.raises.push(() => (raw as List | Struct).put(key, tainted(slot, taint)));
      return;
    }
    const adds = change === "append" || (oneKey && !(raw instanceof List && key === "length"));
    const held = adds ? raw.shape : raw.all;
    if (covers(held, taint) || !m.mayChange(held, via)) return;
    this.raises.push(() => {
      raw.shape = join(raw.shape, taint);
      if (!adds) raw.all = join(raw.all, taint);
    });
  }

  private callSite({ node }: Effect & { kind: "call" }, place: Place, caught: boolean): void {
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
    else if (name === "Object.assign" || name === "$replaceItems") this.change(args(0), "any");
    else if (name === "Promise.reject" && !caught) this.escape(place.via);
    else if (MUTATES.has(name)) this.change(receiver(), name === "push" ? "append" : "any");
    else if (place.code.analysis.keys.has(name)) this.invoke(guess(callee, place), args, caught);
    if (name === undefined || !CALLS_BACK.has(name)) return;

    const given = node.arguments.flatMap((argument) => guess(argument, place));
    const callbacks = given.filter(({ kind }) => kind === "exact" || kind === "code");
    const data = (): Guess[] => [...receiver(), ...given.filter(({ kind }) => kind !== "code")].map(inside);
    this.invoke(callbacks, data, caught || name === "$catch");
  }

  private invoke(callees: readonly Guess[], args: GuessedArguments, caught: boolean): void {
    for (const callee of callees) {
      if (callee.kind === "code") this.body(callee.code, callee.place, args, caught);
      if (callee.kind === "code" || callee.kind === "around") continue;
      for (const { raw, taint } of callee.kind === "within" ? reachable(this.m, callee, SAMPLE) : [callee.value]) {
        if (!isCallable(raw) || raw.kind !== "closure") continue;
        // More of a body can be seen by a more tainted path, and a secret can decide whether such a path is found.
        if (!covers(callee.value.taint, taint)) continue;
        const { code, captured } = raw as Closure;
        this.body(raw as Closure, { m: this.m, code, captured, via: taint, rebound: NONE }, args, caught);
      }
    }
  }

  private body(callee: Closure | Code, around: Place, args: GuessedArguments, caught: boolean): void {
    if (this.entered.includes(callee)) return;
    const code = "code" in callee ? callee.code : callee;
    const region = code.region(this.m, 0, code.exit);
    if (region.effects.length === 0) return;
    this.m.descend(4 * this.entered.length);
    this.entered.push(callee);
    this.effects(region, { ...around, call: { code, args, rebound: region.rebound, outer: around.call } }, caught);
    this.entered.pop();
  }
}
