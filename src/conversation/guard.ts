/** What every adapter shares: one task's turns, its tools' calls, and its history. An adapter only translates. */

import { pinnedArguments, withoutPins } from "../api/pinned-arguments.ts";
import { portOf, type Task } from "../api/task.ts";
import { RefusalError } from "../explain/refused.ts";
import { withOptionalDefaults } from "../hosts/adapters/schemas.ts";
import type { Port } from "../kernel/port.ts";
import { type PlanTool, planTool } from "../plan/index.ts";
import type { AnswerOptions } from "./answer.ts";
import { beginTurn, needsContract } from "./begin-turn.ts";
import { Calls, callSaid, lastOf, reported } from "./calls.ts";
import { History, type Said } from "./history.ts";
import { type OwnTool, ownTools } from "./own-tools.ts";
import { checkSystemText } from "./retrieve.ts";
import type { Tracer } from "./spans.ts";
import type { Turn, TurnKeeper } from "./turn.ts";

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

/** A plan takes a tool's result as any other call does: a generator's last value, and a reported error as an error. */
const forPlan = (tool: PlanTool): PlanTool => ({
  ...tool,
  inputSchema: withOptionalDefaults(tool.inputSchema),
  run: async (args) => reported(await lastOf(await tool.run(args))),
});

export class Guard {
  readonly task: Task;
  readonly port: Port;
  readonly options: GuardOptions;
  readonly history: History;
  readonly calls: Calls;
  /** The models and callbacks that this guard gave, which a framework may hand back. */
  readonly #given = new WeakSet<object>();
  readonly #guarded = new Set<string>();
  #lastOffered: ReadonlySet<string> = new Set();
  readonly #keeper: TurnKeeper = {
    wrote: (call, turn, runsHere) => {
      this.history.note([callSaid(call)]);
      // The result of a call that runs elsewhere is not ours, whatever its id.
      if (runsHere) this.calls.issue(call, turn);
      else this.calls.close(call.id);
    },
    ended: (said, goesOn) => (goesOn ? this.history.note(said) : this.history.remember(said)),
  };

  constructor(task: Task, options: GuardOptions = {}) {
    this.task = task;
    this.port = portOf(task);
    this.options = options;
    this.history = new History(this.port);
    this.calls = new Calls(this.port, this.history, options.tracer);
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
    return pinnedArguments(this.port, tool);
  }

  /** For a tool whose calls cannot be stopped, such as one that the provider runs. */
  needsContract(tool: string): void {
    needsContract(this.port, tool);
  }

  /** `plannable` gives the tools that a plan may call, unguarded: the plan admits each call itself. */
  ownTools<C>(plannable: (context: C) => PlanTool[]): OwnTool<C>[] {
    const tools: OwnTool<C>[] = ownTools(this.task);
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
    const { task, port } = this;
    const toolsIn = (context: C): PlanTool[] => plannable(context).map(forPlan);
    const described = toolsIn(undefined as C).map((tool) => ({
      ...tool,
      inputSchema: withoutPins(tool.inputSchema, pinnedArguments(port, tool.name)),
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

  /** Takes in the prompt and admits the call of the model. Throws a `RefusalError` if it may not be made. */
  async begin({ model, system, parts, tools }: TurnRequest): Promise<Turn> {
    const { port, history, calls, options } = this;
    // The framework has worded these itself, from the calls of our last turn.
    const fresh = parts.filter(({ id }) => id !== undefined && calls.isFresh(id));
    history.note(fresh);
    for (const { id, role } of fresh) if (role !== "assistant") calls.close(id as string);
    if (options.plans) this.#lastOffered = new Set(tools);
    checkSystemText(port, system);
    const unstoppable = tools.filter((tool) => !this.#guarded.has(tool));
    return beginTurn(port, { ...options, model, unstoppable, keeper: this.#keeper }, await history.takeIn(parts));
  }
}

/** For a framework that shows the model what a tool returns, and ends the run on what it throws. */
export function refusalText(error: unknown): string {
  if (error instanceof RefusalError) return error.message;
  throw error;
}
