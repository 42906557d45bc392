/**
 * The labels that very many fingerprints were written under. A long result has thousands, and a row for each would
 * rewrite as many leaves of the store's hash tree. So new entries go into the root of a trie, and a node that is full
 * hands all of its entries down to its sixteen children, by their next hexadecimal digit.
 *
 * An entry only ever moves down. So a reader that goes from the root down misses none, whatever is written meanwhile.
 */
import type { LabelId, TableChange } from "../../kernel/port.ts";

export interface IndexNode {
  /** Each a fingerprint and its label, with blanks between. Most changes only add to it, and need not take it apart. */
  readonly entries: string;
  readonly hasChildren?: true;
}

type ReadNodes = (keys: string[]) => Promise<(IndexNode | undefined)[]>;
type JoinIds = (a: LabelId, b: LabelId) => Promise<LabelId>;

/** In hexadecimal digits. */
export const FINGERPRINT = 16;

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
      for (const entry of node?.entries.split(" ") ?? [])
        wanted.get(entry.slice(0, FINGERPRINT))?.push(entry.slice(FINGERPRINT));
    open = level.flatMap(({ node, share }) => (node?.hasChildren ? share : []));
  }
}

/** One entry for each fingerprint, with the join of its labels. */
async function merged(entries: readonly string[], joinIds: JoinIds): Promise<string[]> {
  const labels = new Map<string, LabelId>();
  for (const entry of entries) {
    const [fingerprint, id] = [entry.slice(0, FINGERPRINT), entry.slice(FINGERPRINT)];
    const had = labels.get(fingerprint) ?? id;
    labels.set(fingerprint, had === id ? id : await joinIds(had, id));
  }
  return [...labels].map(([fingerprint, id]) => fingerprint + id);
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
