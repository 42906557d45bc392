/**
 * Removes old records and old content. Each log keeps a signed anchor in place of what it loses, so the rest still
 * verifies. Labels and counts stay, with the contexts and places that have them: a chat may always come back.
 */
import { prunedRow } from "../conversation/threads/prune.ts";
import { MayflowError } from "../core/errors.ts";
import { blockKey, blockOf } from "../store/search-index.ts";
import { anchorKey, type Entry } from "../store/store.ts";
import {
  CONTEXTS,
  type ContextRow,
  type Engine,
  madeAt,
  NO_CONTEXT,
  NO_TENANT,
  OPEN_REQUESTS,
  REJECTED,
  REQUESTS,
  SENDS,
  STANDING,
  VALUES,
  VOUCHERS,
} from "./archive.ts";
import { readAnchor } from "./chain.ts";
import { changeRows, emptySealed, FORKS, removeRows, stopPlans } from "./change-rows.ts";
import { ANCHOR } from "./checkpoints.ts";
import { parseEntry, scan } from "./log.ts";
import { DAY } from "./time.ts";
import { verifyLog } from "./verify.ts";

/** One transaction removes at most this many, so that no guarded call waits long for it. */
const BATCH = 5000;
/** How far ahead the clock of another node may be without being wrong. */
const CLOCKS_DIFFER = 60_000;
/** Among this many of a context's records, one is nearly always a call. */
const FIRST_FEW = 20;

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

/** Gives how many rows of content went. */
async function pruneRows(engine: Engine, before: number): Promise<number> {
  const { store, journal } = engine;
  const read = <T>(key: string): Promise<T | undefined> => journal.transact(NO_TENANT, (tx) => tx.read<T>(key));
  /** Whether a context is old and has no record left or, for a scope `ID.EPOCH`, only calls from after its reset. */
  async function isIdle(scope = ""): Promise<boolean> {
    const [id, epoch] = scope.split(".");
    const left = (await store.entries({ prefix: `${id}-`, limit: FIRST_FEW })).map((each) => parseEntry(each).record);
    if (left.length > 0) return (left.find((each) => each.kind === "decision")?.epoch ?? 0) > Number(epoch);
    return ((await read<ContextRow>(CONTEXTS + id))?.created ?? 0) < before;
  }
  const isOld = ({ at }: { at: number }): boolean => at < before;
  const hasExpired = ({ expires = Number.POSITIVE_INFINITY }: { expires?: number }): boolean => expires < before;
  const idleAt = (place: number) => (_: unknown, key: string) => isIdle(key.split("/")[place]);

  let count = (await emptySealed(engine, isOld)) + (await stopPlans(engine, "", before));
  count += await removeRows(engine, VALUES, isOld);
  for (const prefix of [REQUESTS, OPEN_REQUESTS, REJECTED, STANDING, "heard/", "signed-out/", "notice/", "credential/"])
    count += await removeRows(engine, prefix, hasExpired);
  for (const prefix of ["prompt/", "inputs/"]) count += await removeRows(engine, prefix, idleAt(1));
  count += await removeRows(engine, FORKS, idleAt(2));
  count += await removeRows<{ decision: string }>(engine, VOUCHERS, ({ decision }) => madeAt(decision) < before);

  // The rest holds no content. A budget of bits goes with the prompt that gave it, and a turn with its request.
  await removeRows(engine, "bits/", (row, key) => !key.endsWith("/0") && idleAt(1)(row, key));
  await removeRows(engine, "paused/mfr_", async (_, key) => !(await read(key.replace("paused/", REQUESTS))));
  await removeRows<{ expires: number }[]>(engine, SENDS, (sends) => sends.every(hasExpired));
  await removeRows(engine, "compiled/", () => true);

  // Calls that are under way, and chats that are going on, need these. So they last a day, however late `before` is.
  const forgotten = Math.min(before, Date.now() - DAY);
  // From this commit on an older ticket is refused, so none can be settled twice.
  await journal.transact(NO_TENANT, async (tx) => {
    if (forgotten > ((await tx.read<number>("forgotten")) ?? 0)) tx.write("forgotten", forgotten);
  });
  await removeRows(engine, "settled/", (_, key) => madeAt(key) < forgotten);
  const isForgotten = ({ at }: { at: number }): boolean => at < forgotten;
  count += await removeRows(engine, "hook/call/", isForgotten);
  await changeRows(engine, "thread/", (row) => prunedRow(row, forgotten));
  // A chat from before a reset may still come back to its conversation, so the epoch does not count here.
  // A forgotten message comes back untrusted, which makes up for no restriction, so one that has any stays.
  const mayGo = async (label: string, key: string): Promise<boolean> =>
    (await isIdle(key.split(/[/.]/)[2])) && (await engine.labels.load(label)).restrictions.length === 0;
  if (forgotten === before) await removeRows(engine, "said/", mayGo);
  return count;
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
  return { ...pruned, rows: await pruneRows(engine, before) };
}
