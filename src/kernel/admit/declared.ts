/** What is known of a call's data before it runs: from its contract, and from the places that it reads. */
import { BOTTOM, join, type Label, label } from "../../core/label.ts";
import { certainTrust, readsResult } from "../../policy/rule-shape.ts";
import { Labeller, UNSTATED } from "../settle/label-rule.ts";
import { NOTHING_RECALLED, placesOf, type Recalled, recall } from "../state/places.ts";
import { holdsTyped } from "../state/shared-state.ts";
import { typedBy } from "../state/typed-words.ts";
import { failedUnder, orUnfinished, unfinished } from "../unfinished.ts";
import { knownTo, type Prepared } from "./prepare.ts";
import { carrierFor } from "./recipients.ts";

interface Labels {
  /** Of what the call itself will read and send on. */
  readonly reads: Label;
  /** As much of its result's as is known. */
  readonly result: Label;
  /** The contract has all of the result given as a handle. */
  readonly hide?: boolean;
}

export interface Declared extends Labels {
  /** The places that it writes to, and those that it reads. */
  readonly keeps: readonly string[];
  readonly recalls: readonly string[];
  readonly recalled: Recalled;
}

/** Throws if an expression or a resolver fails. */
function byContract({ contract, scope, origin, delivery }: Prepared, labeller: Labeller): Labels {
  const { returns } = contract;
  const reads = contract.reads ? labeller.worst(contract.reads, scope, UNSTATED) : BOTTOM;
  if (delivery === "unchecked") return { reads, result: labeller.worst(returns, scope, UNSTATED) };
  if (contract.attested) return { reads, result: BOTTOM, hide: returns.hide };
  if (readsResult(returns)) return { reads, result: label(certainTrust(returns)), hide: returns.hide };
  const stated = labeller.state(returns, scope, UNSTATED);
  const result = returns.each || returns.fields ? stated.label : labeller.complete(stated);
  return {
    reads,
    result: origin.kind === "tracked" ? result : join(result, label(certainTrust(returns))),
    hide: stated.hide,
  };
}

/** A provider that is cleared for one of the principal's groups is cleared for their words too. */
function sendsTypedWords(prepared: Prepared): Promise<boolean> | false {
  const { contract, rules, principal } = prepared;
  if (contract.key === "#log") return holdsTyped(prepared);
  const provider = contract.key === "#model" ? carrierFor(prepared)?.cleared : undefined;
  if (!provider) return false;
  const isCleared = provider.only?.some((owner) => rules.memberships(principal.id).includes(owner));
  return !isCleared && holdsTyped(prepared);
}

export async function declaredFor(prepared: Prepared): Promise<Declared> {
  const { contract, scope, faults, principal } = prepared;
  const labeller = new Labeller(prepared, contract.key);
  let { reads, result, hide } = await labeller
    .batched(() => byContract(prepared, labeller))
    .catch((error): Labels => {
      faults.push(unfinished("readers", error, failedUnder(contract.reads ? '"reads"' : '"returns"')));
      return { reads: contract.reads ? labeller.nobody() : BOTTOM, result: labeller.nobody() };
    });
  const [keeps = [], recalls = []] =
    orUnfinished(faults, "readers", failedUnder('"keeps" or "recalls"'), () => [
      placesOf(contract.keeps, scope),
      placesOf(contract.recalls, scope, contract.effect),
    ]) ?? [];
  const recalled = recalls.length > 0 ? await recall(prepared, recalls, knownTo(prepared)) : NOTHING_RECALLED;
  if (contract.effect) reads = join(recalled.label, reads);
  if (!contract.returns.status) result = join(recalled.label, result);
  if (await sendsTypedWords(prepared)) reads = join(reads, typedBy(principal.id));
  return { reads, result, hide, keeps, recalls, recalled };
}
