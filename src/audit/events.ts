/** What people did: how a request was answered, and when a context was reset. The caller decides who may see it. */

import { BLOCK } from "../store/search-index.ts";
import type { Engine, EventRecord } from "./archive.ts";
import { scan } from "./log.ts";
import { indexedPages, term } from "./narrow.ts";

export interface Act {
  readonly act: "approve" | "reject" | "revoke" | "reset";
  readonly by: string;
  readonly at: number;
}

/** The acts on one request or one context, by its id, in order. `first` starts the id of its first record. */
export async function actsOn(engine: Engine, tenant: string, subject: string, first = subject): Promise<Act[]> {
  const [head] = await engine.store.entries({ tenant, descending: true, limit: 1 });
  const [start] = await engine.store.entries({ prefix: first, limit: 1 });
  // Records reach a log only nearly in the order of their ids.
  const from = start?.tenant === tenant ? Math.max(0, start.seq - BLOCK) : 0;
  const texts = ["approve", "reject", "revoke", "reset"].map((act) => term(`${act} ${subject}`));
  const pages = indexedPages(engine, new Map([[tenant, head?.seq ?? 0]]), () => ({ clues: [{ texts }] }));
  const acts: Act[] = [];
  for await (const { record } of scan(pages, new Map([[tenant, from]]))) {
    const { event, by, at } = record as EventRecord;
    acts.push({ act: event as Act["act"], by, at });
  }
  return acts;
}
