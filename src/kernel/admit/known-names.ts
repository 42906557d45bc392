/** Which of a call's names may be repeated. A name that came from the arguments is data, and may be the very secret. */

import { own } from "../../policy/evaluate.ts";
import { kindOf } from "../../policy/names.ts";
import type { Examined } from "./examine.ts";

/** The policy, the host or a resolver knows this party, so the arguments did no more than point at it. */
export function isKnownParty({ prepared, mentions, expanded }: Examined, id: string): boolean {
  const { rules, principal, session } = prepared;
  if (rules.declares(id) || id === principal.id || id === `tenant:${principal.tenant}` || session.audience.includes(id))
    return true;
  if (expanded?.get(id)?.length) return true;
  const how = mentions.get(id);
  return how ? how.some(({ data }) => data === undefined) : ["server", "model"].includes(kindOf(id));
}

/** The policy or the tool's schema names this argument. */
export function isKnownArgument({ prepared: { contract, call, pinned } }: Examined, name: string): boolean {
  const lists = [contract.payload, contract.inspects, pinned, contract.steering.map((each) => each.name)];
  return (
    lists.some((list) => list !== "all" && list.includes(name)) ||
    [call.schema, contract.schema].some((schema) => own(own(schema, "properties"), name) !== undefined)
  );
}
