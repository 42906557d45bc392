/** Evaluates one node of a label rule: what the policy, or its resolver, states about one value. */
import {
  ANYONE,
  join,
  joinAll,
  type Label,
  label,
  lowerTrust,
  type Restriction,
  restrict,
  TRUSTS,
  type Trust,
} from "../core/label.ts";
import { evaluate, holds, isRecord, type Scope } from "../policy/evaluate.ts";
import { Memo } from "../policy/memo.ts";
import { PRINCIPAL } from "../policy/names.ts";
import type { Contract, Expression, LabelRule, Lookup, Name } from "../policy/types.ts";
import { canonicalJson } from "./data.ts";
import { identities } from "./parties.ts";
import { type Asker, resolve } from "./resolvers.ts";
import type { ResolvedLabel } from "./types.ts";
import { Unfinished } from "./unfinished.ts";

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

/** The variables that exist only once there is a result. */
const LATE = /\b(result|meta|item|value)\b/;

function isLate(expression: Expression): boolean {
  if (expression.kind === "path") return LATE.test(expression.path[0] as string);
  if (expression.kind === "cel") return LATE.test(expression.source.replace(/\.\??\w+/g, ""));
  if (expression.kind === "literal") return false;
  if (expression.kind === "map") return expression.entries.some(([, each]) => isLate(each));
  return (expression.kind === "list" ? expression.items : expression.parts).some(isLate);
}

const isEarly = (name: Name): boolean => typeof name === "string" || !isLate(name.value);

/** Where data fails to say which tenant, say, owns it, it is still some tenant's: the principal may not release it. */
const unnamed = (name: Name): string | undefined =>
  typeof name !== "string" && name.kind ? `${name.kind}:?` : undefined;

const lateness = new WeakMap<LabelRule, boolean>();

/** Whether a rule's own keys, as opposed to its parts', read the result. */
export function readsResult(rule: LabelRule): boolean {
  let late = lateness.get(rule);
  if (late === undefined) {
    late =
      ![...(rule.readers ?? []), rule.owner ?? PRINCIPAL].every(isEarly) ||
      (rule.resolve !== undefined && isLate(rule.resolve.key)) ||
      (rule.cases ?? []).some((each) => isLate(each.test) || readsResult(each.rule));
    lateness.set(rule, late);
  }
  return late;
}

const isNames = (value: unknown): boolean =>
  value === undefined || (Array.isArray(value) && value.every((each) => typeof each === "string"));

function isResolvedLabel(value: unknown): value is ResolvedLabel {
  if (!isRecord(value)) return false;
  const { owner = "", readers, purposes, trust = "task", sealed = false, ...unknown } = value;
  const known = typeof owner === "string" && typeof sealed === "boolean" && Object.keys(unknown).length === 0;
  return known && isNames(readers) && isNames(purposes) && TRUSTS.includes(trust as Trust);
}

/** Labels the data of one source, for one call. */
export class Labeller {
  readonly #asker: Asker;
  readonly #source: string;
  #answers: Map<string, unknown> | undefined;
  #wanted: Map<string, Map<string, unknown>> | undefined;

  constructor(asker: Asker, source: string) {
    this.#asker = asker;
    this.#source = source;
  }

  /** Runs `work` once to learn which keys it needs of resolvers and, if any, again with their answers. */
  async batched<T>(work: () => T): Promise<T> {
    for (;;) {
      const result = work();
      const wanted = this.#wanted;
      if (!wanted) return result;
      this.#wanted = undefined;
      this.#answers ??= new Map();
      const fetchBatch = async ([resolver, keys]: [string, Map<string, unknown>]): Promise<void> => {
        const answers = await resolve(this.#asker, resolver, [...keys.values()]).catch((error: Unfinished) => error);
        for (const [i, id] of [...keys.keys()].entries())
          this.#answers?.set(id, answers instanceof Unfinished ? answers : answers[i]);
      };
      await Promise.all([...wanted].map(fetchBatch));
    }
  }

  /** A list of keys gives one label for each. */
  #resolved({ resolver, key }: Lookup, scope: Scope): ResolvedLabel[] {
    const value = evaluate(key, scope);
    if (value === undefined) throw new Unfinished(`the key for the resolver "${resolver}" is missing`);
    return (Array.isArray(value) ? value : [value]).map((each) => {
      const id = `${resolver} ${canonicalJson(each)}`;
      if (!this.#answers?.has(id)) {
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
    const name = (text: string): string => (text === PRINCIPAL ? text : this.#asker.rules.name(text));
    return { ...rest, ...(owner && { owner: name(owner) }), ...(readers && { readers: readers.map(name) }) };
  }

  /** What a classifier says can only be joined on, so it needs no trust. */
  tightening(answer: unknown): Label {
    if (answer === null || answer === undefined) return UNSTATED.label;
    if (!isResolvedLabel(answer)) throw new Unfinished("the classifier did not give a label");
    return this.#keys(this.ruleOf(answer), {}, { ...UNSTATED, readers: true }).label;
  }

  #keys(rule: LabelRule, scope: Scope, around: Stated): Stated {
    const { readers, purposes, sealed, trust = around.trust, hide } = rule;
    let own = label(rule.trust ?? "task");
    const restricts = readers !== undefined || purposes !== undefined || rule.owner !== undefined || sealed === true;
    if (restricts) {
      const names = readers ?? [around.readers && !sealed ? ANYONE : PRINCIPAL];
      const [first] = names;
      // A list of people from data has no first among them, and the public owns nothing.
      const owns = first !== undefined && first !== ANYONE && (typeof first === "string" || first.kind !== "");
      const name = rule.owner ?? (owns ? first : PRINCIPAL);
      const [owner = unnamed(name) ?? this.#asker.principal.id] = identities(this.#asker, [name], scope, []);
      const ids = identities(this.#asker, names, scope, []);
      own = single(own.trust, { owner, readers: ids, purposes, source: this.#source, sealed: sealed || undefined });
    }
    return { label: join(around.label, own), readers: around.readers || restricts, trust, hide };
  }

  /** Throws if an expression or a resolver fails. */
  state(rule: LabelRule, scope: Scope, around: Stated): Stated {
    const chosen = rule.cases?.find(({ test }) => holds(test, scope))?.rule ?? rule;
    if (!chosen.resolve) return this.#keys(chosen, scope, around);
    const all = this.#resolved(chosen.resolve, scope).map((answer) =>
      this.#keys({ ...chosen, ...this.ruleOf(answer) }, scope, around),
    );
    if (all.length === 1) return all[0] as Stated;
    const joined = joinAll([around.label, ...all.map((each) => this.complete(each))]);
    return { label: joined, readers: true, trust: joined.trust, hide: chosen.hide };
  }

  complete({ label: stated, readers, trust }: Stated): Label {
    const { id } = this.#asker.principal;
    const floor = trust ? "task" : "external";
    return join(stated, readers ? label(floor) : single(floor, { owner: id, readers: [id], source: this.#source }));
  }

  /** The label of data whose readers could not be found out. */
  nobody(): Label {
    return single("external", { owner: this.#asker.principal.id, readers: [], source: this.#source, sealed: true });
  }

  /** The strictest label that a value under this rule could have, for when the value cannot be taken apart. */
  worst(rule: LabelRule, scope: Scope, around: Stated, withParts = true): Label {
    const assume = (each: LabelRule): Stated => {
      if (each.resolve && isLate(each.resolve.key)) return { label: this.nobody(), readers: true, trust: "external" };
      const owner = each.owner === undefined || isEarly(each.owner) ? each.owner : (unnamed(each.owner) ?? PRINCIPAL);
      return this.state({ ...each, cases: undefined, owner, readers: each.readers?.filter(isEarly) }, scope, around);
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

export const partsOf = (rule: LabelRule): LabelRule[] =>
  rule.each ? [rule.each] : (rule.fields ?? []).map(([, field]) => field);

/** Whether a result's label is the same whatever the result is. */
export const hasFixedLabel = ({ returns, classify, attested }: Contract): boolean =>
  !classify && !attested && !readsResult(returns) && partsOf(returns).length === 0;

export const hidesParts = (rule: LabelRule): boolean =>
  partsOf(rule).some((part) => part.hide || part.cases?.some((each) => each.rule.hide) || hidesParts(part));

/** The lowest trust that some visible part is declared to have whatever the data. */
export function certainTrust(rule: LabelRule): Trust {
  if (rule.hide || rule.cases || rule.resolve) return "task";
  return partsOf(rule)
    .map(certainTrust)
    .reduce(lowerTrust, rule.trust ?? "task");
}
