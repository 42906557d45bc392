/** After a command, and while what it started runs on: undoes what it had no right to make, and labels the rest. */
import { existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { isCredentialFile } from "../../packs/credentials.ts";
import { entriesUnder, isInside, smallText } from "../../packs/paths.ts";
import { isClean } from "../hooks/calls.ts";
import { copiesOfSecrets } from "../hooks/conversations.ts";
import type { Confinement } from "./confinement.ts";
import { changedSince, changedWholes, identityOf, isInert, type Survey, setAside, survey } from "./survey.ts";
import type { View } from "./view.ts";
import { isAmong } from "./worktrees.ts";

const MAX_SEARCHED = 20_000_000;
const BY_THE_WAY =
  /^\[(user|branch "[^"\\\n]+")\]\n(\t(remote = [\w-]+|(name|email|merge|rebase) = [^\\\n]*)\n)*(?=\[|(?![\s\S]))/gm;
const AT_ONCE = 20_000;

export class Changes {
  readonly #confinement: Confinement;
  readonly #view: View;
  readonly #folder: string;
  /** Each file that a mount covers. One that is replaced from outside the sandbox loses that mount. */
  readonly #covered: ReadonlyMap<string, string>;
  readonly #config: string | undefined;
  #labelled: Survey;

  constructor(confinement: Confinement, view: View, folder: string) {
    this.#confinement = confinement;
    this.#view = view;
    this.#folder = folder;
    this.#labelled = view.before;
    const { readOnly, standIns, writable } = view.rights;
    const covered = [
      ...readOnly.filter((path) => isAmong(path, writable)),
      ...standIns.map(({ realPath }) => realPath),
    ];
    this.#covered = new Map(covered.map((path) => [path, identityOf(path)]));
    this.#config = view.unjudgedConfig && smallText(view.unjudgedConfig);
  }

  /** A file that the sandbox no longer protects, so that its processes must end. */
  uncovered(): string | undefined {
    return [...this.#covered].find(([path, identity]) => identityOf(path) !== identity)?.[0];
  }

  /** Git runs the project's hooks, so more than git may have written its settings. */
  #restoreConfig(): void {
    const [file, old] = [this.#view.unjudgedConfig, this.#config];
    if (file === undefined || old === undefined) return;
    const isSame =
      !identityOf(file).startsWith("link") && smallText(file)?.replace(BY_THE_WAY, "") === old.replace(BY_THE_WAY, "");
    if (isSame) return;
    if (identityOf(file) !== "missing") setAside(file);
    writeFileSync(file, old, { flag: "wx" });
    this.#confinement.tell("Git's settings were changed by more than this command said, and have been put back.");
  }

  /** Sets aside each guarded file that has appeared without leave. */
  holdPlanted(): Survey {
    const { roots, isOpen, alsoGuarded, before } = this.#view;
    this.#restoreConfig();
    const now = survey(roots, isOpen, alsoGuarded);
    const { permitted, conversation } = this.#confinement;
    for (const [path, identity] of now.guarded) {
      const old = before.guarded.get(path);
      // A mount has kept an old file as it was. It cannot keep a link.
      if (old === identity || (old !== undefined && !old.startsWith("link"))) continue;
      if ([...permitted].some((each) => isInside(each, path)) || isInert(path, conversation.project)) continue;
      const [name, aside] = [path, setAside(path)].map((each) => JSON.stringify(relative(conversation.project, each)));
      this.#confinement.tell(
        `${name} is loaded or run outside the sandbox, so it was renamed to ${aside}. Write it with your tool for editing files.`,
      );
    }
    return now;
  }

  #holdsSecret = (file: string): boolean => {
    const stat = lstatSync(file, { throwIfNoEntry: false });
    return (
      stat?.isFile() === true &&
      stat.size < MAX_SEARCHED &&
      this.#confinement.values.foundIn(readFileSync(file)) !== undefined
    );
  };

  async #noteCopies(files: readonly string[], temporary: string): Promise<void> {
    const { conversation } = this.#confinement;
    const copies = files.filter((file) => !this.#view.secrets.includes(file) && this.#holdsSecret(file));
    const known = (await copiesOfSecrets(conversation).get()) ?? [];
    const all = [
      ...new Set([
        ...known.filter((file) => existsSync(file) && (!files.includes(file) || copies.includes(file))),
        ...copies,
      ]),
    ];
    if (all.join() !== known.join()) await copiesOfSecrets(conversation).set(all, { durable: true });
    for (const file of entriesUnder(temporary, (path, entry) => entry.isFile() && this.#holdsSecret(path)) ?? [])
      rmSync(file);
  }

  /** What has changed takes the conversation's label. Each change counts once, so a later label does not fall on it. */
  async label(holds: string[], temporary: string, isRunning: boolean): Promise<void> {
    const confinement = this.#confinement;
    const [before, now] = [this.#labelled, this.holdPlanted()];
    const needsNoLabel = isClean(await confinement.label());
    this.#labelled = now;
    if (needsNoLabel && holds.length === 0 && !isRunning) return;
    const { files, folders } = changedSince(before, now);
    if (holds.length > 0) await this.#noteCopies(files, temporary);
    // A secret that has appeared since the command began was never hidden from it.
    if (isRunning && !(await confinement.hasSeenSecrets()))
      holds.push(
        ...files.filter(
          (file) => !this.#view.secrets.includes(file) && !holds.includes(file) && isCredentialFile(file),
        ),
      );
    if (needsNoLabel) return;
    const wholes = await changedWholes(now.wholes, before.at, join(this.#folder, "since"));
    const writes = [...files, ...folders, ...wholes];
    for (let i = 0; i < writes.length; i += AT_ONCE) {
      const kept = await confinement.admit("files", { writes: writes.slice(i, i + AT_ONCE) });
      if (typeof kept === "string") throw new Error(kept);
    }
  }
}
