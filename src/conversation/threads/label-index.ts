/**
 * The labels that very many fingerprints were written under. A long result has thousands, and a row for each would
 * rewrite as many leaves of the store's hash tree. So new entries go into the root of a trie, and a node that is full
 * hands all of its entries down to its sixteen children, by their next hexadecimal digit.
 *
 * An entry only ever moves down. So a reader that goes from the root down misses none, whatever is written meanwhile.
 */
import type { LabelId, TableChange } from "../../kernel/port.ts";

export interface IndexNode {
  /** One text, with a blank between two entries. Most changes only add to it, and need not take it apart. */
  readonly entries: string;
  readonly hasChildren?: true;
}

type ReadNodes = (keys: string[]) => Promise<(IndexNode | undefined)[]>;
type JoinIds = (a: LabelId, b: LabelId) => Promise<LabelId>;

/** In hexadecimal digits. */
export const FINGERPRINT = 16;
const TIME = 7;
/** The latest time that an entry can hold, which no retention reaches. */
export const FOR_GOOD = 1000 * (36 ** TIME - 1);

/** A fingerprint, the second at which it was written, and its label. */
export const entryOf = (fingerprint: string, at: number, id: LabelId): string =>
  fingerprint +
  Math.ceil(at / 1000)
    .toString(36)
    .padStart(TIME, "0") +
  id;

export const writtenAt = (entry: string): number => 1000 * Number.parseInt(entry.substr(FINGERPRINT, TIME), 36);
const labelIn = (entry: string): LabelId => entry.slice(FINGERPRINT + TIME);

/** In characters. Nodes of one level fill at the same rate: with the same room, all would overflow in one commit. */
const roomOf = (key: string): number => 4000 + 250 * Number.parseInt(key.slice(-1), 16);

/** The depth comes first, so that siblings are neighbours in the store. */
export const nodeKey = (index: string, fingerprint = "", depth = 0): string =>
  `${index}/${depth}${fingerprint.slice(0, depth)}`;

/** The nodes of one level that these fingerprints or entries belong in, each with its key and its share of them. */
async function nodesOf(read: ReadNodes, index: string, depth: number, items: readonly string[]) {
  const groups = new Map<string, string[]>();
  for (const item of items) {
    const prefix = item.slice(0, depth);
    if (!groups.get(prefix)?.push(item)) groups.set(prefix, [item]);
  }
  const keys = [...groups.keys()].map((prefix) => nodeKey(index, prefix, depth));
  const nodes = await read(keys);
  return [...groups.values()].map((share, i) => ({ key: keys[i] as string, node: nodes[i], share }));
}

/** Adds to each fingerprint's list the labels that the index has for it. */
export async function findIn(read: ReadNodes, index: string, wanted: ReadonlyMap<string, LabelId[]>): Promise<void> {
  for (let [depth, open] = [0, [...wanted.keys()]]; open.length > 0; depth++) {
    const level = await nodesOf(read, index, depth, open);
    for (const { node } of level)
      for (const entry of node?.entries.split(" ") ?? []) wanted.get(entry.slice(0, FINGERPRINT))?.push(labelIn(entry));
    open = level.flatMap(({ node, share }) => (node?.hasChildren ? share : []));
  }
}

/** One entry for each fingerprint, with the latest time and the join of the labels. */
async function merged(entries: readonly string[], joinIds: JoinIds): Promise<string[]> {
  const latest = new Map<string, string>();
  for (const entry of entries) {
    const fingerprint = entry.slice(0, FINGERPRINT);
    const had = latest.get(fingerprint);
    if (!had) latest.set(fingerprint, entry);
    else {
      const [a, b] = [labelIn(had), labelIn(entry)];
      const at = Math.max(writtenAt(had), writtenAt(entry));
      latest.set(fingerprint, entryOf(fingerprint, at, a === b ? a : await joinIds(a, b)));
    }
  }
  return [...latest.values()];
}

export async function addTo(rows: TableChange<IndexNode>, index: string, added: string[], joinIds: JoinIds) {
  for (let [depth, falling] = [0, added]; falling.length > 0; depth++) {
    const overflow: string[][] = [];
    for (const { key, node, share } of await nodesOf(rows.readAll, index, depth, falling)) {
      const entries = [node?.entries ?? "", ...share].join(" ").trimStart();
      const isFull = entries.length > roomOf(key);
      if (isFull) overflow.push(await merged(entries.split(" "), joinIds));
      rows.write(key, isFull ? { entries: "", hasChildren: true } : { ...node, entries });
    }
    falling = overflow.flat();
  }
}
