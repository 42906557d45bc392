/** Runs a plan in a task, and tells the caller how it went once the context carries all that this tells. */

import { getLineInfo } from "acorn";
import { asksPeople } from "../api/agent-tools.ts";
import { portOf, type Task } from "../api/task.ts";
import { MayflowError } from "../core/errors.ts";
import { atLeast, covers, join, type Label, lowerTrust, missing } from "../core/label.ts";
import { type Handle, isHandle, type Refusal } from "../kernel/port.ts";
import { compilePlan } from "./compile/index.ts";
import { Unsupported } from "./compile/unsupported.ts";
import { type End, interpret, type Part } from "./interpret.ts";
import { type Limits, limitsOf } from "./limits.ts";
import { claim, forget, type Progress, pause, planId, replaying } from "./pause.ts";
import { RuntimeHost } from "./runtime-host.ts";
import { listOf, type PlanTool, type PlanTools } from "./tools.ts";
import type { Closure } from "./vm/code.ts";

export interface PlanOptions {
  readonly limits?: Partial<Limits>;
  /** Open the handles of the outcome, so that the caller sees all of it and its context rises. */
  readonly show?: boolean;
}

/** Counted from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

export interface PlanError {
  readonly code: "plan_unsupported" | "plan_error" | "plan_limit" | "unknown_plan";
  /** Where the text of an error may not be shown, it holds a handle for that text. */
  readonly message: string;
}

type Ending =
  | { readonly status: "done"; readonly value: unknown }
  | { readonly status: "failed"; readonly error: PlanError; readonly at?: Position }
  | { readonly status: "refused"; readonly refusal: Refusal; readonly at: Position }
  /** Once a person has answered `refusal.request`, go on with `runPlan(task, tools, { resume: plan })`. */
  | { readonly status: "paused"; readonly refusal: Refusal; readonly at: Position; readonly plan: string };

/** A model may be shown all of it. */
export type PlanOutcome = Ending & {
  /** The handles that stand for parts of the value or of the error. */
  readonly hidden: readonly Handle[];
  /** The calls that ran, in order, less those that only a reader of some secret may know of. */
  readonly calls: readonly string[];
  readonly logs: readonly string[];
};

export const notRun = (code: PlanError["code"], message: string, at?: Position): PlanOutcome => ({
  status: "failed",
  error: { code, message },
  at,
  hidden: [],
  calls: [],
  logs: [],
});

function positionIn(code: string, offset: number): Position {
  const { line, column } = getLineInfo(code, offset);
  return { line, column: column + 1 };
}

/** Seeing it adds no restriction, and leaves the context as fit to steer as it was. */
const harmless = (context: Label, label: Label): boolean =>
  missing(context, label).length === 0 && atLeast(label.trust, lowerTrust(context.trust, "verified"));

/** `stand` gives what stands for a part that the caller may not simply be shown. */
async function endingOf(
  end: Exclude<End, { kind: "broke" }>,
  code: string,
  plan: string | undefined,
  stand: (data: unknown, label: Label) => Promise<unknown>,
): Promise<Ending> {
  const render = async (part: Part): Promise<unknown> => {
    if (part.kind === "shown") return part.data;
    if (part.kind === "hidden") return stand(part.data, part.label);
    const entries: [string, unknown][] = [];
    for (const [key, each] of part.parts) entries.push([key, await render(each)]);
    return part.kind === "list" ? entries.map(([, value]) => value) : Object.fromEntries(entries);
  };
  if (end.kind === "returned") return { status: "done", value: await render(end.result) };
  const at = positionIn(code, end.position);
  if (end.kind === "halted") return { status: "failed", error: { code: end.halt.code, message: end.halt.message }, at };
  if (end.kind === "refused") {
    const { refusal } = end;
    return refusal.verdict === "ask" && plan
      ? { status: "paused", refusal, at, plan }
      : { status: "refused", refusal, at };
  }
  const text = String(await render(end.error));
  const message = isHandle(text) ? `An error was thrown, whose text is behind the handle ${text}.` : text;
  return { status: "failed", error: { code: "plan_error", message }, at };
}

/** A result that cannot be kept behind a handle is the plan's fault, and so an outcome. */
function unkept(error: unknown): Ending {
  if (!(error instanceof MayflowError && error.code === "bad_value")) throw error;
  return { status: "failed", error: { code: "plan_limit", message: error.message } };
}

async function execute(
  task: Task,
  tools: readonly PlanTool[],
  id: string,
  progress: Progress,
  limits: Limits,
  show: boolean | undefined,
): Promise<PlanOutcome> {
  const port = portOf(task);
  const { code, author, now } = progress;
  const names = tools.map(({ name }) => name);
  let plan: Closure;
  try {
    plan = compilePlan(code, names);
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    return notRun("plan_unsupported", error.message, positionIn(code, error.position));
  }
  const context = (await port.turn()).label;
  const host = new RuntimeHost(port, tools);
  const shows = (label: Label): boolean => harmless(context, label);
  // Noting every reply costs a copy of it, which is wasted where nobody can be asked.
  const pausable = progress.turns.length > 0 || asksPeople(port.kernel.rules.policy);
  const caller = pausable ? replaying(progress, host.call) : host.call;
  const run = await interpret(plan, { host: caller, tools: names, author, now, limits, shows });
  await port.taint(run.tells, "#plan", host.decisions.at(-1));
  if (run.end.kind === "broke") throw run.end.cause;

  const hidden: Handle[] = [];
  const stand = async (data: unknown, label: Label): Promise<unknown> => {
    let handle: unknown;
    try {
      handle = await host.hide(data, label);
    } finally {
      // That a part could not be kept, being too deep for instance, tells of the part.
      if (!isHandle(handle)) await port.taint(label, "#plan", host.decisions.at(-1));
    }
    if (!isHandle(handle)) return handle;
    const opened = show ? await task.open(handle) : undefined;
    if (opened?.ok) return opened.value;
    hidden.push(handle);
    return handle;
  };
  const ending = await endingOf(run.end, code, pausable ? id : undefined, stand).catch(unkept);
  const known = join(context, run.tells);
  const calls = run.calls.filter(({ control }) => covers(known, control)).map(({ name }) => name);
  return { ...ending, hidden, calls, logs: run.logs };
}

/**
 * Runs the body of an async function that calls `await tools.NAME({ ... })`, with a label on each value and branch.
 * A fault of the plan's, and a refusal, are outcomes. It throws only for misuse and failed infrastructure.
 *
 * @example
 * const outcome = await runPlan(task, { read_invoice, append_internal_note }, code);
 * if (outcome.status !== "done") console.log(outcomeText(outcome));
 */
export async function runPlan(
  task: Task,
  tools: PlanTools,
  plan: string | { readonly resume: string },
  options: PlanOptions = {},
): Promise<PlanOutcome> {
  const port = portOf(task);
  const list = listOf(tools);
  const limits = limitsOf(options.limits);
  const id = typeof plan === "string" ? planId(port, plan) : plan.resume;
  const paused = /^mfp_[0-9a-f]{16}$/.test(id) ? await claim(port, id) : undefined;
  if (paused === "running") {
    const advice = "Check what it has done, and write a new plan for the rest.";
    return notRun("unknown_plan", `This plan is being resumed elsewhere, or its process died midway. ${advice}`);
  }
  if (!paused && typeof plan !== "string") {
    return notRun("unknown_plan", "This conversation has no such paused plan. It may have finished already.");
  }
  const progress = paused ?? { code: plan as string, author: (await port.turn()).label, now: Date.now(), turns: [] };
  const outcome = await execute(task, list, id, progress, limits, options.show);
  // A paused plan that cannot start here, for lack of one of its tools, keeps its place.
  const waits = paused && outcome.status === "failed" && outcome.error.code === "plan_unsupported";
  if (outcome.status === "paused" || waits) await pause(port, id, progress);
  else if (paused) await forget(port, id);
  return outcome;
}
