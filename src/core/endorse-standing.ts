/** How far a person's yes reaches when it is left standing, and when it still counts. */
import { ANYONE, keyOf } from "./label.ts";
import type { Party } from "./party.ts";
import type { Evidence, Failure, Grant, Need } from "./question.ts";

/**
 * The approver may choose `always`, which is thirty days, or `conversation`. With `automatic` the policy has chosen:
 * any yes lasts for the conversation.
 */
export type Term = "always" | "conversation" | "automatic";

export interface SteeringValue {
  readonly value: unknown;
  /** If it is a link that the call fetches, on a site where strangers are not known to publish. */
  readonly site?: string;
}

export interface SteeringArgument {
  readonly values: readonly SteeringValue[];
  /** The policy lets it range over a site that the prompt names. */
  readonly acceptsNamedSite: boolean;
}

/** Two failures have equal scopes if one standing yes lifts both. */
export interface StandingScope {
  /** Otherwise it holds for every tool. */
  readonly isForOneTool: boolean;
  readonly subject: readonly unknown[];
  /** It covers every page of these. */
  readonly sites?: readonly string[];
}

/** Nothing if a yes to this failure covers only the call that was shown. */
export function standingScope(
  { lift, restriction, recipient, argument }: Failure,
  term: Term,
  steering: SteeringArgument | undefined,
): StandingScope | undefined {
  if (!lift || restriction?.sealed) return undefined;
  if (restriction) {
    // The public also stands for each recipient who could not be worked out, and so is no one destination.
    const isForOneTool = term === "automatic" || recipient === ANYONE;
    return recipient ? { isForOneTool, subject: [keyOf(restriction), recipient] } : undefined;
  }
  if (term === "automatic") return { isForOneTool: true, subject: [lift.kind, argument] };
  if (!argument || !steering) return undefined;
  const { values, acceptsNamedSite } = steering;
  if (term === "always" || values.length === 0 || values.some(({ site }) => site === undefined))
    return { isForOneTool: true, subject: [argument, values.map(({ value }) => value)] };
  // To say yes to a site is as good as to name it, for the arguments that accept a named site.
  const sites = [...new Set(values.map(({ site }) => site as string))].sort();
  return { isForOneTool: !acceptsNamedSite, subject: acceptsNamedSite ? [{ sites }] : [argument, { sites }], sites };
}

/** Whether this person's word counts towards this need. */
export const speaksFor = (person: Party, { authority }: Need, principal: string): boolean =>
  person.is.includes(authority.by.id) && !(authority.others && person.id === principal);

/** A yes that was left standing. */
export interface StandingYes {
  readonly evidence: Evidence;
  readonly expires?: number;
}

/** It lifts this one failure, and nothing else of the call. */
export function standingGrant({ restriction, recipient, argument }: Failure, need: Need, yes: StandingYes): Grant {
  const { lifts, authority } = need;
  const scope = {
    argument: lifts.kind === "endorsement" ? (argument ?? "") : undefined,
    recipient,
    restriction: restriction && keyOf(restriction),
  };
  return { authority: authority.by.id, lifts, scope, expires: yes.expires, evidence: [yes.evidence] };
}

/** A yes counts only while enough of those who gave it still have the authority. */
export const stillHolds = (givers: readonly Party[], need: Need, principal: string): boolean =>
  givers.filter((person) => speaksFor(person, need, principal)).length >= need.authority.count;
