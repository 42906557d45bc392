/**
 * The shared store: any number of processes on one PostgreSQL database. Every commit waits for the disk. Work that
 * arrives together shares a round trip: reads in one query, and changes in one commit.
 */
import { MayflowError } from "../../core/errors.ts";
import { listQuery, type Query, rangeQuery, SQL } from "../sql.ts";
import type { Change, Entry, Head, Range, Store } from "../store.ts";
import { type Connection, connect, failure, type Pool, preparing, type Queryable, readRows } from "./pool.ts";
import { Rounds } from "./rounds.ts";
import { prepareSchema } from "./schema.ts";
import { Writer } from "./writer.ts";

/** The driver gives a `bigint` as text. */
const withSeq = <T extends Head>(row: T): T => ({ ...row, seq: Number(row.seq) });

async function select<T>(from: Queryable, [sql, ...values]: Query): Promise<T[]> {
  // PostgreSQL's text cannot hold this character, so nothing stored can match.
  if (values.some((value) => String(value).includes("\0"))) return [];
  // Whenever its statistics expect fewer rows than the limit, as after a move or a restore, the planner would sort a
  // whole log for each page. With the limit out of its sight, it expects a tenth of them to be wanted, and walks the index.
  const paged = sql.replace("LIMIT ?", "LIMIT (SELECT ?::bigint)");
  let count = 0;
  const numbered = paged.replaceAll("?", () => `$${++count}`);
  return (await from.query(numbered, values)).rows as T[];
}

export class PostgresStore implements Store {
  readonly remote = true;
  readonly #connection: Connection;
  readonly #reads: Rounds<readonly string[], Map<string, string | undefined>>;
  readonly #writer: Writer;
  #closing: Promise<void> | undefined;
  /** Records that this process wrote are gone. Any label may have gone with them, so it decides nothing more. */
  #lost: MayflowError | undefined;

  private constructor(connection: Connection) {
    const prepared = preparing(connection.pool);
    this.#connection = connection;
    this.#reads = new Rounds((lists) => readRows(prepared, [...new Set(lists.flat())]));
    this.#writer = new Writer(connection.pool, prepared);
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
  async get(keys: readonly string[]): Promise<(string | undefined)[]> {
    if (this.#lost) throw this.#lost;
    const found = await this.#guarded(() => this.#reads.join(keys));
    return keys.map((key) => found.get(key));
  }

  async chain(key: string, limit: number): Promise<string[]> {
    const rows = await this.#guarded((pool) => select<{ value: string }>(pool, [SQL.chain, key, limit]));
    return rows.map(({ value }) => value);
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

  async commit(change: Change): Promise<boolean> {
    if (this.#lost) throw this.#lost;
    return this.#guarded(() =>
      this.#writer.commit(change).catch((error) => {
        if (error instanceof MayflowError && error.code === "store_corrupt") this.#lost = error;
        throw error;
      }),
    );
  }

  close(): Promise<void> {
    this.#closing ??= this.#writer.finished().then(this.#connection.end);
    return this.#closing;
  }
}
