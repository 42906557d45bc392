/**
 * What the hook and the supervisors tell each other through the store: which conversations have commands running in a
 * repository, and what the hook let one command do.
 */
import { covers, join } from "../../core/label.ts";
import type { LabelId, Principal } from "../../kernel/port.ts";
import { isInside, unlessRefused } from "../../packs/paths.ts";
import type { CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { isClean } from "../hooks/calls.ts";
import { type Conversation, sealedRowOf } from "../hooks/conversations.ts";
import { ask, folderOf, type Options, type Question, type RecheckRequest, startSupervisor } from "./channel.ts";
import type { Area } from "./survey.ts";
import { gitFolderOf } from "./worktrees.ts";

/** How things were as a command began. */
export interface Baseline extends Area {
  readonly at: number;
  readonly options: Options;
  readonly guarded: readonly [path: string, identity: string][];
  readonly secrets: readonly [identity: string, path: string][];
  /** Where the project's repository was, or would be made. */
  readonly history: string;
  /** Git's settings, if it may change them only to note a branch's upstream or the person's name. */
  readonly oldConfig: string | undefined;
  /** The hook followed all of it, and so has labelled each file that it names. */
  readonly isUnderstood: boolean;
  readonly temporary: string;
  readonly cache: string;
}

/** All that is needed to deal with a command's changes, also in another process. */
export interface Tracked {
  readonly id: string;
  /** The conversation's scope as it began. A reset changes it. */
  readonly scope: string;
  readonly baseline: Baseline;
  /** The secret files that it can read, although the conversation has not seen them. */
  readonly holds: string[];
  /** The instruction files that a tool has made while it runs, each with its text. */
  readonly agreed: Record<string, string>;
}

/** Written before a command starts, and removed once all that it changed has been dealt with. */
export interface Running {
  readonly id: string;
  readonly principal: Principal;
  readonly conversation: string;
  readonly task: string;
  readonly project: string;
  readonly roots: readonly string[];
  /** A reset ends the conversation's scope, and with it the label. Its commands still have that label. */
  readonly scope: string;
  readonly label: LabelId;
  /** The rest of what is `Tracked`. */
  readonly sealed: string;
}

export const isAlive = (pid: number): boolean => pid > 0 && unlessRefused(() => process.kill(pid, 0)) === true;

/** All share one row, since a command can change which repository a folder belongs to. */
const KEY = "running";
const tableOf = ({ port }: Conversation) => port.kernel.table<Running[]>("exec/");

/** Without `row`, the command is forgotten. */
export const setRunning = (conversation: Conversation, id: string, row?: Running): Promise<void> =>
  tableOf(conversation).change(async (rows) => {
    const others = (await rows.read(KEY))?.filter((each) => each.id !== id) ?? [];
    rows.write(KEY, row ? [...others, row] : others);
  });

export function noteRunning(conversation: Conversation, command: Tracked, label: LabelId): Promise<void> {
  const { principal, task, conversation: name, kernel } = conversation.port;
  const { id, scope, baseline, holds, agreed } = command;
  const sealed = kernel.seal({ baseline, holds, agreed });
  const whose = { principal, task, conversation: name, project: conversation.project, scope, label };
  return setRunning(conversation, id, { ...whose, id, roots: baseline.roots, sealed });
}

/** The commands that can write in this project or its history. */
export async function runningIn(conversation: Conversation): Promise<Running[]> {
  const all = (await tableOf(conversation).get(KEY)) ?? [];
  const ours = all.length > 0 ? [conversation.project, gitFolderOf(conversation.project) ?? []].flat() : [];
  return all.filter(({ roots }) =>
    roots.some((root) => ours.some((our) => isInside(root, our) || isInside(our, root))),
  );
}

export const ownerOf = ({ port }: Conversation, { task, principal, conversation, project }: Running): Conversation => ({
  project,
  port: port.kernel.rejoin(task, { principal, conversation, purpose: port.purpose }),
});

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

/** Call this before files are read. Another conversation's running command may be writing them, so its label joins. */
export async function joinRunning(conversation: Conversation): Promise<void> {
  const { port } = conversation;
  for (const row of await runningIn(conversation)) {
    const theirs = join((await ownerOf(conversation, row).port.turn()).label, await port.kernel.storedLabel(row.label));
    if (!isClean(theirs) && !covers((await port.turn()).label, theirs))
      await port.taint(theirs, "a command of another conversation");
  }
}

/**
 * Asks each supervisor with running commands. A killed one leaves its commands' changes as they are, so another does
 * what their end would have done. That may take longer than a hook has.
 */
async function askAll(conversation: Conversation, question: Question, except?: string): Promise<string[]> {
  const { kernel } = conversation.port;
  const holds: string[] = [];
  for (const [name, row] of new Map((await runningIn(conversation)).map((row) => [row.conversation, row]))) {
    const answer = name === except ? [] : await ask(folderOf(kernel.files.state ?? "", name), question);
    holds.push(...(answer ?? []));
    if (answer) continue;
    // The host may have loaded a planted file before it told us of anything.
    await joinRunning(conversation);
    const { options } = kernel.unseal<Tracked>(row.sealed).baseline;
    await startSupervisor({ ...options, policy: kernel.files.policy ?? options.policy }, row.project, "finish");
  }
  return holds;
}

/** Call this before anything in the project is read. */
export const finishAbandoned = (conversation: Conversation) => askAll(conversation, { kind: "ping" });

/** Has the running commands' secrets and connections judged again. Gives the secrets that they hold. */
export const recheckRunning = (conversation: Conversation, change: Partial<RecheckRequest> = {}, except?: string) =>
  askAll(conversation, { kind: "recheck", instructions: [], ...change }, except);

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
