/** A task, as the library's callers hold it. Nothing here takes a label, and nothing here grants or resets. */

import { type AnswerOptions, answer } from "../conversation/answer.ts";
import { MayflowError } from "../core/errors.ts";
import { isPlain } from "../data/data.ts";
import { admit } from "../kernel/admit/admit.ts";
import { guardedCall, type Run } from "../kernel/call.ts";
import { type ForkOptions, fork } from "../kernel/forks.ts";
import { waitingCall } from "../kernel/grants/requests.ts";
import { settle } from "../kernel/settle/settle.ts";
import type { Session } from "../kernel/state/engine.ts";
import { isHandle } from "../kernel/state/handles.ts";
import { type Status, statusOf } from "../kernel/state/status.ts";
import type { Admission, Args, Call, Handle, Principal, Released, Result, Return, Ticket } from "../kernel/types.ts";
import { bitsOf, extractorOf } from "./extract.ts";
import { CALL, checkOptions, checkParameter, FORK, FUNCTION, LIST, SCHEMA } from "./options.ts";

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

const sessions = new WeakMap<Task, Session>();

/** For mayflow's own modules, which may qualify a call in ways that no export offers. */
export const sessionOf = (task: Task): Session => sessions.get(task) as Session;

export class Task {
  readonly principal: Principal;
  readonly conversation: string;
  readonly #session: Session;
  readonly #tools: Map<string, Tool>;

  /** @internal Use `flow.task`. */
  constructor(session: Session, tools = new Map<string, Tool>()) {
    this.principal = { ...session.principal };
    this.conversation = session.conversation;
    this.#session = session;
    this.#tools = tools;
    sessions.set(this, session);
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
    const guarded = entries.map(([tool, run]) => {
      if (typeof run !== "function")
        throw new MayflowError("misuse", `"${tool}" is not a function. A framework's tools need its adapter.`);
      this.#tools.set(tool, run);
      const caller =
        (hide: boolean) =>
        (args?: Args, ...rest: unknown[]) =>
          guardedCall(this.#session, { tool, args, hide }, (checked) => run(checked, ...rest));
      return [tool, Object.assign(caller(false), { hidden: caller(true) })];
    });
    return Object.fromEntries(guarded);
  }

  /** Admits a call, runs `run` on the checked arguments if it is allowed, and settles what that gives or throws. */
  async call<T>(call: Call, run: (args: Record<string, unknown>) => T): Promise<Result<Awaited<T>>> {
    checkOptions("task.call()", call, CALL);
    checkParameter("task.call()", "run", run, FUNCTION);
    return guardedCall(this.#session, call, run) as Promise<Result<Awaited<T>>>;
  }

  /** Decides a call and records the decision, for a caller that runs the tool itself. `{ resume }` takes up a request. */
  async admit(call: Call | { readonly resume: string }): Promise<Admission> {
    checkOptions("task.admit()", call, CALL);
    return admit(this.#session, call);
  }

  /** Labels what an admitted call gave. Show the model only what this returns. */
  async settle(ticket: Ticket, outcome: Return): Promise<Result> {
    if (["value", "error", "chunk"].filter((key) => key in Object(outcome)).length !== 1)
      throw new MayflowError("misuse", "task.settle() takes exactly one of { value }, { error } and { chunk }.");
    return settle(this.#session, ticket, outcome);
  }

  /** Runs an approved request's frozen call, once: a release, or a call of a tool that was given to `guard`. */
  async resume(request: string): Promise<Result> {
    const call = await waitingCall(this.#session, request);
    const tool = call && "tool" in call && call.server === undefined ? this.#tools.get(call.tool) : undefined;
    if (call && !tool && !("channel" in call && call.channel.startsWith("release:"))) {
      const cure = "Guard the tool first, or make the same call again.";
      throw new MayflowError("misuse", `task.resume() runs only releases, and tools given to guard(). ${cure}`);
    }
    return guardedCall(this.#session, { resume: request }, (args) => tool?.(args));
  }

  /**
   * Checks the final answer against the principal and the audience, and gives it with its handles filled in. A link or
   * an image that could carry data out is made inert.
   */
  answer(text: string, options?: AnswerOptions): Promise<Result<string>> {
    return answer(this.#session, text, options);
  }

  /** Brings a hidden value into the context, whose label then rises. */
  open<T>(handle: Handle<T>): Promise<Result<T>> {
    // Where mayflow only observes, the policy hides nothing, so a value may stand in for its handle.
    const faults =
      isHandle(handle) || this.#session.engine.host.observe
        ? undefined
        : [{ check: "operation", code: "unknown_handle", argument: "value" } as const];
    const call = { channel: "open", args: { value: handle } };
    return guardedCall(this.#session, call, ({ value }) => value, { reveal: true, faults }) as Promise<Result<T>>;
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
    const run: Run = async ({ values }) => (await compute(...(values as Opened<I>))) ?? null;
    return guardedCall(this.#session, { channel: "derive", args: { values: inputs }, hide: true }, run) as Promise<
      Result<Handle<Awaited<T>>>
    >;
  }

  /** Has a model with no tools turn a hidden value into data of this JSON Schema. The result is hidden, with the same label. */
  async extract<T = unknown>(data: Handle, instruction: string, schema: object): Promise<Result<Handle<T>>> {
    const { engine } = this.#session;
    checkParameter("task.extract()", "schema", schema, SCHEMA);
    const extractor = extractorOf(engine);
    const fixed = structuredClone(schema);
    const call = {
      channel: "model",
      args: { model: engine.rules.policy.extraction?.model ?? "extraction", data, instruction },
      hide: true,
    };
    const run: Run = (args) => extractor({ data: args.data, instruction: String(args.instruction), schema: fixed });
    return (await guardedCall(this.#session, call, run, undefined, { bits: bitsOf(fixed) })) as Result<Handle<T>>;
  }

  /** Requests one of the policy's releases or endorsements. It gives a new hidden value, and its receipt. */
  release(name: string, value: Handle | readonly Handle[]): Promise<Result<Released>> {
    return guardedCall(this.#session, { channel: `release:${name}`, args: { value } }, () => {}) as Promise<
      Result<Released>
    >;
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
    return fork(this.#session, (child) => work(new Task(child, new Map(this.#tools))), options);
  }

  /** The context's label, and the reads behind it. Available under any label. */
  async status(): Promise<Status> {
    return (await statusOf(this.#session.engine, this.#session.context)) as Status;
  }
}
