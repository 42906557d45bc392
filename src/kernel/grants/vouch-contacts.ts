/** The principal's directory of contacts. It comes from the policy or its resolver, never from what an agent has read. */
import { isRecord } from "../../policy/evaluate.ts";
import type { Rules } from "../../policy/rules.ts";
import type { Contact } from "../../policy/types.ts";
import { type OnBehalfOf, resolve } from "../resolvers.ts";
import { ifUnfinished } from "../unfinished.ts";

/** For each contact, the names by which a prompt may mean them and nobody else. */
export type Directory = ReadonlyMap<string, readonly string[]>;

const EMPTY: Directory = new Map();
const listed = new WeakMap<Rules, Directory>();

function directoryOf(rules: Rules, contacts: readonly Contact[]): Directory {
  const bearers = new Map<string, Set<string>>();
  for (const [id, names] of contacts)
    for (const name of names) bearers.set(name, (bearers.get(name) ?? new Set<string>()).add(rules.person(id)));
  const directory = new Map(contacts.map(([id]) => [rules.person(id), [] as string[]]));
  for (const [name, ids] of bearers) if (ids.size === 1) directory.get([...ids][0] as string)?.push(name);
  return directory;
}

const isNames = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((each) => typeof each === "string");

/** A resolver that fails, or gives anything but lists of names by address, leaves the principal with no contacts. */
export async function contactsOf(onBehalfOf: OnBehalfOf): Promise<Directory> {
  const { rules, principal } = onBehalfOf;
  const { contacts } = rules.policy;
  if (!contacts) return EMPTY;
  if (!("resolver" in contacts)) {
    if (!listed.has(rules)) listed.set(rules, directoryOf(rules, contacts));
    return listed.get(rules) as Directory;
  }
  const [answer] = await resolve(onBehalfOf, contacts.resolver, [principal.id]).catch(ifUnfinished([]));
  const entries = Object.entries(isRecord(answer) ? answer : {});
  return directoryOf(
    rules,
    entries.flatMap(([id, names]): Contact[] => (isNames(names) ? [[rules.name(id), names]] : [])),
  );
}
