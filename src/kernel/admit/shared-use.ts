/** Which kinds of shared state a call changes, and which its verdict or its result depends on. */

import type { Cause } from "../../core/label.ts";
import { BOTTOM, join, type Label } from "../../core/label.ts";
import type { Contract } from "../../policy/types.ts";
import { releaseRule } from "../grants/release-readers.ts";
import { dependOn, noteChange } from "../state/shared-state.ts";
import { inspectedLabel, type Prepared } from "./prepare.ts";

export const placeKinds = (places: Contract["keeps"]): string[] => places.map(({ kind }) => `place ${kind}`);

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

const knownTo = (prepared: Prepared): Label => join(prepared.control, inspectedLabel(prepared));

/** What a call learns of its conversation's forks and plans. It must be joined into the call and into its context. */
export function learntFromShared(prepared: Prepared, cause: Cause): Label | Promise<Label> {
  const { recalls, after, ground } = prepared.contract;
  const kinds = [...budgetsOf(prepared), ...placeKinds(recalls), ...markKinds(after)];
  if (ground.length > 0) kinds.push("grounds");
  return kinds.length > 0 || isBelow(prepared) ? dependOn(prepared, kinds, knownTo(prepared), cause) : BOTTOM;
}

/** For a call that is about to run. */
export async function noteSharedChanges(prepared: Prepared, argumentsLabel: Label): Promise<void> {
  if (!isBelow(prepared)) return;
  const { contract, origin } = prepared;
  const known = knownTo(prepared);
  await noteChange(prepared, [...budgetsOf(prepared), ...placeKinds(contract.keeps)], known);
  // These change only if the tool succeeds, which may hang on any argument. A fork's grounds are its own.
  const grounds = contract.grounds && origin.kind === "tracked" ? ["grounds"] : [];
  await noteChange(prepared, [...markKinds(contract.marks), ...grounds], join(known, argumentsLabel));
}
