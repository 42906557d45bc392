/**
 * The shared store: any number of processes on one PostgreSQL database. Every commit waits for the disk. Work that
 * arrives together shares a round trip: reads in one query, and changes in one commit.
 */
import { MayflowError } from "../../core/errors.ts";
import { listQuery, type Query, rangeQuery, SQL } from "../sql.ts";
import type { Change, Entry, Head, Opening, Page, Range, Store } from "../store.ts";
import { type Connection, connect, failure, type Pool, preparing, readRows } from "./pool.ts";
import { Rounds } from "./rounds.ts";
import { prepareSchema } from "./schema.ts";
import { Writer } from "./writer.ts";

/** The driver gives a `bigint` as text. */
const withSeq = <T extends Head>(row: T): T => ({ ...row, seq: Number(row.seq) });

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

  static async open(database: string | Pool, { existing, patience }: Opening = {}): Promise<PostgresStore> {
    const connection = await connect(database, patience);
    try {
      await prepareSchema(connection.pool, !existing);
      return new PostgresStore(connection);
    } catch (error) {
      await connection.end();
      throw failure(error);
    }
  }

  async #guarded<T>(work: () => Promise<T>): Promise<T> {
    if (this.#closing) throw new MayflowError("misuse", "This flow has been closed.");
    try {
      return await work();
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

  async #select<T>([sql, ...values]: Query): Promise<T[]> {
    // PostgreSQL's text cannot hold this character, so nothing stored can match.
    if (values.some((value) => String(value).includes("\0"))) return [];
    let count = 0;
    const numbered = sql.replaceAll("?", () => `$${++count}`);
    return (await this.#guarded(() => this.#connection.pool.query(numbered, values))).rows as T[];
  }

  async chain(key: string, limit: number): Promise<string[]> {
    return (await this.#select<{ value: string }>([SQL.chain, key, limit])).map(({ value }) => value);
  }

  async list(prefix: string, page?: Page): Promise<[string, string][]> {
    const rows = await this.#select<{ key: string; value: string }>(listQuery(prefix, page));
    return rows.map(({ key, value }) => [key, value]);
  }

  async entries(range: Range): Promise<Entry[]> {
    return (await this.#select<Entry>(rangeQuery(range))).map(withSeq);
  }

  async heads(): Promise<Head[]> {
    return (await this.#select<Head>([SQL.heads])).map(withSeq);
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
