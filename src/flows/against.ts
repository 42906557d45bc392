/** What an edit of a policy newly allows. A change counts as looser unless it is of a kind known to be no looser. */
import { changedKeys } from "../audit/policy-change.ts";
import { replayEngine } from "../audit/replay.ts";
import { kindOf, spoken } from "../policy/names.ts";
import { branchesOf } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract } from "../policy/types.ts";
import { CONTRACT, looserKeys, POLICY, publicCalls, sameShape, TASK, withEachLabel } from "./looser-keys.ts";
import { labelChanges, type Runners } from "./looser-labels.ts";
import { type Part, partsIn, type Runner } from "./parts.ts";
import { everyName } from "./people.ts";
import { listOf, VERDICTS } from "./report.ts";
import { type FlowTable, flowTable, groupBy, RANK } from "./table.ts";

function* cellChanges(old: FlowTable, now: FlowTable): Generator<string> {
  const rowOf = new Map(old.sources.flatMap((row) => row.tools.map((tool) => [tool, row])));
  const columnOf = new Map(
    old.sinks.flatMap(({ tools, to }, i) => tools.flatMap((tool) => [tool, `${tool} ${to}`]).map((key) => [key, i])),
  );
  const columns = now.sinks.flatMap(({ tools, to }, is) => {
    const oldColumn = (tool: string) => columnOf.get(`${tool} ${to}`) ?? columnOf.get(tool) ?? -1;
    return groupBy(tools, oldColumn).map((same) => ({
      sinks: `${listOf(same)} (to ${to})`,
      was: oldColumn(same[0]),
      is,
    }));
  });
  for (const { tools, cells } of now.sources) {
    for (const same of groupBy(tools, (tool) => rowOf.get(tool)?.tools[0])) {
      for (const { sinks, was, is } of columns) {
        for (const context of ["trusted", "hijacked"] as const) {
          const [before, after] = [rowOf.get(same[0])?.cells[was]?.[context], cells[is]?.[context]];
          if (!before || !after) continue;
          const side = RANK[after.verdict] > RANK[before.verdict] ? "verdict" : "best";
          if (RANK[after[side]] <= RANK[before[side]]) continue;
          const how = `${side === "best" ? "for some calls " : ""}${VERDICTS[after[side]]} (before: ${VERDICTS[before[side]]})`;
          yield `${listOf(same)} to ${sinks}, in a ${context} context: ${how}.`;
        }
      }
    }
  }
}

function* contractChanges(runners: Runners, was: Contract, is: Contract, people: string[]): Generator<string> {
  for (const [i, after] of branchesOf(is).entries()) {
    const before = branchesOf(was)[i] ?? was;
    yield* looserKeys(is.key, before, after, CONTRACT);
    const [oldCalls, newCalls] = [before, after].map((each) => withEachLabel(each).map(publicCalls));
    if (newCalls?.some((calls, j) => calls < (oldCalls?.[j] ?? 0)))
      yield `${is.key}: some arguments that counted as going to the public no longer do.`;
    for (const key of ["returns", "reads"] as const) {
      // A list's own label covers its length and the tool's errors, so it is compared too.
      const partsOf = (branch: Contract): Part[] => partsIn(branch, key, [], () => true);
      if (sameShape(before[key], after[key])) yield* labelChanges(runners, partsOf(before), partsOf(after), people);
    }
  }
}

function* ruleChanges(old: Rules, now: Rules): Generator<string> {
  const runnerOf = (rules: Rules): Runner => ({
    ...{ engine: replayEngine(rules), rules, principal: { id: "user:principal" }, purpose: undefined },
    task: { name: "", trust: "task", pins: [], cel: false },
  });
  const runners = [runnerOf(old), runnerOf(now)] as const;
  const names = [...new Set([runners[0].principal.id, ...everyName(old), ...everyName(now)])];
  const gainedBy = (id: string) =>
    now.memberships(id).filter((each) => each !== id && !old.memberships(id).includes(each));
  const joined = names.filter((id) => gainedBy(id).length > 0);
  // A group that no rule names gives its members nothing, unless a resolver or an envelope could name it.
  const rulesText = JSON.stringify({ ...now.policy, groups: [], people: [] });
  const matters = (group: string): boolean =>
    !/^(group:|tenant:\*)/.test(group) ||
    [`"${group}"`, `"kind":"${kindOf(group)}"`, '"acl":'].some((text) => rulesText.includes(text)) ||
    (!group.includes("*") && (now.policy.resolvers.length > 0 || now.policy.envelopes !== undefined));

  yield* looserKeys("The policy", old.policy, now.policy, POLICY);
  for (const id of joined)
    for (const group of gainedBy(id).filter(matters)) yield `${spoken(id)} now counts as ${spoken(group)}.`;
  for (const id of names.filter((each) => now.tenantOf(each) !== old.tenantOf(each) && !joined.includes(each)))
    yield `${spoken(id)} now has another tenant, or none, which may allow more.`;
  for (const task of now.policy.tasks) {
    const was = old.tasks.get(task.name);
    yield* was ? looserKeys(`The task ${task.name}`, was, task, TASK) : [`The task ${task.name} is new.`];
  }
  for (const tool of now.policy.contracts) {
    const was = old.contracts.get(tool.key);
    const people = was && changedKeys(was, tool).length > 0 ? names : joined;
    if (!was) yield `${tool.key} has a contract now.`;
    else if (people.length > 0) yield* contractChanges(runners, was, tool, people);
  }
  for (const was of old.policy.contracts.filter(({ key }) => !now.contracts.has(key))) {
    const { key, server, tool } = was;
    const channel = was.kind === "tool" ? undefined : now.channelFor(server, tool.slice(1));
    const namesake = now.contractFor(undefined, tool);
    if (channel) yield* contractChanges(runners, was, { ...channel, key, server }, names);
    else if (namesake && namesake.key !== old.contractFor(undefined, tool)?.key)
      yield `${tool} now means ${namesake.key}, which may allow more.`;
    if (was.kind === "tool" && now.policy.unlisted === "guard")
      yield `${key} is now judged as an unlisted tool, which may allow more.`;
  }
}

/** One sentence for each thing. Empty if the edit allows nothing new. */
export const newlyAllowed = async (old: Rules, now: Rules): Promise<string[]> => [
  ...new Set([...ruleChanges(old, now), ...cellChanges(await flowTable(old), await flowTable(now))]),
];
