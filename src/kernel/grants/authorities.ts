/** Who the policy lets approve what a call has failed. */
import { join, type Label, label } from "../../core/label.ts";
import type { Party } from "../../core/party.ts";
import type { Authorities, Authority, Lift, Need } from "../../core/question.ts";
import { canonicalJson } from "../../data/data.ts";
import { kindOf, PRINCIPAL } from "../../policy/names.ts";
import type { Ask } from "../../policy/types.ts";
import { knownParty, resolveParties } from "../admit/parties.ts";
import type { Prepared } from "../admit/prepare.ts";
import type { OnBehalfOf } from "../resolvers.ts";
import { ifUnfinished } from "../unfinished.ts";

type Asked = Pick<Prepared, "contract" | "rules" | "principal">;

/** `KIND:?` is an owner whom the data failed to name. It could be any of that kind, so their entries must all agree. */
function speakerFor({ rules, principal }: Asked, owner: string): Ask | "nobody" | undefined {
  const speaker = rules.speakerFor(owner, principal.id);
  if (!speaker || !owner.endsWith(":?")) return speaker;
  const namesOf = (id: string): readonly string[] => rules.policy.people.find((all) => all.includes(id)) ?? [id];
  const couldBe = (id: string): boolean => namesOf(id).some((name) => `${kindOf(name) || "user"}:?` === owner);
  const entries = rules.policy.owners.filter(([name]) => couldBe(rules.owner(name, principal.id)));
  return entries.every(([, ask]) => canonicalJson(ask) === canonicalJson(speaker)) ? speaker : "nobody";
}

/** The policy's rule for asking about this lift, if it has one. */
export function askFor(asked: Asked, lift: Lift): Ask | undefined {
  const { contract, rules, principal } = asked;
  if (lift.kind === "confirmation") return contract.confirm;
  if (contract.ask === "nobody") return undefined;
  const general = contract.ask ?? rules.policy.ask;
  if (lift.kind === "endorsement") return general;
  // Where the policy asks at all, people speak for their own data.
  const themselves =
    general && lift.owner === principal.id ? { ...general, by: PRINCIPAL, count: 1, others: false } : undefined;
  const speaker = speakerFor(asked, lift.owner) ?? themselves;
  return speaker === "nobody" ? undefined : speaker;
}

function authorityFor(prepared: Asked, lift: Lift): Authority | undefined {
  const ask = askFor(prepared, lift);
  const id = ask && (ask.by === PRINCIPAL ? prepared.principal.id : prepared.rules.person(ask.by));
  // The requester cannot be the one other person.
  if (!ask || !id || (ask.others && id === prepared.principal.id)) return undefined;
  return { by: knownParty(prepared, id), count: ask.count, others: ask.others };
}

/** Whether the policy still names all those whom a request was put to. */
export function stillNames(asked: Asked, needs: readonly Need[], owners: Authorities["owners"]): boolean {
  const speakers = owners.map(([owner, authority]): Need => ({ lifts: { kind: "release", owner }, authority }));
  return [...needs, ...speakers].every(({ lifts, authority }) => authorityFor(asked, lifts)?.by.id === authority.by.id);
}

export function authoritiesFor(prepared: Asked, sent: Label): Authorities | undefined {
  const authority = (lift: Lift): Authority | undefined => authorityFor(prepared, lift);
  const owners = [...new Set(sent.restrictions.map(({ owner }) => owner))].flatMap((owner) => {
    const speaker = authority({ kind: "release", owner });
    return speaker ? [[owner, speaker] as const] : [];
  });
  const [endorsement, confirmation] = [authority({ kind: "endorsement" }), authority({ kind: "confirmation" })];
  return endorsement || confirmation || owners.length > 0 ? { endorsement, confirmation, owners } : undefined;
}

/** The groups whose members may answer a request, or see what it carries. */
export const groupsOf = (needs: readonly Need[], owners: Authorities["owners"]): string[] =>
  [...needs.map(({ authority }) => authority), ...owners.map(([, each]) => each)].map(({ by }) => by.id);

/** People as they stand now: with each of these groups that they are in, and each reader of `sent` that they count as. */
export async function approversNow(
  onBehalfOf: OnBehalfOf,
  people: readonly string[],
  groups: readonly string[],
  sent: Label,
): Promise<readonly Party[]> {
  const memberships = label(
    "task",
    [...new Set(groups)].map((group) => ({ owner: group, readers: [group], source: "" })),
  );
  const known = people.map((id) => knownParty(onBehalfOf, id));
  return (await resolveParties(onBehalfOf, known, join(sent, memberships))).parties;
}

/** As `approversNow`, for a decision: where a look-up fails, nobody's word counts. */
export const stillApprovers: typeof approversNow = (...query) => approversNow(...query).catch(ifUnfinished([]));
