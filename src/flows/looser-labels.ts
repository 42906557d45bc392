/** How an edit loosens the labels that a contract gives. */
import { changedKeys } from "../audit/policy-change.ts";
import { ANYONE, atLeast, type Label, type Restriction } from "../core/label.ts";
import { mayRead, mayUse } from "../core/party.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { Labeller, type Stated, UNSTATED } from "../kernel/settle/label-rule.ts";
import { spoken } from "../policy/names.ts";
import type { Name } from "../policy/types.ts";
import { isSubset, textOf } from "./looser-keys.ts";
import { loosestLabel, ownerIn, type Part, type Runner } from "./parts.ts";
import { NEWCOMER } from "./people.ts";
import { listOf } from "./report.ts";

export type Runners = readonly [before: Runner, after: Runner];

/** A part's label as the policy spells it: a name from data, like a resolver's group, stands only for itself. */
function asSpelt(runner: Runner, { contract, levels }: Part): Stated {
  const labeller = new Labeller(runner, contract.key);
  const spelt = (name: Name): string => (typeof name === "string" ? name : `data:${textOf(name)}`);
  const stated = levels.reduce((around, { rule }) => {
    const owner = rule.owner || rule.readers ? spelt(ownerIn(rule)) : undefined;
    const readers = rule.readers?.map(spelt);
    return labeller.state({ ...rule, cases: undefined, resolve: undefined, owner, readers }, {}, around);
  }, UNSTATED);
  return { ...stated, label: labeller.complete(stated) };
}

/** Whether the new label keeps every rule of the old one, whatever the data and the resolvers say. */
function keepsLabel([before, after]: Runners, old: Part, now: Part): boolean {
  const [oldRules, newRules] = [old, now].map(({ levels }) => levels.map(({ rule }) => rule));
  // A resolver may leave any key to the rule beside it.
  if (oldRules?.some((rule, i) => rule.resolve && changedKeys(rule, newRules?.[i] ?? {}).some(isOwnKey))) return false;
  const [was, is] = [asSpelt(before, old), asSpelt(after, now)];
  const keeps = (first: Restriction, { owner, readers, purposes, sealed }: Restriction): boolean =>
    owner === first.owner &&
    (sealed || !first.sealed) &&
    (!first.purposes || (!!purposes && isSubset(purposes, first.purposes))) &&
    readers.every((id) => [ANYONE, ...before.rules.memberships(id)].some((each) => first.readers.includes(each)));
  return (
    atLeast(was.trust ?? "external", is.trust ?? "external") &&
    was.label.restrictions.every((first) => is.label.restrictions.some((second) => keeps(first, second)))
  );
}

const isOwnKey = (key: string): boolean => !["each", "fields", "cases", "hide"].includes(key);

/** The parts of the two must match one for one. */
export function labelChanges([before, after]: Runners, old: Part[], now: Part[], people: readonly string[]): string[] {
  const purposes = [undefined, ...now.flatMap(({ levels }) => levels.flatMap(({ rule }) => rule.purposes ?? []))];
  const readable = (runner: Runner, { restrictions }: Label, id: string): boolean =>
    restrictions.every((each) => mayRead(knownParty(runner, id), each, { purpose: undefined, now: 0 }));
  const usable = ({ restrictions }: Label, purpose?: string): boolean =>
    restrictions.every((each) => mayUse(each, { purpose, now: 0 }));
  const isSealed = ({ restrictions }: Label): boolean => restrictions.some(({ sealed }) => sealed);
  return now.flatMap((part, i) => {
    const [was, is] = [loosestLabel(before, old[i] as Part, []), loosestLabel(after, part, [])];
    const what = [part.contract.key, ...part.levels.flatMap(({ key }) => key || [])].join(".");
    const gained = people.filter((id) => readable(after, is, id) && !readable(before, was, id));
    const who = gained.includes(NEWCOMER)
      ? "anyone"
      : listOf(gained.map((id) => (id === after.principal.id ? "the principal" : spoken(id))));
    const lines = [
      gained.length > 0 && `${what}: its data may now go to ${who}.`,
      !atLeast(was.trust, is.trust) && `${what}: its data is now trusted as ${is.trust}, and was ${was.trust}.`,
      purposes.some((purpose) => usable(is, purpose) && !usable(was, purpose)) &&
        `${what}: its data may now be used for more purposes.`,
      isSealed(was) && !isSealed(is) && `${what}: its data is no longer sealed.`,
    ].filter((line) => line !== false);
    return lines.length > 0 || keepsLabel([before, after], old[i] as Part, part)
      ? lines
      : [`${what}: the change of its label may allow more.`];
  });
}
