/** Forks. A child starts with its parent's label and reads for itself; only what it returns joins the parent. */

import { randomBytes } from "node:crypto";
import { MayflowError } from "../core/errors.ts";
import { joinAll, type Label } from "../core/label.ts";
import { BadData, copy } from "../data/data.ts";
import { admit } from "./admit/admit.ts";
import { BY_CONTRACT, CAPABILITY, FROM_CONTEXT } from "./modes.ts";
import { runInFork } from "./running-forks.ts";
import { type Settled, settle } from "./settle/settle.ts";
import { type Attempt, currentContext, withContextInOrder } from "./state/contexts.ts";
import { inOrder, type Session } from "./state/engine.ts";
import { filler, handlesIn, loadValues } from "./state/handles.ts";
import { raiseContext } from "./state/raise-context.ts";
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

interface Taken {
  readonly value: unknown;
  readonly label: Label;
  /** The label of the child's context alone. */
  readonly own: Label;
  readonly labelDependsOnSecret: boolean;
}

/** The child's value with its handles filled in, since they are useless in the parent, and the label of it all. */
async function takeReturn(attempt: Attempt, returned: unknown): Promise<Taken> {
  const { row, stored } = attempt.context;
  const data = copy(returned);
  const values = await loadValues(attempt, handlesIn(data));
  const held = [...values.values()];
  return {
    value: filler(values)(data),
    label: joinAll([stored.label, ...held.map(({ label }) => label)]),
    own: stored.label,
    // After its first read, what else the child read may have depended on what it saw.
    labelDependsOnSecret:
      row.raises > 1 || (row.raises > 0 && held.length > 0) || held.some((each) => each.labelDependsOnSecret),
  };
}

export async function fork(
  parent: Session,
  work: (child: Session) => unknown,
  options: ForkOptions & EarlierFork,
): Promise<Settled> {
  const { hide, audience } = options;
  const child = await startFork(parent, options);
  let taken: Taken;
  try {
    const returned = await runInFork(parent, child, () => work(child));
    taken = await withContextInOrder(child, (attempt) => takeReturn(attempt, returned));
  } catch (error) {
    // Whether the child fails, and how, may hang on all that it saw.
    await raiseContext(parent, (await currentContext(child)).stored.label, "#fork");
    if (!(error instanceof BadData)) throw error;
    throw new MayflowError("bad_value", `A fork cannot return this: ${error.message.replace(/^they/, "its parts")}.`);
  }
  const { value, label, own, labelDependsOnSecret } = taken;
  // The return is a call of the child's, whose result must be able to go to the child's audience.
  const origin = { kind: "tracked", by: CAPABILITY, control: own, args: new Map([["value", label]]) } as const;
  const checked = await admit(child, { channel: "fork" }, origin, hide && !audience?.length ? "shown" : "opened");
  const arrival = checked.ok
    ? await admit(parent, { channel: "fork" }, FROM_CONTEXT, hide ? "hidden" : "shown")
    : checked;
  if (!arrival.ok || !checked.ok) {
    await raiseContext(parent, own, "#fork");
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
