/** One call of a model. Its provider receives the whole context, and all that it writes inherits that label. */

import { MayflowError } from "../core/errors.ts";
import { orThrow } from "../explain/refused.ts";
import { type Admission, FROM_CONTEXT, fromTurn, type Port, plainName, type TurnToken } from "../kernel/port.ts";
import { modelSpan, type Tracer } from "./spans.ts";
import { Turn, type TurnOptions } from "./turn.ts";

export interface TurnRequest extends TurnOptions {
  /** The name that the policy's `models` knows it by. */
  readonly model: string;
  /** The tools whose calls mayflow cannot stop, and the options that `optionsNeedingContract` names. */
  readonly unstoppable: readonly string[];
  readonly tracer?: Tracer;
}

/**
 * What a model writes goes to the principal and the audience: as text, and in the tool calls that a client is shown.
 * So the context's label also stands as the result's, which they must be able to read.
 */
export function admitModel(port: Port, model: string, token: TurnToken): Promise<Admission> {
  const origin = fromTurn(token, new Map([["context", token.label]]));
  return port.admitAsking({ channel: "model", args: { model } }, origin, "opened");
}

/** Throws unless the policy says what this tool or option sends and brings in. */
export function needsContract({ kernel: { rules, options } }: Port, name: string): void {
  if (options.observe || rules.contractFor(undefined, name)) return;
  throw new MayflowError(
    "unguarded_tool",
    `mayflow cannot stop a call of "${plainName(name)}", a tool or a provider's option that it does not run. ` +
      'Remove it, or give it a contract under "tools". A tool of your own goes inside guard(), ' +
      'and an option that only tunes the model goes in its "harmlessOptions".',
  );
}

/** For a model that is sent the conversation where mayflow cannot check each call. Throws unless it may have anything. */
export function needsFullClearance({ kernel: { rules, options }, principal }: Port, model: string, what: string): void {
  const { only, except = [] } = rules.modelClearance(model, principal.id);
  if (options.observe || (only === undefined && except.length === 0)) return;
  throw new MayflowError(
    "misuse",
    `${what} is not guarded, so mayflow cannot check what it is sent. ` +
      `Use a model that guard() gave, or clear it for all data under "models", as "${model}*".`,
  );
}

/**
 * A tool that we cannot stop may be called at any time in the turn, with any arguments, and again after any result.
 * So each is admitted beforehand, until the label stops rising. Gives those that passed, and the context after them.
 */
async function admitUnstoppable(
  port: Port,
  tools: readonly string[],
  start: TurnToken,
): Promise<[readonly string[], TurnToken]> {
  if (tools.length === 0) return [tools, start];
  for (const tool of tools) needsContract(port, tool);
  const passed: string[] = [];
  for (const tool of tools) {
    if ((await port.admit({ tool, args: { input: "" } }, FROM_CONTEXT, "unchecked")).ok) passed.push(tool);
  }
  const context = (await port.turn()).with(start.label);
  return context.id === start.id ? [passed, context] : admitUnstoppable(port, passed, context);
}

/**
 * Admits the call of a model, under a context that covers its whole request already. Throws a `RefusalError` if it may
 * not be made. The caller must take out of the request each tool and option that the turn does not `offer`.
 */
export async function beginTurn(port: Port, request: TurnRequest, current?: TurnToken): Promise<Turn> {
  const { model, unstoppable, tracer } = request;
  const [passed, token] = await admitUnstoppable(port, unstoppable, current ?? (await port.turn()));
  const admission = await admitModel(port, model, token);
  const endSpan = tracer && modelSpan(port, tracer, model, admission);
  if (!admission.ok) await endSpan?.();
  orThrow(admission);
  const offered = new Map(unstoppable.map((tool) => [tool, passed.includes(tool)]));
  return new Turn(port, { token, offered, endSpan }, request);
}
