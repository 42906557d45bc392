/** Rows in memory and no log: for deciding recorded runs, which must leave no state. */
import type { Change, Entry, Head, Store } from "./store.ts";

export class MemoryStore implements Store {
  readonly #rows = new Map<string, string>();

  async get(keys: readonly string[]): Promise<(string | undefined)[]> {
    return keys.map((key) => this.#rows.get(key));
  }

  async list(prefix: string, { after = "", limit = Number.MAX_SAFE_INTEGER } = {}): Promise<[string, string][]> {
    const rows = [...this.#rows].filter(([key]) => key.startsWith(prefix) && key > after);
    return rows.sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, limit);
  }

  async commit({ expect, put }: Change): Promise<boolean> {
    for (const [key, value] of expect) if (this.#rows.get(key) !== value) return false;
    for (const [key, value] of put) {
      if (value === undefined) this.#rows.delete(key);
      else this.#rows.set(key, value);
    }
    return true;
  }

  async entries(): Promise<Entry[]> {
    return [];
  }

  async heads(): Promise<Head[]> {
    return [];
  }

  async close(): Promise<void> {
    this.#rows.clear();
  }
}
