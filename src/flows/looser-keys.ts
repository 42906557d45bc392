/**
 * Which changed keys of a policy, a task or a contract may allow more: all but those known to be no looser. A key that
 * has no entry here must stay exactly as it was, at any depth, and so must one that the compiler derives. An entry is
 * sound only if it holds for every use that the kernel makes of the key, and not just for the key's own rule.
 */
import { isDeepStrictEqual } from "node:util";
import { ANYONE, atLeast, type Trust } from "../core/label.ts";
import { dependsOnData } from "../kernel/settle/label-rule.ts";
import { foldCase } from "../policy/evaluate.ts";
import type { Contract, KnownArguments, LabelRule, Limit, Name, Policy, Steering, TaskRule } from "../policy/types.ts";
import { ownerIn } from "./parts.ts";

type NoLooser<T> = { readonly [K in keyof T]?: (old: T, now: T) => boolean };
type List<T> = readonly T[] | undefined;

/** A pack may go by the order of its settings, which the first test misses. The second takes all infinities for one. */
export const isSame = (a: unknown, b: unknown): boolean =>
  isDeepStrictEqual(a, b) && JSON.stringify(a) === JSON.stringify(b);

function isSubset(some: readonly unknown[] = [], all: readonly unknown[] = []): boolean {
  const exact = new Set(all);
  return some.every((each) => exact.has(each) || all.some((other) => isSame(each, other)));
}

export function looserKeys<T extends object>(old: T, now: T, checks: NoLooser<T>): string[] {
  const keys = Object.keys({ ...old, ...now }) as (keyof T & string)[];
  return keys.filter((key) => !isSame(old[key], now[key]) && !checks[key]?.(old, now));
}

const isNoLooser = <T extends object>(old: T | undefined, now: T | undefined, checks: NoLooser<T>): boolean =>
  !!old && !!now && looserKeys(old, now, checks).length === 0;

/** For a list of rules that must all hold. */
const keepsEach = <T extends object>(old: readonly T[] = [], now: readonly T[] = [], checks: NoLooser<T>): boolean =>
  old.every((was) => now.some((is) => isNoLooser(was, is, checks)));

/** For a list in which an entry's place matters. */
const keepsInOrder = <T extends object>(old: List<T>, now: List<T>, checks: NoLooser<T>): boolean =>
  !!old && old.length === now?.length && old.every((was, i) => isNoLooser(was, now[i], checks));

const [harmless, never] = [() => true, () => false];
/** `against.ts` goes through these one by one. */
const comparedApart = harmless;

const keysOf = (entries: readonly (readonly [string, unknown])[]): string[] => entries.map(([key]) => key);
const fromData = (names: readonly Name[] = []): Name[] => names.filter((name) => typeof name !== "string");

/** Where each record names its readers, a seal or a purpose changes who may count the records. */
const hasFixedReaders = (rule: LabelRule): boolean => !!rule.readers && !dependsOnData(rule);

const LABEL: NoLooser<LabelRule> = {
  readers: (old, now) =>
    !!old.readers &&
    !!now.readers &&
    isSame(fromData(old.readers), fromData(now.readers)) &&
    // Public data has no owner to keep.
    ((old.readers.includes(ANYONE) && !old.purposes && !old.resolve) ||
      (isSubset(now.readers, old.readers) && isSame(ownerIn(old), ownerIn(now)))),
  trust: (old, now) => !!now.trust && atLeast(old.trust ?? "external", now.trust),
  sealed: (old, now) => !!now.sealed && hasFixedReaders(old),
  purposes: (old, now) =>
    !!now.purposes && (old.purposes ? isSubset(now.purposes, old.purposes) : hasFixedReaders(old)),
  vouches: (_, now) => !now.vouches,
  each: (old, now) => isNoLooser(old.each, now.each, LABEL),
  fields: (old, now) => keepsInOrder(old.fields, now.fields, [never, (was, is) => isNoLooser(was[1], is[1], LABEL)]),
  cases: (old, now) => keepsInOrder(old.cases, now.cases, { rule: (was, is) => isNoLooser(was.rule, is.rule, LABEL) }),
};

const WITHIN: NoLooser<{ kind: string; rule: string; values?: readonly unknown[]; min?: number; max?: number }> = {
  rule: harmless,
  values: (old, now) => isSubset(now.values, old.values),
  min: (old, now) => (now.min ?? -Infinity) >= (old.min ?? -Infinity),
  max: (old, now) => (now.max ?? Infinity) <= (old.max ?? Infinity),
};

const STEERING: NoLooser<Steering> = {
  trust: (old, now) => atLeast(now.trust as Trust, old.trust as Trust),
  vouch: (old, now) => isSubset(now.vouch, old.vouch),
  within: (old, now) => !now.within || isNoLooser(old.within, now.within, WITHIN),
};

/** Every argument has one, in effect. That of payload asks for no trust. */
function ruleFor(name: string, { steering, payload, trust }: Contract): Steering {
  const rule = steering.find((each) => each.name === name);
  const isPayload = !rule && (payload === "all" || payload.includes(name));
  return { name, vouch: [], ...rule, trust: isPayload ? "external" : (rule?.trust ?? trust) };
}

const LIMIT: NoLooser<Limit> = { rule: harmless, max: (old, now) => now.max <= old.max, apart: (_, now) => !now.apart };

const KNOWN: NoLooser<KnownArguments> = { others: (old, now) => isSubset(now.others, old.others) };

/** An argument that a rule reads is refused in another letter case, unless a rule reads it in that case too. */
function keepsRead(key: "inspects" | "named", old: Contract, now: Contract): boolean {
  const [was = [], is = []] = [old[key], now[key]];
  if (was === "all" || is === "all") return false;
  // Its label also goes into each derived value.
  const steersAlike = now.payload !== "all" && now.steering.every(({ trust, value }) => !trust && !value);
  return (steersAlike || isSubset(was, is)) && new Set(is.map(foldCase)).size === new Set(is).size;
}

export const CONTRACT: NoLooser<Contract> = {
  returns: (old, now) => isNoLooser(old.returns, now.returns, LABEL),
  reads: (old, now) => !old.reads || isNoLooser(old.reads, now.reads, LABEL),
  // A call that names nobody goes to the public, and would not if a recipient were always there.
  recipients: ({ recipients: old = [] }, { recipients: now }) =>
    old.length > fromData(old).length && isSubset(old, now),
  known: (old, now) => !old.known || isNoLooser(old.known, now.known, KNOWN),
  // Only a text that is listed is taken to be no path, and may be another argument's name in a second letter case.
  payload: (old, now) => old.payload !== "all" && now.payload !== "all" && isSubset(now.payload, old.payload),
  steering: (old, now) =>
    [...old.steering, ...now.steering].every(({ name }) =>
      isNoLooser(ruleFor(name, old), ruleFor(name, now), STEERING),
    ),
  inspects: (old, now) => keepsRead("inspects", old, now),
  named: (old, now) => keepsRead("named", old, now),
  limits: (old, now) => keepsEach(old.limits, now.limits, LIMIT),
  max: (old, now) => keepsEach(old.max, now.max, [never, ([, was], [, is]) => is <= was]),
  when: (old, now) => keepsEach(old.when, now.when, { rule: harmless }),
  after: (old, now) => isSubset(old.after, now.after),
  ground: (old, now) => isSubset(old.ground, now.ground),
  trust: (old, now) => atLeast(now.trust, old.trust),
  irreversible: (_, now) => now.irreversible,
  ownersWord: (_, now) => !now.ownersWord,
  ask: (_, now) => now.ask === "nobody",
  // A release that is reviewed also applies to what a model made.
  confirm: (old) => !old.confirm && old.kind !== "release",
  cases: (old, now) => keepsInOrder(old.cases, now.cases, { contract: comparedApart }),
  // These only serve another contract's `after` and `ground`.
  marks: harmless,
  grounds: harmless,
  cel: harmless,
};

export const TASK: NoLooser<TaskRule> = {
  tools: (old, now) => !old.tools || (!!now.tools && isSubset(now.tools, old.tools)),
  principals: (old, now) => !old.principals || (!!now.principals && isSubset(now.principals, old.principals)),
  cel: harmless,
};

const withSettings = ({ servers }: Policy) => servers.filter(({ pack, config }) => pack || !isSame(config, {}));

export const POLICY: NoLooser<Policy> = {
  version: harmless,
  contracts: comparedApart,
  tasks: comparedApart,
  // So are the members. Whether a group has an entry decides if its name is a login's, or falls to a resolver.
  groups: (old, now) => isSame(keysOf(old.groups).sort(), keysOf(now.groups).sort()),
  candidate: (_, now) => !now.candidate,
  ask: (_, now) => !now.ask,
  observe: (_, now) => !now.observe,
  unlisted: (_, now) => now.unlisted === "deny",
  models: (old) => !old.models,
  releases: (old, now) => isSubset(now.releases, old.releases),
  // A resolver may go by any server's pack and settings.
  servers: (old, now) => isSubset(now.servers, old.servers) && isSame(withSettings(old), withSettings(now)),
  // The first entry that matches counts. Without one, an owner falls to a pattern's approver, or speaks for themselves.
  owners: (old, now) => {
    const kept = now.owners.filter(([owner, ask]) => ask !== "nobody" || keysOf(old.owners).includes(owner));
    return keepsInOrder(old.owners, kept, [never, (_, [, ask]) => ask === "nobody"]);
  },
};
