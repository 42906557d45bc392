/**
 * A tool that runs in a fork may hold its parent's task, and call a model, a log or a memory through that. What it
 * passes there may be the fork's data, or a handle's that it was handed, so the parent first takes those labels.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import { joinAll } from "../core/label.ts";
import { handedIn } from "./handed.ts";
import { currentContext } from "./state/contexts.ts";
import type { Session } from "./state/engine.ts";
import { raiseByFailure } from "./state/raise-context.ts";

interface RunningFork {
  readonly child: Session;
  readonly ancestors: readonly string[];
}

const running = new AsyncLocalStorage<RunningFork>();

export function runInFork<T>(parent: Session, child: Session, work: () => T): T {
  return running.run({ child, ancestors: [...(running.getStore()?.ancestors ?? []), parent.context] }, work);
}

/** Outside a fork `work` starts at once, so calls keep the order in which they were made. */
export function afterRunningFork<T>(session: Session, work: () => Promise<T>): Promise<T> {
  const fork = running.getStore();
  if (fork?.child.engine !== session.engine || !fork.ancestors.includes(session.context)) return work();
  return currentContext(fork.child)
    .then((context) => {
      const labels = [context.stored, ...handedIn(fork.child, context)].map(({ label }) => label);
      // Whether the fork makes such a call at all may hang on what it has read.
      return raiseByFailure(session, joinAll(labels), "#fork");
    })
    .then(work);
}
