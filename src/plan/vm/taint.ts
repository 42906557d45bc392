/**
 * A taint is a label in the form that the interpreter joins at every step: a set of small integers, each a
 * restriction or a fall in trust, beyond the label of the context that wrote the plan.
 *
 * The usual taint fits one machine word, and its join is one `|`. Larger ones are Patricia tries that share
 * structure, so adding up 100,000 records that each have their own readers does not copy a growing set each time.
 */
import { join as joinLabels, keyOf, type Label, label, missing, type Restriction, TRUSTS } from "../../core/label.ts";

export type Taint = number | Trie;

/** A leaf (`span` 0) holds word number `prefix`. A branch holds the words from `prefix` up to `prefix + 2 * span`. */
interface Trie {
  readonly run: Run;
  readonly id: number;
  readonly prefix: number;
  readonly span: number;
  readonly bits: number;
  readonly low: Taint;
  readonly high: Taint;
}

/** What the tries of one run share. The memo saves steps, so no other run may have a say in what it holds. */
interface Run {
  made: number;
  memo?: (readonly [Trie, Trie, Taint] | undefined)[];
}

export const CLEAN: Taint = 0;

const WORD = 30;
const TRUST_BITS = TRUSTS.length - 1;
const MEMO = 2 ** 14;

let merges = 0;

function trie(run: Run, prefix: number, span: number, bits: number, low: Taint, high: Taint): Trie {
  run.made = (run.made + 1) & 0xfffffff;
  return { run, id: run.made, prefix, span, bits, low, high };
}

const prefixOf = (taint: Taint): number => (typeof taint === "number" ? 0 : taint.prefix);
const spanOf = (taint: Taint): number => (typeof taint === "number" ? 0 : taint.span);
const holds = (branch: Trie, word: number): boolean => (word & -(2 * branch.span)) === branch.prefix;

function rebuild(branch: Trie, low: Taint, high: Taint): Taint {
  return low === branch.low && high === branch.high
    ? branch
    : trie(branch.run, branch.prefix, branch.span, 0, low, high);
}

function insert(branch: Trie, smaller: Taint): Taint {
  return prefixOf(smaller) & branch.span
    ? rebuild(branch, branch.low, join(branch.high, smaller))
    : rebuild(branch, join(branch.low, smaller), branch.high);
}

function mergePeers(a: Trie, b: Trie): Taint {
  if (a.span === 0) {
    const bits = a.bits | b.bits;
    return bits === a.bits ? a : bits === b.bits ? b : trie(a.run, a.prefix, 0, bits, CLEAN, CLEAN);
  }
  // Two large taints that each grow a little between joins meet mostly subtrees that have met before.
  const slot = (Math.imul(a.id, 0x9e3779b1) + b.id) & (MEMO - 1);
  a.run.memo ??= new Array(MEMO);
  const known = a.run.memo[slot];
  if (known && known[0] === a && known[1] === b) return known[2];
  const low = join(a.low, b.low);
  const high = join(a.high, b.high);
  const result = low === b.low && high === b.high && (low !== a.low || high !== a.high) ? b : rebuild(a, low, high);
  a.run.memo[slot] = [a, b, result];
  return result;
}

function merge(a: Taint, b: Taint): Taint {
  if (a === b || b === CLEAN) return a;
  if (a === CLEAN) return b;
  merges++;
  const first = prefixOf(a);
  const second = prefixOf(b);
  if (spanOf(a) > spanOf(b) && holds(a as Trie, second)) return insert(a as Trie, b);
  if (spanOf(b) > spanOf(a) && holds(b as Trie, first)) return insert(b as Trie, a);
  if (first === second) return mergePeers(a as Trie, b as Trie);
  const span = 1 << (31 - Math.clz32(first ^ second));
  const [low, high] = first < second ? [a, b] : [b, a];
  return trie((high as Trie).run, first & -(2 * span), span, 0, low, high);
}

/** Returns `a` itself when `b` adds nothing. */
export function join(a: Taint, b: Taint): Taint {
  return typeof a === "number" && typeof b === "number" ? a | b : merge(a, b);
}

export const covers = (a: Taint, b: Taint): boolean => join(a, b) === a;

/** The work done on large taints since this was last asked, for the step limit. */
export function takeMerges(): number {
  const count = merges;
  merges = 0;
  return count;
}

function only(run: Run, index: number): Taint {
  const bits = 1 << (index % WORD);
  return index < WORD ? bits : trie(run, Math.floor(index / WORD), 0, bits, CLEAN, CLEAN);
}

function everyMember(taint: Taint, test: (index: number) => boolean): boolean {
  if (typeof taint !== "number" && taint.span > 0) return everyMember(taint.low, test) && everyMember(taint.high, test);
  for (let bits = typeof taint === "number" ? taint : taint.bits; bits !== 0; bits &= bits - 1) {
    if (!test(prefixOf(taint) * WORD + 31 - Math.clz32(bits & -bits))) return false;
  }
  return true;
}

/** Translates between labels and taints for one run. */
export class Taints {
  /** The join of every taint that has entered the run. */
  everything: Taint = CLEAN;
  private readonly base: Label;
  private readonly run: Run = { made: 0 };
  private readonly restrictions: Restriction[] = [];
  private readonly byKey = new Map<string, Taint>();

  constructor(base: Label) {
    this.base = base;
  }

  of(given: Label): Taint {
    const fall = TRUSTS.indexOf(given.trust);
    let taint: Taint = fall > TRUSTS.indexOf(this.base.trust) ? (1 << fall) - 1 : CLEAN;
    for (const restriction of missing(this.base, given)) taint = join(taint, this.single(restriction));
    this.everything = join(this.everything, taint);
    return taint;
  }

  /** The whole label, with the author's joined in. It is sorted: a secret can choose the order in which rules entered. */
  label(taint: Taint): Label {
    const found: Restriction[] = [];
    let fall = 0;
    everyMember(taint, (index) => {
      if (index < TRUST_BITS) fall = index + 1;
      else found.push(this.restrictions[index - TRUST_BITS] as Restriction);
      return true;
    });
    found.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    return joinLabels(this.base, label(TRUSTS[fall] ?? "external", found));
  }

  /** Whether each restriction, and each fall in trust, passes a test. It stops at the first that does not. */
  every(taint: Taint, passes: (part: Label) => boolean): boolean {
    return passes(this.base) && everyMember(taint, (index) => passes(this.label(only(this.run, index))));
  }

  private single(restriction: Restriction): Taint {
    const key = keyOf(restriction);
    let taint = this.byKey.get(key);
    if (taint === undefined) {
      taint = only(this.run, this.restrictions.push(restriction) - 1 + TRUST_BITS);
      this.byKey.set(key, taint);
    }
    return taint;
  }
}
