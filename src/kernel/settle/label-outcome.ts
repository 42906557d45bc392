/** The first half of `settle`: labels what came back from a call, and works out how much of it may be delivered. */

import { BOTTOM, join, joinAll, type Label } from "../../core/label.ts";
import { mayReceive, type Party } from "../../core/party.ts";
import { scalarsIn } from "../../data/data.ts";
import { loadCel, own } from "../../policy/evaluate.ts";
import { knownParty, resolveParties } from "../admit/parties.ts";
import { taskRule } from "../admit/prepare.ts";
import { audienceOf } from "../admit/recipients.ts";
import type { Provenance } from "../modes.ts";
import { type Asker, resolve } from "../resolvers.ts";
import type { Session } from "../state/engine.ts";
import type { Return } from "../types.ts";
import { Unfinished } from "../unfinished.ts";
import { type Delivery, deliver } from "./delivery.ts";
import { type Labelled, labelValue, leaf, wholeLabel } from "./label-result.ts";
import { Labeller, UNSTATED } from "./label-rule.ts";
import type { Pending } from "./ticket.ts";
import { whyWithheld } from "./why-withheld.ts";

export const dataOf = (outcome: Return): unknown =>
  "error" in outcome ? outcome.error : "chunk" in outcome ? outcome.chunk : outcome.value;

/** A tool may report its failure in its result, as an MCP server's does. That is an error like a thrown one. */
export const classified = (outcome: Return): Return =>
  "value" in outcome && own(outcome.value, "isError") === true ? { error: outcome.value, meta: outcome.meta } : outcome;

export const succeeded = (outcome: Return): boolean => !("error" in outcome || "chunk" in outcome);

/** Joins a label into the root, where it bears on every part. It comes first, since a place's often holds the rest already. */
export const under = (root: Labelled, more: Label): Labelled =>
  more === BOTTOM
    ? root
    : {
        ...root,
        stated: join(more, root.stated),
        base: join(more, root.base),
        under: join(root.under ?? BOTTOM, more),
      };

export async function labelOutcome(
  asker: Asker,
  pending: Pending,
  outcome: Return,
  provenance: Provenance,
): Promise<Labelled> {
  const { contract } = pending;
  const data = dataOf(outcome);
  const scope = { ...pending.scope, result: data, meta: outcome.meta ?? {} };
  const labeller = new Labeller(asker, contract.key, pending.chosen);
  if (contract.cel) await loadCel();
  let root = await labeller.batched((): Labelled => {
    if (provenance.kind === "attested" && contract.attested) return leaf(provenance.label, contract.returns.hide);
    if (!("error" in outcome)) return labelValue(labeller, contract.returns, data, scope, UNSTATED);
    try {
      // An error may quote what the call read, and one that is data may hold the result's own fields.
      const holdsFields = contract.returns.fields?.some(([field]) => own(data, field) !== undefined) === true;
      return leaf(join(labeller.worst(contract.returns, scope, UNSTATED, holdsFields), pending.reads));
    } catch {
      return leaf(labeller.nobody());
    }
  });
  if (contract.classify) {
    try {
      root = under(
        root,
        labeller.tightening((await resolve(asker, contract.classify, [scalarsIn(data).join("\n")]))[0]),
      );
    } catch (error) {
      if (!(error instanceof Unfinished)) throw error;
      root = leaf(labeller.nobody());
    }
  }
  return "label" in provenance ? under(root, provenance.label) : root;
}

/** Takes the result apart for the principal and the audience. Gives nothing if none of it may be delivered. */
export async function divide(
  session: Session,
  asker: Asker,
  pending: Pending,
  root: Labelled,
  outcome: Return,
): Promise<Delivery | undefined> {
  const data = dataOf(outcome);
  if (pending.handover === "whole") {
    const all = (): boolean => true;
    const hides = pending.hide && !("error" in outcome) && data !== undefined;
    return hides
      ? deliver({ ...root, hide: true }, data, { keeps: all, sees: all })
      : deliver(root, data, { keeps: all });
  }
  const ids = [session.principal.id, ...audienceOf(asker, session, taskRule(asker.rules, session.task))];
  let parties: readonly Party[] = ids.map((id) => knownParty(asker, id));
  if (asker.rules.policy.directories.length > 0) {
    // If a resolver fails, the policy's own groups still stand, and whatever needs more is withheld.
    parties = await resolveParties(asker, parties, joinAll([wholeLabel(root), root.base, pending.carried])).then(
      (found) => found.parties,
      () => parties,
    );
  }
  const use = { purpose: session.purpose, now: Date.now() };
  const me = parties.slice(0, 1);
  const keeps = (each: Label): boolean => mayReceive(me, each, use);
  const sees = (each: Label): boolean => parties.length === 1 || mayReceive(parties, each, use);
  const explained = (delivery: Delivery): Delivery =>
    delivery.withheld > 0
      ? { ...delivery, why: whyWithheld(asker.rules, delivery.withheldLabels, parties, use) }
      : delivery;
  if (!keeps(root.covered ? root.stated : root.base)) return undefined;
  // An error cannot be hidden: that there is one must show.
  if ("error" in outcome) return sees(join(root.base, pending.carried)) ? deliver(root, data, { keeps }) : undefined;
  if (pending.handover === "opened") return sees(root.base) ? deliver(root, data, { keeps }) : undefined;
  if (data === undefined || (pending.handover === "to-tracker" && !pending.hide))
    return explained(deliver(root, data, { keeps }));
  const delivery = pending.hide ? undefined : deliver(root, data, { keeps, sees });
  // What is left may still be more than the audience may see, as the shape of a list with gaps can be.
  return delivery && sees(delivery.label)
    ? explained(delivery)
    : deliver({ ...root, hide: true }, data, { keeps, sees });
}
