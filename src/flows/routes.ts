/**
 * Every route by which a tool's data might reach a recipient. If there is none, no run can carry it there.
 *
 * A label stays with its data through contexts, handles, forks, plans and places, and only grows. So any run that gets
 * the data out ends with a call whose recipients pass the loosest label that the data could have had. Trust and
 * conditions can only stop more, and a handle gets round most of the first, so both are taken to pass.
 */
import { replayEngine } from "../audit/replay.ts";
import { MayflowError } from "../core/errors.ts";
import { ANYONE, BOTTOM, type Label } from "../core/label.ts";
import { type Party, PUBLIC } from "../core/party.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { carrierOf } from "../kernel/resolvers.ts";
import { kindOf } from "../policy/names.ts";
import { branchesOf, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import { hint } from "../policy/spelling.ts";
import type { Contract, Name, TaskRule } from "../policy/types.ts";
import {
  fixedIdentities,
  isListedElsewhere,
  loosestLabels,
  namesFor,
  namesFromData,
  ownerKindsOf,
  type Part,
  type Runner,
  recipientNames,
} from "./parts.ts";
import { mayBePrincipal, partyOf, STRANGERS, speltOut } from "./people.ts";
import { mayHold, ownersWordFor, verdictOn } from "./question.ts";

/** Narrows a question to the runs that one principal starts, or to one task. */
export interface Starters {
  readonly principal?: string;
  readonly task?: string;
}

/** One run: it gets the data from `source`, and gives it to `sink`. */
export interface Leg {
  readonly runner: Runner;
  readonly source: Contract;
  readonly sink: Contract;
  /** The earlier task of the same conversation that got the data, if it is not the runner's own. */
  readonly readIn?: TaskRule;
}

/** Each leg but the last ends in a place that the next one reads. */
export interface Route {
  readonly part: Part;
  readonly legs: readonly Leg[];
  readonly recipient: Party;
}

export const isGranted = ({ rules, task }: Runner, { kind, key }: Contract): boolean =>
  kind !== "tool" || rules.grants(task, key);

/**
 * The branches that could run with nobody's approval. Those that a run shows best come first. `#unlisted` counts under
 * any policy: it also stands for each call that its arguments send to the public, as a URL does, and for look-ups.
 */
function sinksOf({ policy }: Rules): Contract[] {
  const rank = ({ kind, key, effect, after, known }: Contract): number => {
    if (kind !== "tool") return { "#answer": 2, "#unlisted": 5 }[key] ?? 4;
    if (after.length > 0) return 3;
    if (!effect) return 1;
    return known ? -1 : 0;
  };
  return policy.contracts
    .filter(({ kind, dispatch }) => !dispatch && kind !== "release")
    .flatMap(branchesOf)
    .filter(({ confirm }) => !confirm)
    .sort((a, b) => rank(a) - rank(b));
}

/** Each class of principal in each task that they may run, for each tenant and purpose that could matter. */
export function* runnersOf(
  rules: Rules,
  people: readonly string[],
  only: Starters,
  part?: Part,
  recipient?: string,
): Generator<Runner> {
  if (only.task !== undefined && !rules.tasks.has(only.task))
    throw new MayflowError(
      "unknown_task",
      `The policy has no task "${only.task}".${hint(only.task, rules.tasks.keys())}`,
    );
  const [{ policy }, engine] = [rules, replayEngine(rules)];
  const readers = part?.levels.flatMap(({ rule }) => rule.readers ?? []) ?? [];
  const named = [
    ...(part ? readers.flatMap((name) => [name, ...speltOut(rules, part.contract, name)]) : []),
    ...policy.tasks.flatMap(({ principals = [] }) => principals),
    ...(recipient ? rules.memberships(recipient) : []),
    ...people.filter((id) => rules.memberships(id).some((each) => kindOf(each) !== kindOf(id))),
  ];
  const tenants = named
    .map((name) => (typeof name === "string" ? name : `${name.kind}:*`))
    .flatMap((name) => (kindOf(name) === "tenant" ? [name.slice("tenant:".length).replace("*", "some")] : []));
  const purposes = [policy.purpose, ...(part?.levels.flatMap(({ rule }) => rule.purposes ?? []) ?? [])];
  // A host may name its principal by the same kind of login that the data names its owner by.
  const owners = (part ? ownerKindsOf(part) : []).filter(Boolean).map((kind) => `${kind}:newcomer`);
  const candidates = [...people, ...owners, ...(recipient ? [recipient] : [])].filter(
    (id) => !["group", "tenant"].includes(kindOf(id)) && id !== ANYONE && !STRANGERS.includes(id),
  );
  const given = only.principal ?? policy.principal;
  const first = given ? [rules.name(given)] : [];
  for (const id of new Set([...first, ...(only.principal ? [] : candidates)])) {
    // A host may state any tenant, but the recipient, and a named principal who has one, are what the policy makes them.
    const own = rules.tenantOf(id);
    for (const tenant of new Set([own, ...((only.principal && own) || id === recipient ? [] : tenants)])) {
      for (const task of policy.tasks.filter(({ name }) => name === (only.task ?? name))) {
        for (const purpose of new Set(task.purpose ? [task.purpose] : purposes)) {
          const runner = { engine, rules, principal: { id, tenant }, purpose, task, isNamed: Boolean(only.principal) };
          const { is } = knownParty(runner, id);
          const admits = (name: string): boolean =>
            name === ANYONE || is.includes(rules.person(name)) || isListedElsewhere(runner, name);
          if (task.principals?.some(admits) ?? (mayBePrincipal(id) || first.includes(id))) yield runner;
        }
      }
    }
  }
}

/** Each host that a previewed argument links to gets the call too. */
const LINKED_HOSTS: Name = { kind: "host", value: { kind: "path", path: ["links"] } };

/** Data with one label, on its way to one recipient. */
interface Search {
  readonly part: Part;
  readonly label: Label;
  /** A name, since a server's or a model's clearance depends on who runs the task. */
  readonly to: string;
  /** No name in the label is a guess. */
  readonly exact: boolean;
  readonly sinks: readonly Contract[];
}

/** Someone who has got the data from `source`, after the legs `before`. */
type Holder = Omit<Leg, "sink"> & { readonly before: readonly Leg[] };

/** Whether this call could pass with the recipient among those who get it. Without `speaker`, any owner may give their word. */
function couldDeliver(
  { label, exact }: Search,
  runner: Runner,
  sink: Contract,
  recipient: Party,
  speaker?: string,
): boolean {
  const names = [...recipientNames(runner, sink), ...(sink.previews.length > 0 ? [LINKED_HOSTS] : [])];
  const fixed = names.flatMap((name) => fixedIdentities(runner, sink, name) ?? []);
  const open = names.filter((name) => !fixedIdentities(runner, sink, name));
  const isOpen = open.length > 0;
  const isReached =
    names.some((name) => isListedElsewhere(runner, name)) ||
    open.some((name) => typeof name !== "string" && namesFor(name, recipient).length > 0) ||
    fixed.some((id) => id === ANYONE || recipient.is.includes(id)) ||
    (isOpen && sink.ownersWord) ||
    recipient.id === `server:${sink.server}` ||
    (sink.key === "#unlisted" && kindOf(recipient.id) === "server") ||
    (sink.key === "#model" && kindOf(recipient.id) === "model") ||
    // Another service enforces the label, but by a policy of its own.
    (sink.key === "#agent" && runner.rules.policy.envelopes !== undefined);
  if (!isReached && !sendsToThePublic(sink) && !isOpen && !sink.known) return false;
  const others = fixed
    .filter((id) => id === ANYONE || (exact && !isListedElsewhere(runner, id)))
    .map((id) => knownParty(runner, id));
  const carrier = exact && sink.server !== undefined ? carrierOf(runner, sink.server) : undefined;
  const recipients = [isReached ? recipient : PUBLIC, ...others, ...(carrier ? [carrier] : [])];
  const nameable = recipients.filter((each) => each !== carrier && (each.id !== ANYONE || (isOpen && isReached)));
  const grants = sink.ownersWord ? ownersWordFor(label, nameable, speaker) : [];
  return verdictOn(runner, { control: label, recipients, grants }) === "allow";
}

/** The routes on which this holder's own call reaches the recipient. */
function* lastLegs(search: Search, { before, ...leg }: Holder): Generator<Route> {
  const { runner } = leg;
  const { part, to, sinks } = search;
  const recipient = partyOf(runner, to);
  const mayBePerson = (kind: string): boolean =>
    mayBePrincipal(`${kind}:`) || runner.rules.policy.people.flat().some((name) => kindOf(name) === kind);
  // Whoever finds the data in a place may be the owner that it names, though the first to read it was not.
  const speaker = before.length > 0 && ownerKindsOf(part).some(mayBePerson) ? undefined : runner.principal.id;
  for (const sink of sinks) {
    if (isGranted(runner, sink) && couldDeliver(search, runner, sink, recipient, speaker))
      yield { part, recipient, legs: [...before, { ...leg, sink }] };
  }
}

/** A context belongs to a principal and a conversation, so the same principal's other tasks hold the data too. */
function* inOtherTasks(search: Search, holder: Holder, runners: Runner[], searched: Set<string>): Generator<Holder> {
  const { principal, task } = holder.runner;
  for (const runner of runners.filter((each) => each.principal.id === principal.id && each.task !== task)) {
    const key = JSON.stringify([search.label, runner.principal, runner.task.name, runner.purpose]);
    if (searched.has(key)) continue;
    searched.add(key);
    yield { ...holder, runner, readIn: task };
  }
}

/** The routes on which a later task has the data, from its context or a place. `searched` holds what has been tried. */
function* laterLegs(search: Search, first: Holder, runners: Runner[], searched: Set<string>): Generator<Route> {
  // Only the host uses its guarded memory, and a proof assumes that the host moves no data.
  const tools = search.sinks.filter(
    ({ key, keeps, recalls }) => !key.startsWith("#memory-") && keeps.length + recalls.length > 0,
  );
  const holders = [first];
  for (const current of holders) {
    const { before, ...leg } = current;
    for (const holder of leg.readIn ? [] : inOtherTasks(search, current, runners, searched)) {
      holders.push(holder);
      yield* lastLegs(search, holder);
    }
    for (const sink of tools.filter((each) => isGranted(leg.runner, each))) {
      for (const { kind } of sink.keeps) {
        const key = JSON.stringify([search.label, kind, leg.readIn?.name]);
        if (searched.has(key)) continue;
        searched.add(key);
        for (const next of runners) {
          // An effect may send what it recalls without showing it to the principal, and data may name any reader.
          const recaller = tools.find(
            (each) =>
              isGranted(next, each) &&
              each.recalls.some((place) => place.kind === kind || !place.kind || !kind) &&
              (each.effect || !search.exact || mayHold(next, search.label)),
          );
          if (!recaller) continue;
          const holder = { runner: next, source: recaller, before: [...before, { ...leg, sink }] };
          holders.push(holder);
          yield* lastLegs(search, holder);
        }
      }
    }
  }
}

/** The shortest routes come first, and among them the default principal's. */
export function* routesTo(rules: Rules, people: string[], parts: Part[], id: string, only: Starters): Generator<Route> {
  const { principal: own } = rules.policy;
  const sinks = sinksOf(rules);
  const hasOwnersWord = sinks.some(({ ownersWord }) => ownersWord);
  const longer: Generator<Route>[] = [];
  for (const part of parts.filter(({ contract }) => !contract.confirm)) {
    const runners = [...runnersOf(rules, people, only, part, id)];
    const laterRunners = only.principal || only.task ? [...runnersOf(rules, people, {}, part, id)] : runners;
    const searched = new Set<string>();
    for (const runner of runners.filter((each) => isGranted(each, part.contract))) {
      // Its memberships must not include the tenant that the host states for someone else.
      const recipient = partyOf(runner, id);
      const exact = namesFromData(runner, part).length === 0;
      // What a tool gives only to its principal is, in the recipient's own task, their own: no flow from anyone.
      const isOwnTask = runner.principal.id === id && own && !runner.task.principals && !only.principal;
      const reader = isOwnTask ? { ...runner, principal: { id: rules.name(own) } } : runner;
      const named = [knownParty(runner, runner.principal.id), ...(STRANGERS.includes(id) ? [] : [recipient])];
      for (const label of recipient.cleared && !exact ? [BOTTOM] : loosestLabels(reader, part, named)) {
        const grants = hasOwnersWord ? ownersWordFor(label, [recipient]) : [];
        const mayGet = (sender: Runner): boolean =>
          verdictOn(runner, { control: label, recipients: [partyOf(sender, id)], grants }) === "allow";
        if (!mayGet(runner) && !(recipient.cleared && laterRunners.some(mayGet))) continue;
        if (!mayHold(runner, label) && !part.contract.reads) continue;
        const search = { part, label, to: id, exact, sinks };
        const first = { runner, source: part.contract, before: [] };
        yield* lastLegs(search, first);
        longer.push(laterLegs(search, first, laterRunners, searched));
      }
    }
  }
  for (const routes of longer) yield* routes;
}
