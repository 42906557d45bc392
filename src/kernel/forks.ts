/** Forks. A child starts with its parent's label and reads for itself; only what it returns joins the parent. */

import { randomBytes } from "node:crypto";
import { MayflowError } from "../core/errors.ts";
import { joinAll, type Label } from "../core/label.ts";
import { BadData, copy } from "../data/data.ts";
import { admit } from "./admit/admit.ts";
import { BY_CONTRACT, CAPABILITY, FROM_CONTEXT } from "./modes.ts";
import { afterRunningFork, runInFork } from "./running-forks.ts";
import { type Settled, settle } from "./settle/settle.ts";
import { type Attempt, type Context, currentContext, withContextInOrder } from "./state/contexts.ts";
import { inOrder, type Session } from "./state/engine.ts";
import { filler, handlesIn, loadValues, type Value } from "./state/handles.ts";
import { raiseByFailure, raiseContext } from "./state/raise-context.ts";
import { startSession } from "./state/sessions.ts";

export interface ForkOptions {
  /** Give the parent a handle, and leave its label as it is. */
  readonly hide?: boolean;
  /** Where the result will go. The child sees nothing that could not go there, and cannot return any. */
  readonly audience?: readonly string[];
}

/** A fork of this context that has returned before, by its conversation. It goes on with all that the parent has seen since. */
export interface EarlierFork {
  readonly resume?: string;
}

async function startFork(parent: Session, { audience = [], resume }: ForkOptions & EarlierFork): Promise<Session> {
  const { engine, task, principal, purpose, context } = parent;
  const conversation = resume ?? `fork:${randomBytes(12).toString("hex")}`;
  const options = { principal, purpose, conversation, audience: [...parent.audience, ...audience], resume: !!resume };
  // The fork must see what calls already under way have joined.
  const child = await inOrder(parent, () => startSession(engine, task, options, context));
  if (resume === undefined) return child;
  const [above, own] = [await currentContext(parent), await currentContext(child)];
  if (own.row.ancestors?.at(-1) !== above.scope)
    throw new MayflowError("unknown_conversation", "This conversation has no such fork. A reset ends its forks.");
  await raiseContext(child, above.stored.label, "#fork");
  return child;
}

/** What a child returned, with the values of its handles, which are useless in the parent. */
interface Taken {
  readonly data: unknown;
  readonly values: ReadonlyMap<string, Value>;
  readonly context: Context;
}

async function takeReturn(attempt: Attempt, returned: unknown): Promise<Taken> {
  const data = copy(returned);
  return { data, values: await loadValues(attempt, handlesIn(data)), context: attempt.context };
}

const labelOf = (own: Label, held: Iterable<Value>): Label => joinAll([own, ...[...held].map(({ label }) => label)]);

export async function fork(
  parent: Session,
  work: (child: Session) => unknown,
  options: ForkOptions & EarlierFork,
): Promise<Settled> {
  const { hide, audience } = options;
  const child = await afterRunningFork(parent, () => startFork(parent, options));
  let taken: Taken | undefined;
  let value: unknown;
  try {
    const returned = await runInFork(child, () => work(child));
    taken = await withContextInOrder(child, (attempt) => takeReturn(attempt, returned));
    value = filler(taken.values)(taken.data);
  } catch (error) {
    // Whether the child fails, and how, may hang on all that it saw, and on the size of what it returns.
    const { stored } = await currentContext(child);
    await raiseByFailure(parent, labelOf(stored.label, taken?.values.values() ?? []), "#fork");
    if (!(error instanceof BadData)) throw error;
    throw new MayflowError("bad_value", `A fork cannot return this: ${error.message.replace(/^they/, "its parts")}.`);
  }
  const { row, stored } = taken.context;
  const [own, held] = [stored.label, [...taken.values.values()]];
  const label = labelOf(own, held);
  const telling = held.filter((each) => each.labelDependsOnSecret);
  // After its first read, what else the child read may have depended on what it saw.
  const labelDependsOnSecret =
    row.raises > 1 || row.labelDependsOnSecret || (row.raises > 0 && held.length > 0) || telling.length > 0;
  // The return is a call of the child's, whose result must be able to go to the child's audience.
  const origin = { kind: "tracked", by: CAPABILITY, control: own, args: new Map([["value", label]]) } as const;
  const checked = await admit(child, { channel: "fork" }, origin, hide && !audience?.length ? "shown" : "opened");
  const arrival = checked.ok
    ? await admit(parent, { channel: "fork" }, FROM_CONTEXT, hide ? "hidden" : "shown")
    : checked;
  if (!arrival.ok || !checked.ok) {
    await raiseByFailure(parent, labelOf(own, telling), "#fork");
    return arrival as Settled;
  }
  await settle(child, checked.ticket, { value: undefined }, BY_CONTRACT);
  return settle(
    parent,
    arrival.ticket,
    { value: value ?? null },
    { kind: "computed", label, labelDependsOnSecret, inputs: [checked.ticket.decision] },
  );
}
