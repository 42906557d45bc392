/** What a result leaves in the store: hidden values, history, vouchers, and the context's new label. */

import type { Divided, Returned } from "../../core/deliver.ts";
import { MayflowError } from "../../core/errors.ts";
import { atLeast, BOTTOM, covers, joinAll, type Label } from "../../core/label.ts";
import { labelAt } from "../../core/labelled.ts";
import { bitsOf, endorsedAsSmall } from "../../core/loosen.ts";
import { learntFromResult } from "../../core/reveal.ts";
import { BadData, copy, TooLarge } from "../../data/data.ts";
import { needsResult } from "../../policy/rule-shape.ts";
import type { Mark } from "../../policy/types.ts";
import { type CallOutcome, madeAt } from "../../store/records.ts";
import { keepInput } from "../admit/grounding.ts";
import { markSuccess } from "../admit/history.ts";
import { markKinds } from "../admit/shared-use.ts";
import { spendBits } from "../grants/extraction-budget.ts";
import { keepVouchers } from "../grants/vouchers.ts";
import type { Provenance } from "../modes.ts";
import { type Attempt, raise } from "../state/contexts.ts";
import { storeValue } from "../state/handles.ts";
import { endSend } from "../state/sends.ts";
import { noteChange, shareFailure } from "../state/shared-state.ts";
import type { Handle, Return } from "../types.ts";
import { unlessFailing } from "../unfinished.ts";
import { dataOf, succeeded } from "./label-outcome.ts";
import type { Pending } from "./ticket.ts";

/** A labelled outcome. `delivery` is absent if all of it is withheld. */
export interface Arrival {
  readonly pending: Pending;
  readonly outcome: Return;
  readonly returned: Returned;
  readonly delivery: Divided | undefined;
  readonly provenance: Provenance;
  /** The decisions that it comes from, besides its own. */
  readonly inputs: readonly string[] | undefined;
}

/** JSON would write a map, a set or a stream as `{}`. */
function unlessLost(_key: string, value: unknown): unknown {
  if (value instanceof Map || value instanceof Set || Symbol.asyncIterator in Object(value)) throw new TypeError();
  return value;
}

/** A stored value is JSON, dates and bytes. Anything else is stored as JSON would write it. */
function storable(data: unknown): unknown {
  try {
    return copy(data);
  } catch (error) {
    if (!(error instanceof BadData)) throw error;
    const asJson = (): unknown => copy(JSON.parse(JSON.stringify(data, unlessLost)));
    const written = error instanceof TooLarge ? undefined : unlessFailing(asJson);
    if (written !== undefined) return written;
    throw new MayflowError(
      "bad_value",
      `A result cannot be kept behind a handle: ${error.message.replace(/^they/, "its parts")}.`,
    );
  }
}

const labelDependsOnSecret = ({ pending, provenance }: Arrival): boolean =>
  pending.labelDependsOnSecret || (provenance.kind === "computed" && provenance.labelDependsOnSecret);

function hideParts(attempt: Attempt, arrival: Arrival, isEndorsed: boolean): void {
  const { pending, returned, delivery } = arrival;
  const control = pending.control ?? attempt.context.stored.label;
  for (const { handle, data, label: own } of delivery?.hidden ?? []) {
    const joined = joinAll([control, pending.argumentsLabel, returned.labels.stated, own]);
    const value = {
      data: storable(data),
      label: isEndorsed ? endorsedAsSmall(joined, control) : joined,
      decision: pending.decision,
      tool: pending.contract.key,
      chosen: pending.chosen,
      isAsSourceGaveIt:
        pending.hasNoHandles && !pending.hasReadStored && pending.contract.kind === "tool" && !pending.contract.effect,
      labelDependsOnSecret: labelDependsOnSecret(arrival),
    };
    storeValue(attempt, value, handle as Handle);
  }
}

/** A ticket that crossed a process has no control label, but its context holds that already. */
const learnt = ({ pending, returned, delivery }: Arrival): Label =>
  learntFromResult(returned, pending.control ?? BOTTOM, delivery);

/** Most results tell the context only what `admit` has already joined, and need no trip to the store. */
export function leavesNothing(arrival: Arrival): boolean {
  const { pending, delivery, provenance } = arrival;
  const { contract, known } = pending;
  if (!known || contract.marks.length > 0 || contract.grounds || contract.page || contract.messages) return false;
  if (provenance.kind === "extracted" || pending.isSending) return false;
  return !delivery?.hidden.length && !delivery?.vouchers.length && covers(known, learnt(arrival));
}

/** The label of what a mark takes from the result. */
function keyLabel({ key }: Mark, { labels, argumentsLabel }: Returned): Label {
  if (!key || !needsResult(key)) return BOTTOM;
  return joinAll([argumentsLabel, labelAt(labels, key.kind === "path" ? key.path.slice(1) : [])]);
}

export async function keepOutcome(attempt: Attempt, arrival: Arrival): Promise<CallOutcome["endorsed"]> {
  const { pending, outcome, returned, delivery, provenance } = arrival;
  const { engine, tx, context } = attempt;
  const { contract, decision, scope } = pending;
  if (pending.foreign) {
    const key = `settled/${decision}`;
    // Pruning removes the rows of old tickets, and notes up to when.
    const [settled, forgotten = 0] = await tx.readAll<number>([key, "forgotten"]);
    if (madeAt(decision) < forgotten)
      throw new MayflowError("bad_ticket", "That ticket is older than what the store keeps. Make the call again.");
    if (settled) throw new MayflowError("bad_ticket", "That ticket has been settled already.");
    if (!("chunk" in outcome)) tx.write(key, Date.now());
  }
  if (pending.isSending && !("chunk" in outcome)) await endSend(attempt, pending);
  const isConfirmed = succeeded(outcome) && !pending.isUnplaced;
  const result = isConfirmed ? delivery : undefined;
  for (const mark of isConfirmed ? contract.marks : [])
    await markSuccess(attempt, mark, { ...scope, result: dataOf(outcome) }, keyLabel(mark, returned), decision);
  // A missing mark tells of the failure, also to a context that never saw it.
  if ("error" in outcome)
    await noteChange(attempt, markKinds(contract.marks), joinAll([learnt(arrival), returned.labels.base]));
  if (result && contract.grounds) {
    const labels = [result.label, pending.argumentsLabel, ...result.hidden.map((each) => each.label)];
    await keepInput(attempt, contract.key, [result.value, result.hidden.map(({ data }) => data)], joinAll(labels));
  }
  if (pending.handover !== "to-tracker") {
    const origin = { decision, tool: contract.key, at: Date.now() };
    // A result that was to be hidden tells nothing, unless the call failed or all of it is withheld.
    if (pending.hide) await shareFailure(attempt, learnt(arrival), origin);
    const raised = raise(engine, tx, context, learnt(arrival), origin, !labelDependsOnSecret(arrival));
    // A field's declared trust no longer holds in something that an untrusted context stored, or a classifier marked.
    if (result && atLeast(returned.labels.inEveryPart?.trust ?? "task", "verified"))
      await keepVouchers({ ...attempt, context: raised }, pending, result);
  }
  // An extraction that fails spends its bits too. What is left of the budget would otherwise tell whether it did.
  const bits = provenance.kind === "extracted" && contract.key === "#model" ? bitsOf(provenance.schema) : undefined;
  const isEndorsed = bits !== undefined && (await spendBits(attempt, bits)) && result?.hidden.length === 1;
  hideParts(attempt, arrival, isEndorsed);
  return isEndorsed ? { bits } : undefined;
}
