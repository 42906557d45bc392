/** `settle`: labels what came back from a call, and hands it over once the context's new label is durable. */

import type { LabelTree } from "../../core/deliver.ts";
import { deliver, type Makers } from "../../core/deliver.ts";
import { MayflowError } from "../../core/errors.ts";
import { atLeast, BOTTOM, join, joinAll, type Label } from "../../core/label.ts";
import { joinIntoEveryPart, wholeLabel } from "../../core/labelled.ts";
import { isWhollyHidden } from "../../core/reveal.ts";
import { emptyMap, setKey } from "../../data/data.ts";
import { giveWay } from "../../data/give-way.ts";
import { resultWithheld, whyWithheld } from "../../explain/withheld.ts";
import type { Stored } from "../../store/label-store.ts";
import { placeKinds } from "../admit/shared-use.ts";
import { BY_CONTRACT, type Provenance } from "../modes.ts";
import { type Attempt, raise, withContext, withContextInOrder } from "../state/contexts.ts";
import { actingFor, type Session } from "../state/engine.ts";
import { loadValues, newHandle } from "../state/handles.ts";
import { type Recalled, recall } from "../state/places.ts";
import { raiseByFailure } from "../state/raise-context.ts";
import { dependOn } from "../state/shared-state.ts";
import type { Delivered, Handle, Refused, Return, Ticket } from "../types.ts";
import { keepOutcome, leavesNothing } from "./keep-outcome.ts";
import { classified, dataOf, labelOutcome, receiversOf } from "./label-outcome.ts";
import { hiddenLabel, recordOutcome } from "./record-outcome.ts";
import { type Pending, pendingOf } from "./ticket.ts";

/**
 * With `failed`, the value is the tool's error. A tracker also gets `labels`, which leaves out the control label and the
 * arguments': it joins those itself, and `inEveryPart`, into every part.
 */
export type Settled =
  (Delivered & { readonly failed?: true; readonly labels?: LabelTree; readonly inEveryPart?: Label }) | Refused;

const MANY_PARTS = 1000;

const MAKERS: Makers = {
  handle: newHandle,
  object(entries) {
    const object = emptyMap(entries[0]?.[0]);
    for (const [key, item] of entries) setKey(object, key, item);
    return object;
  },
};

/** Another context, or a fork or plan of this one, may have written to a place while the tool read it. */
async function recallAgain(attempt: Attempt, { contract, control, decision, recalls }: Pending): Promise<Recalled> {
  const { engine, tx, context } = attempt;
  const cause = { decision, tool: contract.key, at: Date.now() };
  const learnt = await dependOn(attempt, placeKinds(contract.recalls), control ?? context.stored.label, cause);
  raise(engine, tx, context, learnt, cause);
  const found = await recall(attempt, recalls, control ?? context.stored.label);
  return { ...found, label: join(found.label, learnt) };
}

export async function settle(
  session: Session,
  ticket: Ticket,
  reported: Return,
  provenance: Provenance,
): Promise<Settled> {
  const { engine, tenant, purpose } = session;
  const { journal, rules } = engine;
  const pending = pendingOf(session, ticket);
  const { contract, control, record } = pending;
  const outcome = classified(reported);
  pending.settled = !("chunk" in outcome);
  const chosenUnder = control ?? (await withContext(session, async ({ context }) => context.stored.label));
  const onBehalfOf = actingFor(engine, session, join(chosenUnder, pending.argumentsLabel));
  let root = await labelOutcome(onBehalfOf, pending, outcome, provenance);
  // Each step on a very large result is long, so other conversations get a turn between them.
  const isLarge = (root.parts?.size ?? 0) > MANY_PARTS;
  if (isLarge) await giveWay();
  let inputs = provenance.kind === "computed" ? provenance.inputs : undefined;
  let relatedLabels: readonly Stored[] = [];
  if (pending.recalls.length > 0 && (!contract.returns.status || "error" in outcome)) {
    const { label, telling, parts, decisions } = await withContext(session, (attempt) => recallAgain(attempt, pending));
    root = joinIntoEveryPart(root, label);
    pending.labelDependsOnSecret ||= telling !== BOTTOM;
    pending.hasReadStored = label.restrictions.length > 0 || !atLeast(label.trust, "verified");
    relatedLabels = parts;
    if (decisions.length > 0) inputs = decisions;
  }
  pending.wholeLabel = () => joinAll([wholeLabel(root), root.base, pending.argumentsLabel]);
  const { handover, hide, argumentsLabel } = pending;
  // A tool that finds nothing may give nothing. That too goes behind the handle, or its absence would tell of it.
  const data = hide ? (dataOf(outcome) ?? null) : dataOf(outcome);
  const returned = { labels: root, data, isError: "error" in outcome, handover, hide, argumentsLabel };
  const parties = handover === "whole" ? [] : await receiversOf(session, onBehalfOf, returned);
  if (isLarge) await giveWay();
  const use = { purpose, now: Date.now() };
  const delivery = deliver(returned, parties, use, MAKERS);
  const arrival = { pending, outcome, returned, delivery, provenance, inputs };
  if (isLarge) await giveWay();

  if (leavesNothing(arrival))
    await journal.transact(tenant, async (tx) => recordOutcome(session, tx, arrival, relatedLabels));
  else {
    await withContextInOrder(session, async (attempt) => {
      const endorsed = await keepOutcome(attempt, arrival);
      recordOutcome(session, attempt.tx, arrival, [attempt.context.stored, ...relatedLabels], endorsed);
    }).catch(async (error) => {
      // That a value is too large or too odd to be kept tells of it.
      if (!(error instanceof MayflowError) || error.code === "bad_value")
        await raiseByFailure(
          session,
          joinAll([control ?? BOTTOM, argumentsLabel, hiddenLabel(arrival)]),
          contract.key,
          pending.decision,
        );
      throw error;
    });
  }
  // A read's record may have been put off while its tool ran, but no data is handed over without it.
  if (record) await journal.written(tenant, record);
  if (!delivery) return resultWithheld(rules, contract.key, pending.decision);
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

/** `settle`, for a caller that shows a model all that it gives. A handle for each chunk tells how many chunks there are. */
export async function settleShown(session: Session, ticket: Ticket, outcome: Return): Promise<Settled> {
  const settled = await settle(session, ticket, outcome, BY_CONTRACT);
  if (!("chunk" in outcome && settled.ok)) return settled;
  const whole = settled.hidden.find(({ handle, acknowledgement }) => acknowledgement || handle === settled.value);
  const values = whole ? await withContext(session, (attempt) => loadValues(attempt, [whole.handle])) : [];
  for (const [, { label, tool }] of values) await raiseByFailure(session, label, tool, ticket.decision);
  return settled;
}
