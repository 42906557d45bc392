/** What people did: how a request was answered, and when a context was reset. The caller decides who may see it. */
import type { Engine } from "../kernel/state/engine.ts";
import type { EventRecord } from "../kernel/state/records.ts";
import { scan } from "./log.ts";
import { narrowed, term } from "./narrow.ts";

export interface Act {
  readonly act: "approve" | "reject" | "revoke" | "reset";
  readonly by: string;
  readonly at: number;
}

/** The acts on one request or one context, by its id, in order. */
export async function actsOn(engine: Engine, tenant: string, subject: string): Promise<Act[]> {
  const [head] = await engine.store.entries({ tenant, descending: true, limit: 1 });
  const texts = ["approve", "reject", "revoke", "reset"].map((act) => term(`${act} ${subject}`));
  const pages = narrowed(engine, new Map([[tenant, head?.seq ?? 0]]), () => ({ clues: [{ texts }] }));
  const acts: Act[] = [];
  for await (const { record } of scan(pages, new Map([[tenant, 0]]))) {
    const { event, by, at } = record as EventRecord;
    acts.push({ act: event as Act["act"], by, at });
  }
  return acts;
}
