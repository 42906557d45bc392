/** Turns names into parties. Memberships are looked up now, for this check, so that a removal takes effect at once. */
import { ANYONE, type Label } from "../../core/label.ts";
import { inDoubt, mayRead, type Party, PUBLIC } from "../../core/party.ts";
import { evaluate, itemsOf, type Scope } from "../../policy/evaluate.ts";
import { fromData, PRINCIPAL } from "../../policy/names.ts";
import type { Name } from "../../policy/types.ts";
import { type OnBehalfOf, resolve } from "../resolvers.ts";
import type { UnderPolicy } from "../state/engine.ts";
import { Unfinished } from "../unfinished.ts";

const MAX_NESTING = 10;

/** The identities that the policy's names stand for. `unreadable` stands in for data that names none. */
export function identities(
  { rules, principal }: UnderPolicy,
  names: readonly Name[],
  scope: Scope,
  unreadable: readonly string[],
): string[] {
  const found: string[] = [];
  for (const name of names) {
    if (typeof name === "string") found.push(name === PRINCIPAL ? principal.id : rules.person(name));
    else {
      for (const item of itemsOf(evaluate(name.value, scope))) {
        const ids = name.acl ? rules.inAccessList(item) : fromData(name.kind, item);
        for (const id of ids ?? unreadable) found.push(rules.person(id));
      }
    }
  }
  return found;
}

/** A party as the policy and the host know it, without any resolver. */
export function knownParty({ rules, principal }: UnderPolicy, id: string): Party {
  if (id === ANYONE) return PUBLIC;
  const is = rules.memberships(id);
  const peer = rules.policy.envelopes?.peers.find(({ name }) => id === `agent:${name}`);
  if (peer) return { id, is, cleared: rules.clearance(peer.cleared, principal.id) };
  const tenant = id === principal.id && principal.tenant ? `tenant:${principal.tenant}` : undefined;
  return { id, is: tenant && !is.includes(tenant) ? [...is, ...rules.memberships(tenant)] : is };
}

/** The members of each of these groups, and of the groups inside them that a resolver also lists. */
async function listMembers(onBehalfOf: OnBehalfOf, groups: Iterable<string>): Promise<Map<string, string[]>> {
  const { rules } = onBehalfOf;
  const lists = new Map<string, string[]>();
  let pending = [...groups];
  for (let depth = 0; pending.length > 0; depth++) {
    if (depth === MAX_NESTING) throw new Unfinished(`groups nest deeper than ${MAX_NESTING} levels`);
    const batches = new Map<string, string[]>();
    for (const group of pending) {
      const resolver = rules.directoryOf(group) as string;
      if (!batches.get(resolver)?.push(group)) batches.set(resolver, [group]);
    }
    const fetchBatch = async ([resolver, keys]: [string, string[]]): Promise<void> => {
      for (const [i, members] of (await resolve(onBehalfOf, resolver, keys)).entries()) {
        const list = members ?? [];
        if (!Array.isArray(list) || list.some((member) => typeof member !== "string")) {
          throw new Unfinished(`the resolver "${resolver}" did not give a list of names`);
        }
        lists.set(
          keys[i] as string,
          list.map((member) => rules.name(member)),
        );
      }
    };
    await Promise.all([...batches].map(fetchBatch));
    const inner = pending.flatMap((group) => lists.get(group) ?? []).flatMap((member) => rules.directoriesIn(member));
    pending = [...new Set(inner)].filter((group) => !lists.has(group));
  }
  return lists;
}

/** The ends of a list that may hold other lists. An empty one inside it counts as an outsider. */
function leavesOf(group: string, lists: ReadonlyMap<string, string[]>): string[] {
  const all = new Set([group]);
  for (const each of all) for (const member of lists.get(each) ?? []) all.add(member);
  return [...all].filter((each) => each !== group && !lists.get(each)?.length);
}

export interface Parties {
  readonly parties: readonly Party[];
  /** The members of each party that was expanded. */
  readonly expanded?: ReadonlyMap<string, readonly string[]>;
}

/**
 * The parties, with all that is needed to judge them against `label`. A resolver is asked only where the policy
 * alone does not already let a party read. Throws `Unfinished` if one fails.
 */
export async function resolveParties(onBehalfOf: OnBehalfOf, known: readonly Party[], label: Label): Promise<Parties> {
  const { rules } = onBehalfOf;
  if (rules.policy.directories.length === 0 || known.length === 0) return { parties: known };
  const use = { purpose: onBehalfOf.purpose, now: Date.now() };
  const readers = new Set<string>();
  const unsettled = new Set<Party>();
  for (const restriction of inDoubt(known, label)) {
    const failing = known.filter((party) => party !== PUBLIC && !mayRead(party, restriction, use));
    for (const party of failing) unsettled.add(party);
    if (failing.length === 0) continue;
    for (const rule of [restriction, ...(restriction.released ?? [])])
      for (const reader of rule.readers) readers.add(reader);
  }
  const expandable = [...unsettled].map(({ id }) => id).filter((id) => rules.directoryOf(id));
  const lists = await listMembers(
    onBehalfOf,
    new Set([...expandable, ...[...readers].flatMap((reader) => rules.directoriesIn(reader))]),
  );
  if (lists.size === 0) return { parties: known };

  const containers = new Map<string, string[]>();
  for (const [group, members] of lists) {
    for (const member of members) if (!containers.get(member)?.push(group)) containers.set(member, [group]);
  }
  const withListed = (is: readonly string[]): string[] => {
    const all = new Set(is);
    for (const name of all)
      for (const group of containers.get(name) ?? []) for (const each of rules.memberships(group)) all.add(each);
    return [...all];
  };
  const expanded = new Map(expandable.map((id) => [id, leavesOf(id, lists)]));
  const parties = known.map((party) => {
    if (!unsettled.has(party)) return party;
    const is = withListed(party.is);
    // Members who count as the same readers are one fact, so that a record of a large list stays small.
    const kinds = new Map<string, string[]>();
    for (const member of expanded.get(party.id) ?? []) {
      const counts = [...is, ...withListed(knownParty(onBehalfOf, member).is)].filter((name) => readers.has(name));
      kinds.set(counts.join("\n"), counts);
    }
    return { ...party, is, ...(expanded.has(party.id) && { members: [...kinds.values()] }) };
  });
  return { parties, expanded };
}

/** Those of these people who are, or are in, one of the policy's `names`. Throws `Unfinished` if a resolver fails. */
export async function among(
  onBehalfOf: OnBehalfOf,
  ids: readonly string[],
  names: readonly string[],
): Promise<Set<string>> {
  const members = { owner: "", readers: identities(onBehalfOf, names, {}, []), source: "" };
  const known = ids.map((id) => knownParty(onBehalfOf, id));
  const { parties } = await resolveParties(onBehalfOf, known, { trust: "task", restrictions: [members] });
  return new Set(
    parties.filter((party) => mayRead(party, members, { purpose: undefined, now: 0 })).map(({ id }) => id),
  );
}
