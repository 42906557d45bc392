/**
 * A tool that runs in a fork may hold its parent's task, or another fork's, and call a model, a log or a memory through
 * that. What it passes there may be the fork's data, or a handle's that it was handed, so that task first takes those
 * labels.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import { joinAll } from "../core/label.ts";
import { handedIn } from "./handed.ts";
import { currentContext, withContext } from "./state/contexts.ts";
import type { Session } from "./state/engine.ts";
import { raiseByFailure } from "./state/raise-context.ts";

const running = new AsyncLocalStorage<Session>();

export const runInFork = <T>(child: Session, work: () => T): T => running.run(child, work);

const firstScopeOf = (session: Session) => withContext(session, async ({ context }) => context.scopes[0]);

async function takeLabelsOf(fork: Session, session: Session): Promise<void> {
  // Work for another conversation may get here through a queue that a fork happened to start.
  if ((await firstScopeOf(fork)) !== (await firstScopeOf(session))) return;
  const context = await currentContext(fork);
  const labels = [context.stored, ...handedIn(fork, context)].map(({ label }) => label);
  // Whether the fork makes such a call at all may hang on what it has read.
  await raiseByFailure(session, joinAll(labels), "#fork");
}

/** Outside a fork, and for the fork's own calls, `work` starts at once, so calls keep the order in which they were made. */
export function afterRunningFork<T>(session: Session, work: () => Promise<T>): Promise<T> {
  const fork = running.getStore();
  if (fork?.engine !== session.engine || fork.context === session.context) return work();
  return takeLabelsOf(fork, session).then(work);
}
