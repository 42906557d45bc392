/**
 * Every route by which a tool's data might reach a recipient. If there is none, no run can carry it there.
 *
 * A label stays with its data through contexts, handles, forks, plans and places, and only grows. So any run that gets
 * the data out ends with a call whose recipients pass the loosest label that the data could have had. Trust and
 * conditions can only stop more, and a handle gets round most of the first, so both are taken to pass.
 */
import { ANYONE, BOTTOM, type Label } from "../core/label.ts";
import { type Party, PUBLIC } from "../core/party.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { carrierOf } from "../kernel/resolvers.ts";
import type { Engine } from "../kernel/state/engine.ts";
import { kindOf } from "../policy/names.ts";
import { branchesOf, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Contract, Name } from "../policy/types.ts";
import {
  fixedIdentities,
  isListedElsewhere,
  loosestLabels,
  namesFor,
  namesFromData,
  ownerKindsOf,
  type Part,
  type Runner,
} from "./parts.ts";
import { mayBePrincipal, partyOf, STRANGERS } from "./people.ts";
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
}

/** Each leg but the last ends in a place that the next one reads. */
export interface Route {
  readonly part: Part;
  readonly legs: readonly Leg[];
  readonly recipient: Party;
}

export const isGranted = ({ rules, task }: Runner, { kind, key }: Contract): boolean =>
  kind !== "tool" || rules.grants(task, key);

/** The branches that could run with nobody's approval. Those that a run shows best come first. */
function sinksOf({ rules: { policy } }: Engine): Contract[] {
  const rank = ({ kind, key, effect, after, known }: Contract): number =>
    key === "#answer" ? 2 : kind !== "tool" ? 4 : after.length > 0 ? 3 : effect ? (known ? -1 : 0) : 1;
  return policy.contracts
    .filter(({ kind, key, dispatch }) => !dispatch && kind !== "release" && key !== "#unlisted")
    .flatMap(branchesOf)
    .filter(({ confirm }) => !confirm)
    .sort((a, b) => rank(a) - rank(b));
}

/** Each class of principal in each task that they may run, for each tenant and purpose that could matter. */
export function* runnersOf(
  engine: Engine,
  people: readonly string[],
  only: Starters,
  part?: Part,
  recipient?: string,
): Generator<Runner> {
  const { rules } = engine;
  const { policy } = rules;
  const readers = part?.levels.flatMap(({ rule }) => rule.readers ?? []) ?? [];
  const named = [
    ...readers,
    ...policy.tasks.flatMap(({ principals = [] }) => principals),
    ...(recipient ? rules.memberships(recipient) : []),
  ];
  const tenants = named
    .map((name) => (typeof name === "string" ? name : `${name.kind}:*`))
    .flatMap((name) => (kindOf(name) === "tenant" ? [name.slice("tenant:".length).replace("*", "some")] : []));
  const purposes = [policy.purpose, ...(part?.levels.flatMap(({ rule }) => rule.purposes ?? []) ?? [])];
  // A host may name its principal by the same kind of login that the data names its owner by.
  const owners = (part ? ownerKindsOf(part) : []).filter(Boolean).map((kind) => `${kind}:newcomer`);
  const ids = only.principal ? [rules.name(only.principal)] : [...people, ...owners, ...(recipient ? [recipient] : [])];
  for (const id of new Set(ids.filter((id) => mayBePrincipal(id) && id !== ANYONE && !STRANGERS.includes(id)))) {
    // A host may state any tenant for its principal. The recipient is only what the policy makes them.
    for (const tenant of new Set([rules.tenantOf(id), ...(only.principal || id === recipient ? [] : tenants)])) {
      for (const task of policy.tasks.filter(({ name }) => name === (only.task ?? name))) {
        for (const purpose of new Set(task.purpose ? [task.purpose] : purposes)) {
          const runner = { engine, rules, principal: { id, tenant }, purpose, task };
          const { is } = knownParty(runner, id);
          const admits = (name: string): boolean =>
            name === ANYONE || is.includes(rules.person(name)) || isListedElsewhere(runner, name);
          if (task.principals?.some(admits) ?? true) yield runner;
        }
      }
    }
  }
}

/** Each host that a previewed argument links to gets the call too. */
const LINKED_HOSTS: Name = { kind: "host", value: { kind: "path", path: ["links"] } };

/** What is certain of the data's label. */
interface Certainty {
  /** No name in it is a guess. */
  readonly exact: boolean;
  /** The one owner whose word may release the data. Absent if any owner in the label may be the sender. */
  readonly speaker?: string;
}

/** Whether this call could pass with the recipient among those who get it. */
function couldDeliver(
  runner: Runner,
  sink: Contract,
  label: Label,
  recipient: Party,
  { exact, speaker }: Certainty,
): boolean {
  const { rules, task } = runner;
  const names = [
    ...(sink.recipients ?? []),
    ...((sink.key === "#answer" && task.audience) || []),
    ...(sink.previews.length > 0 ? [LINKED_HOSTS] : []),
  ];
  const fixed = names.flatMap((name) => fixedIdentities(runner, sink, name) ?? []);
  const isOpen = names.some((name) => !fixedIdentities(runner, sink, name));
  const mayName = names.some(
    (name) =>
      isListedElsewhere(runner, name) ||
      (typeof name !== "string" && !fixedIdentities(runner, sink, name) && namesFor(name, recipient).length > 0),
  );
  const isReached =
    mayName ||
    fixed.some((id) => id === ANYONE || recipient.is.includes(id)) ||
    (isOpen && sink.ownersWord) ||
    recipient.id === `server:${sink.server}` ||
    (sink.key === "#model" && kindOf(recipient.id) === "model") ||
    // Another service enforces the label, but by a policy of its own.
    (sink.key === "#agent" && rules.policy.envelopes !== undefined);
  if (!isReached && !sendsToThePublic(sink) && !isOpen && !sink.known) return false;
  const others = fixed
    .filter((id) => id === ANYONE || (exact && !isListedElsewhere(runner, id)))
    .map((id) => knownParty(runner, id));
  const carrier = exact && sink.server !== undefined ? carrierOf(runner, sink.server) : undefined;
  const people = [isReached ? recipient : PUBLIC, ...others];
  const nameable = [
    ...(isReached ? [recipient] : []),
    ...others.filter(({ id }) => id !== ANYONE && (isOpen || kindOf(id) === "")),
  ];
  const named = nameable.filter(({ id }) => isOpen || id !== ANYONE);
  const grants = sink.ownersWord ? ownersWordFor(label, named, speaker) : [];
  return verdictOn(runner, { control: label, recipients: carrier ? [...people, carrier] : people, grants }) === "allow";
}

/** The shortest routes come first, and among them the default principal's. */
export function* routesTo(
  engine: Engine,
  people: readonly string[],
  parts: readonly Part[],
  id: string,
  only: Starters,
): Generator<Route> {
  const { policy } = engine.rules;
  const sinks = sinksOf(engine);
  const hasOwnersWord = sinks.some(({ ownersWord }) => ownersWord);
  const keepers = sinks.filter(({ kind, keeps }) => keeps.length > 0 && kind === "tool");
  const recallers = sinks.filter(({ kind, recalls }) => recalls.length > 0 && kind === "tool");
  const searches: Generator<Route>[] = [];

  for (const part of parts.filter(({ contract }) => !contract.confirm)) {
    const runners = [...runnersOf(engine, people, only, part, id)];
    const laterRunners = only.principal || only.task ? [...runnersOf(engine, people, {}, part, id)] : runners;
    const searched = new Set<string>();
    for (const first of runners.filter((runner) => isGranted(runner, part.contract))) {
      // Its memberships must not include the tenant that the host states for someone else.
      const recipient = partyOf(first, id);
      const exact = namesFromData(first, part).length === 0;
      // What a tool gives only to its principal is, in the recipient's own task, their own: no flow from anyone.
      const isOwnTask = first.principal.id === id && policy.principal && !first.task.principals && !only.principal;
      const reader = isOwnTask ? { ...first, principal: { id: engine.rules.name(policy.principal) } } : first;
      const named = [knownParty(first, first.principal.id), ...(STRANGERS.includes(id) ? [] : [recipient])];
      for (const label of recipient.cleared && !exact ? [BOTTOM] : loosestLabels(reader, part, named)) {
        const grants = hasOwnersWord ? ownersWordFor(label, [recipient]) : [];
        if (verdictOn(first, { control: label, recipients: [recipient], grants }) !== "allow") continue;
        if (!mayHold(first, label) && !part.contract.reads) continue;

        const ends = function* (runner: Runner, source: Contract, before: readonly Leg[]): Generator<Route> {
          // Whoever finds the data in a place may be the owner that it names, though the first to read it was not.
          const mayOwn =
            before.length > 0 &&
            ownerKindsOf(part).some(
              (kind) => mayBePrincipal(`${kind}:`) || policy.people.flat().some((name) => kindOf(name) === kind),
            );
          const speaker = mayOwn ? undefined : runner.principal.id;
          for (const sink of sinks) {
            if (isGranted(runner, sink) && couldDeliver(runner, sink, label, recipient, { exact, speaker }))
              yield { part, recipient, legs: [...before, { runner, source, sink }] };
          }
        };
        yield* ends(first, part.contract, []);

        const throughPlaces = function* (): Generator<Route> {
          const holders = [{ runner: first, source: part.contract, before: [] as Leg[] }];
          for (const { runner, source, before } of holders) {
            for (const sink of keepers.filter((each) => isGranted(runner, each))) {
              for (const { kind } of sink.keeps) {
                const key = JSON.stringify([label, kind]);
                if (searched.has(key)) continue;
                searched.add(key);
                for (const next of laterRunners) {
                  // An effect may send what it recalls without showing it to the principal.
                  const recaller = recallers.find(
                    (each) =>
                      isGranted(next, each) &&
                      each.recalls.some((place) => place.kind === kind || !place.kind || !kind) &&
                      (each.effect || mayHold(next, label)),
                  );
                  if (!recaller) continue;
                  const legs = [...before, { runner, source, sink }];
                  holders.push({ runner: next, source: recaller, before: legs });
                  yield* ends(next, recaller, legs);
                }
              }
            }
          }
        };
        searches.push(throughPlaces());
      }
    }
  }
  for (const search of searches) yield* search;
}
