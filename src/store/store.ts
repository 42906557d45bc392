/** What the runtime needs of a database: rows that change only if they are as last read, and one log for each tenant. */
import { hash } from "node:crypto";
import { MayflowError } from "../core/errors.ts";
import type { RowTree } from "./row-tree.ts";

/** The layout of the tables, rows and records. Format 1 is upgraded, and any other is refused. */
export const FORMAT = 2;

/** The row that says which key is the store's own. */
export const KEY_ROW = "key";
/** What that row holds in a database whose tables have just been made. */
export const NO_KEY_YET = "null";

/** The log of whoever belongs to no tenant. */
export const NO_TENANT = "-";

export const CHECKPOINT = "mayflow-checkpoint";
export const checkpointKey = (tenant: string): string => `checkpoint/${encodeURIComponent(tenant)}`;
export const anchorKey = (tenant: string): string => `pruned/${encodeURIComponent(tenant)}`;

export type { Rows } from "./row-tree.ts";

/** The last entry of a tenant's log. */
export interface Head {
  readonly tenant: string;
  readonly seq: number;
  readonly hash: string;
}

export interface Entry extends Head {
  readonly id: string;
  readonly body: string;
}

export interface Change {
  /** Each row as it was read; `undefined` for one that was absent. A row's value serves as its version. */
  readonly expect: ReadonlyMap<string, string | undefined>;
  /** `undefined` deletes. */
  readonly put: ReadonlyMap<string, string | undefined>;
  readonly tenant: string;
  readonly records: readonly { readonly id: string; readonly body: string }[];
  /** Must survive a loss of power, not only the end of the process. */
  readonly durable: boolean;
  /** Deletes the tenant's entries up to this `seq`. The last entry always stays. */
  readonly prune?: number;
  /** Gives one more row to put, from the head after the records. */
  readonly checkpoint?: (head: Head) => readonly [key: string, value: string];
  /** The rows that the change names are checked against this tree, which is updated in the same commit. */
  readonly tree?: RowTree;
}

/** Entries in order: of one tenant by `seq`, or only those in the places `among`; or of all tenants by the start of their `id`. */
export type Range = { readonly limit: number; readonly descending?: boolean } & (
  | { readonly tenant: string; readonly after?: number; readonly before?: number; readonly among?: readonly number[] }
  | { readonly prefix: string; readonly after?: string; readonly before?: string }
);

export type Page = { readonly after?: string; readonly limit?: number };

export interface Opening {
  /** Fail, rather than make a store, where there is none. */
  readonly existing?: boolean;
  /** How long to wait for another process's write, in milliseconds. */
  readonly patience?: number;
}

export interface Store {
  /** A change's checkpoint keeps the log locked over round trips, so routine records are signed apart, a second later. */
  readonly remote?: boolean;
  /** A version of the tree that the rows are known to have reached. */
  version?(): number;
  /**
   * Rises by one with each commit of a row through this object, and by more when another process commits. A store that
   * cannot tell cheaply has none.
   */
  stamp?(): number;
  get(keys: readonly string[]): Promise<(string | undefined)[]>;
  /** The values of a label's row and of the rows of its bases, in that order. A store without it is read row by row. */
  chain?(key: string, limit: number): Promise<string[]>;
  /** Rows whose key starts with `prefix`, in order of key. */
  list(prefix: string, page?: Page): Promise<[key: string, value: string][]>;
  /** All of the change or none of it. `false` means that a row moved: read again. */
  commit(change: Change): Promise<boolean>;
  entries(range: Range): Promise<Entry[]>;
  heads(): Promise<Head[]>;
  /** Leaves nothing of deleted rows and records in the files. `thorough` rewrites them, and keeps writers waiting. */
  scrub?(thorough: boolean): Promise<void>;
  close(): Promise<void>;
}

/** Larger pages read no faster, and outlive the young heap. */
export const PAGE = 200;

export const emptyHead = (tenant: string): Head => ({ tenant, seq: 0, hash: "" });

/** The entry that follows `head`. Its hash covers its place, so entries can be neither moved nor swapped. */
export function link({ tenant, seq, hash: previous }: Head, id: string, body: string): Entry {
  const text = `${previous}\n${JSON.stringify(tenant)}\n${seq + 1}\n${id}\n${body}`;
  return { tenant, seq: seq + 1, id, body, hash: hash("sha256", text, "base64url") };
}

/** The least key above every key that starts with `prefix`. Keys and ids are ASCII. */
export const endOf = (prefix: string): string => `${prefix}\x7f`;

export function checkFormat(store: string, format: number): void {
  if (format === FORMAT) return;
  throw new MayflowError(
    "store_format",
    `The store ${store} has format ${format}, and this mayflow reads ${FORMAT}. Upgrade mayflow.`,
  );
}

/**
 * A log only grows. `written` is the head as this process last left it, and `now` the hash that is in that place, unless
 * it has been pruned. To go on would sign whatever was done to the log, and labels may have been lost with it.
 */
export function checkGrowth(store: string, written: Head, now: string | undefined, head: Head): void {
  if (head.seq >= written.seq && (now ?? written.hash) === written.hash) return;
  throw new MayflowError("store_corrupt", `The log in ${store} has been cut or altered. Run "mayflow audit verify".`);
}
