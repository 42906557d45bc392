/** A task, as the library's callers hold it. Nothing here takes a label, and nothing here grants or resets. */

import { type AnswerOptions, answer } from "../conversation/answer.ts";
import { MayflowError } from "../core/errors.ts";
import { isPlain } from "../data/data.ts";
import { checkOptions, checkParameter } from "../data/options.ts";
import {
  type Admission,
  type Args,
  type Call,
  type Delivery,
  type DeliveryOptions,
  deliveryOf,
  type ForkOptions,
  FROM_CONTEXT,
  type Handle,
  isHandle,
  type Port,
  type Principal,
  type Released,
  type Result,
  type Resume,
  type Return,
  type Status,
  type Ticket,
  type Transport,
} from "../kernel/port.ts";
import { checkToolNames } from "./check-tool-names.ts";
import { extraction } from "./extract.ts";
import { CALL, FORK, FUNCTION, LIST, SCHEMA } from "./options.ts";

/** A value of type `T` in which a handle may stand for the whole or for any part. */
export type WithHandles<T> =
  Handle<T> | (T extends Date | Uint8Array ? T : T extends object ? { [K in keyof T]: WithHandles<T[K]> } : T);

// biome-ignore lint/suspicious/noExplicitAny: a bound that every function of one argument meets
export type Tool = (args: any, ...rest: any[]) => unknown;

type Loosened<P> = { [K in keyof P]: K extends "0" ? { [A in keyof P[K]]?: WithHandles<P[K][A]> } : P[K] };
type Inputs<F extends Tool> = Extract<Loosened<Parameters<F>>, unknown[]>;
type Output<F extends Tool> = Awaited<ReturnType<F>>;

/** Each argument is optional, since the task may pin it. */
export interface GuardedTool<F extends Tool> {
  (...inputs: Inputs<F>): Promise<Result<Output<F>>>;
  /** The same call, with its result kept out of the context. */
  hidden(...inputs: Inputs<F>): Promise<Result<Handle<Output<F>>>>;
}

export type Guarded<T extends Record<string, Tool>> = { readonly [K in keyof T]: GuardedTool<T[K]> };

type Opened<T> = { -readonly [K in keyof T]: T[K] extends Handle<infer V> ? V : T[K] };

/** A call as the library takes it, with how its result is to be delivered. */
export type TaskCall = Call & DeliveryOptions;

const ports = new WeakMap<Task, Port>();

/** For mayflow's own hosts. */
export function portOf(task: Task): Port {
  const port = ports.get(task);
  if (!port) throw new MayflowError("misuse", "This takes a task first: await flow.task({ ... }).");
  return port;
}

/** Who is told what a task's tools give, once its label is in the context. Most tasks have no use for that. */
export const resultListeners = new WeakMap<Port, (result: Result) => void>();

export class Task {
  readonly principal: Principal;
  readonly conversation: string;
  readonly #port: Port;
  readonly #tools: Map<string, Tool>;

  /** @internal Use `flow.task`. */
  constructor(port: Port, tools = new Map<string, Tool>()) {
    this.principal = { ...port.principal };
    this.conversation = port.conversation;
    this.#port = port;
    this.#tools = tools;
    ports.set(this, port);
  }

  async #call<T>(call: Call | Resume, delivery: Delivery, transport: Transport): Promise<Result<T>> {
    const result = await this.#port.call(call, FROM_CONTEXT, delivery, transport);
    if (!("channel" in call)) resultListeners.get(this.#port)?.(result);
    return result as Result<T>;
  }

  /**
   * Wraps plain functions of one object argument. Each then gives a `Result`: its value, or a refusal if it did not run.
   *
   * @example
   * const tools = task.guard({ read_invoice, append_internal_note });
   * const invoice = await tools.read_invoice({ id: "7" });
   * if (!invoice.ok) return invoice.refusal.message;
   */
  guard<T extends Record<string, Tool>>(tools: T): Guarded<T> {
    const entries = Object.entries(tools ?? {});
    // A lone function, or an instance whose methods are on its class, has no entries and would silently give no tools.
    if (Array.isArray(tools) || (entries.length === 0 && !isPlain(tools)))
      throw new MayflowError("misuse", "guard() takes an object of functions, each under its tool's name.");
    checkToolNames(this.#port, Object.keys(tools));
    const guarded = entries.map(([tool, run]) => {
      if (typeof run !== "function")
        throw new MayflowError("misuse", `"${tool}" is not a function. A framework's tools need its adapter.`);
      this.#tools.set(tool, run);
      const caller =
        (delivery: Delivery) =>
        (args?: Args, ...rest: unknown[]) =>
          this.#call({ tool, args }, delivery, (checked) => run(checked, ...rest));
      return [tool, Object.assign(caller("shown"), { hidden: caller("hidden") })];
    });
    return Object.fromEntries(guarded);
  }

  /** Admits a call, runs `run` on the checked arguments if it is allowed, and settles what that gives or throws. */
  async call<T>(call: TaskCall, run: (args: Record<string, unknown>) => T): Promise<Result<Awaited<T>>> {
    checkOptions("task.call()", call, CALL);
    checkParameter("task.call()", "run", run, FUNCTION);
    return this.#call(call, deliveryOf(call), (args) => run(args));
  }

  /** Decides a call and records the decision, for a caller that runs the tool itself. `{ resume }` takes up a request. */
  async admit(call: TaskCall | Resume): Promise<Admission> {
    checkOptions("task.admit()", call, CALL);
    return this.#port.admit(call, FROM_CONTEXT, deliveryOf(call as TaskCall));
  }

  /** Labels what an admitted call gave. Show the model only what this returns. */
  async settle(ticket: Ticket, outcome: Return): Promise<Result> {
    if (["value", "error", "chunk"].filter((key) => key in Object(outcome)).length !== 1)
      throw new MayflowError("misuse", "task.settle() takes exactly one of { value }, { error } and { chunk }.");
    return this.#port.settleShown(ticket, outcome);
  }

  /** Runs an approved request's frozen call, once: a release, or a call of a tool that was given to `guard`. */
  async resume(request: string): Promise<Result> {
    const call = await this.#port.waitingCall(request);
    const tool = call && "tool" in call && call.server === undefined ? this.#tools.get(call.tool) : undefined;
    if (call && !tool && !("channel" in call && call.channel.startsWith("release:"))) {
      const cure = "Guard the tool first, or make the same call again.";
      throw new MayflowError("misuse", `task.resume() runs only releases, and tools given to guard(). ${cure}`);
    }
    return this.#call({ resume: request }, "shown", (args) => tool?.(args));
  }

  /**
   * Checks the final answer against the principal and the audience, and gives it with its handles filled in. A link or
   * an image that could carry data out is made inert.
   */
  answer(text: string, options?: AnswerOptions): Promise<Result<string>> {
    return answer(this.#port, text, options);
  }

  /** Brings a hidden value into the context, whose label then rises. */
  async open<T>(handle: Handle<T>): Promise<Result<T>> {
    const port = this.#port;
    // Where mayflow only observes, the policy hides nothing, so a value may stand in for its handle.
    const isKnown = isHandle(handle) || port.kernel.options.observe;
    const objections = isKnown ? [] : [{ check: "operation", code: "unknown_handle", argument: "value" } as const];
    const admission = await port.admit(
      { channel: "open", args: { value: handle } },
      FROM_CONTEXT,
      "opened",
      objections,
    );
    return (admission.ok ? await port.execute(admission, ({ value }) => value) : admission) as Result<T>;
  }

  /**
   * Computes a new hidden value from hidden values. Its label is the join of theirs and the context's. Like a tool,
   * `compute` is trusted code: it sees the data, and must pass it on only by returning it.
   */
  async derive<const I extends readonly unknown[], T>(
    inputs: I,
    compute: (...values: Opened<I>) => T,
  ): Promise<Result<Handle<Awaited<T>>>> {
    checkParameter("task.derive()", "inputs", inputs, LIST);
    checkParameter("task.derive()", "compute", compute, FUNCTION);
    const run: Transport = async ({ values }) => (await compute(...(values as Opened<I>))) ?? null;
    return this.#call({ channel: "derive", args: { values: inputs } }, "hidden", run);
  }

  /** Has a model with no tools turn a hidden value into data of this JSON Schema. The result is hidden, with the same label. */
  async extract<T = unknown>(data: Handle, instruction: string, schema: object): Promise<Result<Handle<T>>> {
    const { kernel } = this.#port;
    checkParameter("task.extract()", "schema", schema, SCHEMA);
    const [call, transport] = extraction(kernel, data, instruction, structuredClone(schema));
    const result = await this.#port.call(call, FROM_CONTEXT, "hidden", transport);
    if (result.ok && result.failed) throw result.value;
    return result as Result<Handle<T>>;
  }

  /** Requests one of the policy's releases or endorsements. It gives a new hidden value, and its receipt. */
  release(name: string, value: Handle | readonly Handle[]): Promise<Result<Released>> {
    return this.#call({ channel: `release:${name}`, args: { value } }, "shown", () => {});
  }

  /** Runs `work` in a child context. Guard the tools again with `child`: what it reads stays there, but for its result. */
  fork<T>(
    work: (child: Task) => T,
    options: ForkOptions & { readonly hide: true },
  ): Promise<Result<Handle<Awaited<T>>>>;
  fork<T>(work: (child: Task) => T, options?: ForkOptions): Promise<Result<Awaited<T>>>;
  async fork(work: (child: Task) => unknown, options: ForkOptions = {}): Promise<Result> {
    checkOptions("task.fork()", options, FORK);
    checkParameter("task.fork()", "work", work, FUNCTION);
    return this.#port.fork((child) => work(new Task(child, new Map(this.#tools))), options);
  }

  /** The context's label, and the reads behind it. Available under any label. */
  async status(): Promise<Status> {
    return (await this.#port.kernel.status(this.#port.context)) as Status;
  }
}
