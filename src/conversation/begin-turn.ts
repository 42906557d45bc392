/** One call of a model. Its provider receives the whole context, and all that it writes inherits that label. */
import { MayflowError } from "../core/errors.ts";
import type { Label } from "../core/label.ts";
import { orThrow } from "../explain/refused.ts";
import { admit } from "../kernel/admit/admit.ts";
import { plainName } from "../kernel/admit/prepare.ts";
import { admitAsking } from "../kernel/call.ts";
import { type Context, currentContext } from "../kernel/state/contexts.ts";
import type { Session } from "../kernel/state/engine.ts";
import type { Admission } from "../kernel/types.ts";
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
export function admitModel(session: Session, model: string, control: Label): Promise<Admission> {
  const lens = { control, labels: new Map([["context", control]]), reveal: true };
  return admitAsking(session, { channel: "model", args: { model } }, lens);
}

/** Throws unless the policy says what this tool or option sends and brings in. */
export function needsContract({ engine: { rules, host } }: Session, name: string): void {
  if (host.observe || rules.contractFor(undefined, name)) return;
  throw new MayflowError(
    "unguarded_tool",
    `mayflow cannot stop a call of "${plainName(name)}", a tool or a provider's option that it does not run. ` +
      'Remove it, or give it a contract under "tools". A tool of your own goes inside guard(), ' +
      'and an option that only tunes the model goes in its "harmlessOptions".',
  );
}

/**
 * A tool that we cannot stop may be called at any time in the turn, with any arguments, and again after any result.
 * So each is admitted beforehand, until the label stops rising. Gives those that passed, and the context after them.
 */
async function admitUnstoppable(
  session: Session,
  tools: readonly string[],
  start: Context,
): Promise<[readonly string[], Context]> {
  if (tools.length === 0) return [tools, start];
  for (const tool of tools) needsContract(session, tool);
  const passed: string[] = [];
  for (const tool of tools) {
    if ((await admit(session, { tool, args: { input: "" }, blind: true })).ok) passed.push(tool);
  }
  const context = await currentContext(session);
  return context.stored.id === start.stored.id ? [passed, context] : admitUnstoppable(session, passed, context);
}

/**
 * Admits the call of a model, under a context that covers its whole request already. Throws a `RefusalError` if it may
 * not be made. The caller must take out of the request each tool and option that the turn does not `offer`.
 */
export async function beginTurn(session: Session, request: TurnRequest, current?: Context): Promise<Turn> {
  const { model, unstoppable, tracer } = request;
  const [passed, { stored }] = await admitUnstoppable(session, unstoppable, current ?? (await currentContext(session)));
  const admission = await admitModel(session, model, stored.label);
  const endSpan = tracer && modelSpan(session, tracer, model, admission);
  if (!admission.ok) await endSpan?.();
  orThrow(admission);
  const offered = new Map(unstoppable.map((tool) => [tool, passed.includes(tool)]));
  return new Turn(session, { stored, offered, endSpan }, request);
}
