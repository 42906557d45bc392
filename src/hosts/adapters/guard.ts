/** What every adapter shares: one task's turns, its tools' calls, and its history. An adapter only translates. */

import { agentTools, resultText } from "../../api/agent-tools.ts";
import { pinnedArguments, withoutPins } from "../../api/pinned-arguments.ts";
import { sessionOf, type Task } from "../../api/task.ts";
import { type AnswerOptions, inertFor } from "../../conversation/answer.ts";
import { MayflowError } from "../../core/errors.ts";
import type { Inert } from "../../evidence/inert.ts";
import { orThrow, RefusalError } from "../../explain/refused.ts";
import { admit } from "../../kernel/admit/admit.ts";
import { plainName } from "../../kernel/admit/prepare.ts";
import { type Context, currentContext } from "../../kernel/state/contexts.ts";
import type { Session } from "../../kernel/state/engine.ts";
import type { Args } from "../../kernel/types.ts";
import { type PlanTool, planTool } from "../../plan/index.ts";
import { History, type Said } from "../boundaries/history.ts";
import { admitModel } from "../boundaries/model.ts";
import { modelSpan, type Tracer } from "../boundaries/spans.ts";
import { Calls, lastOf, outcomeOf } from "./calls.ts";
import { withOptionalDefaults } from "./schemas.ts";
import { Turn } from "./turn.ts";

export interface GuardOptions extends AnswerOptions {
  /**
   * The name that the policy's `models` knows the agent's own model by, and no fallback or other agent's. Default:
   * `PROVIDER/MODEL`, as the framework gives them.
   */
  readonly modelName?: string;
  /** Also give the model `run_plan`. */
  readonly plans?: boolean;
  /** An OpenTelemetry tracer, for a span on each call of a model or a tool. */
  readonly tracer?: Tracer;
}

/** A part of the prompt. A tool's call or result has the call's id. */
export type Part = Said & { readonly id?: string };

interface TurnRequest {
  readonly model: string;
  readonly system: string;
  readonly parts: readonly Part[];
  /** The names of all the tools that the model is offered. */
  readonly tools: readonly string[];
}

/** A tool of mayflow's own. `context` is whatever the framework gives a tool beside its arguments. */
export interface OwnTool<C> {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: object;
  run(args: unknown, context: C): Promise<string>;
}

/** A plan takes a tool's result as any other call does: a generator's last value, and a reported error as an error. */
const forPlan = (tool: PlanTool): PlanTool => ({
  ...tool,
  inputSchema: withOptionalDefaults(tool.inputSchema),
  async run(args) {
    const outcome = outcomeOf(await lastOf(await tool.run(args)));
    if ("error" in outcome) throw outcome.error;
    return outcome.value;
  },
});

export class Guard {
  readonly task: Task;
  readonly session: Session;
  readonly options: GuardOptions;
  readonly history: History;
  readonly calls: Calls;
  /** The models and callbacks that this guard gave, which a framework may hand back. */
  readonly #given = new WeakSet<object>();
  readonly #guarded = new Set<string>();
  readonly #unstoppable = new Set<string>();
  #lastOffered: ReadonlySet<string> = new Set();
  #inert: Inert | undefined;

  constructor(task: Task, options: GuardOptions = {}) {
    this.task = task;
    this.session = sessionOf(task);
    if (!this.session) throw new MayflowError("misuse", "guard() takes a task first: await flow.task({ ... }).");
    this.options = options;
    this.history = new History(this.session);
    this.calls = new Calls(this.session, this.history, options.tracer);
  }

  gives<T extends object>(guarded: T): T {
    this.#given.add(guarded);
    return guarded;
  }

  gave(value: unknown): boolean {
    return this.#given.has(value as object);
  }

  /** Says that this tool's calls go through `calls`, and gives the arguments that the task pins. */
  adopt(tool: string): string[] {
    this.#guarded.add(tool);
    return pinnedArguments(this.session, tool);
  }

  /** For a tool whose calls cannot be stopped, such as one that the provider runs. */
  needsContract(tool: string): void {
    this.#unstoppable.add(tool);
    const { rules, host } = this.session.engine;
    if (host.observe || rules.contractFor(undefined, tool)) return;
    throw new MayflowError(
      "unguarded_tool",
      `mayflow cannot stop a call of "${plainName(tool)}", since it does not run that tool. ` +
        'Pass it to guard() if it is yours, remove it, or give it a contract under "tools".',
    );
  }

  /** `plannable` gives the tools that a plan may call, unguarded: the plan admits each call itself. */
  ownTools<C>(plannable: (context: C) => PlanTool[]): OwnTool<C>[] {
    const { task } = this;
    const tools: OwnTool<C>[] = agentTools(task).map((tool) => ({
      ...tool,
      run: async (args) => resultText(await tool.run(task, Object(args) as Args)),
    }));
    if (this.options.plans) tools.push(this.#planTool(plannable));
    return tools.map(({ name, description, inputSchema, run }) => {
      this.#guarded.add(name);
      return {
        name,
        description,
        inputSchema,
        run: async (args, context) => this.calls.said(await run(args, context)),
      };
    });
  }

  #planTool<C>(plannable: (context: C) => PlanTool[]): OwnTool<C> {
    const { task, session } = this;
    const toolsIn = (context: C): PlanTool[] => plannable(context).map(forPlan);
    const described = toolsIn(undefined as C).map((tool) => ({
      ...tool,
      inputSchema: withoutPins(tool.inputSchema, pinnedArguments(session, tool.name)),
    }));
    const { name, description, inputSchema } = planTool(described, { task });
    const run = async (args: unknown, context: C): Promise<string> => {
      const all = toolsIn(context);
      // A tool that the host kept from the model is kept from its plan, unless the host offers plans alone.
      const offered = all.filter((tool) => this.#lastOffered.has(tool.name));
      return (await planTool(offered.length > 0 ? offered : all).call(task, args)).text;
    };
    return { name, description, inputSchema, run };
  }

  /**
   * A tool that we cannot stop may be called at any time in the turn, with any arguments, and again after any result.
   * So each is admitted beforehand, until the label stops rising. Those that are refused must not be offered.
   */
  async #admitUnstoppable(tools: readonly string[], start: Context): Promise<[Context, readonly string[]]> {
    for (const tool of tools) this.needsContract(tool);
    const passed: string[] = [];
    for (const tool of tools) {
      if ((await admit(this.session, { tool, args: { input: "" }, blind: true })).ok) passed.push(tool);
    }
    const context = await currentContext(this.session);
    return context.stored.id === start.stored.id ? [context, passed] : this.#admitUnstoppable(passed, context);
  }

  /** Takes in the prompt and admits the call of the model. Throws a `RefusalError` if it may not be made. */
  async begin({ model, system, parts, tools }: TurnRequest): Promise<Turn> {
    const { session, history, calls, options } = this;
    // The framework has worded these itself, from the calls of our last turn.
    const fresh = parts.filter(({ id }) => id !== undefined && calls.isFresh(id));
    history.note(fresh);
    for (const { id, role } of fresh) if (role !== "assistant") calls.close(id as string);
    if (options.plans) this.#lastOffered = new Set(tools);
    let context = await history.takeIn(parts);
    let offered: readonly string[] = [];
    const unstoppable = tools.filter((tool) => !this.#guarded.has(tool));
    if (unstoppable.length > 0) [context, offered] = await this.#admitUnstoppable(unstoppable, context);
    const admission = await admitModel(session, model, context.stored.label, system);
    const endSpan = options.tracer && modelSpan(session, options.tracer, model, admission);
    if (!admission.ok) await endSpan?.();
    orThrow(admission);
    return new Turn(this, context.stored, offered, endSpan);
  }

  runsElsewhere(tool: string): boolean {
    return this.#unstoppable.has(tool);
  }

  /** A reader may join one text to the next, so each goes on from where the last one ended. */
  takeInert(): Inert | undefined {
    const inert = this.#inert ?? inertFor(this.session, this.options);
    this.#inert = undefined;
    return inert;
  }

  leaveInert(inert: Inert | undefined): void {
    this.#inert = inert;
  }
}

/** For a framework that shows the model what a tool returns, and ends the run on what it throws. */
export function refusalText(error: unknown): string {
  if (error instanceof RefusalError) return error.message;
  throw error;
}
