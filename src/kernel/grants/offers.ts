/**
 * What an approval could leave standing. Each offer covers one thing for one principal: one source's data to one
 * recipient, or one value of one argument of one tool.
 */
import { liftKey } from "../../core/grants.ts";
import { keyOf } from "../../core/label.ts";
import type { Decision, Failure, Lift } from "../../core/question.ts";
import { canonicalJson } from "../../data/data.ts";
import type { Examined } from "../admit/examine.ts";
import { askFor } from "./authorities.ts";
import { steeringValues } from "./vouching.ts";

/** One failure of a request that could be lifted for good. */
export interface Offer {
  readonly key: string;
  readonly lifts: Lift;
  readonly authority: string;
  /** The policy lets it stand for the conversation without being asked to. */
  readonly automatic: boolean;
  readonly source?: string;
  readonly recipient?: string;
  readonly argument?: string;
}

export const STANDING = "standing/";
const MAX_OFFERS = 1000;

function subjectOf(
  { prepared }: Examined,
  { lift, restriction, recipient, argument }: Failure,
  automatic: boolean,
): unknown {
  if (!lift || restriction?.sealed) return undefined;
  if (restriction) return recipient && [keyOf(restriction), recipient];
  if (automatic) return [lift.kind, argument];
  try {
    return argument && [argument, steeringValues(prepared, argument)];
  } catch {
    return undefined;
  }
}

/** For each failure of an `ask`, the permission that would lift it, if one could. */
export function offersFor(examined: Examined, { failures, needs }: Decision): (Offer | undefined)[] {
  const { prepared } = examined;
  const { engine, principal, context, contract, branch, purpose } = prepared;
  const authorities = new Map(needs.map(({ lifts, authority }) => [liftKey(lifts), authority]));
  if (failures.length > MAX_OFFERS) return [undefined];
  return failures.map((failure) => {
    const lifts = failure.lift as Lift;
    const automatic = askFor(prepared, lifts)?.lasts === "conversation";
    const subject = subjectOf(examined, failure, automatic);
    const authority = authorities.get(liftKey(lifts));
    if (!subject || !authority) return undefined;
    // The authority is part of the key, so a permission lapses when the policy names another.
    const terms = [authority.by.id, authority.count, authority.others, automatic && [context.scope, branch]];
    // A release is of one source to one recipient, by whatever tool. Steering is a matter of the tool.
    const tool = failure.restriction && !automatic ? undefined : contract.key;
    const key = STANDING + engine.keys.digest(canonicalJson([principal, purpose, tool, subject, terms]));
    const { restriction, recipient, argument } = failure;
    return { key, lifts, authority: authority.by.id, automatic, source: restriction?.source, recipient, argument };
  });
}
