/** One attempt at a piece of work on the store: the rows that it read, and the changes and records that it notes. */

import { MayflowError } from "../core/errors.ts";
import type { Label } from "../core/label.ts";
import { type EventRecord, type LabelId, type LogRecord, recordId } from "./records.ts";
import type { Store } from "./store.ts";

export function parseRow<T>(key: string, text: string | undefined): T | undefined {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw new MayflowError("store_corrupt", `The store's row ${key} is damaged. Restore the store from a backup.`);
  }
}

export class Transaction {
  readonly expect = new Map<string, string | undefined>();
  readonly put = new Map<string, string | undefined>();
  readonly records: LogRecord[] = [];
  /** The labels that it stores, which the store does not have until it is committed. */
  readonly newLabels = new Map<LabelId, Label>();
  readonly onCommit: (() => void)[] = [];
  /** An effect, or a label that rose, waits for the disk. */
  durable = false;
  /** If nothing changes but the log, the records may be written after the work returns. */
  lazy = false;
  /** Deletes the tenant's log up to this `seq`. The transaction must also record that it did. */
  prune: number | undefined;
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async readAll<T>(keys: readonly string[]): Promise<(T | undefined)[]> {
    const unread = keys.filter((key) => !this.expect.has(key) && !this.put.has(key));
    const values = unread.length > 0 ? await this.#store.get(unread) : [];
    for (let i = 0; i < unread.length; i++) this.expect.set(unread[i] as string, values[i]);
    return keys.map((key) => parseRow<T>(key, (this.put.has(key) ? this.put : this.expect).get(key)));
  }

  /** A row as it is stored, for a caller that may know it already. */
  async text(key: string): Promise<string | undefined> {
    if (this.put.has(key)) return this.put.get(key);
    if (!this.expect.has(key)) this.expect.set(key, (await this.#store.get([key]))[0]);
    return this.expect.get(key);
  }

  async read<T>(key: string): Promise<T | undefined> {
    return parseRow<T>(key, await this.text(key));
  }

  /** `undefined` deletes the row. */
  write(key: string, value: unknown): void {
    this.put.set(key, value === undefined ? undefined : JSON.stringify(value));
  }

  event(context: string, event: string, by: string, details?: EventRecord["details"]): string {
    const id = recordId(context);
    this.records.push({ kind: "event", id, at: Date.now(), event, by, details });
    this.durable = true;
    return id;
  }
}
