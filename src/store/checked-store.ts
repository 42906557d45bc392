/** The store as the kernel gets it: each row that it gives has been checked against the tree, which each commit updates. */
import { MayflowError } from "../core/errors.ts";
import { isAsHashed, isInTree, type RowTree, readWith, type Span, type View } from "./row-tree.ts";
import { endOf, type Rows, type Store } from "./store.ts";

const MOST_KEPT = 2000;
const LONGEST_KEPT = 4096;

export const rolledBack = (): MayflowError =>
  new MayflowError(
    "store_corrupt",
    "The store's rows have been put back to an earlier state. Stop every process that uses it, and restore it whole from a backup.",
  );

export function checkedStore(raw: Store, tree: RowTree): Store {
  let version = 0;
  /** Rows that this process has checked or written. They hold while the store's stamp is this one. */
  let checked = { stamp: Number.NaN, rows: new Map() as Rows };

  function keep({ rows }: typeof checked, key: string, value: string | undefined): void {
    if (isInTree(key) && (value?.length ?? 0) <= LONGEST_KEPT) rows.set(key, value);
    else rows.delete(key);
  }

  async function read(keys: readonly string[], span?: Span): Promise<View> {
    const known = version;
    const view = await readWith(tree.read(keys, span), (wanted) => raw.get(wanted));
    if (view.root.version < known) throw rolledBack();
    version = Math.max(version, view.root.version);
    return view;
  }

  const list: Store["list"] = async (prefix, { after = "", limit = Number.MAX_SAFE_INTEGER } = {}) => {
    const page = await raw.list(prefix, { after, limit });
    if (!isInTree(prefix)) return page;
    const last = page.length === limit ? page.at(-1)?.[0] : undefined;
    const span = { from: after > prefix ? after : prefix, to: last ?? endOf(prefix) };
    const [view, rows] = [await read([], span), new Map<string, string | undefined>(page)];
    const spanned = [...view.hashes.keys()].filter((key) => key.startsWith(prefix) && key > after && key <= span.to);
    const doubtful = [...new Set([...rows.keys(), ...spanned])].filter(
      (key) => isInTree(key) && !isAsHashed(view, key, rows.get(key)),
    );
    if (doubtful.length === 0) return page;
    // Either another process has changed these since the page was read, or reading them throws.
    const now = await read(doubtful);
    for (const key of doubtful) rows.set(key, now.rows.get(key));
    const found = [...rows].filter((row): row is [string, string] => row[1] !== undefined);
    if (last && found.length < limit) found.push(...(await list(prefix, { after: last, limit: limit - found.length })));
    return found.sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, limit);
  };

  return {
    remote: raw.remote,
    version: () => version,
    list,
    async get(keys) {
      const stamp = raw.stamp?.() ?? Number.NaN;
      if (stamp !== checked.stamp || checked.rows.size > MOST_KEPT) checked = { stamp, rows: new Map() };
      const known = checked;
      if (keys.every((key) => known.rows.has(key))) return keys.map((key) => known.rows.get(key));
      const { rows } = await read(keys);
      // A commit meanwhile may have left newer values.
      if (known.stamp === stamp) for (const key of keys) keep(known, key, rows.get(key));
      return keys.map((key) => rows.get(key));
    },
    async commit(change) {
      if (change.put.size === 0) return raw.commit(change);
      const [known, before, changesTree] = [checked, version, [...change.put.keys()].some(isInTree)];
      if (!(await raw.commit(changesTree ? { ...change, tree } : change))) return false;
      if (changesTree) version = Math.max(version, before + 1);
      for (const [key, value] of change.put) keep(known, key, value);
      known.stamp++;
      return true;
    },
    // A label's row is named by its hash, which its reader checks.
    chain: raw.chain?.bind(raw),
    entries: (range) => raw.entries(range),
    heads: () => raw.heads(),
    scrub: raw.scrub?.bind(raw),
    close: () => raw.close(),
  };
}
