/** After a command, and while what it started runs on: undoes what it had no right to make, and labels the rest. */
import { existsSync, lstatSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { isCredentialFile } from "../../packs/credentials.ts";
import { isInside, smallText, unlessRefused } from "../../packs/paths.ts";
import { commitsIn } from "../../packs/shell/pushes.ts";
import { isClean } from "../hooks/calls.ts";
import { type Conversation, copiesOfSecrets } from "../hooks/conversations.ts";
import { Confinement, type Live } from "./confinement.ts";
import { ownerOf, runningIn, setRunning, type Tracked } from "./running.ts";
import { endSandbox } from "./sandbox.ts";
import {
  changedAfter,
  changedSince,
  changedWholes,
  digestOf,
  filesUnder,
  identityOf,
  isInert,
  type Moment,
  outputsIn,
  type Survey,
  setAside,
  survey,
} from "./survey.ts";
import { cacheFor, discard } from "./temporary.ts";

const BY_THE_WAY =
  /^\[(user|branch "[^"\\\n]+")\]\n(\t(remote = [\w-]+|(name|email|merge|rebase) = [^\\\n]*)\n)*(?=\[|(?![\s\S]))/gm;
/** What git changes in its folder to stage, commit, switch and push. */
const FOR_COMMITS = /^(\w*HEAD|AUTO_MERGE|COMMIT_EDITMSG|config|index|(logs|objects|refs\/(heads|remotes))\/.*)$/;
const AT_ONCE = 20_000;

/** Gives what deals with all that the command has changed so far. `folders` are those that were there as it began. */
export function trackChanges(confinement: Confinement, command: Live, folders: Moment["folders"]) {
  const { conversation } = confinement;
  const { holds, baseline, agreed } = command;
  const { history, oldConfig, temporary, cache } = baseline;
  const [guarded, secrets] = [new Map(baseline.guarded), new Map(baseline.secrets)];
  const wereSecrets = new Set(baseline.secrets.map(([, path]) => path));
  /** How the files were when its changes last took a label. Each change counts once, so a later label does not fall on it. */
  let before: Moment = { at: baseline.at, folders };

  /** What each changed file then held. A write to a page that is mapped into memory may not show in its time. */
  const digests = new Map<string, string | undefined>();

  /** Git runs the project's hooks, so more than git may have written its settings. */
  function restoreConfig(file: string, old: string): void {
    const isSame =
      !identityOf(file).startsWith("link") && smallText(file)?.replace(BY_THE_WAY, "") === old.replace(BY_THE_WAY, "");
    if (isSame) return;
    if (identityOf(file) !== "missing") setAside(file);
    writeFileSync(file, old, { flag: "wx" });
    confinement.tell("Git's settings were changed by more than this command said, and have been put back.");
  }

  /** A link among git's files is guarded under its new name too. */
  const held = new Set<string>();

  function hold(path: string): void {
    const renamed = setAside(path);
    held.add(renamed);
    const [name, aside] = [path, renamed].map((each) => JSON.stringify(relative(conversation.project, each)));
    confinement.tell(
      `${name} is loaded or run outside the sandbox, so it was renamed to ${aside}. Write it with your tool for editing files.`,
    );
  }

  /** While it runs, the tool may be only halfway through the text. A second name would be a way to change it later. */
  function isAsAgreed(path: string, isRunning: boolean): boolean {
    const stat = path in agreed ? lstatSync(path) : undefined;
    const text = stat?.isFile() && stat.nlink === 1 ? smallText(path) : undefined;
    return text !== undefined && text === agreed[path]?.slice(0, isRunning ? text.length : undefined);
  }

  /** Sets aside each guarded file that has appeared. */
  function holdPlanted(isRunning: boolean): Survey {
    if (oldConfig !== undefined) restoreConfig(join(history, "config"), oldConfig);
    const now = survey(baseline, "after");
    const stuck: string[] = [];
    const heldBefore = held.size;
    for (const [path, identity] of now.guarded) {
      const old = guarded.get(path);
      // A mount has kept an old file as it was. It cannot keep a link.
      if (old === identity || (old !== undefined && !old.startsWith("link"))) continue;
      try {
        if (!held.has(path) && !isInert(path, history) && !isAsAgreed(path, isRunning)) hold(path);
      } catch {
        // Another process may have been quicker.
        if (identityOf(path) !== "missing") stuck.push(path);
      }
    }
    // One that cannot be renamed must not keep the others in place.
    if (stuck.length > 0)
      throw new MayflowError(
        "not_confined",
        `A command left ${JSON.stringify(stuck[0])}, which is loaded or run outside the sandbox. Ask the person to remove it.`,
      );
    // The new names need labels, and a renamed folder may hold more guarded files. While it runs, a later look is to come.
    return held.size > heldBefore && !isRunning ? holdPlanted(false) : now;
  }

  function holdsSecret(file: string): boolean {
    const stat = lstatSync(file, { throwIfNoEntry: false });
    if (!stat?.isFile()) return false;
    // A running build may have removed it since. One that is there but cannot be searched may hold anything.
    return unlessRefused(() => confinement.values.areIn(file, stat.size)) ?? existsSync(file);
  }

  /** Where the secrets are now that have gone from their places, as when their folder was renamed. */
  async function movedSecrets(): Promise<string[]> {
    const gone = [...secrets].filter(([identity, path]) => identityOf(path) !== identity);
    if (gone.length === 0) return [];
    const inodes = gone.flatMap(([identity]) => ["-o", "-inum", identity.replace(/.* /, "")]);
    return (await filesUnder(baseline.roots, ["(", "-false", ...inodes, ")"])).filter((file) =>
      secrets.has(identityOf(file)),
    );
  }

  /** `searched` have changed, so each is a copy only if it holds a secret now. */
  async function noteCopies(searched: readonly string[], moved: readonly string[]): Promise<void> {
    const known = (await copiesOfSecrets(conversation).get()) ?? [];
    const copies = searched.filter((file) => (known.includes(file) || !wereSecrets.has(file)) && holdsSecret(file));
    const kept = known.filter((file) => existsSync(file) && (!searched.includes(file) || copies.includes(file)));
    const all = [...new Set([...kept, ...copies, ...moved])];
    if (all.join() !== known.join()) await copiesOfSecrets(conversation).set(all, { durable: true });
  }

  /** A yes to a push ends the label of commits. Whatever else may lie among git's files, no push carries. */
  async function placeOf(whole: string): Promise<string> {
    const changed =
      whole === history && baseline.isUnderstood ? await filesUnder([whole], changedAfter(baseline.at)) : [];
    const areCommits = changed.length > 0 && changed.every((file) => FOR_COMMITS.test(relative(history, file)));
    return areCommits ? commitsIn(history) : whole;
  }

  /** What has changed takes the writer's label. Gives how the files are now. */
  async function label(writer: Confinement, isRunning: boolean): Promise<Survey> {
    const now = holdPlanted(isRunning);
    const needsNoLabel = isClean(await writer.label());
    const moved = await movedSecrets();
    if (moved.length > 0) await noteCopies([], moved);
    if (needsNoLabel && holds.length === 0 && !isRunning) return now;
    const { files, folders } = changedSince(before, now);
    if (isRunning) for (const file of files) digests.set(file, digestOf(file));
    else files.push(...now.files.filter((file) => digests.has(file) && digests.get(file) !== (digestOf(file) ?? "")));
    if (holds.length > 0) {
      const built = await filesUnder([temporary, cache, ...now.wholes.map(outputsIn)], changedAfter(before.at));
      for (const file of built) if (isInside(file, temporary) && holdsSecret(file)) rmSync(file, { force: true });
      await noteCopies([...files, ...built], moved);
    }
    // A secret that has appeared since the command began was never hidden from it.
    const isNewSecret = (file: string) => !wereSecrets.has(file) && !holds.includes(file) && isCredentialFile(file);
    if (isRunning && !(await writer.hasSeenSecrets())) holds.push(...files.filter(isNewSecret));
    if (needsNoLabel) return now;
    const wholes = await changedWholes(now.wholes, isRunning ? before.at : baseline.at);
    const writes = [...files, ...folders, ...(await Promise.all(wholes.map(placeOf)))];
    for (let i = 0; i < writes.length; i += AT_ONCE) {
      const kept = await writer.admit("files", { writes: writes.slice(i, i + AT_ONCE) }, {}, true);
      if (typeof kept === "string") throw new Error(kept);
    }
    return now;
  }

  return async (isRunning: boolean): Promise<void> => {
    before = await confinement.over(command, async (writer) => {
      await writer.joinWritten();
      await writer.recheck();
      const now = await label(writer, isRunning);
      await writer.recheck();
      if (!isRunning && cache !== cacheFor(writer, await writer.label()))
        for (const used of await changedWholes([cache], baseline.at)) discard(used);
      return now;
    });
  };
}

/** Deals with the commands of this conversation's killed supervisor. If it throws, the next supervisor tries again. */
export async function finishEarlier(conversation: Conversation, folder: string): Promise<void> {
  for (const row of await runningIn(conversation)) {
    if (row.conversation !== conversation.port.conversation) continue;
    await endSandbox(join(folder, "commands", row.id));
    const tracked = conversation.port.kernel.unseal<Tracked>(row.sealed);
    const command = { ...row, ...tracked, line: "", isInstalling: false, hosts: new Map(), tell: () => false };
    const confinement = new Confinement(ownerOf(conversation, row));
    confinement.live.add(command);
    confinement.values.learn(tracked.holds, true);
    // Nobody knows any more which folders were there, so all count as moved, and take the label.
    await trackChanges(confinement, command, new Map())(false);
    await setRunning(conversation, row.id);
  }
}
