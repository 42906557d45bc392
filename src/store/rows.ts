/** Reads any number of rows, a page at a time. */
import { giveWay } from "../data/give-way.ts";
import type { Store } from "./store.ts";
import { parseRow } from "./transaction.ts";

const PAGE = 200;

/** The rows whose key starts with `prefix`, in order of key. */
export async function* rowsUnder<T>(store: Store, prefix: string, from = ""): AsyncGenerator<[key: string, row: T]> {
  for (let after: string | undefined = from; after !== undefined; ) {
    if (after !== from) await giveWay();
    const page: [string, string][] = await store.list(prefix, { after, limit: PAGE });
    for (const [key, text] of page) yield [key, parseRow<T>(key, text) as T];
    after = page[PAGE - 1]?.[0];
  }
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}
