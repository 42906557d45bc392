/** Runs example flows on the live decision path, in memory. No tool runs, and a refused step yields nothing. */

import { dirname, isAbsolute, join } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { asText, canonicalJson, copy } from "../data/data.ts";
import { findExcess, findFlow, findingLines } from "../flows/prove.ts";
import {
  type Admitted,
  type Args,
  type Call,
  deliveryOf,
  FROM_CONTEXT,
  Kernel,
  type Port,
  type Refusal,
  type Result,
} from "../kernel/port.ts";
import { own } from "../policy/evaluate.ts";
import { loadRules } from "../policy/load.ts";
import type { Rules } from "../policy/rules.ts";
import { Faults, type Spot } from "../policy/source.ts";
import { hint } from "../policy/spelling.ts";
import { answerRequest, checkResolvers, type Engine, type HostOptions } from "./archive.ts";
import { type ExampleFlow, type ExampleStep, type Never, readExamples, type Stubs } from "./example-file.ts";
import { replayEngine } from "./replay.ts";

export interface ExampleResult {
  readonly name: string;
  /** For a flow that failed: `FILE:LINE`, and what happened there instead. */
  readonly failure?: string;
}

/** A flow's stubs come before its file's. A key that none answers is noted, since the denial it causes proves nothing. */
function hostFor(flow: ExampleFlow, file: Partial<ExampleFlow>, unanswered: string[]): HostOptions {
  const answer = (kind: "resolvers" | "lookups", name: string, key: unknown): unknown => {
    const stubs = [flow, file].flatMap((each) => (own(each[kind], name) ?? []) as Stubs[string]);
    const stub = stubs.find((each) => each.key === undefined || canonicalJson(each.key) === canonicalJson(key));
    if (!stub) unanswered.push(`nothing under "${kind}" answers ${name} for the key ${JSON.stringify(key)}`);
    if (!stub || stub.answer === "fails") throw new Error("no answer");
    return structuredClone(stub.answer);
  };
  const names = Object.keys({ ...file.resolvers, ...flow.resolvers });
  return {
    resolvers: Object.fromEntries(
      names.map((name) => [name, (keys) => keys.map((key) => answer("resolvers", name, key))]),
    ),
    callTool: async (server, tool, args) => answer("lookups", `${server}/${tool}`, args),
  };
}

/** Fills in `${name.path}` from the results that earlier steps named. Until one has, `${ }` is only text. */
function fillNames(args: Args, results: ReadonlyMap<string, unknown>): Args {
  const lookUp = (written: string): unknown => {
    const [name = "", ...path] = written.slice(2, -1).split(".");
    if (results.size === 0) return written;
    // As text, a mistyped name would let the step pass without the handle that it is there to test.
    if (!results.has(name)) differ(`no earlier step is named "${name}".${hint(name, results.keys())}`);
    const found = path.reduce((value, key) => (value as Args | undefined)?.[key], results.get(name));
    if (found === undefined) throw new MayflowError("bad_example", `the result "${name}" has no ${path.join(".")}.`);
    return found;
  };
  return copy(args, (text) =>
    /^\$\{[\w.]+\}$/.test(text) ? lookUp(text) : text.replace(/\$\{[\w.]+\}/g, (each) => asText(lookUp(each))),
  ) as Args;
}

async function finish(port: Port, { ticket, released }: Admitted, step: ExampleStep): Promise<Result> {
  if (released) return { ok: true, value: released.handle, rebuilt: false, withheld: 0, hidden: [] };
  const outcome = step.throws ? { error: new Error(step.throws) } : { value: step.returns ?? null };
  return port.settle(ticket, { ...outcome, meta: step.meta });
}

const reasons = ({ failures }: Refusal): string => failures.map(({ code, text }) => `\n    ${code}: ${text}`).join("");

/** Throws how a step differs from what its author expects. */
function differ(message: string): never {
  throw new MayflowError("bad_example", message);
}

function compare({ expect = "allow", code }: Partial<ExampleStep>, verdict: string, refusal?: Refusal): void {
  if (verdict !== expect) differ(`expected ${expect}, and got ${verdict}.${refusal ? reasons(refusal) : ""}`);
  if (refusal && code && !refusal.failures.some((each) => each.code === code))
    differ(`expected the code ${code}, and got others.${reasons(refusal)}`);
}

/** Gives what the model would be shown. */
async function runStep(engine: Engine, port: Port, step: ExampleStep, call: Call): Promise<unknown> {
  let admission = await port.admit(call, FROM_CONTEXT, step.channel === "open" ? "opened" : deliveryOf(step));
  let expected: Partial<ExampleStep> = step;
  if (!admission.ok) {
    const { refusal } = admission;
    // A mistyped tool is denied too, which would let the step pass without testing anything.
    if (refusal.code === "unlisted" && step.code !== "unlisted") {
      const tools = engine.rules.policy.contracts.map(({ tool }) => tool);
      differ(`no contract covers this tool.${hint(step.tool ?? "", tools)} To test that, add "code: unlisted".`);
    }
    compare(step, refusal.verdict, refusal);
    if (!step["approved-by"] || !refusal.request) return undefined;
    for (const by of step["approved-by"]) await answerRequest(engine, refusal.request, { by, approve: true });
    admission = await port.admit({ resume: refusal.request }, FROM_CONTEXT, "shown");
    if (!admission.ok) differ(`the approval was not enough.${reasons(admission.refusal)}`);
    expected = {};
  }
  const result = await finish(port, admission, step);
  compare(expected, result.ok ? "allow" : "withheld", result.ok ? undefined : result.refusal);
  if (!result.ok) return undefined;
  const counts = { withheld: result.withheld, hidden: result.hidden.length };
  for (const key of ["withheld", "hidden"] as const) {
    if ((step[key] ?? counts[key]) !== counts[key]) differ(`expected ${step[key]} ${key}, and got ${counts[key]}.`);
  }
  return result.value;
}

async function runFlow(
  rules: Rules,
  policy: string,
  flow: ExampleFlow,
  file: Partial<ExampleFlow>,
  spot: Spot,
): Promise<void> {
  const unanswered: string[] = [];
  const engine = replayEngine(rules, hostFor(flow, file, unanswered), policy);
  const { principal, purpose, prompt, task } = { ...file, ...flow };
  const results = new Map<string, unknown>();
  let at = spot;
  try {
    for (const name of Object.keys(engine.host.resolvers ?? {})) {
      if (!rules.resolvers.has(name))
        differ(`the policy has no resolver "${name}".${hint(name, rules.resolvers.keys())}`);
    }
    const port = await new Kernel(engine).start(task, { principal, purpose, prompt, conversation: "example" });
    await checkResolvers({ engine, rules }).catch((error: Error) => differ(`${error.message} Or stub it here.`));
    for (const [i, step] of flow.steps.entries()) {
      at = spot.at("steps", i);
      const { tool, channel = "", server } = step;
      const env = { ...file.env, ...flow.env, ...step.env };
      const rest = { server, args: fillNames(step.args ?? {}, results), env };
      const value = await runStep(engine, port, step, tool ? { tool, ...rest } : { channel, ...rest });
      if (unanswered.length > 0) differ("");
      if (step.as) results.set(step.as, value);
    }
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    at.fault(unanswered.length > 0 ? `${unanswered[0]}.` : error.message);
  }
}

/** A claim holds only if it is proved: "unknown" fails too. */
async function checkNever(rules: Rules, claim: Never): Promise<ExampleResult> {
  const bounds = "tool" in claim ? Object.entries(claim.above) : [];
  const name =
    "tool" in claim
      ? `never ${claim.tool} with ${bounds.map((each) => each.join(" above ")).join(" or ")}`
      : `never from ${claim.from} to ${claim.to}`;
  try {
    const found = await Promise.all(
      "tool" in claim
        ? bounds.map(([argument, bound]) => findExcess(rules, claim.tool, argument, bound, claim))
        : [findFlow(rules, claim.from, claim.to, claim)],
    );
    if (found.length === 0) return { name, failure: 'name an argument under "above".' };
    const failed = found.find(({ kind }) => kind !== "closed");
    return { name, failure: failed && findingLines(failed).join("\n  ") };
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    return { name, failure: error.message };
  }
}

/** Takes each finding as it comes, where a policy's faults would be thrown together. */
class Findings extends Faults {
  lines: string[] | undefined;

  override add(line: string): void {
    if (!this.lines?.push(line)) super.add(line);
  }
}

/** Without `policy`, the one that the file names; failing that, `NAME.yaml` beside `NAME.test.yaml`. */
export async function runExamples(path: string, policy?: string): Promise<ExampleResult[]> {
  const findings = new Findings();
  const { value: file, spot } = readExamples(path, findings);
  const named = file.policy && (isAbsolute(file.policy) ? file.policy : join(dirname(path), file.policy));
  const source = policy ?? named ?? /^(.+)\.test(\.ya?ml)$/.exec(path)?.slice(1).join("") ?? "mayflow.yaml";
  const rules = await loadRules(source);
  const results: ExampleResult[] = [];
  for (const [i, flow] of (file.flows ?? []).entries()) {
    findings.lines = [];
    await runFlow(rules, source, flow, file, spot.at("flows", i));
    results.push({ name: flow.name, failure: findings.lines[0] });
  }
  for (const [i, claim] of (file.never ?? []).entries()) {
    findings.lines = [];
    const { name, failure } = await checkNever(rules, claim);
    if (failure) spot.at("never", i).fault(failure);
    results.push({ name, failure: findings.lines[0] });
  }
  return results;
}
