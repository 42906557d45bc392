/** What every adapter shares: one task's turns, its tools' calls, and its history. An adapter only translates. */
import { asksPeople } from "../../api/agent-tools.ts";
import { pinnedArguments } from "../../api/pinned-arguments.ts";
import { portOf, type Task } from "../../api/task.ts";
import type { AnswerOptions } from "../../conversation/answer.ts";
import { withOptionalDefaults } from "../../conversation/arguments.ts";
import { beginTurn } from "../../conversation/begin-turn.ts";
import { Calls, lastOf } from "../../conversation/calls.ts";
import { History } from "../../conversation/history.ts";
import { type OwnTool, ownTools, shownTool } from "../../conversation/own-tools.ts";
import type { Message } from "../../conversation/parts.ts";
import { optionsNeedingContract } from "../../conversation/provider-options.ts";
import { callSaid, readRequest } from "../../conversation/request.ts";
import type { Tracer } from "../../conversation/spans.ts";
import type { Turn, TurnKeeper } from "../../conversation/turn.ts";
import { resumeRequest } from "../../conversation/waiting.ts";
import { RefusalError } from "../../explain/refused.ts";
import type { Port } from "../../kernel/port.ts";
import { type PlanTool, planTool } from "../../plan/index.ts";
import { own } from "../../policy/evaluate.ts";

export interface GuardOptions extends AnswerOptions {
  /**
   * The name that the policy's `models` knows the agent's own model by, and no fallback or other agent's. Default:
   * `PROVIDER/MODEL`, as the framework gives them.
   */
  readonly modelName?: string;
  /** Also give the model `run_plan`. */
  readonly plans?: boolean;
  /** A provider's options that mayflow does not know, and that neither send data elsewhere nor bring text in. */
  readonly harmlessOptions?: readonly string[];
  /** An OpenTelemetry tracer, for a span on each call of a model or a tool. */
  readonly tracer?: Tracer;
}

interface ModelRequest {
  readonly model: string;
  readonly messages: readonly Message[];
  /** The names of all the tools that the model is offered. */
  readonly tools?: readonly string[];
  /** Each object of options that goes to the provider. */
  readonly options?: readonly unknown[];
  /** Any object that is the same for all the requests of one run of the framework, and for no others. */
  readonly run?: object;
}

/** The spellings of the option by which a provider adds an earlier response, and all that came before it. */
const PREVIOUS = ["previousResponseId", "previous_response_id"];

const RESUME = {
  name: "mayflow_resume",
  description: "Runs a call that a person has approved, exactly as it was first written. Give the id of its request.",
  inputSchema: { type: "object", properties: { request: { type: "string" } }, required: ["request"] },
};

export class Guard {
  readonly task: Task;
  readonly port: Port;
  readonly options: GuardOptions;
  readonly calls: Calls;
  readonly #history: History;
  /** The models and callbacks that this guard gave, which a framework may hand back. */
  readonly #given = new WeakSet<object>();
  readonly #runs = new WeakSet<object>();
  readonly #guarded = new Set<string>();
  #lastOffered: readonly string[] = [];
  readonly #keeper: TurnKeeper = {
    wrote: (call, turn, runsHere) => {
      this.#history.note([callSaid(call)]);
      // The result of a call that runs elsewhere is not ours, whatever its id.
      if (runsHere) this.calls.issue(call, turn);
      else this.calls.close(call.id);
    },
    ended: (said, goesOn) => (goesOn ? this.#history.note(said) : this.#history.remember(said)),
  };

  constructor(task: Task, options: GuardOptions = {}) {
    this.task = task;
    this.port = portOf(task);
    this.options = options;
    this.#history = new History(this.port);
    this.calls = new Calls(this.port, this.#history, options.tracer);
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

  /** `unguarded` gives the tools that mayflow's own may call: those admit each call themselves. */
  ownTools<C>(unguarded: (context?: C) => PlanTool[]): OwnTool<C>[] {
    const toolsIn = (context?: C): PlanTool[] =>
      unguarded(context).map((tool) => ({
        ...tool,
        inputSchema: withOptionalDefaults(tool.inputSchema),
        run: async (args) => lastOf(await tool.run(args)),
      }));
    const tools: OwnTool<C>[] = ownTools(this.task);
    const { rules, options } = this.port.kernel;
    if (asksPeople(rules.policy) && !options.observe) {
      const run = async (args: unknown, context?: C): Promise<string> =>
        (await resumeRequest(this.port, String(own(args, "request")), toolsIn(context))).text;
      tools.push({ ...RESUME, run });
    }
    if (this.options.plans) tools.push(this.#planTool(toolsIn));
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

  #planTool<C>(toolsIn: (context?: C) => PlanTool[]): OwnTool<C> {
    const { task } = this;
    const shown = toolsIn().map((tool) => shownTool(task, tool));
    const run = async (args: unknown, context?: C): Promise<string> => {
      const all = toolsIn(context);
      // A tool that the host kept from the model is kept from its plan, unless the host offers plans alone.
      const offered = all.filter((tool) => this.#lastOffered.includes(tool.name));
      return (await planTool(offered.length > 0 ? offered : all).call(task, args)).text;
    };
    return { ...planTool(shown, { task }), run };
  }

  /** Takes in the request and admits the call of the model. Throws a `RefusalError` if it may not be made. */
  async begin({ model, messages, tools = [], options = [], run }: ModelRequest): Promise<Turn> {
    const { port, calls } = this;
    const previous = options.flatMap((each) => PREVIOUS.flatMap((name) => own(each, name) ?? []));
    const parts = previous.map((data) => ({ kind: "unknown", data }) as const);
    await port.labelPrompt();
    const said = readRequest(port, [...messages, { role: "tool", parts }]);
    const answered = said.flatMap(({ role, id }) => (role === "tool" && id && calls.isOpen(id) ? [id] : []));
    if (run && this.#runs.has(run)) for (const id of answered) calls.runGoesOn(id);
    if (run) this.#runs.add(run);
    // A framework rewords calls and results. That is believed only within a run: between two, a client may edit them.
    const reworded = new Set(answered.filter((id) => calls.close(id)));
    this.#history.note(said.filter(({ id }) => id !== undefined && reworded.has(id)));
    this.#lastOffered = tools;
    const harmless = [...PREVIOUS, ...(this.options.harmlessOptions ?? [])];
    const unstoppable = [
      ...tools.filter((tool) => !this.#guarded.has(tool)),
      ...options.flatMap((each) => optionsNeedingContract(each, harmless)),
    ];
    const request = { ...this.options, model, unstoppable, keeper: this.#keeper };
    return beginTurn(port, request, await this.#history.takeIn(said));
  }
}

/** For a framework that shows the model what a tool returns, and ends the run on what it throws. */
export function refusalText(error: unknown): string {
  if (error instanceof RefusalError) return error.message;
  throw error;
}
