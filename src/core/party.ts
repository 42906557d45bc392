/** Whether one party may receive data under one restriction. Memberships arrive as facts: nothing is looked up here. */
import { ANYONE, type Label, type Restriction, restrictionsWhere } from "./label.ts";

/** The owners whose data a server or a model provider may hold, each a name or a pattern. */
export interface Clearance {
  readonly only?: readonly string[];
  readonly except?: readonly string[];
}

/** Whoever receives data: a person, a group, a host, a server or the public. */
export interface Party {
  readonly id: string;
  /** Every reader that it counts as: itself, its aliases and the groups that contain it. */
  readonly is: readonly string[];
  /** For a list that a resolver expanded, what each member counts as. */
  readonly members?: readonly (readonly string[])[];
  /** For the server that carries a call: its name. It may receive what it yielded itself. */
  readonly server?: string;
  readonly cleared?: Clearance;
}

export const PUBLIC: Party = Object.freeze({ id: ANYONE, is: [] });

/** Why data is used, and when: a release holds for one purpose and for a time. */
export interface Use {
  readonly purpose: string | undefined;
  readonly now: number;
}

/** A `*` stands for any text. `*@domain` and `*@*.domain` match only addresses, and no `KIND:NAME` that ends like one. */
export function matches(pattern: string, name: string): boolean {
  const star = pattern.indexOf("*");
  if (star < 0) return pattern === name;
  if (pattern.startsWith("*@") && name.includes(":")) return false;
  if (pattern.startsWith("*@*.")) return name.includes("@") && name.endsWith(pattern.slice("*@*".length));
  return name.startsWith(pattern.slice(0, star)) && name.slice(star).endsWith(pattern.slice(star + 1));
}

function among(readers: readonly string[], names: readonly string[]): boolean {
  for (const name of names) if (readers.includes(name)) return true;
  return readers.includes(ANYONE);
}

function reads(names: readonly string[], restriction: Restriction, use: Use): boolean {
  if (among(restriction.readers, names)) return true;
  return (
    restriction.released?.some(
      (release) => release.purpose === use.purpose && use.now < release.expires && among(release.readers, names),
    ) ?? false
  );
}

/** The owner of data that could be anybody's. No list of owners is sure to cover it. */
export const UNKNOWN_OWNER = "*";

function isCleared({ only, except }: Clearance, owner: string): boolean {
  if (owner === UNKNOWN_OWNER) return !only && !except;
  const names = (pattern: string): boolean => matches(pattern, owner);
  return (only?.some(names) ?? true) && !except?.some(names);
}

export function mayRead(party: Party, restriction: Restriction, use: Use): boolean {
  if (reads(party.is, restriction, use)) return true;
  if (party.server !== undefined && restriction.source.startsWith(`${party.server}/`)) return true;
  if (party.cleared && isCleared(party.cleared, restriction.owner)) return true;
  // `every` holds for an empty list, which must deny: it is what a broken directory returns.
  return (
    party.members !== undefined &&
    party.members.length > 0 &&
    party.members.every((member) => reads(member, restriction, use))
  );
}

export function mayUse(restriction: Restriction, use: Use): boolean {
  if (!restriction.purposes) return true;
  if (use.purpose === undefined) return false;
  return (
    restriction.purposes.includes(use.purpose) ||
    (restriction.released?.some((release) => release.purpose === use.purpose && use.now < release.expires) ?? false)
  );
}

/** A use for which no release holds. */
const UNRELEASED: Use = { purpose: undefined, now: Number.POSITIVE_INFINITY };

/**
 * The only restrictions that could keep data from these parties: all others let them have it at any time, for any
 * purpose. Checks look at these alone, so that they do not slow down as a context learns more.
 */
export const inDoubt = (parties: readonly Party[], label: Label): readonly Restriction[] =>
  restrictionsWhere(
    label,
    parties,
    (each) => each.purposes !== undefined || parties.some((party) => !mayRead(party, each, UNRELEASED)),
  );

/** Whether every party may receive data with this label, for this use. */
export const mayReceive = (parties: readonly Party[], label: Label, use: Use): boolean =>
  inDoubt(parties, label).every(
    (restriction) => mayUse(restriction, use) && parties.every((party) => mayRead(party, restriction, use)),
  );
