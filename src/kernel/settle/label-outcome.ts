/** The first half of `settle`: labels what came back from a call, and finds out who will receive it. */

import type { Returned } from "../../core/deliver.ts";
import { BOTTOM, join, joinAll } from "../../core/label.ts";
import { joinIntoEveryPart, type Labelled, leaf, wholeLabel } from "../../core/labelled.ts";
import type { Party } from "../../core/party.ts";
import { scalarsIn } from "../../data/data.ts";
import { loadCel, own } from "../../policy/evaluate.ts";
import { knownParty, resolveParties } from "../admit/parties.ts";
import { taskRule } from "../admit/prepare.ts";
import { audienceOf } from "../admit/recipients.ts";
import type { Provenance } from "../modes.ts";
import { type OnBehalfOf, resolve } from "../resolvers.ts";
import type { Session } from "../state/engine.ts";
import type { Return } from "../types.ts";
import { ifUnfinished, unlessFailing } from "../unfinished.ts";
import { labelValue } from "./label-result.ts";
import { Labeller, UNSTATED } from "./label-rule.ts";
import type { Pending } from "./ticket.ts";

export const dataOf = (outcome: Return): unknown =>
  "error" in outcome ? outcome.error : "chunk" in outcome ? outcome.chunk : outcome.value;

/** A tool may report its failure in its result, as an MCP server's does. That is an error like a thrown one. */
export const classified = (outcome: Return): Return =>
  "value" in outcome && own(outcome.value, "isError") === true ? { error: outcome.value, meta: outcome.meta } : outcome;

export const succeeded = (outcome: Return): boolean => !("error" in outcome || "chunk" in outcome);

export async function labelOutcome(
  onBehalfOf: OnBehalfOf,
  pending: Pending,
  outcome: Return,
  provenance: Provenance,
): Promise<Labelled> {
  const { contract } = pending;
  const data = dataOf(outcome);
  const scope = { ...pending.scope, result: data, meta: outcome.meta ?? {} };
  // A chunk of `null` stands for words that have no place in the value. It must not pass for an empty result.
  const labeller = new Labeller(onBehalfOf, contract.key, "chunk" in outcome ? "external" : pending.chosen);
  if (contract.cel) await loadCel();
  let root = await labeller.batched((): Labelled => {
    if (provenance.kind === "attested" && contract.attested) return leaf(provenance.label, contract.returns.hide);
    if (!("error" in outcome)) return labelValue(labeller, contract.returns, data, scope, UNSTATED);
    // An error may quote what the call read, and one that is data may hold the result's own fields.
    const holdsFields = (): boolean => !!contract.returns.fields?.some(([field]) => own(data, field) !== undefined);
    const worst = unlessFailing(() => labeller.worst(contract.returns, scope, UNSTATED, holdsFields()));
    return leaf(worst ? join(worst, pending.reads) : labeller.nobody());
  });
  if (contract.classify) {
    const keysLabel = join(onBehalfOf.keysLabel ?? BOTTOM, wholeLabel(root));
    const marked = await resolve({ ...onBehalfOf, keysLabel }, contract.classify, [scalarsIn(data).join("\n")])
      .then(([answer]) => labeller.tightening(answer))
      .catch(ifUnfinished(undefined));
    root = marked ? joinIntoEveryPart(root, marked) : leaf(labeller.nobody());
  }
  return "label" in provenance ? joinIntoEveryPart(root, provenance.label) : root;
}

/** The principal, and then the task's audience, with all that is needed to judge them against a result. */
export async function receiversOf(
  session: Session,
  onBehalfOf: OnBehalfOf,
  { labels, argumentsLabel }: Returned,
): Promise<readonly Party[]> {
  const ids = [session.principal.id, ...audienceOf(onBehalfOf, session, taskRule(onBehalfOf.rules, session.task))];
  const parties = ids.map((id) => knownParty(onBehalfOf, id));
  if (onBehalfOf.rules.policy.directories.length === 0) return parties;
  // If a resolver fails, the policy's own groups still stand, and whatever needs more is withheld.
  return resolveParties(onBehalfOf, parties, joinAll([wholeLabel(labels), labels.base, argumentsLabel])).then(
    (found) => found.parties,
    () => parties,
  );
}
