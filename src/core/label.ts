/**
 * Labels and their join. A label is immutable, and joining never grants more: restrictions only accumulate and
 * trust only falls. Sources are edges in the store, so reading the same source again does not grow a label.
 */

/** From most to least trusted. */
export const TRUSTS = ["task", "record", "verified", "untrusted", "external"] as const;
export type Trust = (typeof TRUSTS)[number];

const RANK: Readonly<Record<Trust, number>> = { task: 4, record: 3, verified: 2, untrusted: 1, external: 0 };

export const atLeast = (trust: Trust, needed: Trust): boolean => RANK[trust] >= RANK[needed];
export const lowerTrust = (a: Trust, b: Trust): Trust => (RANK[a] <= RANK[b] ? a : b);

/** What an owner's release added to a restriction: more readers, for one purpose, until it expires. */
export interface Loosening {
  readonly readers: readonly string[];
  readonly purpose: string;
  readonly expires: number;
  readonly receipt: string;
}

/** One owner's rule on one piece of data. */
export interface Restriction {
  readonly owner: string;
  /** Who may read. An empty list means nobody; `anyone` is a reader that every recipient is. */
  readonly readers: readonly string[];
  /** Absent means any purpose. */
  readonly purposes?: readonly string[];
  /** The contract that yielded the data, as `server/tool` or `tool`. */
  readonly source: string;
  /** Never released by the owner's word or a standing permission. */
  readonly sealed?: true;
  readonly released?: readonly Loosening[];
}

export interface Label {
  readonly restrictions: readonly Restriction[];
  readonly trust: Trust;
}

/** The read, or other act, that raised a label. */
export interface Cause {
  readonly decision: string;
  readonly tool: string;
  readonly at: number;
}

export const ANYONE = "anyone";

const keys = new WeakMap<Restriction, string>();

/** Equal rules have equal keys, in any process. */
export function keyOf(restriction: Restriction): string {
  let key = keys.get(restriction);
  if (key === undefined) {
    const { owner, readers, purposes, source, sealed, released } = restriction;
    key = JSON.stringify([owner, readers, purposes, source, sealed, released]);
    keys.set(restriction, key);
  }
  return key;
}

const sorted = (names: readonly string[]): string[] => [...new Set(names)].sort();

/** Puts a rule in its one canonical form, so that order and repetition do not tell two rules apart. */
export function restrict(rule: Restriction): Restriction {
  return {
    owner: rule.owner,
    readers: sorted(rule.readers),
    ...(rule.purposes && { purposes: sorted(rule.purposes) }),
    source: rule.source,
    ...(rule.sealed && { sealed: true }),
    ...(rule.released && { released: rule.released }),
  };
}

const UNRESTRICTED = Object.fromEntries(
  TRUSTS.map((trust): [Trust, Label] => [trust, Object.freeze({ restrictions: Object.freeze([]), trust })]),
) as Record<Trust, Label>;

/** Public and chosen by the task: the label that changes nothing when joined. */
export const BOTTOM: Label = UNRESTRICTED.task;

/** A label of these restrictions, which must be distinct. */
export function label(trust: Trust, restrictions: readonly Restriction[] = []): Label {
  return restrictions.length === 0 ? UNRESTRICTED[trust] : { restrictions, trust };
}

/** What a label keeps private, without its distrust. Join this where only a secret could get through, and no order. */
export const secrecyOf = ({ restrictions }: Label): Label => label("task", restrictions);

/** Up to this many restrictions, comparing each is quicker than keeping an index. */
const FEW = 8;

const isSame = (a: Restriction, b: Restriction): boolean => a === b || (a.source === b.source && keyOf(a) === keyOf(b));

/**
 * Where each restriction stands in a list. Labels mostly grow in a line, each list the start of the next, so a whole
 * line shares one index: a list holds a key if that key's position is below its length.
 */
type Index = Map<string, number>;
const indexes = new WeakMap<readonly Restriction[], Index>();

function indexOf(restrictions: readonly Restriction[]): Index {
  let index = indexes.get(restrictions);
  if (!index) {
    index = new Map(restrictions.map((each, position) => [keyOf(each), position]));
    indexes.set(restrictions, index);
  }
  return index;
}

/** `list` followed by `added`, on the same line unless another list has already gone on differently from there. */
function extend(list: readonly Restriction[], added: readonly Restriction[]): Restriction[] {
  const longer = list.concat(added);
  const index = indexes.get(list);
  if (index?.size === list.length) for (const each of added) index.set(keyOf(each), index.size);
  if (index && added.every((each, i) => index.get(keyOf(each)) === list.length + i)) indexes.set(longer, index);
  return longer;
}

/** The restrictions of `b` that `a` lacks. */
export function missing({ restrictions: a }: Label, { restrictions: b }: Label): readonly Restriction[] {
  if (a === b) return [];
  if (a.length === 0 || b.length === 0) return b;
  if (a.length <= FEW) return b.filter((each) => !a.some((own) => isSame(own, each)));
  const index = indexOf(a);
  if (indexes.get(b) === index) return b.slice(a.length);
  return b.filter((each) => (index.get(keyOf(each)) ?? a.length) >= a.length);
}

/** How many restrictions of a line have been put to a test, and where those that passed stand. */
interface Sifted {
  tested: number;
  readonly positions: number[];
}
const sifted = new WeakMap<Index, Map<string, Sifted>>();
const MOST_TESTS = 100;

/**
 * The restrictions that pass a test, which is put to each only once however often a label is asked and however it grows.
 * So the test must depend on nothing but the restriction and the plain data in `facts`.
 */
export function restrictionsWhere(
  { restrictions }: Label,
  facts: unknown,
  test: (restriction: Restriction) => boolean,
): readonly Restriction[] {
  if (restrictions.length <= FEW) return restrictions.filter(test);
  const [line, name] = [indexOf(restrictions), JSON.stringify(facts)];
  const tests = sifted.get(line) ?? new Map<string, Sifted>();
  if (tests.size >= MOST_TESTS) tests.clear();
  const found = tests.get(name) ?? { tested: 0, positions: [] };
  sifted.set(line, tests.set(name, found));
  for (; found.tested < restrictions.length; found.tested++)
    if (test(restrictions[found.tested] as Restriction)) found.positions.push(found.tested);
  return found.positions.flatMap((position) => restrictions[position] ?? []);
}

/** Whether joining `b` would leave `a` as it is. */
export const covers = (a: Label, b: Label): boolean => atLeast(b.trust, a.trust) && missing(a, b).length === 0;

/** Returns `a` itself when `b` adds nothing, so `join(a, b) !== a` means that the label rose. */
export function join(a: Label, b: Label): Label {
  if (a === b || b === BOTTOM) return a;
  if (a === BOTTOM) return b;
  const trust = lowerTrust(a.trust, b.trust);
  const added = missing(a, b);
  if (added.length === 0) return trust === a.trust ? a : label(trust, a.restrictions);
  if (a.restrictions.length === 0) return trust === b.trust ? b : label(trust, b.restrictions);
  return { restrictions: extend(a.restrictions, added), trust };
}

/** Joins any number of labels in time linear in their distinct restrictions. */
export function joinAll(labels: Iterable<Label>): Label {
  let first = BOTTOM;
  let trust: Trust = "task";
  let rest: Map<string, Restriction> | undefined;
  let seen: Set<readonly Restriction[]> | undefined;
  for (const next of labels) {
    trust = lowerTrust(trust, next.trust);
    if (first.restrictions.length === 0) first = next;
    else if (next.restrictions.length > 0 && next.restrictions !== first.restrictions) {
      seen ??= new Set();
      rest ??= new Map();
      if (seen.has(next.restrictions)) continue;
      const isLarge = next.restrictions.length > FEW;
      if (isLarge) seen.add(next.restrictions);
      // Two large labels are mostly on one line, where their difference costs nothing to find.
      for (const restriction of isLarge ? missing(first, next) : next.restrictions)
        rest.set(keyOf(restriction), restriction);
    }
  }
  return join(first, label(trust, rest ? [...rest.values()] : []));
}
