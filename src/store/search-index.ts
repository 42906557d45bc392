/**
 * An index of a log, in blocks of records. A block lists, for each term, the records that have it. It is only a cache:
 * one that is missing, short or damaged is made again from the log, and each record that it finds is checked again.
 * Blocks hold names, so they are sealed.
 */
import { giveWay } from "../data/give-way.ts";
import type { Keys } from "./keys.ts";
import { anchorKey, type Entry, type Head, type Store } from "./store.ts";

export interface Block {
  /** The `seq` of the last record that it covers. */
  readonly through: number;
  /** Each record's time, less that of the first. One that has been pruned has none. */
  readonly times: readonly (number | null)[];
  readonly start: number;
  /** A line for each term: a line break, the term, a tab, and one character for each record that has it. */
  readonly text: string;
}

const BLOCKS = "search/";
export const BLOCK = 1024;
/** The character that stands for a block's first record. None from here on is a tab or a line break. */
export const FIRST = 0x100;
/** A writer brings a block up to date after this many records, and a search does the rest. */
const WORTH_SAVING = 32;
const SOON = 2000;

export const blockOf = (seq: number): number => Math.floor((seq - 1) / BLOCK);
export const blockKey = (tenant: string, block: number): string => `${BLOCKS}${encodeURIComponent(tenant)}/${block}`;

export class SearchIndex {
  readonly #store: Store;
  readonly #keys: Keys;
  readonly #describe: (entry: Entry) => Promise<{ at: number; terms: readonly string[] }>;
  /** For each log that this process writes: how far it has indexed it, and its head. */
  readonly #written = new Map<string, { done: number; head: number }>();
  #timer: NodeJS.Timeout | undefined;
  #working: Promise<void> = Promise.resolve();

  constructor(store: Store, keys: Keys, describe: (entry: Entry) => Promise<{ at: number; terms: string[] }>) {
    this.#store = store;
    this.#keys = keys;
    this.#describe = describe;
  }

  #opened(key: string, row: string | undefined): Block | undefined {
    try {
      return row === undefined ? undefined : this.#keys.unseal<Block>(row.slice(1, -1), `${key} 1`);
    } catch {
      return undefined;
    }
  }

  /** One block, covering the log up to `head` at least. Gives nothing if all its records have been pruned. */
  async block({ tenant, seq: head }: Omit<Head, "hash">, number: number): Promise<Block | undefined> {
    const [key, base] = [blockKey(tenant, number), number * BLOCK];
    const [row, anchor] = await this.#store.get([key, anchorKey(tenant)]);
    const old = this.#opened(key, row);
    const [after, end] = [old?.through ?? base, Math.min(head, base + BLOCK)];
    const entries = after < end ? await this.#store.entries({ tenant, after, before: end + 1, limit: BLOCK }) : [];
    if (entries.length === 0) return old;
    const lines = new Map(old?.text.split("\n").map((line) => line.split("\t") as [string, string]));
    const times = [...(old?.times ?? [])];
    let start = old?.start;
    for (const entry of entries) {
      const [{ at, terms }, place] = [await this.#describe(entry), entry.seq - base - 1];
      start ??= at;
      times[place] = at - start;
      for (const term of new Set(terms)) lines.set(term, (lines.get(term) ?? "") + String.fromCharCode(FIRST + place));
    }
    const text = [...lines].map(([term, places]) => (term ? `\n${term}\t${places}` : "")).join("");
    const block = { through: (entries.at(-1) as Entry).seq, times, start: start as number, text };
    if (entries.length >= WORTH_SAVING / 4) {
      const put = new Map([[key, `"${this.#keys.seal(block, `${key} 1`)}"`]]);
      // After a prune, this would bring back the names in its records.
      const expect = new Map([[anchorKey(tenant), anchor]]);
      // A store that can only be read can still be searched.
      await this.#store.commit({ expect, put, tenant: "", records: [], durable: false }).catch(() => {});
    }
    return block;
  }

  /** Takes note of a log's new head. No call waits for the indexing, which is done a little later, between other work. */
  grown({ tenant, seq }: Head): void {
    const log = this.#written.get(tenant) ?? { done: seq - 1, head: seq };
    this.#written.set(tenant, log);
    log.head = seq;
    this.#timer ??= setTimeout(() => this.catchUp(), SOON).unref();
  }

  catchUp(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const work = async (): Promise<void> => {
      for (const [tenant, log] of this.#written) {
        const { done, head: seq } = log;
        if (Math.floor(seq / WORTH_SAVING) <= Math.floor(done / WORTH_SAVING)) continue;
        log.done = seq;
        for (let number = blockOf(done + 1); number <= blockOf(seq); number++) {
          await giveWay();
          await this.block({ tenant, seq }, number);
        }
      }
    };
    // What is left undone here, the next search does.
    this.#working = this.#working.then(work).catch(() => {});
    return this.#working;
  }
}
