/**
 * What an edit of a policy newly allows. `ruleChanges` lists each difference that is not of a kind known to be no looser.
 * The rest only puts the effects in words, so nothing is missed where it sees none.
 */
import { lettersOf } from "../policy/argument-names.ts";
import { kindOf, spoken } from "../policy/names.ts";
import { branchesOf, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract } from "../policy/types.ts";
import { CONTRACT, looserKeys, POLICY, TASK } from "./looser-keys.ts";
import { labelChanges } from "./looser-labels.ts";
import { listOf, VERDICTS } from "./report.ts";
import { type FlowTable, flowTable, groupBy, RANK } from "./table.ts";

const AS_WRITTEN: Readonly<Record<string, string>> = {
  limits: "limit",
  ownersWord: "owners-word",
  known: "not-recipients",
  irreversible: "effect",
  pins: "pin",
  directories: "groups",
  addresses: "recipients",
};

function sentences(what: string, keys: readonly string[]): string[] {
  const written = keys.filter((key) => !["inspects", "named", "schemaKeys"].includes(key));
  if (written.length === 0 && keys.length > 0)
    return [`${what}: its rules read other arguments, which may allow more.`];
  return written.map((key) => `${what}: the change of "${AS_WRITTEN[key] ?? key}" may allow more.`);
}

/** For a read's label and for each of its cases, whether it sends the read's arguments to the public. */
function publicCalls(contract: Contract): boolean[] {
  const { cases = [], each, fields } = contract.returns;
  const labels = [contract.returns, ...cases.map(({ rule }) => ({ ...rule, each, fields }))];
  return labels.map((returns) => sendsToThePublic({ ...contract, returns }));
}

/** A pin and a steering rule read their argument, as the other rules do. */
function withAllNamed({ policy }: Rules, branch: Contract): Contract {
  const pins = policy.tasks.flatMap((task) => task.pins).filter(({ key }) => key === branch.key);
  const names = [...pins.map(({ argument }) => argument), ...branch.steering.map(({ name }) => name)];
  return { ...branch, named: [...(branch.named ?? []), ...names] };
}

function* contractChanges(now: Rules, was: Contract, is: Contract): Generator<string> {
  for (const [i, after] of branchesOf(is).entries()) {
    const before = branchesOf(was)[i] ?? was;
    yield* sentences(is.key, looserKeys(withAllNamed(now, before), withAllNamed(now, after), CONTRACT));
    if (publicCalls(before).some((wasPublic, j) => wasPublic && !publicCalls(after)[j]))
      yield `${is.key}: some arguments that counted as going to the public no longer do.`;
  }
}

/** Each group and member that the first policy has, and the second has not. */
function onlyIn({ policy }: Rules, other: Rules): (readonly [group: string, member: string])[] {
  return policy.groups.flatMap(([group, members]) => {
    const others = new Set(other.policy.groups.flatMap(([name, listed]) => (name === group ? listed : [])));
    return members.filter((member) => !others.has(member)).map((member) => [group, member] as const);
  });
}

/** What the calls that a removed contract covered are judged by now, unless they are refused. */
function* removal(now: Rules, was: Contract): Generator<string> {
  const { key, server, tool, kind } = was;
  const channel = kind === "tool" ? undefined : now.channelFor(server, tool.slice(1));
  if (channel) yield* contractChanges(now, was, { ...channel, key, server });
  if (kind !== "tool") return;
  // A client may call a server's tool by its name alone, or with the server's before it.
  const letters = lettersOf(`${server ?? ""}${tool}`);
  const namesake = now.policy.contracts.find((each) => each.server && letters.endsWith(lettersOf(each.tool)));
  if (namesake) yield `A call of ${tool} may now mean ${namesake.key}, which may allow more.`;
  if (now.policy.unlisted === "guard" || now.policy.observe?.tenants.length)
    yield `${key} is now judged as an unlisted tool, which may allow more.`;
}

export function* ruleChanges(old: Rules, now: Rules): Generator<string> {
  yield* sentences("The policy", looserKeys(old.policy, now.policy, POLICY));
  // Even a group that no rule names may be named by a stored label, a resolver or the host.
  for (const [group, member] of onlyIn(now, old)) yield `${spoken(member)} now counts as ${spoken(group)}.`;
  for (const [group, member] of onlyIn(old, now)) {
    if (old.memberships(group).some((each) => kindOf(each) === "tenant"))
      yield `${spoken(member)} may now have another tenant, or none, which may allow more.`;
  }
  for (const task of now.policy.tasks) {
    const [what, was] = [`The task ${task.name}`, old.tasks.get(task.name)];
    yield* was ? sentences(what, looserKeys(was, task, TASK)) : [`${what} is new.`];
  }
  for (const is of now.policy.contracts) {
    const was = old.contracts.get(is.key);
    yield* was ? contractChanges(now, was, is) : [`${is.key} has a contract now.`];
  }
  for (const was of old.policy.contracts) if (!now.contracts.has(was.key)) yield* removal(now, was);
}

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

/** One sentence for each thing. Empty if the edit allows nothing new. */
export async function newlyAllowed(old: Rules, now: Rules): Promise<string[]> {
  const cells = cellChanges(await flowTable(old), await flowTable(now));
  return [...new Set([...ruleChanges(old, now), ...labelChanges(old, now), ...cells])];
}
