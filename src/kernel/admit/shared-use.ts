/** Which kinds of shared state a call changes, and which its verdict or its result depends on. */

import { outgoing } from "../../core/decide.ts";
import { BOTTOM, type Cause, covers, join, joinAll, type Label, secrecyOf } from "../../core/label.ts";
import type { Contract } from "../../policy/types.ts";
import { releaseRule } from "../grants/release-readers.ts";
import { RUNNING_SENDS } from "../state/sends.ts";
import { dependOn, noteChange, TYPED_WORDS, tellAll } from "../state/shared-state.ts";
import { type Examined, isSend } from "./examine.ts";
import { knownTo, type Prepared } from "./prepare.ts";

export const placeKinds = (places: Contract["keeps"]): string[] => places.map(({ kind }) => `place ${kind}`);

export const requestsKind = ({ contract }: Prepared): string => `requests for ${contract.key}`;

export const markKinds = (marks: Contract["marks"]): string[] => marks.map(({ id }) => `mark ${id}`);

/** What a call both reads and uses up. */
function budgetsOf(prepared: Prepared): string[] {
  const { contract, delivery, rules } = prepared;
  const extracts = contract.key === "#model" && delivery === "hidden" && !!rules.policy.extraction?.bits;
  return [
    ...(contract.limits.length > 0 ? [`limits of ${contract.key}`] : []),
    ...(extracts ? ["extracted bits"] : []),
    ...(releaseRule(prepared)?.method.kind === "aggregate" ? ["aggregated records"] : []),
  ];
}

/** It comes from a fork, or from one branch of a plan, so the conversation above it may not know that it is made. */
const isBelow = ({ context, origin }: Prepared): boolean => origin.kind === "tracked" || context.scopes.length > 1;

/** What a call learns of its conversation's forks and plans. It must be joined into the call and into its context. */
export function learntFromShared(prepared: Prepared, cause: Cause): Label | Promise<Label> {
  const { key, recalls, after, ground } = prepared.contract;
  const kinds = [...budgetsOf(prepared), ...placeKinds(recalls), ...markKinds(after)];
  if (ground.length > 0) kinds.push("grounds");
  if (key === "#log" || (key === "#model" && prepared.rules.policy.models)) kinds.push(TYPED_WORDS);
  return kinds.length > 0 || isBelow(prepared) ? dependOn(prepared, kinds, knownTo(prepared), cause) : BOTTOM;
}

/** Whether a secret may have had a say in which label this call leaves on its places. In a plan, any branch may have. */
export function keptLabelDependsOnSecret({ prepared, declared, argumentsLabel }: Examined): boolean {
  const { origin, context, values } = prepared;
  return (
    declared.recalled.telling !== BOTTOM ||
    [...values.values()].flat().some((each) => each.labelDependsOnSecret) ||
    (origin.kind === "tracked" && !covers(context.stored.label, secrecyOf(argumentsLabel)))
  );
}

/** The label of all that decided that this call is made, and with which label. */
export function decidedUnder(examined: Examined): Label {
  const known = knownTo(examined.prepared);
  return secrecyOf(keptLabelDependsOnSecret(examined) ? join(known, outgoing(examined.question)) : known);
}

/**
 * A refusal may hang on such a label, or on a send or a request that a secret had a say in, so it ends the run. The
 * caller must join what this gives into its own context.
 */
export async function learntFromRefusal({ prepared, declared, question }: Examined, cause: Cause): Promise<Label> {
  const known = knownTo(prepared);
  const behind: Record<string, string> = { in_use: RUNNING_SENDS, rejected: requestsKind(prepared) };
  const kinds = question.faults.flatMap(({ code }) => behind[code] ?? []);
  const ofShared = kinds.length > 0 ? await dependOn(prepared, kinds, known, cause) : BOTTOM;
  const { telling } = declared.recalled;
  if (covers(prepared.control, secrecyOf(telling))) return ofShared;
  const learnt = secrecyOf(joinAll([known, telling, ofShared]));
  await tellAll(prepared, learnt, cause);
  return learnt;
}

/** For a call that is about to run. Any context's counts, since a fork or a plan that began earlier may still be running. */
export async function noteSharedChanges(examined: Examined): Promise<void> {
  const { prepared, argumentsLabel } = examined;
  if (isSend(examined)) await noteChange(prepared, [RUNNING_SENDS], decidedUnder(examined));
  const { contract, origin } = prepared;
  const known = knownTo(prepared);
  await noteChange(prepared, [...budgetsOf(prepared), ...placeKinds(contract.keeps)], known);
  // These change only if the tool succeeds, which below may hang unseen on any argument. A fork's grounds are its own.
  const grounds = contract.grounds && origin.kind === "tracked" ? ["grounds"] : [];
  const deciding = isBelow(prepared) ? join(known, argumentsLabel) : known;
  await noteChange(prepared, [...markKinds(contract.marks), ...grounds], deciding);
}
