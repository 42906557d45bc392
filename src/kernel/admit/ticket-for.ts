/** Notes all that `settle` will need of a call that has been admitted. */
import type { Handover } from "../../core/deliver.ts";
import { lowerTrust } from "../../core/label.ts";
import { hasFixedLabel } from "../../policy/rule-shape.ts";
import type { DecisionRecord } from "../../store/records.ts";
import type { Delivery, Origin } from "../modes.ts";
import { issue } from "../settle/ticket.ts";
import type { Context } from "../state/contexts.ts";
import type { Ticket } from "../types.ts";
import { type Examined, isSend } from "./examine.ts";

function handoverOf(origin: Origin, delivery: Delivery, isObserved: boolean): Handover {
  if (origin.kind === "unplaced") return "checked";
  if (isObserved || delivery === "unchecked") return "whole";
  if (origin.kind === "tracked") return "to-tracker";
  return delivery === "opened" ? "opened" : "checked";
}

/** `context` has the label that the call's admission gave it. */
export function ticketFor(
  examined: Examined,
  id: string,
  context: Context,
  isObserved: boolean,
  record?: DecisionRecord,
): Ticket {
  const { prepared, declared, question, argumentsLabel, hide } = examined;
  const { contract, scope, control, origin, delivery, values } = prepared;
  const held = [...values.values()].flat();
  return issue({
    decision: id,
    context: context.id,
    contract,
    scope,
    control,
    known: context.stored.label,
    argumentsLabel,
    reads: question.reads,
    chosen: lowerTrust(control.trust, argumentsLabel.trust),
    hasNoHandles: held.length === 0 && argumentsLabel.restrictions.length === 0,
    // What a secret argument fetches has a label of its own, unless the contract fixes it.
    labelDependsOnSecret: held.some(({ labelDependsOnSecret }) => labelDependsOnSecret || !hasFixedLabel(contract)),
    hide: origin.kind === "tracked" ? delivery === "hidden" && !isObserved : hide && origin.kind !== "recorded",
    saysDone: hide && delivery === "shown" && contract.returns.status,
    recalls: declared.recalls,
    isSending: isSend(examined) || undefined,
    handover: handoverOf(origin, delivery, isObserved),
    isUnplaced: origin.kind === "unplaced" || undefined,
    record,
  });
}
