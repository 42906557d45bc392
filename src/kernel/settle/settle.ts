/** `settle`: labels what came back from a call, and hands it over once the context's new label is durable. */

import type { LabelTree } from "../../core/deliver.ts";
import { deliver, type Makers } from "../../core/deliver.ts";
import { BOTTOM, join, joinAll, type Label } from "../../core/label.ts";
import { joinIntoEveryPart, wholeLabel } from "../../core/labelled.ts";
import { isWhollyHidden } from "../../core/reveal.ts";
import { emptyMap, setKey } from "../../data/data.ts";
import { refusalOf } from "../../explain/refusal.ts";
import { toolName } from "../../explain/wording.ts";
import { placeKinds } from "../admit/shared-use.ts";
import type { Provenance } from "../modes.ts";
import { type Attempt, raise, withContext } from "../state/contexts.ts";
import { inOrder, type Session } from "../state/engine.ts";
import { newHandle } from "../state/handles.ts";
import type { Stored } from "../state/label-store.ts";
import { recall } from "../state/places.ts";
import { type CallOutcome, recordId } from "../state/records.ts";
import { dependOn } from "../state/shared-state.ts";
import type { Transaction } from "../state/transaction.ts";
import type { Delivered, Handle, Refused, Return, Ticket } from "../types.ts";
import { type Arrival, keepOutcome, leavesNothing } from "./keep-outcome.ts";
import { classified, dataOf, labelOutcome, receiversOf, succeeded } from "./label-outcome.ts";
import { type Pending, pendingOf } from "./ticket.ts";
import { whyWithheld } from "./why-withheld.ts";

/**
 * With `failed`, the value is the tool's error. A tracker also gets `labels`, which leaves out the control label and the
 * arguments': it joins those itself, and `inEveryPart`, into every part.
 */
export type Settled =
  (Delivered & { readonly failed?: true; readonly labels?: LabelTree; readonly inEveryPart?: Label }) | Refused;

const MAKERS: Makers = {
  handle: newHandle,
  object(entries) {
    const object = emptyMap(entries[0]?.[0]);
    for (const [key, item] of entries) setKey(object, key, item);
    return object;
  },
};

function withheld({ engine }: Session, { contract, decision }: Pending): Refused {
  const text = `the call ran, but its result from ${toolName(contract.key)} may not be read here, or its readers could not be found out`;
  const checks = {
    operation: "pass",
    destination: "pass",
    readers: "fail",
    purpose: "pass",
    conditions: "pass",
  } as const;
  const failures = [{ check: "readers", code: "unreadable_result", text, source: contract.key } as const];
  const policy = engine.rules.policy.version;
  return {
    ok: false,
    refusal: refusalOf(
      { verdict: "deny", tool: contract.key, checks, failures, remedies: [], policy, decision },
      "had its result withheld",
    ),
  };
}

function recordOutcome(
  { engine, tenant }: Session,
  tx: Transaction,
  arrival: Arrival,
  relatedLabels: readonly Stored[],
  endorsed?: CallOutcome["endorsed"],
): void {
  const {
    pending: { decision, record },
    outcome: returned,
    delivery,
    inputs,
  } = arrival;
  const isChunk = "chunk" in returned;
  if (!engine.journal.logs || (isChunk && tx.put.size === 0)) return;
  const outcome: CallOutcome = {
    status: isChunk ? "chunk" : !delivery ? "withheld" : succeeded(returned) ? "ok" : "error",
    label: engine.labels.saveAsDifference(tx, delivery?.label ?? BOTTOM, relatedLabels),
    withheld: delivery?.withheld || undefined,
    hidden: delivery?.hidden.length || undefined,
    behindHandles: delivery?.hidden.length
      ? engine.labels.saveAsDifference(
          tx,
          joinAll([arrival.returned.labels.stated, ...delivery.hidden.map(({ label }) => label)]),
          relatedLabels,
        )
      : undefined,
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

/** Another context, or a fork or plan of this one, may have written to a place while the tool read it. */
async function recallAgain(
  attempt: Attempt,
  { contract, control, decision, recalls }: Pending,
): ReturnType<typeof recall> {
  const { session, tx, context } = attempt;
  const cause = { decision, tool: contract.key, at: Date.now() };
  const learnt = await dependOn(attempt, placeKinds(contract.recalls), control ?? context.stored.label, cause);
  raise(session.engine, tx, context, learnt, cause);
  const found = await recall(attempt, recalls);
  return { ...found, label: join(found.label, learnt) };
}

export async function settle(
  session: Session,
  ticket: Ticket,
  reported: Return,
  provenance: Provenance,
): Promise<Settled> {
  const { engine, tenant, principal, purpose } = session;
  const { journal, rules } = engine;
  const pending = pendingOf(session, ticket);
  const { contract, control, record } = pending;
  const outcome = classified(reported);
  pending.settled = !("chunk" in outcome);
  const onBehalfOf = { engine, rules, principal, purpose, keysLabel: control && join(control, pending.argumentsLabel) };
  let root = await labelOutcome(onBehalfOf, pending, outcome, provenance);
  let inputs = provenance.kind === "computed" ? provenance.inputs : undefined;
  let relatedLabels: readonly Stored[] = [];
  if (pending.recalls.length > 0 && (!contract.returns.status || "error" in outcome)) {
    const { label, parts, decisions } = await withContext(session, (attempt) => recallAgain(attempt, pending));
    root = joinIntoEveryPart(root, label);
    relatedLabels = parts;
    if (decisions.length > 0) inputs = decisions;
  }
  pending.wholeLabel = () => joinAll([wholeLabel(root), root.base, pending.argumentsLabel]);
  const { handover, hide, argumentsLabel } = pending;
  const returned = { labels: root, data: dataOf(outcome), isError: "error" in outcome, handover, hide, argumentsLabel };
  const parties = handover === "whole" ? [] : await receiversOf(session, onBehalfOf, returned);
  const use = { purpose, now: Date.now() };
  const delivery = deliver(returned, parties, use, MAKERS);
  const arrival = { pending, outcome, returned, delivery, provenance, inputs };

  if (leavesNothing(arrival))
    await journal.transact(tenant, async (tx) => recordOutcome(session, tx, arrival, relatedLabels));
  else {
    await inOrder(session, () =>
      withContext(session, async (attempt) => {
        const endorsed = await keepOutcome(attempt, arrival);
        recordOutcome(session, attempt.tx, arrival, [attempt.context.stored, ...relatedLabels], endorsed);
      }),
    );
  }
  // A read's record may have been put off while its tool ran, but no data is handed over without it.
  if (record) await journal.written(tenant, record);
  if (!delivery) return withheld(session, pending);
  const acknowledgement = (pending.saysDone && isWhollyHidden(delivery)) || undefined;
  return {
    ok: true,
    value: acknowledgement ? "done" : delivery.value,
    rebuilt: delivery.withheld + delivery.hidden.length > 0,
    withheld: delivery.withheld,
    ...(delivery.withheld > 0 && { whyWithheld: whyWithheld(rules, delivery.withheldLabels, parties, use) }),
    hidden: delivery.hidden.map(({ handle, field }) => ({
      handle: handle as Handle,
      tool: contract.key,
      field,
      acknowledgement,
    })),
    ...("error" in outcome && { failed: true }),
    ...(pending.handover === "to-tracker" && { labels: delivery.tree, inEveryPart: root.inEveryPart }),
  };
}
