/** What every adapter shares: one task's turns, its tools' calls, and its history. An adapter only translates. */

import { asksPeople, describeTool } from "../../api/agent-tools.ts";
import { checkToolNames } from "../../api/check-tool-names.ts";
import { pinnedArguments } from "../../api/pinned-arguments.ts";
import { portOf, type Task } from "../../api/task.ts";
import type { AnswerOptions } from "../../conversation/answer.ts";
import { withOptionalDefaults } from "../../conversation/arguments.ts";
import { beginTurn, needsContract } from "../../conversation/begin-turn.ts";
import { Calls, lastOf } from "../../conversation/calls.ts";
import type { ForkStep } from "../../conversation/fork.ts";
import { History } from "../../conversation/history.ts";
import { type OwnTool, ownTools } from "../../conversation/own-tools.ts";
import type { Message, ToolCall } from "../../conversation/parts.ts";
import { optionsNeedingContract } from "../../conversation/provider-options.ts";
import { callSaid, readRequest } from "../../conversation/request.ts";
import type { Tracer } from "../../conversation/spans.ts";
import { Turn, type TurnKeeper } from "../../conversation/turn.ts";
import { MayflowError } from "../../core/errors.ts";
import { asText } from "../../data/data.ts";
import { checkOptions, FLAG, type Shape, TEXT } from "../../data/options.ts";
import { RefusalError } from "../../explain/refused.ts";
import { type Port, plainName } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { type Asked, type JobTool, jobTools } from "./job-tools.ts";
import { asidesIn, withoutRepeats } from "./metadata.ts";

export interface GuardOptions extends AnswerOptions {
  /**
   * The name that the policy's `models` knows the agent's own model by, and no fallback or other agent's. Default:
   * `PROVIDER/MODEL`, as the framework gives them.
   */
  readonly modelName?: string;
  /** `false` keeps `mayflow_fork` from the model. */
  readonly forks?: boolean;
  /** Also give the model `run_plan`. */
  readonly plans?: boolean;
  /** A provider's options that mayflow does not know, and that neither send data elsewhere nor bring text in. */
  readonly harmlessOptions?: readonly string[];
  /** An OpenTelemetry tracer, for a span on each call of a model or a tool. */
  readonly tracer?: Tracer;
}

const OPTIONS: Shape<GuardOptions> = {
  modelName: TEXT,
  rendered: FLAG,
  forks: FLAG,
  plans: FLAG,
  harmlessOptions: ["a list of names", Array.isArray],
  tracer: ["an OpenTelemetry tracer", (value) => "startSpan" in Object(value)],
};

interface ModelRequest {
  readonly model: string;
  readonly messages: readonly Message[];
  /** The names of all the tools that the model is offered. */
  readonly tools?: readonly string[];
  /** Each object of options that goes to the provider. */
  readonly options?: readonly unknown[];
  /** Any object that is the same for all the requests of one run of the framework, and for no others. */
  readonly run?: object;
  /** Starts a child's copy of this request, with only the tools and options that are offered. */
  fork?(child: Pick<Turn, "offers">): ForkStep;
}

/** The spellings of the option by which a provider adds an earlier response, and all that came before it. */
const PREVIOUS = ["previousResponseId", "previous_response_id"];

export class Guard {
  readonly task: Task;
  readonly port: Port;
  readonly options: GuardOptions;
  readonly calls: Calls;
  /** For each name that the framework may run a tool by, offered or not: whether all such calls go through `calls`. */
  readonly stops = new Map<string, boolean>();
  readonly #history: History;
  /** The models and callbacks that this guard gave, which a framework may hand back. */
  readonly #given = new WeakSet<object>();
  readonly #runs = new WeakSet<object>();
  readonly #asked = new WeakMap<Turn, Asked & { readonly ids: Set<string> }>();
  #ways = { fork: false, plans: false };
  #latest: Asked | undefined;
  readonly #keeper: TurnKeeper = {
    wrote: (call, turn, runsHere) => {
      if (runsHere) this.#check(call, turn);
      // Its result repeats these, and may come back without the call.
      const names = asidesIn({ callId: call.id, tool: call.tool });
      this.#history.note([callSaid(call), ...names.map((data) => ({ role: "tool", data }) as const)]);
      this.#latest = this.#asked.get(turn);
      // The result of a call that runs elsewhere is not ours, whatever its id.
      if (runsHere) this.calls.issue(call, turn);
      else this.calls.close(call.id);
    },
    ended: (said, goesOn) => (goesOn ? this.#history.note(said) : this.#history.remember(said)),
  };

  constructor(task: Task, options: GuardOptions = {}) {
    this.task = task;
    this.port = portOf(task);
    checkOptions("guard()", options, OPTIONS);
    this.options = options;
    this.#history = new History(this.port);
    this.calls = new Calls(this.port, this.#history, options.tracer);
  }

  /** Throws for a call that a framework would run unjudged, or on a yes to another: it pauses and resumes by id. */
  #check({ id, tool }: ToolCall, turn: Turn): void {
    if (this.stops.get(tool) === false && !this.port.kernel.options.observe)
      throw new MayflowError("unguarded_tool", `The model called "${plainName(tool)}", which it may not use here.`);
    const ids = this.#asked.get(turn)?.ids;
    if (ids?.has(id) && asksPeople(this.port.kernel.rules.policy))
      throw new MayflowError("upstream_failed", "The model gave two calls one id. Try again.");
    ids?.add(id);
  }

  markGuarded<T extends object>(guarded: T): T {
    this.#given.add(guarded);
    return guarded;
  }

  isGuarded(value: unknown): boolean {
    return this.#given.has(value as object);
  }

  /** Says that this tool's calls go through `calls`, and gives the arguments that the task pins. */
  adopt(tool: string): string[] {
    this.stops.set(tool, this.stops.get(tool) ?? true);
    return pinnedArguments(this.port, tool);
  }

  /** For a tool that the provider or the client runs. */
  leave<T>(name: string, tool: T): T {
    needsContract(this.port, name);
    this.stops.set(name, false);
    return tool;
  }

  /** A tool's description, with what reading its result costs, and the ways round that `ownTools` gave. */
  describe(name: string, description?: string): string | undefined {
    return describeTool(this.task, { name, description }, this.#ways);
  }

  /** `names` are all the host's tools. `unguarded` gives those that mayflow's own may call, and admit themselves. */
  ownTools<C>(names: readonly string[], unguarded: (context?: C) => JobTool[]) {
    checkToolNames(this.port, names);
    const toolsIn = (context?: C): JobTool[] =>
      unguarded(context).map((tool) => ({
        ...tool,
        inputSchema: withOptionalDefaults(tool.inputSchema),
        run: async (args) => lastOf(await tool.run(args)),
      }));
    const { forks = true, plans = false } = this.options;
    const fork = forks && !this.port.kernel.options.observe && unguarded().length > 0;
    this.#ways = { fork, plans };
    const jobs = jobTools(this.task, { fork, plans, toolsIn, asked: () => this.#latest });
    const tools: OwnTool<C>[] = [...ownTools(this.task, { fork }), ...jobs];
    for (const { name } of tools) this.adopt(name);
    return tools.map(({ name, description, inputSchema, run }) => ({
      ...{ name, description, inputSchema },
      run: async (args: unknown, context: C, id = ""): Promise<string> => {
        await this.calls.claim({ id, tool: name, args });
        return this.calls.noteResult(await run(args, context));
      },
    }));
  }

  /** A tool's output that the framework gives as the run's answer. It may repeat what the model wrote, links included. */
  async asAnswer(output: unknown): Promise<unknown> {
    const turn = new Turn(this.port, { token: await this.port.turn(), offered: new Map() }, this.options);
    const text = asText(output);
    const shown = await turn.text(typeof output !== "string").end(text);
    return shown === text ? output : this.calls.noteResult(typeof output === "string" ? shown : JSON.parse(shown));
  }

  /** Takes in the request and admits the call of the model. Throws a `RefusalError` if it may not be made. */
  async begin({ model, messages, tools = [], options = [], run, fork }: ModelRequest): Promise<Turn> {
    const { port, calls } = this;
    const previous = options.flatMap((each) => PREVIOUS.flatMap((name) => own(each, name) ?? []));
    const parts = previous.map((data) => ({ kind: "unknown", data }) as const);
    const said = readRequest(port, [...withoutRepeats(messages), { role: "tool", parts }]);
    const answered = said.flatMap(({ role, id }) => (role === "tool" && id && calls.isOpen(id) ? [id] : []));
    if (run && this.#runs.has(run)) calls.runGoesOn(answered);
    if (run) this.#runs.add(run);
    // A framework rewords calls and results. That is believed only within a run: between two, a client may edit them.
    const reworded = new Set(answered.filter((id) => calls.close(id)));
    this.#history.note(said.filter(({ id }) => id !== undefined && reworded.has(id)));
    const harmless = [...PREVIOUS, ...(this.options.harmlessOptions ?? [])];
    const unstoppable = [
      ...tools.filter((tool) => !this.stops.get(tool)),
      ...options.flatMap((each) => optionsNeedingContract(each, harmless)),
    ];
    const request = { ...this.options, model, unstoppable, keeper: this.#keeper };
    const turn = await beginTurn(port, request, await this.#history.takeIn(said));
    // What a provider runs may keep state, which a parent could read after its child.
    const startChild = fork && (() => fork({ offers: (name) => !unstoppable.includes(name) }));
    this.#asked.set(turn, { model, tools, startChild, ids: new Set() });
    return turn;
  }
}

/** For a framework that shows the model what a tool returns, and ends the run on what it throws. */
export function refusalText(error: unknown): string {
  if (error instanceof RefusalError) return error.message;
  throw error;
}
