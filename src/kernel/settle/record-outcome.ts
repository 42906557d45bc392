/** An outcome as the log holds it: in its decision's record if that has yet to be written, and otherwise in its own. */
import { BOTTOM, joinAll, type Label } from "../../core/label.ts";
import type { Stored } from "../../store/label-store.ts";
import { type CallOutcome, type LabelId, recordId } from "../../store/records.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { Session } from "../state/engine.ts";
import type { Arrival } from "./keep-outcome.ts";
import { succeeded } from "./label-outcome.ts";

/** The label of all that is behind a result's handles, apart from the arguments' own. */
export const hiddenLabel = ({ returned, delivery }: Arrival): Label =>
  joinAll([returned.labels.stated, ...(delivery?.hidden ?? []).map(({ label }) => label)]);

export function recordOutcome(
  { engine, tenant }: Session,
  tx: Transaction,
  arrival: Arrival,
  relatedLabels: readonly Stored[],
  endorsed?: CallOutcome["endorsed"],
): void {
  const { pending, outcome: returned, delivery, inputs } = arrival;
  const { decision, record } = pending;
  const save = (label: Label): LabelId => engine.labels.saveAsDifference(tx, label, relatedLabels);
  const isChunk = "chunk" in returned;
  if (!engine.journal.logs || (isChunk && tx.put.size === 0)) return;
  const outcome: CallOutcome = {
    status: isChunk ? "chunk" : !delivery ? "withheld" : succeeded(returned) ? "ok" : "error",
    label: save(delivery?.label ?? BOTTOM),
    withheld: delivery?.withheld || undefined,
    hidden: delivery?.hidden.length || undefined,
    behindHandles: delivery?.hidden.length ? save(hiddenLabel(arrival)) : undefined,
    endorsed,
  };
  if (!isChunk && !inputs && record && tx.put.size === 0 && engine.journal.isWaiting(tenant, record)) {
    record.outcome = outcome;
    return;
  }
  const id = `${decision}.${isChunk ? recordId("").slice(1) : "end"}`;
  tx.records.push({ kind: "outcome", id, at: Date.now(), decision, outcome, inputs });
  tx.lazy = true;
}
