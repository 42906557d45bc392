/** The table of sources against sinks, as data. Tools that the policy treats alike share a row or a column. */
import { ANYONE, BOTTOM, join, joinAll, type Label, label, type Trust } from "../core/label.ts";
import type { Party } from "../core/party.ts";
import type { Argument, Verdict } from "../core/question.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { carrierOf } from "../kernel/resolvers.ts";
import { spoken } from "../policy/names.ts";
import { branchesOf, leavesOf, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract, Steering } from "../policy/types.ts";
import {
  fixedIdentities,
  hasUnknownReaders,
  loosestLabel,
  type Part,
  partsIn,
  type Runner,
  recipientNames,
} from "./parts.ts";
import { representatives } from "./people.ts";
import { mayHold, ownersWordFor, verdictOn } from "./question.ts";
import { isGranted, runnersOf, type Starters } from "./routes.ts";

export interface Outcome {
  /** For the whole result, and a call that meets its conditions but has no opt-in on its side. */
  readonly verdict: Verdict | "unknown";
  /** The best that an opt-in, another case or a single part of the result can get. */
  readonly best: Verdict | "unknown";
}

export interface FlowSource {
  readonly tools: readonly string[];
  /** Who may read it, in words. */
  readonly readers: string;
  readonly trust: Trust | "unknown";
  /** Whose task the row is about. Absent if nobody may read it. */
  readonly principal?: string;
  /** One for each sink. `trusted`: only this source has been read. `hijacked`: an outsider's text has been too. */
  readonly cells: readonly { readonly trusted: Outcome; readonly hijacked: Outcome }[];
}

export interface FlowSink {
  readonly tools: readonly string[];
  /** In words. A sink whose calls name its recipients has two columns: `a reader` and `an outsider`. */
  readonly to: string;
}

export interface FlowTable {
  readonly sources: readonly FlowSource[];
  readonly sinks: readonly FlowSink[];
}

export const RANK = { deny: 0, ask: 1, unknown: 2, allow: 3 } as const;
const [READER, OUTSIDER] = ["a reader", "an outsider"];

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

const hasOptIn = ({ vouch, within, value }: Steering): boolean => vouch.length > 0 || Boolean(within ?? value);

/** The arguments that are known to steer. A contract that declares no argument at all is taken to have one. */
export function steeringOf({ effect, steering, recipients = [], payload }: Contract): Steering[] {
  const addressing = recipients
    .flatMap((name) => (typeof name === "string" ? [] : leavesOf(name.value)))
    .flatMap((leaf) => (leaf.kind === "path" && leaf.path[0] === "args" ? leaf.path.slice(1, 2) : []));
  const plain = [...new Set(addressing)].filter(
    (name) => payload !== "all" && !payload.includes(name) && !steering.some((rule) => rule.name === name),
  );
  const names = plain.length + steering.length + payload.length === 0 ? [""] : plain;
  return effect ? [...steering, ...names.map((name) => ({ name, vouch: [] }))] : [];
}

/** Every policy has these channels, and few hosts use them, so they are shown only once the policy loosens them. */
const isWorthShowing = ({ key, steering, cases, ownersWord }: Contract): boolean =>
  !/^#(release|memory)/.test(key) &&
  (!/^#(link|fetch|agent)$/.test(key) || ownersWord || steering.length + cases.length > 0);

const labelsOf = (runner: Runner, parts: readonly Part[]): Label[] =>
  parts.map((part) => loosestLabel(runner, part, [knownParty(runner, runner.principal.id)]));

/** Gives the verdict on sending data with a label through one branch, without or with its opt-ins. */
type Judge = (control: Label, optIns: boolean) => Verdict;

function judgeOf(runner: Runner, sink: Contract, to: string): Judge {
  const names = recipientNames(runner, sink);
  const ids = sendsToThePublic(sink) ? [ANYONE] : names.flatMap((name) => fixedIdentities(runner, sink, name) ?? []);
  const isNamed = names.some((name) => !fixedIdentities(runner, sink, name));
  const carrier = sink.server === undefined ? undefined : carrierOf(runner, sink.server);
  const fixed = [...ids.map((id) => knownParty(runner, id)), ...(carrier ? [carrier] : [])];
  const reads = joinAll(labelsOf(runner, partsIn(sink, "reads")));
  const steering = steeringOf(sink).filter(
    ({ name }) => !runner.task.pins.some((pin) => pin.key === sink.key && pin.argument === name),
  );
  const argumentOf = ({ name, trust = sink.trust }: Steering): Argument => ({ name, label: BOTTOM, needs: trust });
  const [all, withoutOptIn] = [steering.map(argumentOf), steering.filter((rule) => !hasOptIn(rule)).map(argumentOf)];
  const controlNeeds = sink.irreversible ? sink.trust : undefined;
  const confirm = sink.confirm ? true : undefined;
  return (control, optIns) => {
    const is = to === READER ? join(control, reads).restrictions.flatMap(({ readers }) => readers) : [];
    const named: Party[] = isNamed ? [{ id: to, is }] : [];
    const grants = optIns && sink.ownersWord ? ownersWordFor(join(control, reads), named, runner.principal.id) : [];
    const call = { arguments: optIns ? withoutOptIn : all, recipients: [...fixed, ...named], grants };
    return verdictOn(runner, { ...call, control, controlNeeds, reads, confirm }, sink);
  };
}

function readersInWords(parts: readonly Part[], { restrictions }: Label): string {
  if (restrictions.length === 0) return "anyone";
  const written = parts.flatMap(({ levels }) => levels.flatMap(({ rule }) => rule.readers ?? []));
  const fixed = written.filter((name) => typeof name === "string");
  const words =
    fixed.length < written.length
      ? [...fixed.filter((name) => name !== ANYONE).map(spoken), "those whom the data names"]
      : restrictions.flatMap(({ readers }) => readers.map(spoken));
  return [...new Set(words)].join(", ") || "nobody";
}

/** How each task treats a tool. Tools share a row or a column only if this is the same. */
const inTasks = (rules: Rules, { key }: Contract) =>
  rules.policy.tasks.map((task) => ({
    granted: rules.grants(task, key),
    pins: task.pins.filter((pin) => pin.key === key),
  }));

/** All that the verdict on sending through a tool depends on. */
function sinkSignature(rules: Rules, tool: Contract): unknown {
  const tasks = inTasks(rules, tool);
  const isPinned = tasks.some(({ pins }) => pins.length > 0);
  const branches = branchesOf(tool).map((branch) => {
    const { server, recipients, irreversible, trust, ownersWord, reads, ask, confirm } = branch;
    const steering = new Set(steeringOf(branch).map((rule) => `${rule.trust} ${hasOptIn(rule)}`));
    const names = recipients?.map((name) =>
      typeof name === "string" || isPinned ? name : name.value.kind === "path" && name.value.path[0],
    );
    return [server, names, irreversible, trust, ownersWord, reads, ask, confirm, [...steering]];
  });
  return [tasks, tool.key === "#answer", branches];
}

function destinationsOf(sink: Contract): string[] {
  const { recipients = [] } = sink;
  if (!recipients.every((name) => typeof name === "string")) return [READER, OUTSIDER];
  return [sendsToThePublic(sink) ? "the public" : recipients.map(spoken).join(" and ") || "nobody"];
}

/** `judges` gives, for each column, a judge for each branch of its sink. */
function rowFor(
  tools: [Contract, ...Contract[]],
  runners: Runner[],
  judges: (runner: Runner) => Judge[][],
): FlowSource {
  const parts = branchesOf(tools[0]).flatMap((branch) => partsIn(branch, "returns"));
  const granted = runners.filter((each) => isGranted(each, tools[0]));
  const reader =
    granted.find((each) => mayHold(each, joinAll(labelsOf(each, parts)))) ??
    granted.find((each) => labelsOf(each, parts).some((label) => mayHold(each, label)));
  const runner = reader ?? (granted[0] as Runner);
  const labels = labelsOf(runner, parts);
  const whole = joinAll(labels);
  const isUnknown = parts.some((part) => hasUnknownReaders(runner, part));
  const outcome = (branches: Judge[], context: Label): Outcome => {
    if (isUnknown) return { verdict: "unknown", best: "unknown" };
    const verdict = (reader && branches[0]?.(join(context, whole), false)) || "deny";
    const others = reader && verdict !== "allow" ? branches : [];
    const verdicts = others.flatMap((judge) => labels.map((each) => judge(join(context, each), true)));
    return { verdict, best: verdicts.reduce((best, each) => (RANK[each] > RANK[best] ? each : best), verdict) };
  };
  return {
    tools: tools.map(({ key }) => key),
    readers: isUnknown ? "those whom a resolver or an envelope names" : readersInWords(parts, whole),
    trust: parts.some(({ levels }) => levels.some(({ rule }) => rule.resolve)) ? "unknown" : whole.trust,
    principal: reader?.principal.id,
    cells: judges(runner).map((each) => ({
      trusted: outcome(each, BOTTOM),
      hijacked: outcome(each, label("external")),
    })),
  };
}

export async function flowTable(rules: Rules, only: Starters = {}): Promise<FlowTable> {
  const { contracts, unlisted } = rules.policy;
  const runners = [...runnersOf(rules, representatives(rules), only)];
  const usable = contracts
    .filter((each) => !each.dispatch && isWorthShowing(each) && (each.key !== "#unlisted" || unlisted === "guard"))
    .filter((each) => runners.some((runner) => isGranted(runner, each)));
  const sinks = usable.filter((each) => branchesOf(each).some((it) => it.recipients?.length || sendsToThePublic(it)));
  const columns = groupBy(sinks, (each) => sinkSignature(rules, each)).flatMap((tools) =>
    destinationsOf(tools[0]).map((to) => ({ tools, to })),
  );
  const known = new Map<Runner, Judge[][]>();
  const judges = (runner: Runner): Judge[][] => {
    const ofColumn = ({ tools: [sink], to }: (typeof columns)[number]) =>
      isGranted(runner, sink) ? branchesOf(sink).map((branch) => judgeOf(runner, branch, to)) : [];
    if (!known.has(runner)) known.set(runner, columns.map(ofColumn));
    return known.get(runner) as Judge[][];
  };
  const rows = groupBy(
    usable.filter(({ kind, tool, returns }) => !returns.status && (kind === "tool" || tool === "#unlisted")),
    (each) => [each.server, each.attested, inTasks(rules, each), branchesOf(each).map(({ returns }) => returns)],
  );
  return {
    sources: rows.map((tools) => rowFor(tools, runners, judges)),
    sinks: columns.map(({ tools, to }) => ({ tools: tools.map(({ key }) => key), to })),
  };
}
