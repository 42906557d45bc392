/** The connection to PostgreSQL: the user's own pool, or one made from a URL. Its errors never quote data or a password. */
import { hash } from "node:crypto";
import { MayflowError } from "../../core/errors.ts";
import type { Rows } from "../store.ts";

export interface Queryable {
  query(sql: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** As much of a `pg` pool as mayflow uses. */
export interface Pool {
  query(sql: string | { name: string; text: string }, values?: unknown[]): Promise<{ rows: unknown[] }>;
  connect(): Promise<
    Queryable & {
      release(destroy?: boolean): void;
      on(event: "error", listener: () => void): unknown;
      off(event: "error", listener: () => void): unknown;
    }
  >;
}

export interface Connection {
  readonly pool: Pool;
  /** Ends the pool, unless it is the user's. */
  end(): Promise<void>;
}

export const NAME = "PostgreSQL";

const ignore = (): void => {};

/** Bundlers take an import inside a `try` to be optional, so an app that uses SQLite builds without `pg`. */
async function driver() {
  try {
    return await import("pg");
  } catch (cause) {
    throw new MayflowError("store_unavailable", `${NAME} needs its driver. Run "npm install pg".`, { cause });
  }
}

export function failure(cause: unknown): MayflowError {
  if (cause instanceof MayflowError) return cause;
  const { code, message } = cause as { code?: string; message: string };
  // No such table, column or function; damaged data; a damaged index.
  if (["42P01", "42703", "42883", "XX001", "XX002"].includes(code ?? "")) {
    return new MayflowError("store_corrupt", `The store in ${NAME} is damaged (${message}). Restore it from a backup.`);
  }
  return new MayflowError(
    "store_unavailable",
    `${NAME} cannot be used (${message || code}). Check that it is running, and the URL, password and privileges.`,
  );
}

export async function connect(database: string | Pool, patience = 10_000): Promise<Connection> {
  if (typeof database !== "string") {
    if (typeof database?.connect !== "function" || !("totalCount" in database))
      throw new MayflowError("misuse", "The state must be a folder, a postgres:// URL, or a pg Pool (not a Client).");
    return { pool: database, end: async () => {} };
  }
  const { default: pg } = await driver();
  const pool = new pg.Pool({
    connectionString: database,
    fallback_application_name: "mayflow",
    connectionTimeoutMillis: patience,
    query_timeout: patience,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // The pool drops an idle connection that breaks, and the next query makes another.
  pool.on("error", ignore);
  return { pool, end: () => pool.end() };
}

/**
 * The pool, with each statement parsed once for a connection. Some poolers hand a client another session each time. The
 * statement is then refused before it runs, so it is safe to send again, and from then on none is prepared.
 */
export function preparing(pool: Pool): Queryable {
  let prepares = true;
  return {
    async query(text, values) {
      if (!prepares) return pool.query(text, values);
      try {
        return await pool.query({ name: `mayflow_${hash("sha1", text)}`, text }, values);
      } catch (error) {
        // No such prepared statement; or there is one already.
        if (!["26000", "42P05"].includes((error as { code: string }).code)) throw error;
        prepares = false;
        return pool.query(text, values);
      }
    },
  };
}

/**
 * Each statement of `work` sees what was committed before it, whatever the database's default. If this process hangs
 * halfway, the database ends the transaction, so that its locks do not stop the other nodes.
 */
export async function inTransaction<T>(pool: Pool, work: (client: Queryable) => Promise<T>): Promise<T> {
  const client = await pool.connect();
  // The query in progress is given the same error.
  client.on("error", ignore);
  try {
    await client.query("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'");
    const result = await work(client);
    await client.query("COMMIT");
    client.off("error", ignore);
    client.release();
    return result;
  } catch (error) {
    // Closing the connection rolls back.
    client.release(true);
    throw error;
  }
}

/** One statement, so the rows are as they stood at one moment. */
export async function readRows(from: Queryable, keys: readonly string[]): Promise<Rows> {
  const storable = keys.filter((key) => !key.includes("\0"));
  const { rows } = await from.query("SELECT key, value FROM mayflow_rows WHERE key = ANY ($1)", [storable]);
  return new Map((rows as { key: string; value: string }[]).map(({ key, value }) => [key, value]));
}
