/**
 * Removes old records and old content. Each log keeps a signed anchor in place of what it loses, so the rest still
 * verifies. Labels, history and spent tickets stay: without them, something would be allowed that now is not.
 */
import { MayflowError } from "../core/errors.ts";
import { blockKey, blockOf } from "../store/search-index.ts";
import type { Entry } from "../store/store.ts";
import {
  CONTEXTS,
  type ContextRow,
  type Engine,
  NO_CONTEXT,
  OPEN_REQUESTS,
  parseRow,
  REJECTED,
  REQUESTS,
  type RequestRow,
  STANDING,
  VALUES,
  type ValueRow,
  VOUCHERS,
} from "./archive.ts";
import { readAnchor } from "./chain.ts";
import { emptySealed, removeRows, stopPlans } from "./change-rows.ts";
import { ANCHOR, anchorKey } from "./checkpoints.ts";
import { scan } from "./log.ts";

import { verifyLog } from "./verify.ts";

/** One transaction removes at most this many, so that no guarded call waits long for it. */
const BATCH = 5000;
/** How far ahead the clock of another node may be without being wrong. */
const CLOCKS_DIFFER = 60_000;

async function cut(engine: Engine, { tenant, seq, hash }: Entry, by: string): Promise<number> {
  await engine.journal.transact(tenant, async (tx) => {
    await tx.read(anchorKey(tenant));
    const from = (await readAnchor(engine, tenant))?.seq ?? 0;
    if (seq <= from) return;
    for (let block = blockOf(from + 1); block <= blockOf(seq); block++) tx.write(blockKey(tenant, block), undefined);
    tx.write(anchorKey(tenant), engine.keys.sign(ANCHOR, { tenant, seq, hash, at: Date.now() }));
    tx.event(NO_CONTEXT, "prune", by, { through: seq });
    tx.prune = seq;
  });
  return seq;
}

export interface Pruned {
  records: number;
  /** Rows of content. */
  rows: number;
  /** Records that are old enough, but stand behind one that is not. */
  stuck: number;
}

/** Only the start of a log can go. A record dated in the future has a wrong date, and goes with the old ones around it. */
async function pruneLog(engine: Engine, tenant: string, before: number, by: string, pruned: Pruned): Promise<void> {
  const now = Date.now();
  let [last, recent]: (Entry | undefined)[] = [];
  let through = (await readAnchor(engine, tenant))?.seq ?? 0;
  pruned.records -= through;
  for await (const { entry, record } of scan(engine.store, new Map([[tenant, 0]]))) {
    if (record.at >= before) recent ??= record.at > now + CLOCKS_DIFFER ? undefined : entry;
    else if (recent) pruned.stuck++;
    else last = entry;
    if (last && last.seq - through >= BATCH) through = await cut(engine, last, by);
  }
  pruned.records += last ? await cut(engine, last, by) : through;
}

/** Whether the context in a key such as `prompt/ID.EPOCH` is old, and has no record left. */
async function isIdle({ store }: Engine, key: string, before: number): Promise<boolean> {
  const [, id] = key.split(/[/.]/);
  if ((await store.entries({ prefix: `${id}-`, limit: 1 })).length > 0) return false;
  const row = parseRow<ContextRow>(CONTEXTS + id, (await store.get([CONTEXTS + id]))[0]);
  return (row?.created ?? 0) < before;
}

/** What is removed can be read in the files until the caller scrubs the store. */
export async function prune(engine: Engine, time: number, by: string): Promise<Pruned> {
  const before = Math.min(time, Date.now());
  await engine.journal.drain(true);
  const { logs, problems } = await verifyLog(engine);
  // An anchor over a damaged part would hide the damage for good.
  if (problems.length > 0) throw new MayflowError("store_corrupt", `${problems.join("\n")}\nNothing was pruned.`);
  const pruned = { records: 0, rows: 0, stuck: 0 };
  for (const { tenant } of logs) await pruneLog(engine, tenant, before, by, pruned);
  let rows = 0;
  for (const prefix of [VALUES, "hook/call/"])
    rows += await removeRows<Pick<ValueRow, "at">>(engine, prefix, ({ at }) => at < before);
  for (const prefix of [REQUESTS, OPEN_REQUESTS, REJECTED, STANDING, "heard/", "signed-out/"])
    rows += await removeRows<Pick<RequestRow, "expires">>(engine, prefix, ({ expires }) => expires < before);
  for (const prefix of ["prompt/", "inputs/", VOUCHERS])
    rows += await removeRows(engine, prefix, (_, key) => isIdle(engine, key, before));
  rows += await emptySealed(engine, ({ at }) => at < before);
  rows += await stopPlans(engine, "", before);
  return { ...pruned, rows };
}
