/** A framework's tool calls on the one decision path, and an `ask` as that framework's own pause for approval. */

import { asksPeople, noteOn } from "../api/agent-tools.ts";
import { canonicalJson } from "../data/data.ts";
import { orThrow } from "../explain/refused.ts";
import {
  type Admission,
  type Args,
  FROM_CONTEXT,
  fromTurn,
  type LabelId,
  type Port,
  type Result,
  type Table,
  type Transport,
  type TurnToken,
} from "../kernel/port.ts";
import { UNSAFE_actForPeople } from "../kernel/unsafe.ts";
import { misfitText } from "./arguments.ts";
import { needsFullClearance } from "./begin-turn.ts";
import type { History } from "./history.ts";
import type { ToolCall } from "./parts.ts";
import { callSaid } from "./request.ts";
import { runTraced, type Tracer } from "./spans.ts";
import { admitOfTurn, requestOf, takeTurn } from "./waiting.ts";

export interface Runner {
  /** `emit` takes a value on the way, for a framework that runs a generator itself. */
  run(args: Record<string, unknown>, emit: (chunk: unknown) => Promise<void>): unknown;
  /** Takes each value that a generator yields, once it is labelled. */
  onYield?(value: unknown): unknown;
  /** The host's code gets the output by its type. So a note on what was left out goes to `noteOn`, and not around it. */
  readonly keepsShape?: boolean;
}

/** A call whose result no model has been given yet. */
interface Open {
  readonly tool: string;
  /** Until it is admitted: the turn that wrote it. */
  turn?: { readonly token: TurnToken };
  /** Decided when the framework asked whether to pause, a moment before it runs the call. */
  decided?: { readonly args: string; readonly admission: Admission };
  /** Another run may make the very same call meanwhile, and must not take the new row for a yes to itself. */
  pausing?: Promise<boolean>;
  runGoesOn?: boolean;
  output?: unknown;
}

/** A run that ends at a call never closes it. One that is forgotten counts as history. */
const MOST_KEPT = 10_000;

function keep<T>(map: Map<string, T>, id: string, value: T): void {
  map.set(id, value);
  if (map.size > MOST_KEPT) map.delete(map.keys().next().value as string);
}

/** A generator's last value is its result. Anything else is its own. */
export async function lastOf(output: unknown, onEach?: (value: unknown) => Promise<void>): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>) await onEach?.(last);
  return last;
}

export class Calls {
  readonly #port: Port;
  readonly #history: History;
  readonly #tracer: Tracer | undefined;
  /** A row here is what makes a later run of that very call count as the principal's approval, once. */
  readonly #paused: Table<LabelId>;
  readonly #open = new Map<string, Open>();
  readonly #notes = new Map<string, string>();

  constructor(port: Port, history: History, tracer?: Tracer) {
    this.#port = port;
    this.#history = history;
    this.#tracer = tracer;
    this.#paused = port.table("paused/");
  }

  issue({ id, tool }: ToolCall, turn: Open["turn"]): void {
    keep(this.#open, id, { tool, turn });
  }

  isOpen(id: string): boolean {
    return this.#open.has(id);
  }

  /** Whether this is the very output that an open call gave, and not one that a client sent back under its id. */
  isOutputOf(id: string, output: unknown): boolean {
    const open = this.#open.get(id);
    return open !== undefined && "output" in open && open.output === output;
  }

  /** Says that a run goes on from these calls, so no client can have had their results yet. A new run names none. */
  runGoesOn(ids: readonly string[]): void {
    // A run that was stopped just before its next request must not leave its word for a later one.
    if (ids.length === 0) for (const open of this.#open.values()) open.runGoesOn = false;
    for (const id of ids) Object.assign(this.#open.get(id) ?? {}, { runGoesOn: true });
  }

  /** Gives whether what the framework now shows for this call and its result is its own wording of ours. */
  close(id: string): boolean {
    const isOurs = this.#open.get(id)?.runGoesOn === true;
    this.#open.delete(id);
    return isOurs;
  }

  /** What a model should be told beside this call's result, if parts of that were withheld or hidden. */
  noteOn(id: string): string | undefined {
    return this.#notes.get(id);
  }

  /** Notes a call as the framework has parsed it, which is how it will stand in the history. */
  noteParsed(call: ToolCall): void {
    if (this.#turnOf(call)) this.#history.note([callSaid(call)]);
  }

  /** Notes a result whose label is in the context. */
  noteResult<T>(output: T): T {
    this.#history.note([{ role: "tool", data: output ?? null }]);
    return output;
  }

  /** What to give in place of a result, if the arguments do not fit. Nobody is asked about such a call. */
  misfit(call: ToolCall, schema: () => object): string | undefined {
    const text = misfitText(this.#port, call, schema);
    return text && this.#turnOf(call) ? this.noteResult(text) : undefined;
  }

  #turnOf({ id, tool }: ToolCall): TurnToken | undefined {
    const open = this.#open.get(id);
    return open?.tool === tool ? open.turn?.token : undefined;
  }

  #rowOf({ id, tool, args }: ToolCall): string {
    return this.#port.kernel.digest(canonicalJson([this.#port.context, id, tool, args]));
  }

  async #isPaused(call: ToolCall): Promise<boolean> {
    return (await this.#paused.get(this.#rowOf(call))) !== undefined;
  }

  /** The request that a refusal leaves, if the principal's word alone would answer it. */
  async #principalsRequest(admission: Admission): Promise<string | undefined> {
    const request = requestOf(admission);
    return request && (await this.#port.principalMayAnswer(request)) ? request : undefined;
  }

  /**
   * Whether the framework should pause this call for the principal. `anyway` says that it will, for a reason of its own.
   * A request for anybody else pauses nothing: the call is refused, and the chat goes on while the request waits.
   */
  async shouldPause(call: ToolCall, anyway = false): Promise<boolean> {
    const [open, turn] = [this.#open.get(call.id), this.#turnOf(call)];
    if (open && turn) return Object.assign(open, { pausing: this.#pause(call, open, turn, anyway) }).pausing;
    await open?.pausing;
    return anyway || this.#isPaused(call);
  }

  async #pause(call: ToolCall, open: Open, turn: TurnToken, anyway: boolean): Promise<boolean> {
    if (!anyway) {
      if (!asksPeople(this.#port.kernel.rules.policy)) return false;
      const admission = await this.#admit(call);
      open.decided = { args: canonicalJson([call.tool, call.args]), admission };
      if (!(await this.#principalsRequest(admission))) return false;
    }
    await this.#history.remember([callSaid(call)]);
    await this.#paused.put(this.#rowOf(call), turn.id);
    this.close(call.id);
    return true;
  }

  /** For a call that waited its turn behind a paused one, and comes back with the history. It may pause in its turn. */
  async takeUp(call: ToolCall): Promise<void> {
    if (!this.isOpen(call.id) && !(await this.#isPaused(call))) this.issue(call, { token: await this.#takeIn(call) });
  }

  /** Ends a pause that the person did not agree to. */
  decline(call: ToolCall): Promise<void> {
    return this.#paused.put(this.#rowOf(call), undefined);
  }

  /** A call that no guarded model wrote may be an unguarded model's, which would then get its result unchecked. */
  async #takeIn(call: ToolCall): Promise<TurnToken> {
    if (call.id !== "" && !(await this.#history.knows(callSaid(call))))
      needsFullClearance(this.#port, "unknown/", "The model that wrote this call");
    return this.#history.takeIn([callSaid(call)], "call");
  }

  /** Gives the turn that wrote a call, once. Any other call is history, which the context is made to cover. */
  async claim(call: ToolCall): Promise<TurnToken | undefined> {
    const turn = this.#turnOf(call);
    Object.assign(this.#open.get(call.id) ?? {}, { turn: undefined });
    if (turn) return turn;
    await this.#takeIn(call);
    this.issue(call, undefined);
  }

  async #admit(call: ToolCall): Promise<Admission> {
    const [port, { id, tool, args }] = [this.#port, call];
    const open = this.#open.get(id);
    const decided = open?.decided;
    if (open) open.decided = undefined;
    if (decided && decided.args === canonicalJson([tool, args])) return decided.admission;
    const turn = await this.claim(call);
    if (turn) return admitOfTurn(port, call, turn);
    const paused = await takeTurn(port, this.#rowOf(call));
    if (!paused) return port.admitAsking({ tool, args: args as Args }, FROM_CONTEXT, "shown");
    const admit = () => port.admit({ tool, args: args as Args }, fromTurn(paused), "shown");
    const admission = await admit();
    const request = await this.#principalsRequest(admission);
    if (!request) return admission;
    await UNSAFE_actForPeople(port.kernel).answer(request, { by: port.principal.id, approve: true });
    return admit();
  }

  #outputOf({ id }: ToolCall, result: Result, { keepsShape }: Runner): unknown {
    const delivered = orThrow(result);
    this.#notes.delete(id);
    if (!delivered.rebuilt) return delivered.value;
    if (!keepsShape) return { mayflow: noteOn(delivered), value: delivered.value };
    keep(this.#notes, id, noteOn(delivered));
    return delivered.value;
  }

  /** Gives what the model may see. Throws a `RefusalError`, or the tool's own error once its label is in the context. */
  async run(call: ToolCall, runner: Runner): Promise<unknown> {
    const transport: Transport = async (args, settleChunk) => {
      const emit = async (chunk: unknown): Promise<void> => {
        const result = await settleChunk(chunk);
        if (result.ok) await runner.onYield?.(this.#outputOf(call, result, runner));
      };
      return lastOf(await runner.run(args, emit), emit);
    };
    try {
      const result = await runTraced(this.#port, this.#tracer, call, await this.#admit(call), transport);
      const output = this.#outputOf(call, result, runner);
      Object.assign(this.#open.get(call.id) ?? {}, { output });
      return this.noteResult(output);
    } catch (error) {
      for (const wording of error instanceof Error ? [error.message, String(error)] : [error]) this.noteResult(wording);
      throw error;
    }
  }
}
