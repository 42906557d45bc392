/** The table of sources against sinks, as data. Tools that the policy treats alike share a row or a column. */
import { ANYONE, BOTTOM, join, joinAll, type Label, label, type Trust } from "../core/label.ts";
import type { Party } from "../core/party.ts";
import type { Argument, Verdict } from "../core/question.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { carrierOf } from "../kernel/resolvers.ts";
import { spoken } from "../policy/names.ts";
import { branchesOf, leavesOf, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract, Name, Steering } from "../policy/types.ts";
import {
  fixedIdentities,
  hasUnknownReaders,
  loosestLabel,
  type Part,
  partsOfResult,
  partsRead,
  type Runner,
} from "./parts.ts";
import { representatives } from "./people.ts";
import { engineFor } from "./prove.ts";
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
const UNKNOWN: Outcome = { verdict: "unknown", best: "unknown" };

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

const isOpen = ({ recipients = [] }: Contract): boolean => recipients.some((name) => typeof name !== "string");
const wholeOf = (runner: Runner, parts: readonly Part[]): Label[] =>
  parts.map((part) => loosestLabel(runner, part, [knownParty(runner, runner.principal.id)]));

/** Gives the verdict on sending data with a label through one branch, without and with its opt-ins. */
function judgeOf(runner: Runner, sink: Contract, to: string): (control: Label, optIns: boolean) => Verdict {
  const names: Name[] = [...(sink.recipients ?? []), ...((sink.key === "#answer" && runner.task.audience) || [])];
  const ids = sendsToThePublic(sink) ? [ANYONE] : names.flatMap((name) => fixedIdentities(runner, sink, name) ?? []);
  const isNamed = names.some((name) => !fixedIdentities(runner, sink, name));
  const carrier = sink.server === undefined ? undefined : carrierOf(runner, sink.server);
  const fixed = [...ids.map((id) => knownParty(runner, id)), ...(carrier ? [carrier] : [])];
  const reads = joinAll(wholeOf(runner, partsRead({ ...sink, cases: [] })));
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
    const recipients = [...fixed, ...named];
    return verdictOn(
      runner,
      { control, controlNeeds, arguments: optIns ? withoutOptIn : all, reads, recipients, confirm, grants },
      sink,
    );
  };
}

function readersInWords(parts: readonly Part[], { restrictions }: Label): string {
  const fromData = parts.some(({ levels }) =>
    levels.some(({ rule }) => rule.readers?.some((name) => typeof name !== "string")),
  );
  const names = new Set(restrictions.flatMap(({ readers }) => readers.map(spoken)));
  const fixed = parts.flatMap(({ levels }) =>
    levels.flatMap(({ rule }) => rule.readers ?? []).filter((name) => typeof name === "string" && name !== ANYONE),
  );
  const words = fromData
    ? [...new Set(fixed.map((name) => spoken(name as string))), "those whom the data names"]
    : [...names];
  return restrictions.length === 0 ? "anyone" : words.join(", ") || "nobody";
}

export async function flowTable(rules: Rules, only: Starters = {}): Promise<FlowTable> {
  const engine = await engineFor(rules, only);
  const { contracts, unlisted } = rules.policy;
  const runners = [...runnersOf(engine, representatives(rules), only)];
  const usable = contracts.filter(
    (each) =>
      !each.dispatch &&
      isWorthShowing(each) &&
      (each.key !== "#unlisted" || unlisted === "guard") &&
      runners.some((runner) => isGranted(runner, each)),
  );
  const pinsOf = ({ key }: Contract) => rules.policy.tasks.map(({ pins }) => pins.filter((pin) => pin.key === key));
  const grantsOf = (contract: Contract) => rules.policy.tasks.map((task) => rules.grants(task, contract.key));
  const columns = groupBy(
    usable.filter((each) => branchesOf(each).some((branch) => branch.recipients?.length || sendsToThePublic(branch))),
    (each) => [
      pinsOf(each),
      grantsOf(each),
      each.key === "#answer",
      branchesOf(each).map((branch) => {
        const { server, recipients, irreversible, trust, ownersWord, reads, ask, confirm } = branch;
        const steering = new Set(steeringOf(branch).map((rule) => `${rule.trust} ${hasOptIn(rule)}`));
        const names = recipients?.map((name) =>
          typeof name === "string" || pinsOf(each).flat().length > 0
            ? name
            : name.value.kind === "path" && name.value.path[0],
        );
        return [server, names, irreversible, trust, ownersWord, reads, ask, confirm, [...steering]];
      }),
    ],
  ).flatMap((tools) => {
    const fixed = sendsToThePublic(tools[0])
      ? "the public"
      : (tools[0].recipients ?? []).map((name) => spoken(name as string)).join(" and ");
    return (isOpen(tools[0]) ? [READER, OUTSIDER] : [fixed || "nobody"]).map((to) => ({ tools, to }));
  });
  const judges = new Map<Runner, ReturnType<typeof judgeOf>[][]>();

  const yielding = usable.filter(
    ({ kind, tool, returns }) => !returns.status && (kind === "tool" || tool === "#unlisted"),
  );
  const sources = groupBy(yielding, (each) => [
    each.server,
    each.attested,
    pinsOf(each),
    grantsOf(each),
    branchesOf(each).map(({ returns }) => returns),
  ]).map((tools): FlowSource => {
    const parts = partsOfResult(tools[0]);
    const granted = runners.filter((each) => isGranted(each, tools[0]));
    const reader =
      granted.find((each) => mayHold(each, joinAll(wholeOf(each, parts)))) ??
      granted.find((each) => wholeOf(each, parts).some((label) => mayHold(each, label)));
    const runner = reader ?? (granted[0] as Runner);
    const labels = wholeOf(runner, parts);
    const whole = joinAll(labels);
    const hidden = parts.some((part) => hasUnknownReaders(runner, part));
    if (!judges.has(runner))
      judges.set(
        runner,
        columns.map(({ tools: [sink], to }) =>
          isGranted(runner, sink) ? branchesOf(sink).map((branch) => judgeOf(runner, branch, to)) : [],
        ),
      );
    const outcome = (branches: ReturnType<typeof judgeOf>[], context: Label): Outcome => {
      if (hidden) return UNKNOWN;
      const verdict = (reader && branches[0]?.(join(context, whole), false)) || "deny";
      let best = verdict;
      for (const judge of reader && verdict !== "allow" ? branches : []) {
        for (const each of labels) {
          const found = judge(join(context, each), true);
          if (RANK[found] > RANK[best]) best = found;
        }
      }
      return { verdict, best };
    };
    return {
      tools: tools.map(({ key }) => key),
      readers: hidden ? "those whom a resolver or an envelope names" : readersInWords(parts, whole),
      trust: parts.some(({ levels }) => levels.some(({ rule }) => rule.resolve)) ? "unknown" : whole.trust,
      principal: reader?.principal.id,
      cells: (judges.get(runner) ?? []).map((branches) => ({
        trusted: outcome(branches, BOTTOM),
        hijacked: outcome(branches, label("external")),
      })),
    };
  });
  return { sources, sinks: columns.map(({ tools, to }) => ({ tools: tools.map(({ key }) => key), to })) };
}
