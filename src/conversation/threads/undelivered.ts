/**
 * A reply whose calls were admitted has spent their grants and limits. If it never reached its client, the retry gets
 * that same reply. Two chats that merely ask the same must not, or one approval would run two calls.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Entry, Wire } from "./entry.ts";
import type { Content, Key, Rows } from "./rows.ts";

export interface Answer {
  readonly entries: readonly Entry[];
  /** The provider's envelope of each round: its id, its usage, and why it ended. */
  readonly envelopes: readonly Wire[];
}

type Row = Content & { readonly at: number; readonly wasSent?: boolean };

/** A reply younger than this may still be on its way out, from this node or another. */
const ON_ITS_WAY = 1000;
const LASTS = 10 * 60_000;

/** `isRetry` is the client's own word that it got no answer to this request, whatever we sent. */
export async function takeUndelivered(rows: Rows, key: Key<"reply">, isRetry: boolean): Promise<Answer | undefined> {
  for (;;) {
    const found = await rows.table.change(async (table) => {
      const row = (await table.read(key)) as Row | undefined;
      if (!row) return undefined;
      const age = Date.now() - row.at;
      if (!row.wasSent && Math.abs(age) < ON_ITS_WAY) return "soon";
      const isOwed = age < LASTS && (isRetry || !row.wasSent);
      table.write(key, isOwed ? { ...row, at: Date.now(), wasSent: false } : undefined);
      return isOwed ? row : undefined;
    });
    if (found !== "soon") return rows.unseal<Answer>(found);
    await sleep(ON_ITS_WAY / 20);
  }
}

export function markSent(rows: Rows, key: Key<"reply">): Promise<void> {
  return rows.table.change(async (table) => {
    const row = (await table.read(key)) as Row | undefined;
    if (row) table.write(key, { ...row, wasSent: true });
  });
}
