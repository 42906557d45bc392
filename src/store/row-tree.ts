/**
 * Proves that the rows are as mayflow left them. A B-tree, itself kept in rows, holds the hash of every row in order of
 * key. Each node holds the hashes of its children, and the root is authenticated by the store's key. So a row cannot be
 * edited, added, deleted or put back to an older value unless all the rows are put back together.
 *
 * Nothing here touches a database. A `Reading` yields the keys that it needs, and is resumed with their values.
 */
import { hash } from "node:crypto";
import { MayflowError } from "../core/errors.ts";
import type { StoreKeys } from "./keys.ts";

/** Rows by their key. `undefined` stands for one that is absent, or is to be deleted. */
export type Rows = Map<string, string | undefined>;

/** Three or more values that are asked for together must be as they stood at one moment. */
export type Reading<T> = Generator<readonly string[], T, readonly (string | undefined)[]>;

/** In a leaf: a row's key and hash. In a branch: a child's first key, its hash, and the key of its own row. */
type Entry = readonly [key: string, hash: string, child?: string];
type Node = readonly Entry[];

export interface Span {
  readonly from: string;
  readonly to: string;
}

export const ROOT = "tree";
export const NODES = "tree/";
const MOST_ENTRIES = 24;
const MOST_CACHED = 5000;

/** The tree holds neither itself, nor the rows that carry a proof of their own and on which no decision rests. */
export const isInTree = (key: string): boolean => !/^(?:tree$|tree\/|checkpoint\/|search\/)/.test(key);

export const hashOf = (text: string): string => hash("sha256", text, "base64url").slice(0, 32);

export const altered = (key: string): MayflowError =>
  new MayflowError(
    "store_corrupt",
    `The store's row ${key} has been changed from outside mayflow. Restore the store from a backup.`,
  );

/** The place of the entry under which a key belongs. */
function placeOf(node: Node, key: string): number {
  let place = node.length - 1;
  while (place > 0 && (node[place] as Entry)[0] > key) place--;
  return place;
}

/** The keys that belong under each entry, by its place. */
function byPlace(node: Node, keys: readonly string[]): Map<number, string[]> {
  const groups = new Map<number, string[]>();
  for (const key of node.length > 0 ? keys : []) {
    const place = placeOf(node, key);
    if (!groups.get(place)?.push(key)) groups.set(place, [key]);
  }
  return groups;
}

interface Root {
  readonly text: string | undefined;
  /** How many commits have changed a row. */
  readonly version: number;
  readonly top: Node;
}

/** Rows that have been checked against one root, with the nodes above them. */
export interface View {
  readonly root: Root;
  readonly rows: Rows;
  /** The hashes of those rows, and of every row in the span. */
  readonly hashes: Map<string, string>;
  readonly nodes: Map<string, Node>;
}

const EMPTY: Root = { text: undefined, version: 0, top: [] };

export class RowTree {
  readonly #keys: StoreKeys;
  readonly #cache = new Map<string, { readonly hash: string; readonly node: Node }>();
  #root = EMPTY;

  constructor(keys: StoreKeys) {
    this.#keys = keys;
  }

  #parseRoot(text: string | undefined): Root {
    if (text === undefined) return EMPTY;
    if (text === this.#root.text) return this.#root;
    const [, code, body = ""] = /^\["(\w+)",(.*)\]$/s.exec(text) ?? [];
    if (code !== this.#keys.authenticate(body)) throw altered(ROOT);
    this.#root = { text, ...JSON.parse(body) };
    return this.#root;
  }

  #remember(key: string, hash: string, node: Node): Node {
    if (this.#cache.size >= MOST_CACHED) this.#cache.clear();
    this.#cache.set(key, { hash, node });
    return node;
  }

  /** Fills in the view below one node. Gives false if a node is not at hand, having added it to `wanted`. */
  #descend(view: View, node: Node, keys: readonly string[], wanted: Set<string>, span?: Span): boolean {
    const [first, last] = span && node.length > 0 ? [placeOf(node, span.from), placeOf(node, span.to)] : [0, -1];
    const groups = byPlace(node, keys);
    for (let place = first; place <= last; place++) groups.set(place, groups.get(place) ?? []);
    let isWhole = true;
    for (const [place, below] of groups) {
      const [key, hash, child] = node[place] as Entry;
      if (!child) {
        view.hashes.set(key, hash);
        continue;
      }
      const found = this.#nodeAt(child, hash, view.rows);
      if (found) view.nodes.set(child, found);
      else this.#want(child, below, wanted);
      const within = first <= place && place <= last ? span : undefined;
      if (!found || !this.#descend(view, found, below, wanted, within)) isWhole = false;
    }
    return isWhole;
  }

  #nodeAt(key: string, hash: string, fetched: Rows): Node | undefined {
    const cached = this.#cache.get(key);
    if (cached?.hash === hash) return cached.node;
    if (!fetched.has(key)) return undefined;
    const text = fetched.get(key) ?? "";
    if (hashOf(text) !== hash) throw altered(key);
    return this.#remember(key, hash, JSON.parse(text));
  }

  /** An outdated node still says which nodes are likely to lie below it, and that saves a trip for each level. */
  #want(key: string, keys: readonly string[], wanted: Set<string>): void {
    wanted.add(key);
    const node = this.#cache.get(key)?.node ?? [];
    for (const [place, below] of byPlace(node, keys)) {
      const child = node[place]?.[2];
      if (child && !wanted.has(child)) this.#want(child, below, wanted);
    }
  }

  /** Reads rows and checks them. Where the nodes are cached, that takes one trip. */
  *read(keys: readonly string[], span?: Span): Reading<View> {
    const covered = keys.filter(isInTree);
    const wanted = new Set([ROOT]);
    for (let asked = [...keys, ROOT]; ; asked = [...keys, ROOT, ...wanted]) {
      const values = yield asked;
      const rows: Rows = new Map(asked.map((key, i) => [key, values[i]]));
      const view: View = { root: this.#parseRoot(rows.get(ROOT)), rows, hashes: new Map(), nodes: new Map() };
      if (!this.#descend(view, view.root.top, covered, wanted, span)) continue;
      const wrong = covered.find((key) => !isAsHashed(view, key, rows.get(key)));
      if (wrong === undefined) return view;
      // Two rows may have been read with another process's commit between them. Each later trip asks for three or more.
      if (asked.length > 2) throw altered(wrong);
    }
  }

  /** The rows of the tree that must be written with these changes. The view must have read every key that changes. */
  #update({ root, nodes }: Pick<View, "root" | "nodes">, hashes: Rows): Rows {
    const put: Rows = new Map();
    const version = root.version + 1;
    let made = 0;

    /** Stores entries as one node, as several if they are too many, or as none. Gives the entries for their parent. */
    const save = (entries: Node, old?: string): Entry[] => {
      if (old) put.set(old, undefined);
      const count = Math.ceil(entries.length / MOST_ENTRIES);
      return Array.from({ length: count }, (_, i) => {
        const node = entries.slice((i * entries.length) / count, ((i + 1) * entries.length) / count);
        const [key, text] = [(i === 0 && old) || `${NODES}${version}.${made++}`, JSON.stringify(node)];
        const hash = hashOf(text);
        put.set(key, text);
        this.#remember(key, hash, node);
        return [(node[0] as Entry)[0], hash, key];
      });
    };

    const change = (node: Node, keys: readonly string[]): Entry[] => {
      if (!node[0]?.[2]) {
        const entries = node.filter((entry) => !hashes.has(entry[0]));
        for (const key of keys) if (hashes.get(key)) entries.push([key, hashes.get(key) as string]);
        return entries.sort((a, b) => (a[0] < b[0] ? -1 : 1));
      }
      const entries = [...node];
      // From the last, so that a child that splits or goes moves no place that is still to come.
      for (const [place, below] of [...byPlace(node, keys)].sort((a, b) => b[0] - a[0])) {
        const child = node[place]?.[2] as string;
        entries.splice(place, 1, ...save(change(nodes.get(child) as Node, below), child));
      }
      return entries;
    };

    let top = change(root.top, [...hashes.keys()]);
    while (top.length > MOST_ENTRIES) top = save(top);
    const body = JSON.stringify({ version, top });
    this.#root = { text: `["${this.#keys.authenticate(body)}",${body}]`, version, top };
    return put.set(ROOT, this.#root.text);
  }

  /** The changes, with those that they cause in the tree. */
  withTree(view: View, put: ReadonlyMap<string, string | undefined>): Rows {
    const hashes: Rows = new Map();
    for (const [key, value] of put) if (isInTree(key)) hashes.set(key, value === undefined ? undefined : hashOf(value));
    return new Map([...put, ...(hashes.size > 0 ? this.#update(view, hashes) : [])]);
  }

  /** The rows of a first tree, over rows that are there already. */
  plant(hashes: Rows): Rows {
    return this.#update({ root: EMPTY, nodes: new Map() }, hashes);
  }
}

export const isAsHashed = ({ hashes }: View, key: string, value: string | undefined): boolean =>
  hashes.get(key) === (value === undefined ? undefined : hashOf(String(value)));

export async function readWith<T>(
  reading: Reading<T>,
  get: (keys: readonly string[]) => Promise<(string | undefined)[]>,
): Promise<T> {
  let step = reading.next();
  while (!step.done) step = reading.next(await get(step.value));
  return step.value;
}
