/** What hook processes remember between events, besides labels. Each fact is one row, so an event reads few bytes. */

import type { Engine, Session } from "../../kernel/state/engine.ts";
import { operator } from "../../kernel/state/policies.ts";
import { startSession } from "../../kernel/state/sessions.ts";
import type { TaskOptions } from "../../kernel/types.ts";
import { realPath } from "../../packs/paths.ts";
import { repositoryOf } from "../../packs/shell/repository.ts";
import type { HookEvent } from "./event.ts";

export interface HookOptions extends Pick<TaskOptions, "principal" | "purpose"> {
  /** The policy's task. Default: the policy's own default. */
  readonly task?: string;
}

export interface Conversation {
  readonly session: Session;
  /** Fixed by the first event, since the agent can move the working folder. */
  readonly project: string;
}

/** The rows of calls that have not finished. Each has a time, `at`, since its after-call event may never come. */
export const AWAITED = "hook/call/";

export function readRow<T>({ engine, tenant }: Session, name: string, prefix = "hook/"): Promise<T | undefined> {
  return engine.journal.transact(tenant, (tx) => tx.read<T>(prefix + engine.keys.digest(name)));
}

/** `undefined` deletes the row. */
export function writeRow(
  { engine, tenant }: Session,
  name: string,
  value: unknown,
  { durable = false, prefix = "hook/" } = {},
): Promise<void> {
  return engine.journal.transact(tenant, async (tx) => {
    tx.write(prefix + engine.keys.digest(name), value);
    tx.durable = durable;
  });
}

export async function joinConversation(engine: Engine, event: HookEvent, options: HookOptions): Promise<Conversation> {
  const principal = options.principal ?? engine.rules.policy.principal ?? operator();
  const start = (more: TaskOptions) =>
    startSession(engine, options.task, {
      principal,
      purpose: options.purpose,
      conversation: event.conversation,
      ...more,
    });
  const session = await start({ prompt: event.kind === "prompt" ? event.words : undefined });
  const name = `project of ${session.context}`;
  const known = await readRow<string>(session, name);
  if (known !== undefined) return { session, project: known };

  // No host names a fork's parent. History that we have not seen may hold anything, and anybody's words.
  if (event.kind === "start" && event.hasHistory)
    await start({ messages: [{ author: "earlier-conversation", text: "" }] });
  const folder = realPath(event.cwd, process.cwd());
  const project = repositoryOf(folder) ?? folder;
  await writeRow(session, name, project);
  return { session, project };
}
