/** Evaluates one node of a label rule: what the policy, or its resolver, states about one value. */
import {
  ANYONE,
  atLeast,
  join,
  joinAll,
  type Label,
  label,
  lowerTrust,
  type Restriction,
  restrict,
  TRUSTS,
  type Trust,
} from "../../core/label.ts";
import { mayReceive, UNKNOWN_OWNER } from "../../core/party.ts";
import { canonicalJson, copy } from "../../data/data.ts";
import { evaluate, holds, isRecord, type Scope } from "../../policy/evaluate.ts";
import { Memo } from "../../policy/memo.ts";
import { PRINCIPAL } from "../../policy/names.ts";
import {
  isArgument,
  isKnownBeforeCall,
  isLookedUp,
  needsResult,
  partsOf,
  readsResult,
} from "../../policy/rule-shape.ts";
import type { LabelRule, Lookup, Name } from "../../policy/types.ts";
import { identities, knownParty } from "../admit/parties.ts";
import { type OnBehalfOf, resolve } from "../resolvers.ts";
import type { ResolvedLabel } from "../types.ts";
import { Unfinished } from "../unfinished.ts";

/** What a value and those around it state. Unlabelled is never public, so `complete` fills in what none of them did. */
export interface Stated {
  readonly label: Label;
  readonly readers: boolean;
  /** The innermost declared trust. A field's may be higher than that of its label, which is a join. */
  readonly trust?: Trust;
  readonly hide?: boolean;
}

export const UNSTATED: Stated = { label: label("task"), readers: false };

const interned = new Memo<Label>(20_000);

/** Equal one-restriction labels are one object, which makes most joins and look-ups a comparison of pointers. */
function single(trust: Trust, rule: Restriction): Label {
  if (rule.readers.includes(ANYONE) && !rule.purposes) return label(trust);
  const key = JSON.stringify([trust, rule.owner, rule.readers, rule.purposes, rule.source, rule.sealed]);
  return interned.of(key, () => label(trust, [restrict(rule)]));
}

/** Who owns data with these readers by default. A list of people from data has no first, and the public owns nothing. */
export const firstOwner = ([first = PRINCIPAL]: readonly Name[]): Name =>
  first === ANYONE || (typeof first !== "string" && !first.kind) ? PRINCIPAL : first;

/** Where data fails to say who owns it, it is still somebody's: the principal may not release it. */
const unnamed = (name: Name): string => (typeof name === "string" ? name : `${name.kind || "user"}:?`);

/** Each record names its own readers. */
export const dependsOnData = ({ readers = [], resolve, sealed, purposes, cases = [] }: LabelRule): boolean =>
  !sealed &&
  !purposes &&
  (!readers.every(isKnownBeforeCall) || (resolve !== undefined && needsResult(resolve.key))) &&
  cases.every((each) => dependsOnData(each.rule));

const isNames = (value: unknown): boolean =>
  value === undefined || (Array.isArray(value) && value.every((each) => typeof each === "string"));

export function isResolvedLabel(value: unknown): value is ResolvedLabel {
  if (!isRecord(value)) return false;
  const { owner = "", readers, purposes, trust = "task", sealed = false, ...unknown } = value;
  const known = typeof owner === "string" && typeof sealed === "boolean" && Object.keys(unknown).length === 0;
  return known && isNames(readers) && isNames(purposes) && TRUSTS.includes(trust as Trust);
}

/** Labels the data of one source, for one call. */
export class Labeller {
  readonly #onBehalfOf: OnBehalfOf;
  readonly #source: string;
  #answers: Map<string, unknown> | undefined;
  #wanted: Map<string, Map<string, unknown>> | undefined;
  /** What is known of the labels of the results that keys were taken from. */
  readonly #keysFrom = new Set<Label>();

  /** No untrusted data chose the question. Otherwise a series of empty answers could spell a secret. */
  readonly wasAskedInGoodFaith: boolean;

  constructor(onBehalfOf: OnBehalfOf, source: string, chosenWith: Trust = "external") {
    this.wasAskedInGoodFaith = atLeast(chosenWith, "verified");
    this.#onBehalfOf = onBehalfOf;
    this.#source = source;
  }

  /** Runs `work` once to learn which keys it needs of resolvers and, if any, again with their answers. */
  async batched<T>(work: () => T): Promise<T> {
    for (;;) {
      try {
        const result = work();
        if (!this.#wanted) return result;
      } catch (error) {
        // It may have failed only for want of an answer.
        if (!this.#wanted) throw error;
      }
      const wanted = this.#wanted;
      this.#wanted = undefined;
      this.#answers ??= new Map();
      const keysLabel = joinAll([this.#onBehalfOf.keysLabel ?? UNSTATED.label, ...this.#keysFrom]);
      const fetchBatch = async ([resolver, keys]: [string, Map<string, unknown>]): Promise<void> => {
        const answers = await resolve({ ...this.#onBehalfOf, keysLabel }, resolver, [...keys.values()]).catch(
          (error: Unfinished) => error,
        );
        for (const [i, id] of [...keys.keys()].entries())
          this.#answers?.set(id, answers instanceof Unfinished ? answers : answers[i]);
      };
      await Promise.all([...wanted].map(fetchBatch));
    }
  }

  /** A list of keys gives one label for each. */
  #resolved({ resolver, key }: Lookup, scope: Scope, around: Stated): ResolvedLabel[] {
    const value = evaluate(key, scope);
    if (value === undefined) throw new Unfinished(`the key for the resolver "${resolver}" is missing`);
    const { from } = this.#onBehalfOf.rules.resolvers.get(resolver) ?? {};
    return (Array.isArray(value) ? value : [value]).map((each) => {
      // A pack's look-up has worked the label out already, so a second round would only hand it back.
      if (from?.kind === "builtin" && from.name === "stated" && isResolvedLabel(each)) return each;
      const id = `${resolver} ${canonicalJson(each)}`;
      // Objects that hide their content are all spelt `{}`, and would share one answer. `copy` throws for those.
      if (id.includes("{}")) copy(each);
      if (!this.#answers?.has(id)) {
        // Who owns a key from the result, and who may read it, is what is being asked.
        const unknown = single("external", { owner: UNKNOWN_OWNER, readers: [], source: this.#source });
        if (needsResult(key)) this.#keysFrom.add(around.label).add(unknown);
        this.#wanted ??= new Map();
        this.#wanted.set(resolver, (this.#wanted.get(resolver) ?? new Map()).set(id, each));
        return {};
      }
      const answer = this.#answers.get(id);
      if (answer instanceof Unfinished) throw answer;
      if (!isResolvedLabel(answer)) throw new Unfinished(`the resolver "${resolver}" did not give a label`);
      return answer;
    });
  }

  /** A resolver's answer as a rule of its own. */
  ruleOf({ owner, readers, ...rest }: ResolvedLabel): LabelRule {
    const name = (text: string): string => (text === PRINCIPAL ? text : this.#onBehalfOf.rules.name(text));
    return { ...rest, ...(owner && { owner: name(owner) }), ...(readers && { readers: readers.map(name) }) };
  }

  /** What a classifier says can only be joined on, so it needs no trust. */
  tightening(answer: unknown): Label {
    if (answer === null || answer === undefined) return UNSTATED.label;
    if (!isResolvedLabel(answer)) throw new Unfinished("the classifier did not give a label");
    return this.#keys(this.ruleOf(answer), {}, { ...UNSTATED, readers: true }).label;
  }

  /**
   * Arguments must not widen readers. Where one lists several, as in a read of two tenants' records, the data may hold
   * something of each that the others may not read, so each has a restriction of its own. So has each of several owners.
   */
  #restrictions(rule: LabelRule, names: readonly Name[], scope: Scope): Label {
    const { purposes, sealed, trust = "task" } = rule;
    const ownerName = rule.owner ?? firstOwner(names);
    const owners = identities(this.#onBehalfOf, [ownerName], scope, []);
    const [owner = unnamed(ownerName)] = owners;
    const one = (owner: string, readers: readonly string[]): Label =>
      single(trust, { owner, readers, purposes, source: this.#source, sealed: sealed || undefined });
    const readers = identities(this.#onBehalfOf, names, scope, []);
    if (owners.length <= 1 && (readers.length <= 1 || !names.some(isArgument))) return one(owner, readers);

    const lists = names.map((name) => [...new Set(identities(this.#onBehalfOf, [name], scope, []))]);
    const isApart = lists.map((ids, i) => ids.length > 1 && isArgument(names[i] as Name));
    const [apart, common] = [true, false].map((kind) => lists.filter((_, i) => isApart[i] === kind).flat()) as [
      string[],
      string[],
    ];
    const others = new Set((rule.owner || isApart[0]) && owners.length > 0 ? owners : [owner]);
    const each = apart.map((id) => one(others.delete(id) ? id : owner, [...common, id]));
    return joinAll([...each, ...[...others].map((id) => one(id, [...common, ...apart.slice(0, 1)]))]);
  }

  #keys(rule: LabelRule, scope: Scope, around: Stated): Stated {
    const { readers, purposes, sealed, trust = around.trust, hide } = rule;
    const restricts = readers !== undefined || purposes !== undefined || rule.owner !== undefined || sealed === true;
    // Purposes restrict by themselves. An owner or a seal with the public as its readers would be no restriction at all.
    const own = restricts
      ? this.#restrictions(rule, readers ?? [around.readers && !rule.owner && !sealed ? ANYONE : PRINCIPAL], scope)
      : label(rule.trust ?? "task");
    return { label: join(around.label, own), readers: around.readers || restricts, trust, hide };
  }

  /** Throws if an expression or a resolver fails. */
  state(rule: LabelRule, scope: Scope, around: Stated): Stated {
    const chosen = rule.cases?.find(({ test }) => holds(test, scope))?.rule ?? rule;
    if (!chosen.resolve) return this.#keys(chosen, scope, around);
    const all = this.#resolved(chosen.resolve, scope, around).map((answer) =>
      this.#keys({ ...chosen, ...this.ruleOf(answer) }, scope, around),
    );
    if (all.length === 1) return all[0] as Stated;
    // Only a look-up can say that nothing was read. To a tool, an empty list of ids may well mean all of them.
    if (all.length === 0 && !isLookedUp(chosen.resolve.key))
      return {
        label: join(around.label, this.complete(this.#keys(chosen, scope, UNSTATED))),
        readers: true,
        trust: "external",
        hide: chosen.hide,
      };
    const joined = joinAll([around.label, ...all.map((each) => this.complete(each))]);
    return { label: joined, readers: true, trust: joined.trust, hide: chosen.hide };
  }

  complete({ label: stated, readers, trust }: Stated): Label {
    const { id } = this.#onBehalfOf.principal;
    const floor = trust ? "task" : "external";
    return join(stated, readers ? label(floor) : single(floor, { owner: id, readers: [id], source: this.#source }));
  }

  /**
   * The label of finding nothing. Where each record names its own readers, no record is there to name any, and no outsider
   * wrote a word of it. Readers that the policy fixes still hold: that Legal has no file on someone is Legal's to know.
   */
  ofNothing(rule: LabelRule, scope: Scope, around: Stated): Label | undefined {
    if (dependsOnData(rule)) {
      // Whoever would be refused the record must not learn, by being refused or not, whether it exists.
      const me = [knownParty(this.#onBehalfOf, this.#onBehalfOf.principal.id)];
      const mayKnow = mayReceive(me, this.worst(rule, scope, around, false), { ...this.#onBehalfOf, now: Date.now() });
      return mayKnow ? join(around.label, label(rule.trust ?? "record")) : undefined;
    }
    if (!rule.each) return undefined;
    const list = this.state(rule, scope, around);
    const items = list.readers || dependsOnData(rule.each) ? list.label : this.worst(rule.each, scope, list, false);
    return label(lowerTrust(list.label.trust, "record"), items.restrictions);
  }

  /** The label of data whose readers could not be found out. */
  nobody(): Label {
    return single("external", {
      owner: this.#onBehalfOf.principal.id,
      readers: [],
      source: this.#source,
      sealed: true,
    });
  }

  /** The strictest label that a value under this rule could have, for when the value cannot be taken apart. */
  worst(rule: LabelRule, scope: Scope, around: Stated, withParts = true): Label {
    const assume = (each: LabelRule): Stated => {
      if (each.resolve && needsResult(each.resolve.key))
        return { label: this.nobody(), readers: true, trust: "external" };
      // Leaving out the readers from data must not make the next one the owner.
      const name = each.owner ?? (each.readers && firstOwner(each.readers));
      const owner = name === undefined || isKnownBeforeCall(name) ? name : unnamed(name);
      return this.state(
        { ...each, cases: undefined, owner, readers: each.readers?.filter(isKnownBeforeCall) },
        scope,
        around,
      );
    };
    const candidates = readsResult(rule)
      ? [rule, ...(rule.cases ?? []).map((each) => each.rule)].map(assume)
      : [this.state(rule, scope, around)];
    const parts = withParts ? partsOf(rule) : [];
    return joinAll(
      candidates.flatMap((stated) => [this.complete(stated), ...parts.map((part) => this.worst(part, scope, stated))]),
    );
  }
}
