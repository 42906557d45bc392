/** Looks up where a call's values have been seen, and has `core/endorse.ts` say which grants follow from that. */
import {
  type Acceptance,
  type Address,
  type Caller,
  endorsement,
  evidenceFor,
  isOwnersToLift,
  isWithin,
  ownersWord,
  type Sighting,
} from "../../core/endorse.ts";
import type { Failure, Grant } from "../../core/question.ts";
import { evaluate, holds, itemsOf, own } from "../../policy/evaluate.ts";
import { addressesIn, fromData, kindOf } from "../../policy/names.ts";
import type { Steering } from "../../policy/types.ts";
import type { Examined } from "../admit/examine.ts";
import { among } from "../admit/parties.ts";
import type { Prepared } from "../admit/prepare.ts";
import type { Mention } from "../admit/recipients.ts";
import { ifUnfinished } from "../unfinished.ts";
import { Sightings } from "./vouch-sightings.ts";

/** The values that one steering argument holds. A list of addresses is its mailboxes, whatever names they show. */
export function steeringValues({ args, scope, contract }: Prepared, name: string): unknown[] {
  const derived = contract.steering.find((each) => each.name === name)?.value;
  const value = derived ? evaluate(derived, scope) : own(args, name);
  if (derived && value === undefined) throw new TypeError("the derived value is missing");
  if (!contract.addresses.includes(name)) return itemsOf(value);
  return itemsOf(value).flatMap((item): readonly unknown[] => {
    if (item === "") return [];
    return typeof item === "string" && item.includes("@") ? (addressesIn(item) ?? [{ unparsed: item }]) : [item];
  });
}

const callerOf = ({ principal, task, control }: Prepared): Caller => ({
  principal: principal.id,
  promptTrust: task.trust,
  control,
});

const acceptanceOf = ({ contract }: Prepared, { name, trust = contract.trust, vouch }: Steering): Acceptance => ({
  argument: name,
  needs: trust,
  vouch,
});

/** Those of the values that lie inside a rule's bounds. People are looked up together, since a resolver may list them. */
async function inside(prepared: Prepared, { within }: Steering, values: readonly unknown[]): Promise<Set<unknown>> {
  if (within?.kind === "test")
    return new Set(values.filter((value) => holds(within.test, { ...prepared.scope, value })));
  if (within?.kind !== "members") return new Set(within && values.filter((each) => isWithin(within, each)));
  const named = values.map((value) => (fromData(within.as, value) ?? []).map((id) => prepared.rules.person(id)));
  const members = await among(prepared, [...new Set(named.flat())], within.of).catch(ifUnfinished(new Set<string>()));
  return new Set(values.filter((_, i) => named[i]?.length && named[i].every((id) => members.has(id))));
}

/** Where each value of a steering argument has been seen. Nothing if one of the rule's expressions fails. */
async function sightingsFor(
  prepared: Prepared,
  rule: Steering,
  sightings: Sightings,
): Promise<Map<unknown, Sighting[]> | undefined> {
  let values: unknown[];
  let bounded: Set<unknown>;
  try {
    values = [...new Set(steeringValues(prepared, rule.name))];
    bounded = await inside(prepared, rule, values);
  } catch (error) {
    // An expression that fails endorses nothing. A store that fails is another matter.
    if ((error as Error).name === "MayflowError") throw error;
    return undefined;
  }
  const found = new Map<unknown, Sighting[]>();
  for (const value of values)
    found.set(value, bounded.has(value) ? [{ kind: "within" }] : await sightings.of(value, rule.vouch));
  return found;
}

/** The values of a steering argument for which there is evidence. */
export async function vouchedValues(prepared: Prepared, rule: Steering): Promise<Set<unknown>> {
  const found = [...((await sightingsFor(prepared, rule, new Sightings(prepared))) ?? [])];
  const [acceptance, caller] = [acceptanceOf(prepared, rule), callerOf(prepared)];
  return new Set(found.flatMap(([value, seen]) => (evidenceFor(seen, acceptance, caller) ? [value] : [])));
}

async function addressOf(prepared: Prepared, id: string, mention: Mention, sightings: Sightings): Promise<Address> {
  const { args, contract } = prepared;
  const { data, link, argument } = mention;
  if (kindOf(id) !== "host")
    return { sightings: await sightings.of(kindOf(id) === "" && id.includes("@") ? id : data, ["prompt"]) };
  const rules = contract.steering.filter(({ name, value }) => (link ? value !== undefined : name === argument));
  // A preview sends no more than its link; any other call must have no second argument.
  const isSentAlone = link ?? (argument !== undefined && args[argument] === data && Object.keys(args).length === 1);
  return {
    sightings: await sightings.of(data, [...new Set(["prompt", ...rules.flatMap(({ vouch }) => vouch)])]),
    link: { rules: rules.map((rule) => acceptanceOf(prepared, rule)), isSentAlone },
  };
}

export async function policyGrants({ prepared, mentions }: Examined, failures: readonly Failure[]): Promise<Grant[]> {
  const { contract, principal } = prepared;
  const [caller, sightings] = [callerOf(prepared), new Sightings(prepared)];
  const addresses = new Map<string, Address[]>();
  for (const failure of contract.ownersWord ? failures : []) {
    const id = failure.recipient;
    if (!id || addresses.has(id) || !isOwnersToLift(failure, principal.id)) continue;
    const all: Address[] = [];
    for (const mention of mentions.get(id) ?? []) all.push(await addressOf(prepared, id, mention, sightings));
    addresses.set(id, all);
  }
  const grants = addresses.size > 0 ? ownersWord(failures, addresses, caller) : [];
  for (const rule of contract.steering) {
    const offersWayOut = rule.value || rule.within || rule.vouch.length > 0;
    if (!offersWayOut || !failures.some(({ code, argument }) => code === "untrusted" && argument === rule.name))
      continue;
    const found = await sightingsFor(prepared, rule, sightings);
    const grant = found && endorsement([...found.values()], acceptanceOf(prepared, rule), caller);
    if (grant) grants.push(grant);
  }
  return grants;
}
