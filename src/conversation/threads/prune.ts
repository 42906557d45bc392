/** Retention of the threads' rows. */

/** The indexes' rows have no age, and stay: they hold no content, and old words may always be pasted into a new chat. */
export function prunedRow(row: unknown, before: number): unknown {
  const { at } = row as { readonly at?: number };
  return at !== undefined && at < before ? undefined : row;
}
