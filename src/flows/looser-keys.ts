/** Which changed keys of a policy, a task or a contract may allow more: all but those known to be no looser. */
import { changedKeys } from "../audit/policy-change.ts";
import { atLeast } from "../core/label.ts";
import { canonicalJson } from "../data/data.ts";
import { meaningOf } from "../kernel/admit/limit-counts.ts";
import { isArgument, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Contract, Name, Policy, Steering, TaskRule } from "../policy/types.ts";
import { hasOptIn } from "./table.ts";

type NoLooser<T> = { readonly [K in keyof T]?: (old: T, now: T) => boolean };

export const textOf = (value: unknown): string => canonicalJson(JSON.parse(JSON.stringify(value ?? null)));
export function isSubset(some: readonly unknown[] = [], all: readonly unknown[] = []): boolean {
  const texts = new Set(all.map(textOf));
  return some.every((each) => texts.has(textOf(each)));
}

const keysOf = (entries: readonly (readonly [string, unknown])[]): string[] => entries.map(([key]) => key);

function isNarrower({ within: now }: Steering, old: Steering["within"]): boolean {
  if (now?.kind === "values" && old?.kind === "values") return isSubset(now.values, old.values);
  if (now?.kind === "range" && old?.kind === "range")
    return (now.min ?? 0) >= (old.min ?? 0) && (now.max ?? Number.MAX_VALUE) <= (old.max ?? Number.MAX_VALUE);
  return !now || textOf(now) === textOf(old);
}

/** The same but for fixed readers and the other keys that `labelChanges` compares. */
export const sameShape = (...rules: unknown[]): boolean =>
  new Set(
    rules.map((rule) =>
      JSON.stringify(rule, (key, value) => {
        if (["trust", "sealed", "purposes", "hide", "vouches"].includes(key) && !value?.kind) return undefined;
        const computed = key === "readers" && Array.isArray(value) && value.filter((name) => typeof name !== "string");
        return computed ? (computed.length > 0 ? computed : undefined) : value;
      }),
    ),
  ).size === 1;

/** How many of a read's calls go to the public for want of recipients: 0 for none, 1 for those with a URL, 2 for all. */
export function publicCalls(contract: Contract): number {
  if (contract.effect) return sendsToThePublic(contract) ? 2 : 0;
  if (contract.recipients || contract.recalls.length > 0 || contract.kind !== "tool") return 0;
  return sendsToThePublic(contract) ? 2 : 1;
}

/** The branches of a read whose label has cases, since each of those may be public or not. */
export const withEachLabel = (contract: Contract): Contract[] => {
  const { cases = [], each, fields } = contract.returns;
  return [contract, ...cases.map(({ rule }) => ({ ...contract, returns: { ...rule, each, fields } }))];
};

/** A public read is not: it sends only the arguments that it is given. */
const isAlwaysPublic = (contract: Contract): boolean => contract.effect && sendsToThePublic(contract);

/** Any other expression could leave out some of those whom an argument names, or stand in for a missing one. */
const isWholeArgument = (name: Name): boolean =>
  typeof name !== "string" && name.value.kind === "path" && name.value.path.length === 2 && isArgument(name);

function keepsRecipients(old: Contract, now: Contract): boolean {
  const added = (now.recipients ?? []).filter((name) => !isSubset([name], old.recipients));
  // A call that names nobody goes to the public, and would not if a recipient were always there.
  const mayNameNobody = !!old.recipients?.length && !old.recipients.some((name) => typeof name === "string");
  // Of an address, only the mailbox has to be vouched for or within bounds.
  const isReadOtherwise = ({ name }: Steering): boolean =>
    now.addresses.includes(name) && !old.addresses.includes(name);
  return (
    !sendsToThePublic(old) &&
    isSubset(old.recipients, now.recipients) &&
    (!mayNameNobody || added.every(isWholeArgument)) &&
    !now.steering.filter(hasOptIn).some(isReadOtherwise)
  );
}

function keepsUnknown({ known: old }: Contract, { known: now, addresses }: Contract): boolean {
  if (!old || !now) return !old;
  return isSubset(now.others, old.others) && isSubset(now.read, [...old.read, ...old.others, ...addresses]);
}

export const CONTRACT: NoLooser<Contract> = {
  returns: (old, now) => sameShape(old.returns, now.returns),
  reads: (old, now) => !old.reads || sameShape(old.reads, now.reads),
  recipients: (old, now) => isAlwaysPublic(now) || keepsRecipients(old, now),
  known: (old, now) => isAlwaysPublic(now) || keepsUnknown(old, now),
  // Any expression may ask about the links.
  previews: (old, now) => isSubset(old.previews, now.previews) && !textOf(now).includes('"links"'),
  payload: (old, now) => old.payload === "all" || (now.payload !== "all" && isSubset(now.payload, old.payload)),
  steering: (old, now) =>
    [...old.steering, ...now.steering].every(({ name }) => {
      const [was, is] = [old, now].map(
        ({ steering }) => steering.find((each) => each.name === name) ?? { name, vouch: [] },
      ) as [Steering, Steering];
      const sameValue = textOf(was.value) === textOf(is.value);
      const isFreed = now.payload === "all" && !now.steering.includes(is);
      return (
        sameValue &&
        !isFreed &&
        isSubset(is.vouch, was.vouch) &&
        isNarrower(is, was.within) &&
        atLeast(is.trust ?? now.trust, was.trust ?? old.trust)
      );
    }),
  limits: (old, now) =>
    old.limits.every((was) =>
      now.limits.some(
        (is) =>
          meaningOf("", is) === meaningOf("", was) &&
          is.per === was.per &&
          (was.apart || !is.apart) &&
          is.max <= was.max,
      ),
    ),
  max: (old, now) =>
    (old.max ?? []).every(([name, most]) => now.max?.some(([each, bound]) => each === name && bound <= most)),
  trust: (old, now) => atLeast(now.trust, old.trust),
  effect: (_, now) => now.effect,
  irreversible: (_, now) => now.irreversible,
  ownersWord: (_, now) => !now.ownersWord,
  ask: (_, now) => now.ask === "nobody",
  confirm: (old) => !old.confirm,
  schema: (old) => !old.schema,
  classify: (old) => !old.classify,
  cases: (old, now) => textOf(old.cases.map(({ test }) => test)) === textOf(now.cases.map(({ test }) => test)),
  ...Object.fromEntries(
    (["when", "after", "ground", "keeps", "recalls"] as const).map((key) => [
      key,
      (old: Contract, now: Contract) => isSubset(old[key], now[key]),
    ]),
  ),
};

export const TASK: NoLooser<TaskRule> = {
  tools: (old, now) => !old.tools || (!!now.tools && isSubset(now.tools, old.tools)),
  principals: (old, now) => !old.principals || (!!now.principals && isSubset(now.principals, old.principals)),
  // A pinned argument is checked neither for trust nor as a possible recipient, so a new pin may allow more too.
  pins: (old, now) => isSubset(old.pins, now.pins) && isSubset(now.pins, old.pins),
  trust: (old, now) => atLeast(old.trust, now.trust),
};

export const POLICY: NoLooser<Policy> = {
  // These are compared piece by piece below.
  ...Object.fromEntries(["version", "candidate", "contracts", "tasks"].map((key) => [key, () => true])),
  // So are their members. Without its entry, a group's name may be a login's, or fall to a resolver.
  groups: (old, now) => isSubset(keysOf(old.groups), keysOf(now.groups)),
  ask: (_, now) => !now.ask,
  observe: (old, now) =>
    isSubset(now.observe?.tools, old.observe?.tools) && isSubset(now.observe?.tenants, old.observe?.tenants),
  unlisted: (_, now) => now.unlisted === "deny",
  models: (old) => !old.models,
  releases: (old, now) => isSubset(now.releases, old.releases),
  servers: (old, now) => isSubset(now.servers, old.servers),
  // Without its entry, an owner falls to a pattern's approver, or speaks for themselves.
  owners: (old, now) =>
    isSubset(
      now.owners.filter(([, ask]) => ask !== "nobody"),
      old.owners,
    ) &&
    // The first entry that matches counts.
    textOf(keysOf(now.owners).filter((owner) => keysOf(old.owners).includes(owner))) === textOf(keysOf(old.owners)),
};

const AS_WRITTEN: Readonly<Record<string, string>> = {
  limits: "limit",
  ownersWord: "owners-word",
  known: "not-recipients",
  irreversible: "effect",
  pins: "pin",
  directories: "groups",
};

export const looserKeys = <T extends object>(what: string, old: T, now: T, checks: NoLooser<T>): string[] =>
  changedKeys(old, now)
    .filter((key) => !checks[key as keyof T]?.(old, now))
    .map((key) => `${what}: the change of "${AS_WRITTEN[key] ?? key}" may allow more.`);
