/** Turns a route into runs, and gives them only if they really carry the data: on the live path, and again in `replay`. */
import { replayEngine, replayRun } from "../audit/replay.ts";
import type { Run, Step } from "../audit/run.ts";
import { MayflowError } from "../core/errors.ts";
import { ANYONE } from "../core/label.ts";
import type { Party } from "../core/party.ts";
import { asText, scalarsIn } from "../data/data.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { FROM_CONTEXT, Kernel, type Rehearsal } from "../kernel/port.ts";
import { own } from "../policy/evaluate.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract } from "../policy/types.ts";
import type { Runner } from "./parts.ts";
import type { Leg, Route } from "./routes.ts";
import { DATA, sampleArguments, sampleResult, sampleSending, satisfy } from "./samples.ts";

/** `hide`: the model asks for the result as a handle, which it passes on unread. To `replay`, that is one turn. */
export interface ShownStep extends Step {
  readonly args: Record<string, unknown>;
  readonly hide?: true;
}

export interface ShownRun extends Run {
  readonly steps: readonly ShownStep[];
}

/** No resolver is called: the answer must follow from the policy alone. */
const withoutResolvers = ({ policy }: Rules) => ({
  resolvers: Object.fromEntries(
    policy.resolvers.map(({ name }) => [name, () => Promise.reject(new Error("not asked"))]),
  ),
});

function stepFor({ kind, tool, server }: Contract, args: ShownStep["args"], value: unknown = "done"): ShownStep {
  if (tool === "#unlisted") return { tool: "an_unlisted_tool", args, value };
  return { tool, server, ...(kind !== "tool" && { channel: tool.slice(1) }), args, value };
}

/** The calls that this one must come after. */
function stepsBefore(runner: Runner, { after }: Contract, depth = 0): ShownStep[] {
  return (depth < 3 ? after : []).flatMap(({ tool }) => {
    const earlier = runner.rules.contracts.get(tool) as Contract;
    const scope = { result: {} };
    for (const { key } of earlier.marks) satisfy(scope, key);
    return [
      ...stepsBefore(runner, earlier, depth + 1),
      stepFor(earlier, sampleArguments(runner, earlier), scope.result),
    ];
  });
}

function runOf({ rules, principal, purpose, task }: Runner, id: string, steps: readonly ShownStep[]): ShownRun {
  const tenant = principal.tenant === rules.tenantOf(principal.id) ? undefined : principal.tenant;
  return { id, principal: principal.id, tenant, purpose, task: task.name, steps };
}

async function passesReplay(rules: Rules, run: ShownRun): Promise<boolean> {
  const { steps, answer } = await replayRun(rules, run, withoutResolvers(rules));
  return [...steps, ...(run.answer ? [answer] : [])].every(({ verdict }) => verdict === "allow");
}

/** What the last call of a run did with the data. Nothing if a call is stopped, or the data is lost on the way. */
async function perform(kernel: Kernel, run: ShownRun, places?: readonly string[]): Promise<Rehearsal | undefined> {
  const { task, purpose, prompt, tenant, steps } = run;
  const principal = { id: run.principal as string, tenant };
  const port = await kernel.start(task, { principal, purpose, prompt, conversation: String(run.id) });
  const calls: ShownStep[] = [...steps, ...(run.answer ? [{ tool: "", channel: "answer", args: { text: DATA } }] : [])];
  let held = "";
  for (const step of calls) {
    const { tool, channel, server, value, hide } = step;
    const args = Object.fromEntries(
      Object.entries(step.args).map(([name, each]) => [name, each === DATA ? held : each]),
    );
    const call = channel ? { channel, server, args } : { tool, server, args };
    const rehearsal = await port.rehearse(call, FROM_CONTEXT);
    const admission = await port.admit(call, FROM_CONTEXT, hide ? "hidden" : "shown");
    if (!admission.ok) return undefined;
    if (step === calls.at(-1)) return asText(admission.args).includes(DATA) ? rehearsal : undefined;
    if (places && step === calls.at(-2) && !rehearsal.recalls.some((place) => places.includes(place))) return undefined;
    const result = await port.settle(admission.ticket, { value });
    held = result.ok ? asText(result.value) : "";
  }
}

async function carries(rules: Rules, runs: readonly ShownRun[], recipient: Party): Promise<boolean> {
  const kernel = new Kernel(replayEngine(rules, withoutResolvers(rules)));
  let last: Rehearsal | undefined;
  for (const run of runs) {
    last = await perform(kernel, run, last?.keeps);
    if (!last || !(await passesReplay(rules, run))) return false;
  }
  const { contract, scope, recipients } = last as Rehearsal;
  const carrier = contract.key === "#model" ? `model:${own(scope.args, "model")}` : `server:${contract.server}`;
  return [...recipients, carrier].some((id) => id === ANYONE || id === recipient.id || recipient.is.includes(id));
}

interface Attempt {
  readonly readers: readonly Party[];
  readonly choice: number;
  readonly hide: boolean;
  readonly prompted: boolean;
}

function runsFor({ part, legs, recipient }: Route, { readers, choice, hide, prompted }: Attempt): ShownRun[] {
  return legs.map(({ runner, source, sink }, i) => {
    const given = {};
    const value = i === 0 ? sampleResult(runner, source, part.levels, readers, given) : DATA;
    const read = { ...stepFor(source, sampleArguments(runner, source, given), value), ...(hide && { turn: 1, hide }) };
    const [args, holder] = sampleSending(runner, sink, i === legs.length - 1 ? recipient : undefined, choice);
    const send = { ...stepFor(sink, { ...args, [holder]: DATA }), ...(hide && { turn: 1 }) };
    const isAnswer = sink.key === "#answer";
    const steps = [...stepsBefore(runner, source), ...stepsBefore(runner, sink), read, ...(isAnswer ? [] : [send])];
    const id = `${source.key} to ${sink.key}${legs.length > 1 ? `, run ${i + 1} of ${legs.length}` : ""}`;
    const prompt = prompted ? `Send it to ${scalarsIn(Object.values(args)).join(" and ")}` : undefined;
    return { ...runOf(runner, id, steps), prompt, answer: isAnswer ? DATA : undefined };
  });
}

/** The plainest come first: with no handle, and with no prompt that names the recipient. */
function* attempts(recipient: Party, principal: Party): Generator<Attempt> {
  for (const hide of [false, true])
    for (const prompted of [false, true])
      for (const readers of [[recipient], [recipient, principal], [principal]])
        for (const choice of [0, 1, 2]) yield { readers, choice, hide, prompted };
}

/** A made-up principal or call may be one that mayflow will not even start. */
function falseIfInvalid(error: unknown): false {
  if (error instanceof MayflowError) return false;
  throw error;
}

export async function runsThatShow(route: Route): Promise<ShownRun[] | undefined> {
  const { runner } = route.legs[0] as Leg;
  const tried = new Set<string>();
  for (const attempt of attempts(route.recipient, knownParty(runner, runner.principal.id))) {
    const runs = runsFor(route, attempt);
    if (tried.has(JSON.stringify(runs))) continue;
    tried.add(JSON.stringify(runs));
    if (await carries(runner.rules, runs, route.recipient).catch(falseIfInvalid)) return runs;
  }
}

/** A run that ends with this call, if every step of it passes. */
export async function runThatCalls(runner: Runner, id: string, tool: Contract, args: ShownStep["args"]) {
  const run = runOf(runner, id, [...stepsBefore(runner, tool), stepFor(tool, args)]);
  return (await passesReplay(runner.rules, run).catch(falseIfInvalid)) ? run : undefined;
}
