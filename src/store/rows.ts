/** Reads any number of rows, a page at a time. */
import { giveWay } from "../data/give-way.ts";
import { PAGE, type Store } from "./store.ts";
import { parseRow } from "./transaction.ts";

/** The rows whose key starts with `prefix`, in order of key, as they are stored. */
export async function* pagesOfRows(store: Store, prefix = "", from = ""): AsyncGenerator<[string, string][]> {
  for (let after: string | undefined = from; after !== undefined; ) {
    if (after !== from) await giveWay();
    const page: [string, string][] = await store.list(prefix, { after, limit: PAGE });
    yield page;
    after = page[PAGE - 1]?.[0];
  }
}

export async function* rowsUnder<T>(store: Store, prefix: string, from = ""): AsyncGenerator<[key: string, row: T]> {
  for await (const page of pagesOfRows(store, prefix, from))
    for (const [key, text] of page) yield [key, parseRow<T>(key, text) as T];
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}
