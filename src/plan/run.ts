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
import { claim, forget, pause, planId, replaying } from "./pause.ts";
import { RuntimeHost } from "./runtime-host.ts";
import { listOf, type PlanTools } from "./tools.ts";
import type { Closure } from "./vm/code.ts";
import { Taints } from "./vm/taint.ts";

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

export const failed = (code: PlanError["code"], message: string, at?: Position): PlanOutcome => ({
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
const harmlessTo = (context: Label) => (label: Label) =>
  missing(context, label).length === 0 && atLeast(label.trust, lowerTrust(context.trust, "verified"));

/** `stand` gives what stands for a part that the caller may not simply be shown. */
async function rendered(part: Part, stand: (data: unknown, label: Label) => Promise<unknown>): Promise<unknown> {
  if (part.kind === "shown") return part.data;
  if (part.kind === "hidden") return stand(part.data, part.label);
  const entries: [string, unknown][] = [];
  for (const [key, each] of part.parts) entries.push([key, await rendered(each, stand)]);
  return part.kind === "list" ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

/** `id` is the plan's, if it can be paused. */
async function endingOf(end: End, code: string, id: string | false, render: (part: Part) => unknown): Promise<Ending> {
  if (end.kind === "returned") return { status: "done", value: await render(end.result) };
  const at = positionIn(code, end.position);
  if (end.kind === "halted") return failed(end.halt.code, end.halt.message, at);
  if (end.kind === "refused") {
    const stop = { refusal: end.refusal, at };
    return end.refusal.verdict === "ask" && id
      ? { status: "paused", ...stop, plan: id }
      : { status: "refused", ...stop };
  }
  const text = String(await render(end.error));
  return failed(
    "plan_error",
    isHandle(text) ? `An error was thrown, whose text is behind the handle ${text}.` : text,
    at,
  );
}

/** A result that cannot be kept behind a handle is the plan's fault, and so an outcome. */
function unkept(error: unknown): Ending {
  if (!(error instanceof MayflowError && error.code === "bad_value")) throw error;
  return failed("plan_limit", error.message);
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
  const { scope, label: context } = await port.turn();
  const id = typeof plan === "string" ? planId(port, plan) : plan.resume;
  const key = `${scope}/${id}`;
  const paused = /^mfp_[0-9a-f]{16}$/.test(id) ? await claim(port, key) : undefined;
  if (paused === "running") {
    const advice = "Check what it has done, and write a new plan for the rest.";
    return failed("unknown_plan", `This plan is being resumed elsewhere, or its process died midway. ${advice}`);
  }
  if (!paused && typeof plan !== "string") {
    return failed("unknown_plan", "This conversation has no such paused plan. It may have finished already.");
  }
  const progress = paused ?? { code: plan as string, author: context, now: Date.now(), turns: [] };
  const { code, author, now } = progress;
  const names = list.map(({ name }) => name);
  let compiled: Closure;
  try {
    compiled = compilePlan(code, names);
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    // A paused plan that cannot start here, for lack of one of its tools, keeps its place.
    if (paused) await pause(port, key, progress);
    return failed("plan_unsupported", error.message, positionIn(code, error.position));
  }

  const host = new RuntimeHost(task, list);
  // Noting every reply costs a copy of it, which is wasted where nobody can be asked.
  const pausable = progress.turns.length > 0 || asksPeople(port.kernel.rules.policy);
  const caller = pausable ? replaying(progress, host.call) : host.call;
  const render = (part: Part) => rendered(part, (data, label) => host.hide(data, label, options.show));
  const taints = new Taints(author);
  const setting = { host: caller, tools: names, taints, now, limits, shows: harmlessTo(context) };
  const broke = async (error: unknown): Promise<never> => {
    // Whether a run, its result or its place can be stored may hang on anything that it has read.
    await host.tell(taints.label(taints.everything));
    throw error;
  };
  const { end, tells, calls, logs } = await interpret(compiled, setting).catch(broke);
  await host.tell(tells);
  const ending = await endingOf(end, code, pausable && id, render)
    .catch(broke)
    .catch(unkept);
  if (ending.status === "paused") await pause(port, key, progress).catch(broke);
  else if (paused) await forget(port, key);
  const known = join(context, tells);
  const told = calls.filter(({ control }) => covers(known, control)).map(({ name }) => name);
  return { ...ending, hidden: host.handles, calls: told, logs };
}
