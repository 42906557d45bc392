/**
 * The cost before the read: a line for a tool's description, on what its result rules out and the way round. Most ways
 * out work only before a read, so a model that first hears of the cost in a refusal hears too late. The line follows
 * from the policy and the task alone, so it is the same for every user and every turn, and prompt caches hold.
 */
import { ANYONE, atLeast, lowerTrust, type Trust } from "../core/label.ts";
import { mayRead } from "../core/party.ts";
import { PRINCIPAL } from "../policy/names.ts";
import { branchesOf, partsOf } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract, LabelRule, Name, TaskRule } from "../policy/types.ts";
import { inProse, readerName } from "./wording.ts";

/** Which of mayflow's own tools the model has. */
export interface Offered {
  readonly fork?: boolean;
  readonly plans?: boolean;
}

/** What the model may come to see of a result. */
interface Exposure {
  /** For each restriction that it may bring: its readers and its owner. Nothing for one that a resolver gives. */
  readonly restrictions: ({ readonly readers: readonly Name[]; readonly owner: Name } | undefined)[];
  trust: Trust;
}

function expose(rule: LabelRule, into: Exposure, hasReaders = false, around: Trust = "external"): void {
  for (const each of [rule, ...(rule.cases ?? []).map((branch) => branch.rule)]) {
    if (each.hide) continue;
    const parts = partsOf(rule);
    const readers = each.readers ?? (hasReaders || rule.each ? undefined : [PRINCIPAL]);
    if (each.resolve) into.restrictions.push(undefined);
    else if (readers && !readers.includes(ANYONE))
      into.restrictions.push({ readers, owner: each.owner ?? readers[0] ?? PRINCIPAL });
    if (each.trust || !rule.each) into.trust = lowerTrust(into.trust, each.trust ?? around);
    for (const part of parts) expose(part, into, hasReaders || readers !== undefined, each.trust ?? around);
  }
}

const FEW = 3;

const effects = new WeakMap<TaskRule, Contract[]>();
const knownCosts = new WeakMap<TaskRule, Map<string, string>>();

/** Those with cases are left out, since what they need depends on the call. */
function effectsOf(rules: Rules, task: TaskRule): Contract[] {
  const isPlainEffect = ({ effect, kind, key, cases }: Contract): boolean =>
    effect && kind === "tool" && cases.length === 0 && rules.grants(task, key);
  if (!effects.has(task)) effects.set(task, rules.policy.contracts.filter(isPlainEffect));
  return effects.get(task) as Contract[];
}

const isFixed = (name: Name): name is string => typeof name === "string";

/** Whether the policy itself gives an effect a recipient who is none of these readers. */
function cannotReach(rules: Rules, { recipients = [ANYONE] }: Contract, readers: readonly Name[]): boolean {
  const restriction = { owner: "", source: "", readers: readers.filter(isFixed) };
  return recipients.filter(isFixed).some((id) => {
    if (id === PRINCIPAL || rules.directoryOf(id)) return false;
    return !mayRead({ id, is: rules.memberships(id) }, restriction, { purpose: undefined, now: 0 });
  });
}

/** Other servers are recipients too, unless the policy clears them for this owner's data. */
function unclearedServers(rules: Rules, read: Contract, owner: Name): string[] {
  const restriction = { owner: isFixed(owner) ? owner : `${owner.kind}:?`, source: read.key, readers: [] };
  return rules.policy.servers.flatMap(({ name, cleared }) =>
    mayRead({ id: name, is: [], server: name, cleared }, restriction, { purpose: undefined, now: 0 })
      ? []
      : `${name}'s tools`,
  );
}

function costOfReaders(rules: Rules, task: TaskRule, read: Contract, { restrictions }: Exposure): string | undefined {
  const [first] = restrictions;
  const sinks = effectsOf(rules, task);
  if (restrictions.length === 0) return undefined;
  if (!first || new Set(restrictions.map((each) => JSON.stringify(each))).size > 1)
    return "can send only to those who may read the result";
  const tools = sinks.filter((sink) => cannotReach(rules, sink, first.readers)).map(({ tool }) => tool);
  const closed = [...tools, ...unclearedServers(rules, read, first.owner)];
  const hasOpenSinks = sinks.some(({ recipients = [], previews }) => previews.length > 0 || !recipients.every(isFixed));
  if (closed.length === 0 && !hasOpenSinks) return undefined;
  const isOwn = first.owner === PRINCIPAL && sinks.some(({ ownersWord }) => ownersWord);
  const readers = [...first.readers.map(readerName), ...(isOwn ? ["whom the user names"] : [])];
  const examples =
    closed.length > 0
      ? ` (so not ${closed.length > FEW ? `${closed.slice(0, FEW).join(", ")} and such` : inProse(closed, "or")})`
      : "";
  return `can send only to ${inProse(readers) || "the user"}${examples}`;
}

function costOfTrust(rules: Rules, task: TaskRule, { trust }: Exposure): string | undefined {
  const affected = effectsOf(rules, task).filter((sink) => !atLeast(trust, sink.trust));
  const isClosed = ({ key, irreversible, steering, recipients = [], payload }: Contract): boolean => {
    const hasWayOut = steering.length > 0 || task.pins.some((pin) => pin.key === key) || payload === "all";
    return irreversible || (!hasWayOut && (payload.length === 0 || !recipients.every(isFixed)));
  };
  const closed = affected.filter(isClosed).map(({ tool }) => tool);
  const narrowed = affected.some((sink) => sink.steering.length > 0 && !isClosed(sink));
  const verb = rules.policy.ask ? "needs approval for" : "cannot use";
  if (closed.length > FEW) {
    const open = effectsOf(rules, task).filter((sink) => !affected.includes(sink) || typeof sink.ask === "object");
    const but = open.length > 0 && open.length <= FEW ? `, other than ${inProse(open.map(({ tool }) => tool))}` : "";
    return `${verb} any tool that sends or changes something and must be given a recipient, a queue, an id or the like${but}`;
  }
  const calls = [...closed, ...(narrowed ? ["a recipient or target that appears only in this result"] : [])];
  return calls.length > 0 ? `${verb} ${inProse(calls, "or")}` : undefined;
}

function handleLine(rules: Rules, { key, returns: { readers = [PRINCIPAL] } }: Contract): string {
  const reach = readers.includes(ANYONE) ? "" : ` Its data can reach only ${inProse(readers.map(readerName))}.`;
  const releases = rules.policy.releases.filter(({ from }) => from?.includes(key)).map(({ name }) => `"${name}"`);
  const wider = releases.length > 0 ? ` For others, use mayflow_release with ${inProse(releases, "or")}.` : "";
  return `mayflow: this gives a handle, which stands for the whole result. Put it unopened where another tool takes text.${reach}${wider} To use one field, such as an address, call mayflow_open: do that last, since it restricts the conversation.`;
}

/** Empty if reading this tool's result rules nothing out. */
export function readCost(rules: Rules, task: TaskRule, read: Contract, { fork, plans }: Offered): string {
  const branches = branchesOf(read);
  if (read.dispatch || !rules.grants(task, read.key)) return "";
  if (branches.every(({ returns }) => returns.hide && !returns.cases)) return handleLine(rules, read);
  const exposure: Exposure = { restrictions: [], trust: "task" };
  for (const { returns } of branches) expose(returns, exposure);
  // Many tools have one cost, and working it out takes a look at every effect.
  const costs = knownCosts.get(task) ?? new Map<string, string>();
  const alike = JSON.stringify([read.server, exposure]);
  const cost =
    costs.get(alike) ??
    [costOfReaders(rules, task, read, exposure), costOfTrust(rules, task, exposure)].filter(Boolean).join(", and ");
  knownCosts.set(task, costs.set(alike, cost));
  const inFork = atLeast(exposure.trust, "verified")
    ? ", or call this inside mayflow_fork"
    : ", or have mayflow_fork only read this, and pass its report on as text";
  const apart = fork ? inFork : plans ? ", or call this inside run_plan" : "";
  return cost && `mayflow: after this call, the whole conversation ${cost}. Do unrelated work first${apart}.`;
}
