/** Walks one tenant's hash chain, and holds it against what was signed. Others may be writing to it meanwhile. */

import { MayflowError } from "../core/errors.ts";
import { giveWay } from "../data/give-way.ts";
import { verifySigned } from "../store/keys.ts";
import {
  anchorKey,
  CHECKPOINT,
  checkpointKey,
  type Entry,
  emptyHead,
  type Head,
  link,
  NO_TENANT,
  PAGE,
} from "../store/store.ts";
import { parseRow } from "./archive.ts";
import { ANCHOR, type Checkpoint } from "./checkpoints.ts";
import type { Log } from "./log.ts";

export interface Chain {
  readonly tenant: string;
  /** The `seq` of the last record, of the last that is signed, and of the last that was pruned. */
  readonly records: number;
  readonly signed: number;
  readonly pruned: number;
}

export interface ChainOptions {
  /** The head as it was before the walk began. */
  readonly head?: Head;
  /** Checkpoints that were kept elsewhere, their signatures checked. */
  readonly exported?: readonly Checkpoint[];
  /** Start after this entry, and not at the beginning. */
  readonly from?: Head;
  readonly visit?: (entry: Entry) => Promise<void> | void;
}

export const logName = (tenant: string): string => (tenant === NO_TENANT ? "The log" : `The log of tenant ${tenant}`);

export const tampered = (tenant: string, what: string): MayflowError =>
  new MayflowError("store_corrupt", `${logName(tenant)}: ${what}.`);

/** The signed statement in a row, if there is such a row. */
async function statement(log: Log, type: string, key: string, tenant: string): Promise<Checkpoint | undefined> {
  const token = parseRow<unknown>(key, (await log.store.get([key]))[0]);
  if (token === undefined) return undefined;
  const claims = typeof token === "string" ? verifySigned<Checkpoint>(type, token, log.keys.publicKey()) : undefined;
  if (claims?.tenant !== tenant) throw tampered(tenant, `the row ${key} is not signed by this store's key`);
  return claims;
}

export const readAnchor = (log: Log, tenant: string): Promise<Checkpoint | undefined> =>
  statement(log, ANCHOR, anchorKey(tenant), tenant);

/** Throws at the first thing that is wrong. */
export async function walkChain(log: Log, tenant: string, options: ChainOptions): Promise<Chain> {
  const { head, exported = [], from, visit } = options;
  const anchor = await readAnchor(log, tenant);
  // A checkpoint is committed with the entries that it signs, so those are there by the time that they are read.
  const latest = await statement(log, CHECKPOINT, checkpointKey(tenant), tenant);
  if (!latest) throw tampered(tenant, "its signed checkpoint has been removed");
  const signed = new Map<number, string[]>();
  for (const { seq, hash } of [latest, ...exported]) signed.set(seq, [...(signed.get(seq) ?? []), hash]);
  const reached = [...signed.keys()].reduce((a, b) => Math.max(a, b));
  if (head && !Number.isSafeInteger(head.seq)) throw tampered(tenant, "a record has a place that is no whole number");
  const end = Math.max(reached, head?.seq ?? 0);

  const compare = ({ seq, hash }: Head): void => {
    if (signed.get(seq)?.some((each) => each !== hash))
      throw tampered(tenant, `it has been rewritten: record ${seq} is not the one that a checkpoint signed`);
  };
  let last: Head = from ?? anchor ?? emptyHead(tenant);
  compare(last);
  // The first page starts below every proper place, so that nothing can hide there.
  for (let after = from?.seq ?? Number.MIN_SAFE_INTEGER; last.seq < end; after = last.seq) {
    await giveWay();
    const page = await log.store.entries({ tenant, after, limit: PAGE });
    if (page.length === 0) throw tampered(tenant, `it has been cut off after record ${last.seq}, and once had ${end}`);
    for (const entry of page) {
      if (entry.seq > last.seq + 1) throw tampered(tenant, `record ${last.seq + 1} has been removed`);
      if (entry.seq !== last.seq + 1) throw tampered(tenant, `a record has been put in at ${entry.seq}`);
      if (link(last, entry.id, entry.body).hash !== entry.hash)
        throw tampered(tenant, `record ${entry.seq} has been edited or moved`);
      compare(entry);
      await visit?.(entry);
      last = entry;
    }
  }
  if (latest.seq <= (anchor?.seq ?? 0)) throw tampered(tenant, "its checkpoint has been replaced by an older one");
  return { tenant, records: last.seq, signed: reached, pruned: anchor?.seq ?? 0 };
}
