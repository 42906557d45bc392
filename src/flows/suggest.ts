/** For the tools that interrupt honest runs most: the narrowest edit that helps, and what that edit would open. */
import { replayRun } from "../audit/replay.ts";
import type { Run } from "../audit/run.ts";
import { isRecipientName } from "../policy/argument-names.ts";
import { isRecord } from "../policy/evaluate.ts";
import { isKnown } from "../policy/known-arguments.ts";
import { spoken } from "../policy/names.ts";
import { sendsToThePublic } from "../policy/rule-shape.ts";
import { Rules } from "../policy/rules.ts";
import type { Contract } from "../policy/types.ts";
import { newlyAllowed } from "./against.ts";
import { groupBy } from "./table.ts";

interface Stop {
  readonly run: Run;
  readonly tool: string;
  readonly args: readonly string[];
  readonly sources: readonly string[];
}

/** In words, and as a change to the contract of `tool`. */
type Edit = readonly [text: string, tool: string, change: Partial<Contract>];

const [MOST_TOOLS, MOST_SHOWN] = [5, 6];

/** The narrowest come first: one that needs the person's own words, before one that a hijacker can use alone. */
function* editsFor(rules: Rules, contract: Contract, stops: readonly Stop[]): Generator<Edit> {
  const { key, effect, steering, payload, known, recipients = [] } = contract;
  const seen = [...new Set(stops.flatMap(({ args }) => args))];
  const steered = effect && payload !== "all" ? seen.filter((name) => !payload.includes(name)) : [];
  const unknown = seen.filter((name) => known && !isKnown(known, name, "") && !isRecipientName(name));
  if (known && unknown.length > 0)
    yield [
      `add "not-recipients: [${unknown.join(", ")}]"`,
      key,
      { known: { ...known, others: [...known.others, ...unknown] } },
    ];
  const unheard = steered.filter((name) => !steering.some((rule) => rule.name === name) && !unknown.includes(name));
  const rulesWithPrompt = [...steering, ...unheard.map((name) => ({ name, vouch: ["prompt"] }))];
  if (unheard.length > 0)
    yield [`under "steering", add "${unheard.join(", ")}: { vouch: [prompt] }"`, key, { steering: rulesWithPrompt }];
  if (effect) yield ['add "owners-word: true"', key, { ownersWord: true }];
  else if (sendsToThePublic(contract))
    yield ['if no outsider sees its arguments, add "recipients: nobody"', key, { recipients: [] }];
  for (const name of steered.filter((each) => !known?.read.includes(each)))
    yield [
      `list "${name}" under "payload"`,
      key,
      { payload: [...payload, name], steering: steering.filter((rule) => rule.name !== name) },
    ];
  const fixed = recipients.filter((name) => typeof name === "string");
  for (const source of fixed.length > 0 ? new Set(stops.flatMap(({ sources }) => sources)) : []) {
    const { returns } = rules.contracts.get(source) ?? {};
    const readers = [...(returns?.readers ?? ["principal"]), ...fixed];
    if (returns)
      yield [`add ${fixed.map(spoken).join(", ")} to the readers`, source, { returns: { ...returns, readers } }];
  }
}

async function stopsIn(rules: Rules, runs: Iterable<Run>, policy: string): Promise<Stop[]> {
  const stops: Stop[] = [];
  for (const run of runs) {
    for (const [i, { refusal }] of (await replayRun(rules, run, {}, policy)).steps.entries()) {
      const args = run.steps[i]?.args;
      const sources = refusal?.failures.flatMap(({ source }) => source ?? []) ?? [];
      if (refusal) stops.push({ run, tool: refusal.tool, args: isRecord(args) ? Object.keys(args) : [], sources });
    }
  }
  return stops;
}

function withEdits({ policy }: Rules, edits: readonly Edit[]): Rules {
  const edited = (contract: Contract): Contract =>
    Object.assign({}, contract, ...edits.map(([, tool, change]) => tool === contract.key && change));
  return new Rules({ ...policy, contracts: policy.contracts.map(edited) });
}

async function adviceFor(rules: Rules, contract: Contract, stops: readonly Stop[], policy: string): Promise<string[]> {
  const runs = new Set(stops.map(({ run }) => run));
  const edits = [...editsFor(rules, contract, stops)];
  // A call that fails on both trust and readers needs an edit for each.
  const pairs = edits.flatMap((second, i) =>
    edits
      .slice(0, i)
      .filter((first) => Object.keys(first[2]).every((key) => !(key in second[2])))
      .map((first) => [first, second]),
  );
  for (const chosen of [...edits.map((edit) => [edit]), ...pairs]) {
    const edited = withEdits(rules, chosen);
    const spared =
      stops.length - (await stopsIn(edited, runs, policy)).filter(({ tool }) => tool === contract.key).length;
    if (spared <= 0) continue;
    const opened = await newlyAllowed(rules, edited);
    const rest =
      opened.length > MOST_SHOWN
        ? [
            `And ${opened.length - MOST_SHOWN} more: to see them, make the edit and run "mayflow flows --against" with the old file.`,
          ]
        : [];
    return [
      `  ${chosen.map(([text, tool]) => `In ${tool}, ${text}.`).join(" ")} That lets ${spared} of them through. It opens:`,
      ...[...opened.slice(0, MOST_SHOWN), ...rest].map((line) => `    ${line}`),
    ];
  }
  if (contract.irreversible)
    return [
      '  No small edit helps, since its calls count as irreversible. If they are not, write "effect: true" and its "recipients".',
    ];
  return [
    '  No small edit helps. Read in a fork, or give the task an "audience", so that less enters the conversation.',
  ];
}

/** `policy` is the policy's file. The runs must be honest ones: an edit that lets an attack through counts as helping. */
export async function suggestions(rules: Rules, runs: readonly Run[], policy: string): Promise<string[]> {
  const byTool = groupBy(await stopsIn(rules, runs, policy), ({ tool }) => tool).sort((a, b) => b.length - a.length);
  const lines: string[] = [];
  for (const stops of byTool.slice(0, MOST_TOOLS)) {
    const contract = rules.contracts.get(stops[0].tool);
    const advice = contract
      ? await adviceFor(rules, contract, stops, policy)
      : ['  The policy has no entry for it. Add one under "tools".'];
    lines.push(`${stops[0].tool} was stopped ${stops.length === 1 ? "once" : `${stops.length} times`}.`, ...advice);
  }
  return lines.length > 0 ? lines : ["No call in these runs is stopped."];
}
