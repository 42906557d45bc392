/** What all of one flow's tasks share: the policy in force, the store, and the host's callbacks. */

import type { Label } from "../../core/label.ts";
import type { Rules } from "../../policy/rules.ts";
import type { Journal } from "../../store/journal.ts";
import type { Keys } from "../../store/keys.ts";
import type { LabelStore } from "../../store/label-store.ts";
import type { Store } from "../../store/store.ts";
import type { Answer, Args, Extractor, Principal, RequestView, Resolver, ResolverContext } from "../types.ts";

export interface HostOptions {
  /** The functions behind the policy's `resolvers`, by name. */
  readonly resolvers?: Readonly<Record<string, Resolver>>;
  /** Puts a request before a person. Return nothing to leave it pending. A model must have no part in the answer. */
  readonly onAsk?: (
    request: RequestView,
  ) => Answer | readonly Answer[] | undefined | Promise<Answer | readonly Answer[] | undefined>;
  /** A model with no tools, for `task.extract`. */
  readonly extract?: Extractor;
  /** Runs a server's read tool for a pack's resolver, and gives its result as data. */
  readonly callTool?: (server: string, tool: string, args: Args, signal: AbortSignal) => Promise<unknown>;
  /** Record what would have been stopped, and stop nothing. */
  readonly observe?: boolean;
  /** Files that no effect may name, besides the policy and the state folder. */
  readonly protect?: readonly string[];
}

export interface Engine {
  /** Replaced whole on a reload. A call takes it once, so that one version decides all of it. */
  rules: Rules;
  /** The policy that `rules` names as its candidate. */
  candidate?: Rules;
  readonly store: Store;
  readonly keys: Keys;
  readonly journal: Journal;
  readonly labels: LabelStore;
  readonly host: HostOptions;
  files: ResolverContext["files"];
  /** The last piece of work queued for each context that has any. */
  readonly queues: Map<string, Promise<unknown>>;
}

/** One task in one context. Apart from the engine it is plain data. */
export interface Session {
  readonly engine: Engine;
  readonly principal: Principal;
  /** Whose log its records go to. */
  readonly tenant: string;
  readonly conversation: string;
  readonly context: string;
  readonly task: string;
  readonly purpose: string | undefined;
  readonly audience: readonly string[];
}

/** A principal, under one version of the policy. */
export interface UnderPolicy {
  readonly rules: Rules;
  readonly principal: Principal;
}

/** On whose behalf something is looked up. */
export interface OnBehalfOf extends UnderPolicy {
  readonly engine: Engine;
  readonly purpose: string | undefined;
  /** The label of the data that the keys may be made of. */
  readonly keysLabel?: Label;
}

/** Takes the policy that is in force now. */
export const actingFor = (
  engine: Engine,
  { principal, purpose }: Pick<Session, "principal"> & { readonly purpose?: string },
  keysLabel?: Label,
): OnBehalfOf => ({ engine, rules: engine.rules, principal, purpose, keysLabel });

/** Runs a context's work in the order that it was asked for, so that no outcome hangs on which finishes first. */
export function inOrder<T>(
  { engine: { queues }, context }: Pick<Session, "engine" | "context">,
  work: () => Promise<T>,
): Promise<T> {
  const before = queues.get(context);
  const result = before ? before.then(work, work) : work();
  const leave = (): void => {
    if (queues.get(context) === result) queues.delete(context);
  };
  queues.set(context, result);
  result.then(leave, leave);
  return result;
}
