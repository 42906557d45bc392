/** Several changes, merged into one, with the outcome that they would have had one after another. */
import type { Change, Rows } from "../store.ts";

export interface Batch extends Omit<Change, "tenant" | "durable" | "tree"> {
  /** How many of the records, which keep the changes' order, go to each tenant's log. */
  readonly counts: ReadonlyMap<string, number>;
  /** For each change, whether its rows were as it had read them. */
  readonly accepted: readonly boolean[];
}

/**
 * `stored` has the rows whose values are known. Any other is taken to be as its first reader saw it. Changes of several
 * tenants must come a tenant at a time, and neither prune nor sign.
 */
export function merge(changes: readonly Change[], stored: Rows = new Map()): Batch {
  const expect: Rows = new Map();
  const put: Rows = new Map();
  const accepted = changes.map((change) => {
    for (const [key, value] of change.expect) {
      const known = [put, expect, stored].find((rows) => rows.has(key));
      if (known && known.get(key) !== value) return false;
    }
    for (const [key, value] of change.expect) if (!put.has(key)) expect.set(key, value);
    for (const [key, value] of change.put) put.set(key, value);
    return true;
  });
  const made = changes.filter((_, i) => accepted[i]);
  const counts = new Map<string, number>();
  for (const { tenant, records } of made) counts.set(tenant, (counts.get(tenant) ?? 0) + records.length);
  return {
    accepted,
    counts,
    expect,
    put,
    records: made.flatMap(({ records }) => records),
    prune: Math.max(0, ...made.map(({ prune = 0 }) => prune)),
    // One signature of the last head covers every record before it.
    checkpoint: made.findLast(({ checkpoint }) => checkpoint)?.checkpoint,
  };
}
