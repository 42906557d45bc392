/**
 * The shared store: any number of processes on one PostgreSQL database. Every commit waits for the disk, and locks one
 * tenant's log. Work that arrives together shares a round trip: reads in one query, a tenant's changes in one commit.
 */
import { MayflowError } from "../../core/errors.ts";
import { listQuery, type Query, rangeQuery, SQL } from "../sql.ts";
import { type Change, checkGrowth, type Entry, emptyHead, type Head, link, type Range, type Store } from "../store.ts";
import { type Batch, merge } from "./batch.ts";
import {
  type Connection,
  connect,
  failure,
  inTransaction,
  NAME,
  type Pool,
  preparing,
  type Queryable,
} from "./pool.ts";
import { prepareSchema } from "./schema.ts";

interface Queued {
  readonly change: Change;
  resolve(committed: boolean): void;
  reject(error: unknown): void;
}

/** One tenant's log, as this process knows it. */
interface Log {
  readonly queue: Queued[];
  working?: Promise<void>;
  /** The head as this process last left it. */
  head: Head;
}

interface Found {
  readonly seq: string;
  readonly hash: string;
  readonly stored: readonly (string | null)[];
  readonly logged: readonly string[];
  readonly there: string | null;
}

const MOST_IN_BATCH = 256;
/** How long a read waits for the one before it, which may be on a dead connection. */
const READ_WAITS = 50;
const UNIQUE_VIOLATION = "23505";

const nextTurn = (): Promise<void> => new Promise(setImmediate);

function atMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => resolve(clearTimeout(timer));
    const timer = setTimeout(done, milliseconds);
    work.then(done, done);
  });
}

/** The driver gives a `bigint` as text. */
const withSeq = <T extends Head>(row: T): T => ({ ...row, seq: Number(row.seq) });

async function select<T>(from: Queryable, [sql, ...values]: Query): Promise<T[]> {
  // PostgreSQL's text cannot hold this character, so nothing stored can match.
  if (values.some((value) => String(value).includes("\0"))) return [];
  let count = 0;
  const numbered = sql.replaceAll("?", () => `$${++count}`);
  return (await from.query(numbered, values)).rows as T[];
}

async function readRows(from: Queryable, keys: readonly string[]): Promise<Map<string, string | undefined>> {
  const storable = keys.filter((key) => !key.includes("\0"));
  const { rows } = await from.query("SELECT key, value FROM mayflow_rows WHERE key = ANY ($1)", [storable]);
  const found = new Map<string, string | undefined>(keys.map((key) => [key, undefined]));
  for (const { key, value } of rows as { key: string; value: string }[]) found.set(key, value);
  return found;
}

interface Written {
  readonly accepted: Batch["accepted"];
  readonly head: Head;
}

/** `known` must still be in the log. Only that log's commits write `signed`, so the log's lock covers that row. */
async function write(
  to: Queryable,
  known: Head,
  batch: Batch,
  signed?: readonly string[],
): Promise<Written | undefined> {
  const { accepted, expect, put, records, prune } = batch;
  const { tenant } = known;
  const { rows } = await to.query("SELECT mayflow_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) AS head", [
    ...[tenant, JSON.stringify(tenant), known.seq, known.hash],
    ...[expect, put].flatMap((each) => [[...each.keys()], [...each.values()]]),
    ...[records.map(({ id }) => id), records.map(({ body }) => body), signed, prune],
  ]);
  const [seq, hash] = (rows[0] as { head: string | null }).head?.split(" ") ?? [];
  return hash === undefined ? undefined : { accepted, head: { tenant, seq: Number(seq), hash } };
}

export class PostgresStore implements Store {
  readonly remote = true;
  readonly #connection: Connection;
  /** For the two statements that every call makes. */
  readonly #prepared: Queryable;
  readonly #logs = new Map<string, Log>();
  #reading: { readonly keys: Set<string>; readonly rows: ReturnType<typeof readRows> } | undefined;
  /** One read at a time gathers the calls of a busy node into groups, which then share their commits too. */
  #lastRead: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;

  private constructor(connection: Connection) {
    this.#connection = connection;
    this.#prepared = preparing(connection.pool);
  }

  static async open(
    database: string | Pool,
    { existing, patience }: { readonly existing?: boolean; readonly patience?: number } = {},
  ): Promise<PostgresStore> {
    const connection = await connect(database, patience);
    try {
      await prepareSchema(connection.pool, !existing);
      return new PostgresStore(connection);
    } catch (error) {
      await connection.end();
      throw failure(error);
    }
  }

  async #guarded<T>(work: (pool: Pool) => Promise<T>): Promise<T> {
    if (this.#closing) throw new MayflowError("misuse", "This flow has been closed.");
    try {
      return await work(this.#connection.pool);
    } catch (error) {
      throw failure(error);
    }
  }

  /** Joins only a query that has yet to be sent, so it sees every commit that was acknowledged before it was asked for. */
  get(keys: readonly string[]): Promise<(string | undefined)[]> {
    return this.#guarded(async () => {
      if (!this.#reading) {
        const wanted = new Set<string>();
        const rows = this.#lastRead.then(nextTurn).then(() => {
          this.#reading = undefined;
          return readRows(this.#prepared, [...wanted]);
        });
        this.#reading = { keys: wanted, rows };
        this.#lastRead = atMost(READ_WAITS, rows);
      }
      for (const key of keys) this.#reading.keys.add(key);
      const found = await this.#reading.rows;
      return keys.map((key) => found.get(key));
    });
  }

  async list(prefix: string, page?: { after?: string; limit?: number }): Promise<[string, string][]> {
    const rows = await this.#guarded((pool) => select<{ key: string; value: string }>(pool, listQuery(prefix, page)));
    return rows.map(({ key, value }) => [key, value]);
  }

  async entries(range: Range): Promise<Entry[]> {
    return (await this.#guarded((pool) => select<Entry>(pool, rangeQuery(range)))).map(withSeq);
  }

  async heads(): Promise<Head[]> {
    return (await this.#guarded((pool) => select<Head>(pool, [SQL.heads]))).map(withSeq);
  }

  commit(change: Change): Promise<boolean> {
    return this.#guarded(() => {
      const log = this.#logs.get(change.tenant) ?? { queue: [], head: emptyHead(change.tenant) };
      this.#logs.set(change.tenant, log);
      log.working ??= this.#work(log);
      return new Promise((resolve, reject) => log.queue.push({ change, resolve, reject }));
    });
  }

  async #work(log: Log): Promise<void> {
    do {
      await nextTurn();
      const taken = log.queue.splice(0, MOST_IN_BATCH);
      try {
        const changes = taken.map(({ change }) => change);
        const { accepted, head } =
          (await this.#atOnce(log.head, changes)) ?? (await this.#underLock(log.head, changes));
        log.head = head;
        for (const [i, { resolve }] of taken.entries()) resolve(accepted[i] as boolean);
      } catch (error) {
        for (const { reject } of taken) reject(error);
      }
    } while (log.queue.length > 0);
    log.working = undefined;
  }

  /** One statement, if no row has moved and there is nothing to sign. */
  async #atOnce(known: Head, changes: readonly Change[]): Promise<Written | undefined> {
    if (changes.some(({ checkpoint }) => checkpoint)) return undefined;
    try {
      return await write(this.#prepared, known, merge(changes));
    } catch (error) {
      if ((error as { code?: string }).code === UNIQUE_VIOLATION) return undefined;
      throw error;
    }
  }

  /**
   * Locks first and then looks, so that it cannot lose a race. A commit whose answer was lost may have been made all
   * the same, and its records are then offered again: those are skipped.
   */
  #underLock(known: Head, changes: readonly Change[]): Promise<Written> {
    const { tenant } = known;
    const reads = changes.flatMap(({ expect }) => [...expect.keys()]);
    const writes = changes.flatMap(({ put }) => [...put.keys()]);
    const ids = changes.flatMap(({ records }) => records.map(({ id }) => id));
    return inTransaction(this.#connection.pool, async (client) => {
      const wanted = [tenant, reads, writes, ids, known.seq];
      const found = (await client.query("SELECT * FROM mayflow_look($1, $2, $3, $4, $5)", wanted)).rows[0] as Found;
      const head = { tenant, seq: Number(found.seq), hash: found.hash };
      checkGrowth(NAME, known, found.there ?? undefined, head);
      const batch = merge(changes, new Map(reads.map((key, i) => [key, found.stored[i] ?? undefined])));
      const logged = new Set(found.logged);
      const records = batch.records.filter(({ id }) => !logged.has(id));
      const last = records.reduce<Head>((before, { id, body }) => link(before, id, body), head);
      const written = await write(client, head, { ...batch, records }, batch.checkpoint?.(last));
      if (written?.head.hash !== last.hash) throw new Error("what was locked has been changed from outside mayflow");
      return written;
    });
  }

  close(): Promise<void> {
    this.#closing ??= Promise.all([...this.#logs.values()].map(({ working }) => working)).then(this.#connection.end);
    return this.#closing;
  }
}
