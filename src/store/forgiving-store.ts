/**
 * A store for a process that only observes, where no call may fail for want of a record. A change that the store does not
 * take waits in memory, and is tried again in order. Never enforce a policy on it: such a change is not durable.
 */
import { MayflowError } from "../core/errors.ts";
import type { Change, Rows, Store } from "./store.ts";

const RETRY_AFTER = 30_000;
const MOST_KEPT = 20_000;

/** `store` must be a plain object, as `checkedStore` gives. */
export function forgivingStore(store: Store, warn: (message: string) => void): Store {
  const waiting: Change[] = [];
  const unwritten: Rows = new Map();
  /** The rows in recent use, for when the store cannot even be read. */
  const recent: Rows = new Map();
  let retryAt = 0;
  let hasGivenUp = false;

  function keep(rows: Rows, entries: Change["put"]): void {
    for (const [key, value] of entries) {
      rows.delete(key);
      rows.set(key, value);
    }
    for (const key of rows.keys()) if (rows.size <= MOST_KEPT || !rows.delete(key)) break;
  }

  function failed(error: unknown): undefined {
    if (!(error instanceof MayflowError)) throw error;
    if (retryAt === 0) warn(`${error.message} Calls go on, since mayflow only observes; their records wait in memory.`);
    retryAt = Date.now() + RETRY_AFTER;
  }

  function giveUp(why: string): void {
    hasGivenUp = true;
    warn(`${why} Nothing more is recorded until a restart.`);
  }

  async function catchUp(): Promise<void> {
    retryAt = Number.POSITIVE_INFINITY;
    for (; waiting[0]; waiting.shift()) {
      const written = await store.commit(waiting[0]).catch(failed);
      if (written === undefined) return;
      // To write it anyway could lower a label that another process has raised since.
      if (!written) return giveUp("Another process has changed the store meanwhile.");
    }
    unwritten.clear();
    retryAt = 0;
  }

  return {
    ...store,
    // It would miss the labels that wait in memory.
    chain: undefined,
    list: async (prefix, page) => (await store.list(prefix, page).catch(failed)) ?? [],
    async get(keys) {
      const values = await store.get(keys).catch(failed);
      if (values) keep(recent, new Map(keys.map((key, i) => [key, values[i]])));
      return keys.map((key, i) => (unwritten.has(key) ? unwritten.get(key) : values ? values[i] : recent.get(key)));
    },
    async commit(change) {
      if (waiting.length > 0 && !hasGivenUp && Date.now() >= retryAt) await catchUp();
      const written = waiting.length > 0 ? undefined : await store.commit(change).catch(failed);
      if (written !== false) keep(written ? recent : unwritten, change.put);
      if (written === undefined && !hasGivenUp && waiting.push(change) > MOST_KEPT)
        giveUp("Too many records are waiting.");
      return written ?? true;
    },
    async close() {
      if (waiting.length > 0 && !hasGivenUp) await catchUp();
      if (waiting.length > 0) warn("Some observed calls were not recorded.");
      await store.close();
    },
  };
}
