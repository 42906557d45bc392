/** Changes many rows, a few in each commit, while other processes go on using them. */
import type { Engine } from "../kernel/state/engine.ts";
import { NO_TENANT } from "../kernel/state/journal.ts";
import type { LabelId } from "../kernel/state/records.ts";
import { rowsUnder } from "../kernel/state/rows.ts";
import type { Transaction } from "../kernel/state/transaction.ts";
import { PLANS } from "../plan/pause.ts";

type Test<T> = (row: T, key: string) => boolean | Promise<boolean>;

/** So that no guarded call waits long. */
const AT_ONCE = 200;

/** Gives how many rows passed the test. It is made again in the transaction, since a row may have moved. */
export async function changeRows<T>(
  { store, journal }: Engine,
  prefix: string,
  test: Test<T>,
  change: (tx: Transaction, key: string, row: T) => void,
): Promise<number> {
  const commit = (keys: readonly string[]): Promise<number> =>
    journal.transact(NO_TENANT, async (tx) => {
      let changed = 0;
      for (const [i, row] of (await tx.readAll<T>(keys)).entries()) {
        if (row === undefined || !(await test(row, keys[i] as string))) continue;
        change(tx, keys[i] as string, row);
        changed++;
      }
      return changed;
    });
  const batch: string[] = [];
  let count = 0;
  for await (const [key, row] of rowsUnder<T>(store, prefix))
    if ((await test(row, key)) && batch.push(key) === AT_ONCE) count += await commit(batch.splice(0));
  return batch.length > 0 ? count + (await commit(batch)) : count;
}

export const removeRows = <T>(engine: Engine, prefix: string, test: Test<T>): Promise<number> =>
  changeRows(engine, prefix, test, (tx, key) => tx.write(key, undefined));

interface Turn {
  readonly label: LabelId;
  readonly at: number;
  readonly sealed?: string;
}

/** The proxy's turns lose their content and keep their rows, by which a chat that comes back gets its label. */
export const emptySealed = (engine: Engine, test: Test<Turn>): Promise<number> =>
  changeRows<Turn>(
    engine,
    "thread/",
    (row, key) => !!row.sealed && test(row, key),
    (tx, key, row) => tx.write(key, { ...row, sealed: "" }),
  );

/**
 * A paused plan holds its results and their labels sealed, so neither can be tightened or pruned while it may go on.
 * Each is left as one whose process died. Deleting it would let the same code run its effects a second time.
 */
export const stopPlans = (engine: Engine, scope: string, before = Number.POSITIVE_INFINITY): Promise<number> =>
  changeRows<{ state: string; at: number }>(
    engine,
    PLANS + scope,
    ({ state, at }) => state === "paused" && at < before,
    (tx, key, { at }) => tx.write(key, { state: "running", at, sealed: "" }),
  );
