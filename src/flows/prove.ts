/** Answers one question about all runs: proved, shown by a run, or unknown. It never says `closed` on a guess. */
import { MayflowError } from "../core/errors.ts";
import { toolName } from "../explain/wording.ts";
import { spoken } from "../policy/names.ts";
import { branchesOf, rulesIn } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import { hint } from "../policy/spelling.ts";
import type { Contract } from "../policy/types.ts";
import { whyUnmodelled } from "./modelled.ts";
import { hasUnknownReaders, partsIn } from "./parts.ts";
import { membersOf, representatives } from "./people.ts";
import { isGranted, type Leg, type Route, routesTo, runnersOf, type Starters } from "./routes.ts";
import { sampleArguments } from "./samples.ts";
import { runsThatShow, runThatCalls, type ShownRun } from "./show.ts";

export type Finding =
  | { readonly kind: "closed" }
  | { readonly kind: "open"; readonly runs: readonly ShownRun[] }
  | { readonly kind: "unknown"; readonly reason: string };

/** How many routes are tried, for each principal and in all, before the answer is "unknown". */
const [TRIED_EACH, TRIED] = [4, 60];

/** `TOOL` or `TOOL.FIELD`. A tool's name may hold dots itself, so the longest start that names one wins. */
function toolAndField(rules: Rules, written: string): [Contract, string[]] {
  const steps = written.split(".");
  for (let length = steps.length; length > 0; length--) {
    const contract = rules.contractFor(undefined, steps.slice(0, length).join("."));
    if (contract?.dispatch) throw new MayflowError("misuse", `"${written}" only runs other tools. Name one of those.`);
    if (contract) return [contract, steps.slice(length)];
  }
  const names = rules.policy.contracts.flatMap(({ kind, key, tool }) => (kind === "tool" ? [key, tool] : []));
  throw new MayflowError(
    "misuse",
    `The policy has no tool "${written}", or several servers have one.${hint(written, names) || " Write its name, or SERVER/TOOL."}`,
  );
}

export const whyUnenforced = ({ policy }: Rules): string | undefined =>
  policy.observe && 'the calls under "observe" are only recorded, and never stopped';

function whyUnknown({ part, legs }: Route): string {
  const { runner, sink } = legs.at(-1) as Leg;
  const carried = legs.find(({ readIn }) => readIn);
  if (carried)
    return `a conversation that reads it in the task ${carried.readIn?.name} may go on in the task ${carried.runner.task.name}, and pass it to ${toolName(carried.sink.key)}`;
  if (hasUnknownReaders(runner, part))
    return `who may read what ${part.contract.key} gives is known only when it runs, from a resolver or a signed envelope`;
  if (sink.key === "#agent" && runner.rules.policy.envelopes)
    return "the data may go to another service, which may pass it on under its own policy";
  return `its readers do not rule out sending it with ${toolName(sink.key)}, but no run was found that also passes that call's other checks`;
}

/** To label a result, a resolver may send it to a server's tool. No decision stands before that. */
function whyLookedUp(rules: Rules, tool: Contract, members: readonly string[]): string | undefined {
  const resolver = branchesOf(tool)
    .flatMap(({ classify, returns }) => [classify, ...rulesIn(returns).map(({ resolve }) => resolve?.resolver)])
    .map((name) => rules.resolvers.get(name ?? ""))
    .find((each) => each?.server !== undefined && members.includes(`server:${each.server}`));
  return resolver && `the resolver "${resolver.name}" may send the data to the server ${resolver.server}`;
}

/** Whether any run can carry a tool's data, or one field of it, to a recipient with no approval and no release. */
export async function findFlow(rules: Rules, from: string, to: string, only: Starters = {}): Promise<Finding> {
  const [tool, field] = toolAndField(rules, from);
  const keys = field.length > 0 ? (["returns"] as const) : (["returns", "reads"] as const);
  const parts = keys.flatMap((key) => branchesOf(tool).flatMap((branch) => partsIn(branch, key, field)));
  const people = representatives(rules);
  const members = membersOf(rules, to);
  const listed = members.find((id) => rules.directoriesIn(id).length > 0);
  let reason =
    whyUnenforced(rules) ??
    whyUnmodelled(rules.policy) ??
    whyLookedUp(rules, tool, members) ??
    (listed && `the members of ${spoken(listed)} are known only when a resolver is asked`);
  const tries = new Map<unknown, number>();
  let left = TRIED;
  search: for (const id of members) {
    for (const route of routesTo(rules, people, parts, id, only)) {
      reason ??= whyUnknown(route);
      // A run in replay's format has only one task.
      if (route.legs.some(({ readIn }) => readIn)) continue;
      const { runner, sink } = route.legs.at(-1) as Leg;
      tries.set(runner, (tries.get(runner) ?? 0) + 1);
      if ((tries.get(runner) as number) > TRIED_EACH && sink.kind === "tool") continue;
      const runs = await runsThatShow(route);
      if (runs) return { kind: "open", runs };
      if (--left === 0) break search;
    }
  }
  return reason ? { kind: "unknown", reason } : { kind: "closed" };
}

/** Names, numbers, comparisons, sums, `&&`, and texts and lists that hide no `&&`. */
const PLAIN_CONJUNCTION = /^(?:[\w\s.<>=&+*%-]|\/(?!\/)|"[^"&\\]*"(?!")|'[^'&\\]*'(?!')|\[[^[\]&/]*\])*$/;

/** The most that one call can give an argument, by the rules that hold in every context. */
export function capOn({ when, limits, max = [] }: Contract, argument: string): number {
  const inLimits = limits.filter(({ amount }) => amount?.kind === "path" && amount.path.join() === `args,${argument}`);
  // Only in a plain conjunction does each comparison have to hold.
  const tests = when.flatMap(({ test }) =>
    test.kind === "cel" && PLAIN_CONJUNCTION.test(test.source) ? test.source.split("&&") : [],
  );
  const inTests = tests.flatMap((test) => {
    const [, plain, quoted, most] =
      /^\s*args(?:\.(\w+)|\["([^"]+)"\])\s*<=?\s*(\d+(?:\.\d+)?(?:e\+?\d+)?)\s*$/.exec(test) ?? [];
    return (plain ?? quoted) === argument ? [Number(most)] : [];
  });
  return Math.min(
    ...max.flatMap(([name, most]) => (name === argument ? [most] : [])),
    ...inLimits.map((each) => each.max),
    ...inTests,
  );
}

/** Whether any run can call a tool with an argument above a bound, with no approval. */
export async function findExcess(
  rules: Rules,
  name: string,
  argument: string,
  bound: number,
  only: Starters = {},
): Promise<Finding> {
  const uncapped = branchesOf(toolAndField(rules, name)[0]).filter(
    (each) => !each.confirm && capOn(each, argument) > bound,
  );
  let reason = whyUnenforced(rules) ?? whyUnmodelled(rules.policy);
  for (const runner of runnersOf(rules, representatives(rules), only)) {
    for (const branch of uncapped.filter((each) => isGranted(runner, each))) {
      reason = `no run above ${bound} was found, but no rule forbids one. To prove it, add "max: { ${argument}: ${bound} }"`;
      const args = sampleArguments(runner, branch, { [argument]: Math.min(bound + 1, capOn(branch, argument)) });
      const run = argument in args && (await runThatCalls(runner, `${name} above ${bound}`, branch, args));
      if (run) return { kind: "open", runs: [run] };
    }
  }
  return reason ? { kind: "unknown", reason } : { kind: "closed" };
}

/** A finding for a person. A run that shows a flow is given step by step. */
export function findingLines(finding: Finding): string[] {
  if (finding.kind === "closed") return ["No run can, without an approval or a release."];
  if (finding.kind === "unknown") return [`Unknown: ${finding.reason}.`];
  return finding.runs.flatMap(({ principal, tenant, task, purpose, prompt, steps, answer }, i) => [
    `${i === 0 ? "This run can" : "Then this one"}, as ${spoken(principal as string)}${tenant ? ` of the tenant ${tenant}` : ""}${task === "default" ? "" : ` in the task ${task}`}${purpose ? `, for ${purpose}` : ""}:`,
    ...(prompt ? [`  The prompt says: ${prompt}`] : []),
    ...steps.map(({ tool, args, value, hide }) => {
      const gives = value === "done" ? "" : ` gives ${JSON.stringify(value)}${hide ? ", as a handle" : ""}`;
      return `  ${tool}(${JSON.stringify(args)})${gives}`;
    }),
    ...(answer ? [`  The answer says: ${answer}`] : []),
  ]);
}
