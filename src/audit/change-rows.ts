/** Changes many rows, a few in each commit, while other processes go on using them. */

import { PLANS } from "../plan/pause.ts";
import { type Engine, type LabelId, NO_TENANT, rowsUnder } from "./archive.ts";

type Test<T> = (row: T, key: string) => boolean | Promise<boolean>;

/** So that no guarded call waits long. */
const AT_ONCE = 200;

/**
 * `change` gives the very row that it was given to leave it, `undefined` to delete it, or the row to write. It is asked
 * again in the transaction, since a row may have moved. Gives how many rows it changed.
 */
export async function changeRows<T>(
  { store, journal }: Engine,
  prefix: string,
  change: (row: T, key: string) => unknown,
): Promise<number> {
  const commit = (keys: readonly string[]): Promise<number> =>
    journal.transact(NO_TENANT, async (tx) => {
      for (const [i, row] of (await tx.readAll<T>(keys)).entries()) {
        const changed = row === undefined ? row : await change(row, keys[i] as string);
        if (changed !== row) tx.write(keys[i] as string, changed);
      }
      return tx.put.size;
    });
  const batch: string[] = [];
  let count = 0;
  for await (const [key, row] of rowsUnder<T>(store, prefix))
    if ((await change(row, key)) !== row && batch.push(key) === AT_ONCE) count += await commit(batch.splice(0));
  return count + (await commit(batch));
}

/** The very row, if it has that value already. */
export const withField = <T, K extends keyof T>(row: T, field: K, value: T[K]): T =>
  row[field] === value ? row : { ...row, [field]: value };

export const removeRows = <T>(engine: Engine, prefix: string, test: Test<T>): Promise<number> =>
  changeRows<T>(engine, prefix, async (row, key) => ((await test(row, key)) ? undefined : row));

/** What a model's fork needs to go on, under the id of its parent's context. */
export const FORKS = "paused/fork/";

interface Turn {
  readonly label: LabelId;
  readonly at: number;
  readonly sealed?: string;
}

/** The proxy's turns lose their content and keep their rows, by which a chat that comes back gets its label. */
export const emptySealed = (engine: Engine, test: Test<Turn>): Promise<number> =>
  changeRows<Turn>(engine, "thread/", async (row, key) =>
    row.sealed && (await test(row, key)) ? { ...row, sealed: "" } : row,
  );

/**
 * A paused plan holds its results and their labels sealed, so neither can be tightened or pruned while it may go on.
 * Each is left as one whose process died. Deleting it would let the same code run its effects a second time.
 */
export const stopPlans = (engine: Engine, scope: string, before = Number.POSITIVE_INFINITY): Promise<number> =>
  changeRows<{ state: string; at: number }>(engine, PLANS + scope, (row) =>
    row.state === "paused" && row.at < before ? { state: "running", at: row.at, sealed: "" } : row,
  );
