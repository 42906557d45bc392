/** A framework's tool calls on the one decision path, and an `ask` as that framework's own pause for approval. */

import { asksPeople, noteOn } from "../api/agent-tools.ts";
import { MayflowError } from "../core/errors.ts";
import { canonicalJson } from "../data/data.ts";
import { orThrow } from "../explain/refused.ts";
import {
  type Admission,
  type Admitted,
  type Args,
  FROM_CONTEXT,
  fromTurn,
  type LabelId,
  type Port,
  Reported,
  type Result,
  rethrown,
  type Table,
  type TurnToken,
} from "../kernel/port.ts";
import { UNSAFE_actForPeople, UNSAFE_storedTurn } from "../kernel/unsafe.ts";
import { own } from "../policy/evaluate.ts";
import type { History, Said } from "./history.ts";
import type { ToolCall } from "./parts.ts";
import { type Tracer, toolSpan, withinSpan } from "./spans.ts";

/** What a runner gives where its framework reports the tool's error as a result. */
export class Failed {
  readonly result: unknown;

  constructor(result: unknown) {
    this.result = result;
  }
}

/** The output for `execute`. */
export const reported = (output: unknown): unknown =>
  output instanceof Failed ? new Reported({ error: output.result }) : output;

export interface Runner {
  /** `emit` takes a value on the way, for a framework that runs a generator itself. */
  run(args: Record<string, unknown>, emit: (chunk: unknown) => Promise<void>): unknown;
  /** Takes each value that a generator yields, once it is labelled. */
  onYield?(value: unknown): unknown;
}

/** What a tool gives in place of a result of which parts were withheld or hidden. */
interface Rebuilt {
  readonly mayflow: string;
  readonly value: unknown;
}

export const isRebuilt = (output: unknown): output is Rebuilt => typeof own(output, "mayflow") === "string";

export const callSaid = ({ tool, args }: ToolCall): Said => ({ role: "assistant", data: { args, tool } });

/** A generator's last value is its result. Anything else is its own. */
export async function lastOf(output: unknown, onEach?: (value: unknown) => Promise<void>): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>) await onEach?.(last);
  return last;
}

function outputOf(result: Result): unknown {
  const delivered = orThrow(result);
  return delivered.rebuilt
    ? ({ mayflow: noteOn(delivered), value: delivered.value } satisfies Rebuilt)
    : delivered.value;
}

/** A run that ends at a call never closes it. One that is forgotten counts as history. */
const MOST_OPEN = 10_000;

export class Calls {
  readonly #port: Port;
  readonly #history: History;
  readonly #tracer: Tracer | undefined;
  /** The calls that a guarded model has written and nothing has run, with the label of their turn. */
  readonly #issued = new Map<string, { readonly tool: string; readonly turn: { readonly token: TurnToken } }>();
  /** Decided when the framework asked whether to pause, a moment before it runs them. */
  readonly #decided = new Map<string, { readonly args: string; readonly admission: Admission }>();
  /** The calls whose results no model has been given yet, oldest first. The two maps above hold no others. */
  readonly #fresh = new Set<string>();

  constructor(port: Port, history: History, tracer?: Tracer) {
    this.#port = port;
    this.#history = history;
    this.#tracer = tracer;
  }

  issue({ id, tool }: ToolCall, turn: { readonly token: TurnToken }): void {
    this.#issued.set(id, { tool, turn });
    this.#open(id);
  }

  #open(id: string): void {
    this.#fresh.add(id);
    if (this.#fresh.size > MOST_OPEN) this.close(this.#fresh.values().next().value as string);
  }

  /** Whether this call is of its run's last turn, and has not been out of this process since. */
  isFresh(id: string): boolean {
    return this.#fresh.has(id);
  }

  /** Each call is closed by itself, since several runs may be under way at once. */
  close(id: string): void {
    this.#fresh.delete(id);
    this.#issued.delete(id);
    this.#decided.delete(id);
  }

  /** Notes a call as the framework has parsed it, which is how it will stand in the history. */
  parsed(call: ToolCall): void {
    if (this.#turnOf(call)) this.#history.note([callSaid(call)]);
  }

  /** Notes a result whose label is in the context. */
  said<T>(output: T): T {
    this.#history.note([{ role: "tool", data: output ?? null }]);
    return output;
  }

  #turnOf({ id, tool }: ToolCall): TurnToken | undefined {
    const issued = this.#issued.get(id);
    return issued?.tool === tool ? issued.turn.token : undefined;
  }

  #pausedRow({ id, tool, args }: ToolCall): string {
    const { kernel, context } = this.#port;
    return kernel.digest(canonicalJson([context, id, tool, args]));
  }

  get #paused(): Table<LabelId> {
    return this.#port.table("paused/");
  }

  /**
   * Whether the framework should pause this call for a person. `anyway` says that it will, for a reason of its own. The
   * row left here is what makes a later run of this very call count as the principal's approval, once.
   */
  async pauses(call: ToolCall, anyway = false): Promise<boolean> {
    const stored = this.#turnOf(call);
    if (!stored) return anyway || (await this.#paused.get(this.#pausedRow(call))) !== undefined;
    if (!anyway) {
      if (!asksPeople(this.#port.kernel.rules.policy)) return false;
      const admission = await this.#admit(call);
      if (admission.ok || admission.refusal.verdict === "deny") {
        this.#decided.set(call.id, { args: canonicalJson([call.tool, call.args]), admission });
        return false;
      }
    }
    this.close(call.id);
    await this.#history.remember([callSaid(call)]);
    await this.#paused.put(this.#pausedRow(call), stored.id);
    return true;
  }

  /** For a call that waited its turn behind a paused one, and comes back with the history. It may pause in its turn. */
  async takeUp(call: ToolCall): Promise<void> {
    if (this.isFresh(call.id) || (await this.#paused.get(this.#pausedRow(call))) !== undefined) return;
    this.issue(call, { token: await this.#history.takeIn([callSaid(call)], "call") });
  }

  /** Ends a pause that the person did not agree to. */
  async decline(call: ToolCall): Promise<void> {
    await this.#paused.put(this.#pausedRow(call), undefined);
  }

  async #admit(call: ToolCall): Promise<Admission> {
    const { id, tool, args } = call;
    const decided = this.#decided.get(id);
    this.#decided.delete(id);
    if (decided && decided.args === canonicalJson([tool, args])) return decided.admission;
    const stored = this.#turnOf(call);
    this.#issued.delete(id);
    return stored
      ? this.#port.admitAsking({ tool, args: args as Args }, fromTurn(stored), "shown")
      : this.#resume(call);
  }

  /** A call that no turn of this process wrote comes with the history, and is taken in like the rest of it. */
  async #resume(call: ToolCall): Promise<Admission> {
    const port = this.#port;
    const request = { tool: call.tool, args: call.args as Args };
    await this.#history.takeIn([callSaid(call)], "call");
    this.#open(call.id);
    const row = this.#pausedRow(call);
    const turn = await this.#paused.change(async (rows) => {
      const id = await rows.read(row);
      if (id !== undefined) rows.write(row, undefined);
      return id;
    });
    if (turn === undefined) return port.admitAsking(request, FROM_CONTEXT, "shown");
    const origin = fromTurn(await UNSAFE_storedTurn(port, turn));
    const admission = await port.admit(request, origin, "shown");
    if (admission.ok || !admission.refusal.request) return admission;
    try {
      await UNSAFE_actForPeople(port.kernel).answer(admission.refusal.request, {
        by: port.principal.id,
        approve: true,
      });
    } catch (error) {
      // The request needs somebody else, and stays open for them.
      if (error instanceof MayflowError && error.code === "not_an_approver") return admission;
      throw error;
    }
    return port.admit(request, origin, "shown");
  }

  async #complete(admitted: Admitted, { run, onYield }: Runner): Promise<Result> {
    const executed = await this.#port.execute(admitted, async (args, settleChunk) => {
      const emit = async (chunk: unknown): Promise<void> => {
        const result = await settleChunk(chunk);
        if (result.ok) await onYield?.(outputOf(result));
      };
      return reported(await lastOf(await run(args, emit), emit));
    });
    return rethrown(executed);
  }

  /** Gives what the model may see. Throws a `RefusalError`, or the tool's own error once its label is in the context. */
  async run(call: ToolCall, runner: Runner): Promise<unknown> {
    try {
      const admission = await this.#admit(call);
      const work = () => (admission.ok ? this.#complete(admission, runner) : admission);
      const span = this.#tracer && toolSpan(this.#port, this.#tracer, call.tool, admission);
      return this.said(outputOf(await (span ? withinSpan(span, call.args, work) : work())));
    } catch (error) {
      for (const wording of error instanceof Error ? [error.message, String(error)] : [error]) this.said(wording);
      throw error;
    }
  }

  /** `run` for a generator: each value as it is labelled. The tool waits while the framework holds one. */
  async *stream(call: ToolCall, runner: Runner): AsyncGenerator<unknown> {
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    let last: unknown = writer;
    const onYield = (value: unknown): Promise<void> => {
      last = value;
      return writer.write(value);
    };
    this.run(call, { ...runner, onYield })
      .then((output) => (output === last ? undefined : writer.write(output)))
      .then(
        () => writer.close(),
        (error) => writer.abort(error),
      )
      // The framework has stopped reading.
      .catch(() => {});
    yield* readable;
  }
}
