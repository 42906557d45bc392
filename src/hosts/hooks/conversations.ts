/** What hook processes remember between events, besides labels. Each fact is one row, so an event reads few bytes. */

import { type Kernel, operator, type Port, type TaskOptions } from "../../kernel/port.ts";
import { realPath } from "../../packs/paths.ts";
import { repositoryOf } from "../../packs/shell/repository.ts";
import type { HostName } from "./agents/index.ts";
import type { HookEvent, Json } from "./event.ts";

export type FindServers = (
  folder: string,
  hosts: readonly HostName[],
) => Promise<{ readonly entries: readonly { name: string; fields: Json }[]; readonly problems: readonly string[] }>;

export interface HookOptions extends Pick<TaskOptions, "principal" | "purpose"> {
  /** The policy's task. Default: the policy's own default. */
  readonly task?: string;
  readonly host?: HostName;
  /** Reads the servers that the host's settings list for a folder, to tell which are mayflow's gateway. */
  readonly findServers?: FindServers;
  /** Servers that the person says are the gateway, where no settings file shows it. */
  readonly gateways?: readonly string[];
  /** The host runs its shell commands through `mayflow exec`. */
  readonly isConfined?: boolean;
}

export interface Conversation extends Pick<HookOptions, "host" | "findServers" | "gateways" | "isConfined"> {
  readonly port: Port;
  /** Fixed by the first event, since the agent can move the working folder. */
  readonly project: string;
}

/** The rows of calls that have not finished. Each has a time, `at`, since its after-call event may never come. */
export const AWAITED = "call/";

export function readRow<T>(port: Port, name: string, prefix = ""): Promise<T | undefined> {
  return port.table<T>("hook/").get(prefix + port.kernel.digest(name));
}

/** `undefined` deletes the row. */
export function writeRow(
  port: Port,
  name: string,
  value: unknown,
  { durable = false, prefix = "" } = {},
): Promise<void> {
  return port.table("hook/").change(async (rows) => {
    rows.write(prefix + port.kernel.digest(name), value);
    if (durable) rows.waitForDisk();
  });
}

/** For what names files or hosts. Such a row is pruned as calls are. `undefined` deletes it. */
export const writeSealed = ({ port }: Conversation, name: string, value: unknown): Promise<void> =>
  writeRow(port, name, value && { sealed: port.kernel.seal(value), at: Date.now() }, { prefix: AWAITED });

export async function readSealed<T>({ port }: Conversation, name: string): Promise<T | undefined> {
  const row = await readRow<{ sealed: string }>(port, name, AWAITED);
  return row && port.kernel.unseal<T>(row.sealed);
}

export async function joinConversation(kernel: Kernel, event: HookEvent, options: HookOptions): Promise<Conversation> {
  const principal = options.principal ?? (kernel.rules.policy.principal ? undefined : operator());
  const start = (more: TaskOptions) =>
    kernel.start(options.task, {
      principal,
      purpose: options.purpose,
      conversation: event.conversation,
      ...more,
    });
  const port = await start({ prompt: event.kind === "prompt" ? event.words : undefined });
  const name = `project of ${port.context}`;
  const known = await readRow<string>(port, name);
  if (known !== undefined) return { ...options, port, project: known };

  // No host names a fork's parent. History that we have not seen may hold anything, and anybody's words.
  if (event.kind === "start" && event.hasHistory)
    await start({ messages: [{ author: "earlier-conversation", text: "" }] });
  const folder = realPath(event.cwd, process.cwd());
  const project = repositoryOf(folder) ?? folder;
  await writeRow(port, name, project);
  return { ...options, port, project };
}

const copiesRow = ({ project }: Conversation): string => `copies of secrets in ${project}`;

/** The files in which a confined command has left a secret's value. They count as secrets themselves. */
export const copiesOfSecrets = async (conversation: Conversation): Promise<string[]> =>
  (await readRow<string[]>(conversation.port, copiesRow(conversation))) ?? [];

export const setCopiesOfSecrets = (conversation: Conversation, files: readonly string[]): Promise<void> =>
  writeRow(conversation.port, copiesRow(conversation), files, { durable: true });
