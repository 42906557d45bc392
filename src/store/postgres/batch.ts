/** Several changes to one tenant's log, merged into one, with the outcome that they would have had one after another. */
import { type Change, type Entry, type Head, link } from "../store.ts";

type Rows = Map<string, string | undefined>;

export interface Batch {
  /** For each change, whether its rows were as it had read them. */
  readonly accepted: readonly boolean[];
  readonly base: Head;
  readonly head: Head;
  readonly expect: Rows;
  readonly put: Rows;
  /** Only this log's commits write that row, so the log's lock covers it. */
  readonly checkpoint?: readonly [key: string, value: string];
  readonly entries: readonly Entry[];
  readonly prune: number;
}

/**
 * `stored` has the rows whose values are known; any other is taken to be as its first reader saw it. `logged` has the
 * records that are in the log already.
 */
export function merge(
  changes: readonly Change[],
  base: Head,
  stored: Rows = new Map(),
  logged: ReadonlySet<string> = new Set(),
): Batch {
  const expect: Rows = new Map();
  const put: Rows = new Map();
  const entries: Entry[] = [];
  let head = base;
  let prune = 0;
  let checkpoint: Change["checkpoint"];
  const accepted = changes.map((change) => {
    for (const [key, value] of change.expect) {
      const known = [put, expect, stored].find((rows) => rows.has(key));
      if (known && known.get(key) !== value) return false;
    }
    for (const [key, value] of change.expect) if (!put.has(key)) expect.set(key, value);
    for (const [key, value] of change.put) put.set(key, value);
    for (const { id, body } of change.records) {
      if (logged.has(id)) continue;
      const entry = link(head, id, body);
      entries.push(entry);
      head = entry;
    }
    prune = Math.max(prune, Math.min(change.prune ?? 0, head.seq - 1));
    checkpoint = change.checkpoint ?? checkpoint;
    return true;
  });
  // One signature of the last head covers every record before it.
  return { accepted, base, head, expect, put, checkpoint: checkpoint?.(head), entries, prune };
}
