/** `run_plan` as a tool for a model, in terms that any transport or framework can carry. */

import { canExtract } from "../api/extract.ts";
import { portOf, type Task } from "../api/task.ts";
import { asText } from "../data/data.ts";
import { own } from "../policy/evaluate.ts";
import { declarations } from "./declarations.ts";
import { failed, type PlanOptions, type PlanOutcome, runPlan } from "./run.ts";
import type { PlanTools } from "./tools.ts";

export interface RunPlanTool {
  readonly name: "run_plan";
  readonly description: string;
  /** A JSON Schema. */
  readonly inputSchema: { readonly type: "object"; readonly [keyword: string]: unknown };
  /** `input` is the model's arguments, unchecked. Send `text` back as the tool's result. */
  call(task: Task, input: unknown): Promise<{ text: string; isError: boolean; outcome: PlanOutcome }>;
}

export interface PlanToolOptions extends PlanOptions {
  /** A task of the flow. With it, the description also offers the policy's extraction and releases. */
  readonly task?: Task;
}

const GUIDE = `Runs a JavaScript program that calls tools. Each value keeps its own restrictions and none enters this \
conversation, so prefer a plan to direct calls when some data is private or untrusted.
Write the body of an async function, and \`return\` a result. A restricted result comes back as a handle (mfh_...), \
which you can write in any tool's arguments.
The common methods of strings, arrays, Object, Math, JSON, Date, Map, Set and RegExp (no lookahead) are there; classes, \`this\`, \
imports, timers, \`String.raw\`, \`searchParams\` and JSON's replacer and reviver functions are not, and an iterator is \
an array. Calls run one at a time, and a tool's error is thrown.
A call carries the restrictions of its arguments, and of every condition, loop, early exit or \`try\` that leads to \
it. So write recipients as literals, and keep a call outside any branch or \`try\` on data that is untrusted, or that \
its recipient may not read; read such data's fields before the \`try\`. A refused call ends the plan and cannot be caught.`;

const LOAD = "/** The data behind a handle. */ declare function load(handle: string): Promise<any>;";
const EXTRACT = `/** A model with no tools fills in a JSON Schema from the data. */ \
declare function extract(data: any, instruction: string, schema: object): Promise<any>;`;

function powers(task: Task | undefined): string[] {
  const kernel = task && portOf(task).kernel;
  const names = kernel?.rules.policy.releases.map(({ name }) => JSON.stringify(name)) ?? [];
  const release = `/** Makes data that more people may read, from handles that \`tools.NAME(args, { hide: true })\` gave. */ \
declare function release(name: ${names.join(" | ")}, handles: string | string[]): Promise<any>;`;
  return [LOAD, ...(kernel && canExtract(kernel) ? [EXTRACT] : []), ...(names.length > 0 ? [release] : [])];
}

function counted(calls: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const name of calls) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => (count > 1 ? `${name} (${count} times)` : name)).join(", ");
}

function headline(outcome: PlanOutcome): string {
  if (outcome.status === "done") return outcome.value === undefined ? "The plan finished." : asText(outcome.value);
  const where = outcome.at ? ` at line ${outcome.at.line}, column ${outcome.at.column}` : "";
  if (outcome.status === "refused") return `The plan was stopped${where}.\n${outcome.refusal.message}`;
  if (outcome.status === "paused") {
    const next = `Once it is answered, call run_plan with { "resume": "${outcome.plan}" }. No call will run twice.`;
    return `The plan is paused${where}.\n${outcome.refusal.message}\n${next}`;
  }
  const { code, message } = outcome.error;
  return `The plan ${code === "plan_error" || code === "plan_limit" ? "failed" : "was not run"}${where}: ${message}`;
}

/** An outcome as text for a model. */
export function outcomeText(outcome: PlanOutcome): string {
  const { status, hidden, calls, logs } = outcome;
  const handles = `mayflow keeps restricted data behind handles (mfh_...). Write one anywhere in a tool's arguments, and \
the real value takes its place. To read one, run the plan \`return load("mfh_...")\` with "show": true.`;
  return [
    headline(outcome),
    status === "done" && hidden.length > 0 ? handles : "",
    status !== "done" && calls.length > 0 ? `These calls have already run: ${counted(calls)}.` : "",
    logs.length > 0 ? `Logged:\n${logs.join("\n")}` : "",
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Each call in a plan is decided on its own, so `run_plan` itself needs no contract and must not be guarded again. */
export function planTool(tools: PlanTools, options: PlanToolOptions = {}): RunPlanTool {
  return {
    name: "run_plan",
    // Some hosts make the tool afresh for each call, which needs no description.
    get description() {
      return [GUIDE, "", declarations(tools), ...powers(options.task)].join("\n");
    },
    inputSchema: {
      type: "object",
      properties: {
        code: { type: "string", description: "The body of an async function." },
        show: {
          type: "boolean",
          description: "Get the result itself rather than handles. Its restrictions then bind this whole conversation.",
        },
        resume: { type: "string", description: "Instead of code: the id of a paused plan." },
      },
      additionalProperties: false,
    },
    async call(task, input) {
      const [code, resume] = [own(input, "code"), own(input, "resume")];
      const plan = typeof resume === "string" && resume ? { resume } : typeof code === "string" ? code : undefined;
      const outcome =
        plan === undefined
          ? failed("plan_unsupported", 'Give "code" as text, or "resume" with the id of a paused plan.')
          : await runPlan(task, tools, plan, { ...options, show: options.show ?? own(input, "show") === true });
      return { text: outcomeText(outcome), isError: outcome.status !== "done", outcome };
    },
  };
}
