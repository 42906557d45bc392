/** What the tools that are running were handed. An agent that runs inside one may be given any of it. */
import { BOTTOM, join, type Label } from "../core/label.ts";
import { pendingOf } from "./settle/ticket.ts";
import { type Context, idOfScope } from "./state/contexts.ts";
import type { Engine, Session } from "./state/engine.ts";
import type { Admitted } from "./types.ts";

export interface Handed {
  /** With pins and handles filled in. */
  readonly args: unknown;
  readonly label: Label;
}

const running = new WeakMap<Engine, Map<string, Set<Handed>>>();

export async function whileHanded<T>(session: Session, { ticket, args, call }: Admitted, work: () => T): Promise<T> {
  // A channel runs no agent, and a slow extraction must not raise a context that goes on meanwhile.
  if ("channel" in call) return work();
  const { engine, context } = session;
  const { control = BOTTOM, argumentsLabel } = pendingOf(session, ticket);
  const handed = { args, label: join(control, argumentsLabel) };
  const contexts = running.get(engine) ?? new Map<string, Set<Handed>>();
  const calls = contexts.get(context) ?? new Set<Handed>();
  running.set(engine, contexts.set(context, calls.add(handed)));
  try {
    return await work();
  } finally {
    calls.delete(handed);
    if (calls.size === 0) contexts.delete(context);
  }
}

/** A tool may run its agent in a fork, so the calls of a context's ancestors count too. */
export const handedIn = ({ engine }: Session, { scopes }: Context): Handed[] =>
  scopes.flatMap((scope) => [...(running.get(engine)?.get(idOfScope(scope)) ?? [])]);
