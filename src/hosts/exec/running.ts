/**
 * What the hook and the supervisors tell each other through the store: which conversations have commands running in a
 * repository, and what the hook let one command do.
 */
import type { Socket } from "node:net";
import { covers, join } from "../../core/label.ts";
import { FROM_CONTEXT, type LabelId, type Port, type Principal } from "../../kernel/port.ts";
import { list, smallText } from "../../packs/paths.ts";
import type { CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { isClean, packCall } from "../hooks/calls.ts";
import { type Conversation, sealedRowOf } from "../hooks/conversations.ts";
import { folderOf, portsFolder, type RecheckRequest, reachSupervisor, send } from "./channel.ts";
import { gitFolderOf } from "./worktrees.ts";

/** Written before a command starts, and removed once all that it changed has its label. */
interface Running {
  readonly principal: Principal;
  readonly conversation: string;
  readonly task: string;
  readonly pid: number;
  readonly folders: readonly string[];
  /** A reset ends the conversation's scope, and with it the label. Its commands still have that label. */
  readonly scope: string;
  readonly label: LabelId;
}

export function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The work trees of a repository share its history, and so one row. */
const keyOf = ({ port, project }: Conversation): string =>
  `running/${port.kernel.digest(gitFolderOf(project) ?? project)}`;
const tableOf = ({ kernel }: Port) => kernel.table<Record<string, Running[] | undefined>>("exec/");

/** With no folders, the conversation has nothing running. */
export async function setRunning(conversation: Conversation, folders: readonly string[]): Promise<void> {
  const { principal, context, task, conversation: name } = conversation.port;
  const { scope, id: label } = await conversation.port.turn();
  await tableOf(conversation.port).change(async (rows) => {
    const key = keyOf(conversation);
    const old = await rows.read(key);
    const earlier = old?.[context] ?? [];
    const every = [...new Set([...earlier.flatMap((each) => each.folders), ...folders])];
    const mine = [
      ...earlier.filter((each) => each.scope !== scope),
      { principal, conversation: name, task, pid: process.pid, folders: every, scope, label },
    ];
    const all = { ...old, [context]: folders.length > 0 ? mine : undefined };
    rows.write(key, Object.values(all).some(Boolean) ? all : undefined);
  });
}

/**
 * Labels a command's changes in the name of its conversation, or after a reset, of one that stands in for it. If the
 * reset comes in the middle, the work is done again.
 */
export async function asWriter<T>(
  conversation: Conversation,
  scope: string,
  work: (writer: Conversation) => Promise<T>,
): Promise<T> {
  const { kernel, task, principal, purpose, conversation: name } = conversation.port;
  const isCurrent = async () => (await conversation.port.turn()).scope === scope;
  if (await isCurrent()) {
    const done = await work(conversation);
    if (await isCurrent()) return done;
  }
  const port = await kernel.start(task, { principal, purpose, conversation: `${name} before its reset ${scope}` });
  for (const each of await runningIn(conversation))
    if (each.scope === scope) await port.taint(await kernel.storedLabel(each.label), "a command from before a reset");
  return work({ ...conversation, port });
}

const runningIn = async (conversation: Conversation): Promise<Running[]> =>
  Object.values((await tableOf(conversation.port).get(keyOf(conversation))) ?? {}).flatMap((each) => each ?? []);

const supervisorOf = ({ port }: Conversation, name = port.conversation): Promise<Socket | undefined> =>
  reachSupervisor(folderOf(port.kernel.files.state ?? "", name));

/**
 * Call this before files are read. Another conversation's running command may be writing them, so its label joins. One
 * whose supervisor was killed may have changed anything, so all that it could write takes its label.
 */
export async function joinRunning(conversation: Conversation): Promise<void> {
  const { port, project } = conversation;
  for (const { pid, folders, task, scope, label, ...whose } of await runningIn(conversation)) {
    const other = { project, port: port.kernel.rejoin(task, { ...whose, purpose: port.purpose }) };
    const theirs = join((await other.port.turn()).label, await port.kernel.storedLabel(label));
    if (!isClean(theirs) && !covers((await port.turn()).label, theirs))
      await port.taint(theirs, "a command of another conversation");
    if (pid === process.pid || (await supervisorOf(other))?.end()) continue;
    const kept = await asWriter(other, scope, async (writer) =>
      writer.port.admit(await packCall(writer, "files", { writes: folders }), FROM_CONTEXT, "unchecked"),
    );
    if (kept.ok) await setRunning(other, []);
  }
}

/** The project whose command serves on this port of the machine, if any does. */
export function servedFrom(state: string, port: number): string | undefined {
  const [, pid, project] = /^(\d+) (.*)$/s.exec(smallText(`${portsFolder(state)}/${port}`) ?? "") ?? [];
  return isAlive(Number(pid)) ? project : undefined;
}

export const isAnyServed = (state: string): boolean => list(portsFolder(state)).length > 0;

/**
 * Call this before pages are fetched. Any name may lead to this machine, so only the port is looked at. Gives the secret
 * files that the servers can read, whose label their conversations do not have.
 */
export async function joinServers({ port }: Conversation, urls: readonly string[]): Promise<string[]> {
  const holds: string[] = [];
  for (const url of urls) {
    const project = servedFrom(port.kernel.files.state ?? "", Number(URL.parse(url)?.port));
    if (project === undefined) continue;
    holds.push(...(await recheckRunning({ port, project })));
    await joinRunning({ port, project });
  }
  return holds;
}

/** Has each supervisor with running commands judge their secrets and connections again. Gives the secrets that they hold. */
export async function recheckRunning(
  conversation: Conversation,
  instructions: readonly string[] = [],
  isAgreed = false,
): Promise<string[]> {
  let holds = "";
  for (const { conversation: name, pid } of await runningIn(conversation)) {
    const socket = pid !== process.pid && (await supervisorOf(conversation, name));
    if (!socket) continue;
    send(socket, { kind: "recheck", instructions, isAgreed } satisfies RecheckRequest);
    socket.setEncoding("utf8").on("data", (chunk) => {
      holds += chunk;
    });
    // If it has died instead, so have its commands.
    await new Promise((closed) => socket.on("close", closed));
  }
  return holds.match(/[^\0]+/g) ?? [];
}

/** What the hook saw that a command would do, all of which the policy or the person has allowed if it runs. */
export type Earned = CodingFacts & {
  /** How many restrictions the conversation then had. The leave does not cover data that is read later. */
  readonly restrictions: number;
};

const earnedRow = ({ port }: Conversation, command: string) =>
  sealedRowOf<Earned>(port.kernel, `command ${command} of ${port.context}`);

export async function leaveEarned(conversation: Conversation, command: string, facts: CodingFacts): Promise<void> {
  const restrictions = (await conversation.port.turn()).label.restrictions.length;
  await earnedRow(conversation, command).set({ ...facts, restrictions });
}

export async function takeEarned(conversation: Conversation, command: string): Promise<Earned | undefined> {
  const earned = await earnedRow(conversation, command).get();
  if (earned) await earnedRow(conversation, command).set(undefined);
  return earned;
}
