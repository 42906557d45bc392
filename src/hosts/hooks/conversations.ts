/** What hook processes remember between events, besides labels. Each fact is one row, so an event reads few bytes. */

import { type Kernel, operator, type Port, type TaskOptions } from "../../kernel/port.ts";
import { realPath } from "../../packs/paths.ts";
import { isIgnored, repositoryOf } from "../../packs/shell/repository.ts";
import { isSecretName } from "../../packs/well-known.ts";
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

/** A row's name may be any text. Only its digest is stored. */
export function rowOf<T>(kernel: Kernel, name: string, prefix = "") {
  const [table, key] = [kernel.table<T>("hook/"), prefix + kernel.digest(name)];
  return {
    get: () => table.get(key),
    /** `undefined` deletes the row. */
    set: (value: T | undefined, { durable = false } = {}) =>
      table.change(async (rows) => {
        rows.write(key, value);
        if (durable) rows.waitForDisk();
      }),
  };
}

/** For what names files or hosts. Such a row is pruned as calls are. */
export function sealedRowOf<T>(kernel: Kernel, name: string) {
  const row = rowOf<{ sealed: string; at: number }>(kernel, name, AWAITED);
  return {
    get: () => row.get().then((found) => found && kernel.unseal<T>(found.sealed)),
    set: (value: T | undefined) =>
      row.set(value === undefined ? undefined : { sealed: kernel.seal(value), at: Date.now() }),
  };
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
  const row = rowOf<string>(kernel, `project of ${port.context}`);
  const known = await row.get();
  if (known !== undefined) return { ...options, port, project: known };

  // No host names a fork's parent. History that we have not seen may hold anything, and anybody's words.
  if (event.kind === "start" && event.hasHistory)
    await start({ messages: [{ author: "earlier-conversation", text: "" }] });
  const folder = realPath(event.cwd, process.cwd());
  const project = repositoryOf(folder) ?? folder;
  await row.set(project);
  return { ...options, port, project };
}

/** The files in which a confined command has left a secret's value. They count as secrets themselves. */
export const copiesOfSecrets = ({ port, project }: Conversation) =>
  rowOf<readonly string[]>(port.kernel, `copies of secrets in ${project}`);

/** Some files are secrets only while git ignores them. Call this before a stranger's text can change what it ignores. */
export async function keepSecret(conversation: Conversation, secrets: readonly string[]): Promise<void> {
  const known = (await copiesOfSecrets(conversation).get()) ?? [];
  const more = secrets.filter((file) => !known.includes(file) && !isSecretName(file) && isIgnored(file));
  if (more.length > 0) await copiesOfSecrets(conversation).set([...known, ...more], { durable: true });
}
