/** Puts a call that nobody has made to the real `decide`. */
import { decide, outgoing } from "../core/decide.ts";
import { BOTTOM, keyOf, type Label } from "../core/label.ts";
import type { Party } from "../core/party.ts";
import type { Grant, Question, Verdict } from "../core/question.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { authoritiesFor } from "../kernel/grants/authorities.ts";
import type { OnBehalfOf } from "../kernel/resolvers.ts";
import type { Contract } from "../policy/types.ts";

/** With `contract`, a failure that someone may lift for it gives `ask`. */
export function verdictOn(onBehalfOf: OnBehalfOf, facts: Partial<Question>, contract?: Contract): Verdict {
  const question: Question = {
    purpose: onBehalfOf.purpose,
    now: 0,
    control: BOTTOM,
    arguments: [],
    reads: BOTTOM,
    recipients: [],
    result: BOTTOM,
    receivers: [],
    faults: [],
    grants: [],
    ...facts,
  };
  const { verdict } = decide(question);
  if (verdict === "allow" || !contract) return verdict;
  const authorities = authoritiesFor({ ...onBehalfOf, contract }, outgoing(question));
  return authorities ? decide({ ...question, authorities }).verdict : verdict;
}

export const mayHold = (onBehalfOf: OnBehalfOf, result: Label): boolean =>
  verdictOn(onBehalfOf, { result, receivers: [knownParty(onBehalfOf, onBehalfOf.principal.id)] }) === "allow";

/** What the owner's word gives once the prompt names these recipients. Without `speaker`, every owner speaks. */
export const ownersWordFor = ({ restrictions }: Label, recipients: readonly Party[], speaker?: string): Grant[] =>
  restrictions
    .filter(({ owner, sealed }) => !sealed && owner === (speaker ?? owner))
    .flatMap((restriction) =>
      recipients.map(({ id }) => ({
        authority: restriction.owner,
        lifts: { kind: "release", owner: restriction.owner },
        scope: { recipient: id, restriction: keyOf(restriction) },
        evidence: [],
      })),
    );
