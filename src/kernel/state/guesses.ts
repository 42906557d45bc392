/**
 * Rows as this process last saw them in a remote store. A transaction may start from one and so save a round trip, since
 * its commit fails if the row has moved. Nothing may come of such a transaction unless it commits.
 */
import type { Change } from "../../store/store.ts";

const MOST = 50_000;

export class Guesses {
  readonly #rows = new Map<string, string | undefined>();

  get(key: string): string | undefined {
    return this.#rows.get(key);
  }

  /** Takes note of a row that a transaction has read. */
  saw(key: string, { expect }: Pick<Change, "expect">): void {
    if (this.#rows.size >= MOST) this.#rows.clear();
    this.#rows.set(key, expect.get(key));
  }

  /** Brings the rows that it knows up to date with a commit. */
  wrote({ put }: Pick<Change, "put">): void {
    for (const [key, value] of put) if (this.#rows.has(key)) this.#rows.set(key, value);
  }
}
