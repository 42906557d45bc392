/** Retention of the threads' rows. A chat whose rows have gone comes back as text of unknown origin. */
import { type IndexNode, writtenAt } from "./label-index.ts";

/** What stays of a row once all that is older than `before` goes: the row itself, a smaller one, or nothing. */
export function prunedRow(row: unknown, before: number): unknown {
  const { at = 0, entries, hasChildren } = row as Partial<IndexNode> & { readonly at?: number };
  if (entries === undefined) return at < before ? undefined : row;
  const kept = entries
    .split(" ")
    .filter((entry) => writtenAt(entry) >= before)
    .join(" ");
  if (kept === entries) return row;
  return kept || hasChildren ? { entries: kept, hasChildren } : undefined;
}
