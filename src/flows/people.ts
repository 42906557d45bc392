/** One representative of each class of person, group and host that a policy can tell apart. */
import { MayflowError } from "../core/errors.ts";
import { ANYONE } from "../core/label.ts";
import { matches, type Party, PUBLIC } from "../core/party.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { carrierOf, type OnBehalfOf } from "../kernel/resolvers.ts";
import { kindOf, PRINCIPAL } from "../policy/names.ts";
import { branchesOf, rulesIn } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Spot } from "../policy/source.ts";
import type { Contract, Name } from "../policy/types.ts";
import { modelName, RESERVED, Vocabulary } from "../policy/vocabulary.ts";
import { fixedIdentities } from "./parts.ts";

/** They stand for the public wherever a call must name someone. No data names them as its readers. */
export const STRANGERS = ["stranger@outside.invalid", "host:outside.invalid"];

/** A principal whom the policy does not mention. */
export const NEWCOMER = "newcomer@elsewhere.invalid";

const exampleOf = (pattern: string): string => pattern.replace(/^\*@/, "someone@").replaceAll("*", "some");

/** The owners, or patterns of owners, that the clearance of a server, a model or another service names. */
function ownersInClearances({ policy: { servers, models = [], envelopes } }: Rules): string[] {
  const clearances = [...servers, ...(envelopes?.peers ?? [])].map(({ cleared }) => cleared);
  return [...clearances, ...models.map(([, cleared]) => cleared)]
    .flatMap(({ only = [], except = [] }) => [...only, ...except])
    .filter((owner) => owner !== "*");
}

/** The identities that a name in a contract is settled to be, by the policy's own words or by some task's pins. */
export const speltOut = (rules: Rules, contract: Contract, name: Name): string[] =>
  typeof name === "string"
    ? [name]
    : rules.policy.tasks.flatMap(
        (task) =>
          fixedIdentities({ rules, task, principal: { id: NEWCOMER }, purpose: undefined }, contract, name) ?? [],
      );

/** The names that a policy's rules spell out, as opposed to those that only stand in its groups. */
function namesInRules(rules: Rules): string[] {
  const { policy } = rules;
  const inContracts = policy.contracts.flatMap(branchesOf).flatMap((contract) => {
    const { recipients = [], returns, reads = {} } = contract;
    const inLabels = [returns, reads]
      .flatMap(rulesIn)
      .flatMap(({ owner = [], readers = [] }) => [owner, readers].flat());
    return [...recipients, ...inLabels].flatMap((name) => speltOut(rules, contract, name));
  });
  const inTasks = policy.tasks.flatMap(({ principals = [], audience = [] }) => [...principals, ...audience]);
  const own = policy.principal ? [rules.name(policy.principal)] : [];
  return [...own, ...inContracts, ...inTasks].filter((name) => typeof name === "string");
}

/** Each name and pattern in the policy. The default principal comes first. */
function namesAndPatterns(rules: Rules): string[] {
  const { groups, people } = rules.policy;
  const names = [...namesInRules(rules), ...groups.flat(2), ...people.flat(), ...ownersInClearances(rules), NEWCOMER];
  return [...new Set(names)].filter((name) => name !== ANYONE && name !== PRINCIPAL);
}

/** Each name in the policy, with an example for a pattern. */
export const everyName = (rules: Rules): string[] => namesAndPatterns(rules).map(exampleOf);

/** The first of these names in each class. */
export function representatives(rules: Rules, names = everyName(rules)): string[] {
  const telling = new Set([...namesInRules(rules), ...rules.policy.groups.map(([group]) => group)]);
  const cleared = ownersInClearances(rules);
  const classes = new Map<string, string>();
  for (const id of names.map((name) => rules.person(name))) {
    const memberships = rules.memberships(id);
    const signature = JSON.stringify([
      // Each of these has a clearance of its own.
      ["server", "model", "agent"].includes(kindOf(id)) ? id : kindOf(id),
      memberships.filter((each) => telling.has(each)).sort(),
      // Data can name a person by any kind of name that they have.
      [...new Set(memberships.map(kindOf))].sort(),
      cleared.filter((owner) => rules.goesBy(owner, id)),
      // An `only` goes by the first name alone.
      cleared.filter((owner) => matches(owner, id)),
    ]);
    if (!classes.has(signature)) classes.set(signature, id);
  }
  return [...classes.values()];
}

export const mayBePrincipal = (id: string): boolean =>
  !["group", "tenant", "host", "server", "model"].includes(kindOf(id));

/** What two patterns with one `*` each have in common, if anything: `openai/*` and `*-mini` give `openai/*-mini`. */
function overlapOf(first: string, second: string): string[] {
  const [a, b] = [first.split("*"), second.split("*")];
  if (a.length !== 2 || b.length !== 2) return [];
  const both = a.map((side, i) => (side.length > (b[i] as string).length ? side : b[i])).join("*");
  return matches(first, both) && matches(second, both) ? [both] : [];
}

/** Classes are merged last: one that stands for a member need not match the pattern that the member does. */
function matchingNames(rules: Rules, target: string): string[] {
  const { servers, models = [], envelopes } = rules.policy;
  const names = [
    ...namesAndPatterns(rules),
    ...servers.map(({ name }) => `server:${name}`),
    ...models.map(([name]) => `model:${name}`),
    ...(envelopes?.peers ?? []).map(({ name }) => `agent:${name}`),
  ];
  const isMember = (id: string): boolean => rules.memberships(id).some((each) => matches(target, each));
  const members = names.map(exampleOf).filter(isMember);
  return representatives(rules, [...members, ...names.flatMap((name) => overlapOf(name, target)).map(exampleOf)]);
}

/** Everyone who counts as this name: itself, and one of each class of its members. */
export function membersOf(rules: Rules, written: string): string[] {
  if (written === ANYONE) return [ANYONE, ...STRANGERS];
  const fault = (why: string): never => {
    throw new MayflowError("misuse", `"${written}" is not one plain name: ${why}`);
  };
  if (RESERVED.includes(written) || /[<>,;]/.test(written)) fault('write an address, a group, KIND:NAME or "anyone".');
  const isKnown = everyName(rules).includes(rules.name(written));
  const spelt = isKnown ? rules.name(written) : written.replace(/^[\w-]+(\.[\w-]+)+$/, "host:$&");
  // A mistyped name would be a stranger, of whom anything can be proved. So it is checked as the policy's own are.
  const [vocabulary, spot]: [Vocabulary, Spot] = [new Vocabulary(), { at: () => spot, fault, note() {} }];
  for (const [group] of [...rules.policy.groups, ...rules.policy.directories]) vocabulary.groups.add(group);
  const name = written.startsWith("model:")
    ? `model:${modelName(written.slice("model:".length), spot)}`
    : rules.person(vocabulary.owner(spelt, spot));
  return [...new Set([exampleOf(name), ...matchingNames(rules, name)])];
}

/** A server or a model also holds whatever it is cleared for. */
export function partyOf(onBehalfOf: OnBehalfOf, id: string): Party {
  const [kind, name] = [kindOf(id), id.slice(id.indexOf(":") + 1)];
  if (id === ANYONE) return PUBLIC;
  if (kind === "server") return carrierOf(onBehalfOf, name) ?? { id, is: [], cleared: {} };
  const party = knownParty(onBehalfOf, id);
  return kind === "model"
    ? { ...party, cleared: onBehalfOf.rules.modelClearance(name, onBehalfOf.principal.id) }
    : party;
}
