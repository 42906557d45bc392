/** One representative of each class of person, group and host that a policy can tell apart. */
import { MayflowError } from "../core/errors.ts";
import { ANYONE } from "../core/label.ts";
import { type Party, PUBLIC } from "../core/party.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { carrierOf, type OnBehalfOf } from "../kernel/resolvers.ts";
import { kindOf, PRINCIPAL, spoken } from "../policy/names.ts";
import { branchesOf, rulesIn } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import { hint } from "../policy/spelling.ts";

/** They stand for the public wherever a call must name someone. No data names them as its readers. */
export const STRANGERS = ["stranger@outside.invalid", "host:outside.invalid"];

/** A principal whom the policy does not mention. */
export const NEWCOMER = "newcomer@elsewhere.invalid";

const exampleOf = (pattern: string): string => pattern.replace(/^\*@/, "someone@").replaceAll("*", "some");

/** The names that a policy's rules spell out, as opposed to those that only stand in its groups. */
function namesInRules(rules: Rules): string[] {
  const { policy } = rules;
  const inContracts = policy.contracts
    .flatMap(branchesOf)
    .flatMap(({ recipients = [], returns, reads = {} }) => [
      ...recipients,
      ...[returns, reads].flatMap(rulesIn).flatMap(({ owner = [], readers = [] }) => [owner, readers].flat()),
    ]);
  const inTasks = policy.tasks.flatMap(({ principals = [], audience = [] }) => [...principals, ...audience]);
  return [...(policy.principal ? [rules.name(policy.principal)] : []), ...inContracts, ...inTasks].filter(
    (name) => typeof name === "string",
  );
}

/** Each name in the policy, with an example for a pattern. The default principal comes first. */
export function everyName(rules: Rules): string[] {
  const names = new Set([
    ...namesInRules(rules),
    ...rules.policy.groups.flat(2),
    ...rules.policy.people.flat(),
    NEWCOMER,
  ]);
  return [...names].filter((name) => name !== ANYONE && name !== PRINCIPAL).map(exampleOf);
}

export function representatives(rules: Rules): string[] {
  const telling = new Set([...namesInRules(rules), ...rules.policy.groups.map(([group]) => group)]);
  const classes = new Map<string, string>();
  for (const name of everyName(rules)) {
    const id = rules.person(name);
    const signature = `${kindOf(id)} ${rules
      .memberships(id)
      .filter((each) => telling.has(each))
      .sort()}`;
    if (!classes.has(signature)) classes.set(signature, id);
  }
  return [...classes.values()];
}

export const mayBePrincipal = (id: string): boolean =>
  !["group", "tenant", "host", "server", "model", "agent"].includes(kindOf(id));

/** Everyone who counts as this name: itself, and one of each class of its members. */
export function membersOf(rules: Rules, everyone: readonly string[], written: string): string[] {
  if (written === ANYONE) return [ANYONE, ...STRANGERS];
  const isHost = /^[\w-]+(\.[\w-]+)+$/.test(written) && !rules.declares(`user:${written}`);
  // Read as one odd name, each of these would be a stranger too.
  if (/[<>,;]|^\s|\s$|:\/\//.test(written) || (!kindOf(written) && /\s/.test(written)))
    throw new MayflowError(
      "misuse",
      `"${written}" is not one plain name. Write one such as ann@corp.example or host:docs.example.`,
    );
  const name = rules.name(isHost ? `host:${written}` : written);
  // A mistyped group would be a stranger, of whom anything can be proved.
  if (
    ["user", "group"].includes(kindOf(name)) &&
    !written.startsWith("user:") &&
    !rules.declares(name) &&
    !rules.directoryOf(name) &&
    !everyone.includes(name)
  ) {
    const advice = hint(written, [ANYONE, ...rules.policy.groups.map(([group]) => spoken(group))]);
    const forms = ' Write an address, a group, KIND:NAME or "anyone".';
    throw new MayflowError("misuse", `"${written}" is no declared group.${advice || forms}`);
  }
  return [...new Set([exampleOf(name), ...everyone.filter((id) => rules.memberships(id).includes(name))])];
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
