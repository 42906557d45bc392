/** A paused plan holds its results and their labels sealed, so neither can be tightened or pruned while it may go on. */

import type { Engine } from "../kernel/state/engine.ts";
import { NO_TENANT } from "../kernel/state/journal.ts";
import { rowsUnder } from "../kernel/state/rows.ts";
import { PLANS } from "../plan/pause.ts";

/** Leaves each as one whose process died. Deleting it would let the same code run its effects a second time. */
export async function stopPlans(engine: Engine, scope: string, before = Number.POSITIVE_INFINITY): Promise<number> {
  let count = 0;
  for await (const [key] of rowsUnder(engine.store, PLANS + scope)) {
    count += await engine.journal.transact(NO_TENANT, async (tx) => {
      const row = await tx.read<{ state: string; at: number }>(key);
      if (row?.state !== "paused" || row.at >= before) return 0;
      tx.write(key, { state: "running", at: row.at, sealed: "" });
      return 1;
    });
  }
  return count;
}
