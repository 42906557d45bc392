/** A host's own rows. Each table has a prefix that no row of the kernel's starts with, so a host can reach no other. */

import { type EventRecord, NO_CONTEXT } from "../../store/records.ts";
import { rowsUnder } from "../../store/rows.ts";
import { parseRow } from "../../store/transaction.ts";
import type { Engine } from "./engine.ts";

export type HostPrefix =
  | "credential/"
  | "definition/"
  | "envelope-keys"
  | "exec/"
  | "heard/"
  | "hook/"
  | "notice/"
  | "paused/"
  | "plan/"
  | "relay/"
  | "said/"
  | "signed-out/"
  | "thread/"
  | "written/";

/** One attempt at a change. It is committed whole if no row that it read has moved, and otherwise made again. */
export interface TableChange<T> {
  read(key: string): Promise<T | undefined>;
  readAll(keys: readonly string[]): Promise<(T | undefined)[]>;
  /** `undefined` deletes the row. */
  write(key: string, row: T | undefined): void;
  /** Adds an event to the log, in the same commit, which then waits for the disk. */
  record(event: string, by: string, details?: EventRecord["details"]): void;
  /** Without this a change survives the end of the process, but perhaps not a loss of power. */
  waitForDisk(): void;
}

/** Keys are given without the prefix, and must be ASCII. */
export class Table<T> {
  readonly #engine: Engine;
  readonly #prefix: HostPrefix;
  readonly #tenant: string;

  /** `tenant` is whose log its events go to. */
  constructor(engine: Engine, prefix: HostPrefix, tenant: string) {
    this.#engine = engine;
    this.#prefix = prefix;
    this.#tenant = tenant;
  }

  async get(key: string): Promise<T | undefined> {
    return (await this.getAll([key]))[0];
  }

  getAll(keys: readonly string[]): Promise<(T | undefined)[]> {
    return this.change((rows) => rows.readAll(keys));
  }

  /** At most `limit` rows whose key starts so, in order of key. */
  async first(start: string, limit: number): Promise<T[]> {
    const rows = await this.#engine.store.list(this.#prefix + start, { limit });
    return rows.map(([key, text]) => parseRow<T>(key, text) as T);
  }

  /** All the rows whose key starts so, a page at a time. */
  async *entries(start = ""): AsyncGenerator<[key: string, row: T]> {
    for await (const [key, row] of rowsUnder<T>(this.#engine.store, this.#prefix + start))
      yield [key.slice(this.#prefix.length), row];
  }

  /** `undefined` deletes the row. It does not wait for the disk, so use it only where a loss makes things stricter. */
  put(key: string, row: T | undefined): Promise<void> {
    return this.change(async (rows) => rows.write(key, row));
  }

  change<R>(work: (rows: TableChange<T>) => Promise<R>): Promise<R> {
    return this.#engine.journal.transact(this.#tenant, (tx) =>
      work({
        read: (key) => tx.read<T>(this.#prefix + key),
        readAll: (keys) => tx.readAll<T>(keys.map((key) => this.#prefix + key)),
        write: (key, row) => tx.write(this.#prefix + key, row),
        record: (event, by, details) => void tx.event(NO_CONTEXT, event, by, details),
        waitForDisk: () => {
          tx.durable = true;
        },
      }),
    );
  }
}
