/** How long a store keeps its records and content. The setting is the store's, and any process that lasts applies it. */
import { type Engine, NO_CONTEXT, NO_TENANT } from "./archive.ts";
import { searchIndexOf } from "./search-terms.ts";
import { DAY } from "./time.ts";

interface Retention {
  readonly days: number;
  /** When a process last began to prune by it. */
  readonly applied?: number;
}

const KEY = "retention";
const LOOKS_EVERY = 10 * 60_000;

export const retainedDays = ({ journal }: Engine): Promise<number | undefined> =>
  journal.transact(NO_TENANT, async (tx) => (await tx.read<Retention>(KEY))?.days);

/** Without `days`, everything is kept. */
export function retain({ journal }: Engine, days: number | undefined, by: string): Promise<void> {
  return journal.transact(NO_TENANT, async (tx) => {
    tx.write(KEY, days === undefined ? undefined : ({ days } satisfies Retention));
    tx.event(NO_CONTEXT, "retain", by, { days });
  });
}

/** Prunes, unless this process or another has done so within a day. */
export async function applyRetention(engine: Engine): Promise<void> {
  const days = await engine.journal.transact(NO_TENANT, async (tx) => {
    const row = await tx.read<Retention>(KEY);
    if (!row || Math.abs(Date.now() - (row.applied ?? 0)) < DAY) return undefined;
    tx.write(KEY, { ...row, applied: Date.now() } satisfies Retention);
    return row.days;
  });
  if (days === undefined) return;
  await (await import("./prune.ts")).prune(engine, Date.now() - days * DAY, "service:retention");
  await engine.store.scrub?.(false);
}

/** Keeps the search index up to date, and applies the setting. Gives the function that stops the pruning. */
export function startUpkeep(engine: Engine): () => void {
  engine.journal.index = searchIndexOf(engine);
  const warn = ({ message }: Error): void => process.emitWarning(`mayflow could not prune its store. ${message}`);
  const timer = setInterval(() => applyRetention(engine).catch(warn), LOOKS_EVERY).unref();
  return () => clearInterval(timer);
}
