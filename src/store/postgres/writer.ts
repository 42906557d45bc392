/**
 * Commits. The changes that arrive together, of whatever tenants, go in one statement. A log that is to be signed or
 * pruned, or with which that statement has any trouble, gets a transaction of its own, and so holds up no other.
 */
import { ROOT, readWith } from "../row-tree.ts";
import { type Change, checkGrowth, emptyHead, type Head, link, type Rows } from "../store.ts";
import { type Batch, merge } from "./batch.ts";
import { locksFor } from "./locks.ts";
import { inTransaction, NAME, type Pool, type Queryable, readRows } from "./pool.ts";
import { Rounds } from "./rounds.ts";

interface Queued {
  readonly change: Change;
  resolve(committed: boolean): void;
  reject(error: unknown): void;
}

/** One tenant's log, as this process knows it. */
interface Log {
  readonly queue: Queued[];
  /** The changes that are on their way. */
  taken: Queued[];
  working?: Promise<void>;
  /** The head as this process last left it. */
  head: Head;
}

/** What `mayflow_look` gives. */
interface Found {
  readonly seq: string;
  readonly hash: string;
  readonly stored: readonly (string | null)[];
  readonly logged: readonly string[];
  readonly there: string | null;
}

/** What `mayflow_write` gives. */
interface Written {
  readonly heads?: readonly Head[];
  readonly moved?: readonly [key: string, value: string | null][];
}

const MOST_CHANGES = 256;
const MOST_LOGS = 64;
const ATTEMPTS = 3;
/** Bad data, a record that is there already, a value too large, or a lock that is held: nothing was committed. */
const ROLLED_BACK = /^(22|23|54|55)/;

const changesOf = ({ taken }: Log): Change[] => taken.map(({ change }) => change);

const readsOf = (changes: readonly Change[]): string[] => changes.flatMap(({ expect }) => [...expect.keys()]);
const writesOf = (changes: readonly Change[]): string[] =>
  changes.flatMap(({ put, tree }) => [...put.keys(), ...(tree ? [ROOT] : [])]);

/** Merges changes, and adds what they change in the tree. That holds only if the tree's root is still as it was read. */
async function batchOf(from: Queryable, changes: readonly Change[], stored: Rows): Promise<Batch> {
  const tree = changes.find((change) => change.tree)?.tree;
  if (!tree) return merge(changes, stored);
  const keys = new Set(changes.flatMap(({ expect, put }) => [...expect.keys(), ...put.keys()]));
  const view = await readWith(tree.read([...keys]), async (wanted) => {
    const rows = await readRows(from, wanted);
    return wanted.map((key) => rows.get(key));
  });
  const batch = merge(changes, view.rows);
  return { ...batch, expect: new Map(batch.expect).set(ROOT, view.root.text), put: tree.withTree(view, batch.put) };
}

/** Each of `known` must still be in its log. Only that log's commits write `signed`, so its lock covers that row. */
async function write(
  to: Queryable,
  known: readonly Head[],
  batch: Batch,
  signed?: readonly string[],
): Promise<Written> {
  const { counts, expect, put, records, prune } = batch;
  const tenants = known.map(({ tenant }) => tenant);
  const sql = "SELECT mayflow_write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) AS written";
  const { rows } = await to.query(sql, [
    locksFor(tenants, expect.keys(), put.keys()),
    ...[tenants, tenants.map((tenant) => JSON.stringify(tenant))],
    ...[known.map(({ seq }) => seq), known.map(({ hash }) => hash), tenants.map((tenant) => counts.get(tenant) ?? 0)],
    ...[expect, put].flatMap((each) => [[...each.keys()], [...each.values()]]),
    ...[records.map(({ id }) => id), records.map(({ body }) => body), signed, prune],
  ]);
  return (rows[0] as { written: Written | null }).written ?? {};
}

/** Tells the callers of the changes that these logs had taken. */
function acknowledge(logs: readonly Log[], { accepted }: Batch, heads: readonly Head[]): void {
  for (const [i, log] of logs.entries()) log.head = heads[i] as Head;
  for (const [i, { resolve }] of logs.flatMap(({ taken }) => taken.splice(0)).entries())
    resolve(accepted[i] as boolean);
}

export class Writer {
  readonly #pool: Pool;
  readonly #prepared: Queryable;
  readonly #logs = new Map<string, Log>();
  readonly #rounds = new Rounds((logs: Log[]) => this.#together(logs), MOST_LOGS);

  constructor(pool: Pool, prepared: Queryable) {
    this.#pool = pool;
    this.#prepared = prepared;
  }

  commit(change: Change): Promise<boolean> {
    const log = this.#logs.get(change.tenant) ?? { queue: [], taken: [], head: emptyHead(change.tenant) };
    this.#logs.set(change.tenant, log);
    return new Promise((resolve, reject) => {
      log.queue.push({ change, resolve, reject });
      log.working ??= this.#work(log);
    });
  }

  async finished(): Promise<void> {
    await Promise.all([...this.#logs.values()].map(({ working }) => working));
  }

  async #work(log: Log): Promise<void> {
    while (log.queue.length > 0) {
      try {
        const failure = await this.#rounds.join(log);
        if (failure?.logs.includes(log)) throw failure.error;
        if (log.taken.length > 0) await this.#alone(log);
      } catch (error) {
        for (const { reject } of log.taken.splice(0)) reject(error);
      }
    }
    log.working = undefined;
  }

  /** Takes each log's changes, and leaves taken those that it does not commit. After a failure, it may have or not. */
  async #together(all: readonly Log[]): Promise<{ logs: Log[]; error: unknown } | undefined> {
    for (const log of all) log.taken = log.queue.splice(0, MOST_CHANGES);
    const logs = all.filter(({ taken }) => !taken.some(({ change }) => change.checkpoint || change.prune));
    const [known, changes] = [logs.map(({ head }) => head), logs.flatMap(changesOf)];
    const stored: Rows = new Map();
    const send = async (to: Queryable): Promise<Written & { batch: Batch }> => {
      const batch = await batchOf(to, changes, stored);
      return { batch, ...(await write(to, known, batch)) };
    };
    // Busy nodes would keep moving the tree's root under each other, so one that has lost it once waits its turn.
    const sendInTurn = (): ReturnType<typeof send> =>
      inTransaction(this.#pool, async (client) => {
        const locks = locksFor(
          known.map(({ tenant }) => tenant),
          readsOf(changes),
          writesOf(changes),
        );
        await client.query(`SET LOCAL lock_timeout = '100ms'; SELECT mayflow_lock('{${locks}}')`);
        return send(client);
      });
    try {
      for (let attempt = 0; attempt < ATTEMPTS && logs.length > 0; attempt++) {
        const { batch, heads, moved } = await (stored.has(ROOT) ? sendInTurn() : send(this.#prepared));
        if (heads) acknowledge(logs, batch, heads);
        if (!moved) break;
        for (const [key, value] of moved) stored.set(key, value ?? undefined);
      }
    } catch (error) {
      if (!ROLLED_BACK.test((error as { code?: string }).code ?? "")) return { logs, error };
    }
    return undefined;
  }

  /**
   * Locks first and then looks, so that it cannot lose a race. A commit whose answer was lost may have been made all
   * the same, and its records are then offered again: those are skipped.
   */
  async #alone(log: Log): Promise<void> {
    const [known, changes] = [log.head, changesOf(log)];
    const { tenant } = known;
    const [reads, writes] = [readsOf(changes), writesOf(changes)];
    const ids = changes.flatMap(({ records }) => records.map(({ id }) => id));
    const { batch, heads } = await inTransaction(this.#pool, async (client) => {
      const wanted = [tenant, locksFor([tenant], reads, writes), reads, ids, known.seq];
      const found = (await client.query("SELECT * FROM mayflow_look($1, $2, $3, $4, $5)", wanted)).rows[0] as Found;
      const head = { tenant, seq: Number(found.seq), hash: found.hash };
      checkGrowth(NAME, known, found.there ?? undefined, head);
      const merged = await batchOf(
        client,
        changes,
        new Map(reads.map((key, i) => [key, found.stored[i] ?? undefined])),
      );
      const logged = new Set(found.logged);
      const records = merged.records.filter(({ id }) => !logged.has(id));
      const last = records.reduce<Head>((before, { id, body }) => link(before, id, body), head);
      const batch = { ...merged, records, counts: new Map([[tenant, records.length]]) };
      const { heads } = await write(client, [head], batch, batch.checkpoint?.(last));
      if (heads?.[0]?.hash !== last.hash) throw new Error("what was locked has been changed from outside mayflow");
      return { batch, heads };
    });
    acknowledge([log], batch, heads);
  }
}
