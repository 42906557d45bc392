/** Brings a store of format 1, which had no tree, to format 2. Its rows are taken as they are, this once. */
import { MayflowError } from "../core/errors.ts";
import { type Keys, verifySigned } from "./keys.ts";
import { hashOf, isInTree, ROOT, type RowTree } from "./row-tree.ts";
import { pagesOfRows } from "./rows.ts";
import { CHECKPOINT, checkpointKey, KEY_ROW, NO_TENANT, type Rows, type Store } from "./store.ts";

/**
 * Whoever could pass a newer store off as an old one could have any rows taken for true. A store that was ever used has
 * signed its first policy, and only format 1 signed a checkpoint that names no format.
 */
async function wasUsedAtFormat1(raw: Store, keys: Keys): Promise<boolean> {
  const [row] = await raw.get([checkpointKey(NO_TENANT)]);
  const claims = row && verifySigned<{ format?: number }>(CHECKPOINT, row.slice(1, -1), keys.publicKey());
  return !!claims && claims.format === undefined;
}

/** One commit, so a kill leaves the store as it was. The store has shut out processes of the older version already. */
export async function upgrade(raw: Store, keys: Keys, tree: RowTree, marks: [old: string, now: string]): Promise<void> {
  const hashes: Rows = new Map();
  const put: Rows = new Map([[KEY_ROW, marks[1]]]);
  for await (const page of pagesOfRows(raw)) {
    for (const [key, value] of page) {
      if (key.startsWith("compiled/")) put.set(key, undefined);
      else if (isInTree(key)) hashes.set(key, hashOf(put.get(key) ?? value));
    }
  }
  const isOld = hashes.size === 1 || (await wasUsedAtFormat1(raw, keys));
  const expect: Rows = new Map().set(KEY_ROW, marks[0]).set(ROOT, undefined);
  const change = { expect, tenant: "", records: [], durable: true };
  if (isOld && (await raw.commit({ ...change, put: new Map([...put, ...tree.plant(hashes)]) }))) return;
  // Another process may have done it meanwhile.
  if ((await raw.get([KEY_ROW]))[0] === marks[1]) return;
  throw new MayflowError("store_corrupt", "The store has been altered to look older. Restore it from a backup.");
}
