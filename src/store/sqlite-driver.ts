/** Finds a SQLite driver, Node's own or libsql, and words its errors. */
import { createRequire } from "node:module";
import { MayflowError } from "../core/errors.ts";

export interface Statement {
  run(...parameters: unknown[]): { changes: number | bigint };
  get(...parameters: unknown[]): unknown;
  all(...parameters: unknown[]): unknown[];
}

export interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

export const MOVED = "mayflow: moved";

function libsql(): new (file: string) => Database {
  try {
    return createRequire(import.meta.url)("libsql");
  } catch (cause) {
    const cure = "Install it where this program runs, and leave it out of any bundle; or use Node 22.13 or later.";
    throw new MayflowError(
      "store_unavailable",
      `This Node has no SQLite, and the package "libsql" cannot be loaded. ${cure}`,
      { cause },
    );
  }
}

export function connect(file: string): Database {
  const builtin = process.getBuiltinModule("node:sqlite") as
    | { DatabaseSync: new (file: string) => Database }
    | undefined;
  const Driver = builtin?.DatabaseSync ?? libsql();
  return new Driver(file);
}

export const isBusy = (error: unknown): boolean => /locked|busy/i.test((error as Error).message);

export function failure(file: string, cause: unknown): MayflowError {
  if (cause instanceof MayflowError) return cause;
  const { message } = cause as Error;
  if (message.includes(MOVED)) {
    const advice = 'Give its URL as the state, or, if the move was cut short, run "mayflow audit move" again.';
    return new MayflowError("store_moved", `The store ${file} has been moved to PostgreSQL. ${advice}`);
  }
  if (/malformed|not a database|no such (table|column)/i.test(message)) {
    return new MayflowError("store_corrupt", `The store ${file} is damaged (${message}). Restore it from a backup.`, {
      cause,
    });
  }
  const advice = isBusy(cause)
    ? "Another process holds it; try again."
    : "Check the disk's free space and the folder's permissions.";
  return new MayflowError("store_unavailable", `The store ${file} cannot be used (${message}). ${advice}`, { cause });
}
