/** Looks over the folders that a command may write: what must be protected before it runs, and what it has changed. */
import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { chmodSync, type Dirent, lstatSync, readFileSync, renameSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { mayBeCredentialFile } from "../../packs/credentials.ts";
import { isInside, list, realPath, smallText, unlessRefused } from "../../packs/paths.ts";
import { isGuardName, isInstructionsName, isSecretName } from "../../packs/well-known.ts";
import { repositoryAt } from "./repository.ts";
import { ownGitFolder } from "./worktrees.ts";

export type Moment = Pick<Survey, "at" | "folders">;

export interface Survey {
  readonly at: number;
  /** What is loaded or run outside the sandbox, each with its identity. */
  readonly guarded: ReadonlyMap<string, string>;
  readonly files: readonly string[];
  readonly folders: ReadonlyMap<string, string>;
  /** Large folders, which take a label as a whole. */
  readonly wholes: readonly string[];
  /** The files and links that could be credentials, going by their names. */
  readonly suspects: readonly string[];
}

/** Packages bring guarded names and made-up keys of their own, and whoever reads one gets its distrust. */
const DEPENDENCIES = /^(node_modules|\.venv|venv|vendor)$/;
/** Too large to read, so in these a secret is known by its name alone. */
const OUTPUTS = /^(target|\.cache)$/;
/** A link of such a name would lead to guarded files under other names. */
const HOLDS_GUARDED = /^\.(git|github|vscode|config|forgejo|gitea)$/;
/** In a repository's folder: what names programs, or another repository. */
const GIT_SETTINGS = /^(config|config\.worktree|commondir|gitdir|hooks)$/;
const MAX_ENTRIES = 1_000_000;
/** File times come from a clock that lags by up to a tick. */
const CLOCK_LAG = 15;

const statOf = (path: string) => unlessRefused(() => lstatSync(path));

export const identityOf = (path: string, stat = statOf(path)): string =>
  stat ? `${stat.isSymbolicLink() ? `link ${stat.ctimeMs}` : stat.birthtimeMs} ${stat.ino}` : "missing";

/** Nothing unless it is a plain file of modest size. */
export const digestOf = (path: string, stat = statOf(path)): string | undefined =>
  stat?.isFile() && stat.size < 4_000_000 ? unlessRefused(() => hash("sha256", readFileSync(path))) : undefined;

/** Remembers an answer until the file changes. A change within the last moments may not show in its time yet. */
export function untilChanged<T>(): (path: string, work: () => T, stat?: Stats) => T {
  const known = new Map<string, { stamp: string; answer: T }>();
  return (path, work, stat = statOf(path)) => {
    const [stamp, old] = [`${stat?.ino} ${stat?.ctimeMs}`, known.get(path)];
    if (old?.stamp === stamp) return old.answer;
    const isSettled = stat !== undefined && stat.ctimeMs < Date.now() - 2000;
    const answer = work();
    if (isSettled && known.size < MAX_ENTRIES) known.set(path, { stamp, answer });
    return answer;
  };
}

/** A command could hide a file from us in a folder that may be entered but not listed. */
function listWhole(folder: string, stat = statOf(folder)): Dirent[] {
  if (stat && stat.uid === process.getuid?.() && (stat.mode & 0o500) !== 0o500) chmodSync(folder, stat.mode | 0o500);
  return list(folder);
}

/** Names are judged from the root, since a work tree may itself lie under `.claude`. */
function entriesOf(folder: string, root: string) {
  return listWhole(folder).map((entry) => {
    const path = `${folder}/${entry.name}`;
    const name = path.slice(root.length);
    const isGuarded =
      isGuardName(name) || isInstructionsName(name) || (entry.isSymbolicLink() && HOLDS_GUARDED.test(entry.name));
    return {
      path,
      name: entry.name,
      isFolder: entry.isDirectory(),
      isGuarded,
      isSuspect: mayBeCredentialFile(path),
      isSecret: isSecretName(path),
    };
  });
}

const indexes = untilChanged<string[]>();

function nestedRepositories(root: string): string[] {
  const index = join(ownGitFolder(root) ?? root, "index");
  return statOf(index) ? indexes(index, () => repositoryAt(root, process.env).nested()) : [];
}

const listing = untilChanged<ReturnType<typeof entriesOf>>();

/** Where a command works. */
export interface Area {
  readonly roots: readonly string[];
  /** These may be changed whatever their names. A folder that holds one is judged entry by entry. */
  readonly opened: readonly string[];
  /** Git may change the work tree's instruction files. */
  readonly isCheckout: boolean;
  /** These are guarded whatever their names. */
  readonly loaded: readonly string[];
}

/** Past `most` files, a survey after a command looks only for guarded ones, or a flood of others would leave those in place. */
export function survey(
  { roots, opened, isCheckout, loaded }: Area,
  when: "before" | "after",
  most = MAX_ENTRIES,
): Survey {
  const isOpen = (path: string) =>
    [...roots, ...opened].some((each) => isInside(each, path)) ||
    (isCheckout && !isGuardName(path) && !/\/\.git(\/|$)/.test(path));
  const found = { at: Date.now() - CLOCK_LAG, files: [] as string[], wholes: [] as string[], suspects: [] as string[] };
  const [guarded, folders] = [new Map<string, string>(), new Map<string, string>()];
  let visited = 0;
  const guard = (path: string) => isOpen(path) || guarded.set(path, identityOf(path));

  function inGit(folder: string, depth: number): void {
    for (const entry of listWhole(folder)) {
      const path = join(folder, entry.name);
      if (GIT_SETTINGS.test(entry.name) || entry.isSymbolicLink()) guard(path);
      else if (
        entry.isDirectory() &&
        (depth > 0 ? !/^(objects|refs|logs)$/.test(entry.name) : /^(modules|worktrees)$/.test(entry.name))
      )
        inGit(path, depth + 1);
    }
    const alternates = join(folder, "objects/info/alternates");
    if (depth === 0 && statOf(alternates)) guard(alternates);
  }

  function visit(folder: string, root: string, within: "project" | "output" | "dependencies"): void {
    const stat = statOf(folder);
    const isPastLimit = ++visited + found.files.length > most;
    if (isPastLimit && when === "before")
      throw new MayflowError("limit", "The project has more than 1,000,000 files outside its dependencies.");
    if (isPastLimit && !found.wholes.includes(root)) found.wholes.push(root);
    if (within === "project" && !isPastLimit) folders.set(folder, identityOf(folder, stat));
    const entries = isPastLimit
      ? entriesOf(folder, root)
      : listing(`${root}\0${folder}`, () => entriesOf(folder, root), stat);
    for (const { path, name, isFolder, isGuarded, isSuspect, isSecret } of entries) {
      if (!isFolder && (within === "project" ? isSuspect : isSecret)) found.suspects.push(path);
      if (isFolder && roots.includes(path)) continue;
      const isWhole =
        isFolder && within === "project" && (name === ".git" || DEPENDENCIES.test(name) || OUTPUTS.test(name));
      if (isWhole) found.wholes.push(path);
      if (isFolder && name === ".git") inGit(path, 0);
      else if (isGuarded && !isOpen(path)) guard(path);
      else if (!isFolder && within === "project" && !isPastLimit) found.files.push(path);
      else if (isFolder && within !== "dependencies")
        visit(path, root, DEPENDENCIES.test(name) ? "dependencies" : isWhole ? "output" : within);
    }
  }
  for (const root of roots) {
    const isHistory = basename(root) === ".git";
    if (isHistory) found.wholes.push(root);
    else visit(root, root, "project");
    // `git status` obeys the settings of each repository that the index lists, wherever it lies.
    for (const path of isHistory ? [root] : nestedRepositories(root)) {
      if (statOf(path)?.isDirectory()) inGit(path, 0);
      else if (statOf(path)) guard(path);
    }
  }
  for (const path of loaded) if (statOf(path)) guard(path);
  return { ...found, guarded, folders };
}

/**
 * A file's change time cannot be set back. A new or moved folder counts whole, since moving it touches nothing inside.
 * What cannot be looked at, as when its name is not UTF-8, counts as changed.
 */
export function changedSince(before: Moment, now: Survey): { files: string[]; folders: string[] } {
  const moved = [...now.folders]
    .filter(([path, id]) => id === "missing" || before.folders.get(path) !== id)
    .map(([path]) => path);
  const isMoved = new Set(moved);
  return {
    files: now.files.filter((path) => (statOf(path)?.ctimeMs ?? Infinity) >= before.at),
    folders: moved.filter((path) => !isMoved.has(dirname(path))),
  };
}

/** The words for `find` to tell what has changed since. */
export const changedAfter = (since: number): string[] => ["-newerct", `@${since / 1000}`];

/** The plain files under some folders that pass a test of `find`. */
export const filesUnder = (folders: readonly string[], test: readonly string[]): Promise<string[]> =>
  new Promise((done) =>
    execFile("find", [...folders, "-type", "f", ...test, "-print0"], { maxBuffer: Infinity }, (_, found) =>
      done(found.match(/[^\0]+/g) ?? []),
    ),
  );

/** Where builds write in a large folder. */
export const outputsIn = (whole: string): string => (OUTPUTS.test(basename(whole)) ? whole : join(whole, ".cache"));

/** Those of some large folders in which anything has changed, or which `find` could not search. */
export async function changedWholes(folders: readonly string[], since: number): Promise<string[]> {
  const changed: string[] = [];
  for (const folder of folders) {
    const words = [folder, ...changedAfter(since), "-print", "-quit"];
    if (await new Promise((done) => execFile("find", words, (error, found) => done(error || found))))
      changed.push(folder);
  }
  return changed;
}

/** What `git init` and `git clone` write, none of which names a program. */
const PLAIN_CONFIG =
  /^(\[(core|user|(remote|branch) "[\w./-]+")\]|\t(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|url|fetch|remote|merge|name|email) = [^\\]*|)$/;

/** Whether a new file of git's is only what git itself makes for a new repository or work tree. */
export function isInert(path: string, history: string): boolean {
  if (identityOf(path).startsWith("link")) return false;
  if (path.endsWith("/.git/hooks")) return list(path).every(({ name }) => name.endsWith(".sample"));
  const text = smallText(path) ?? "?";
  if (path.endsWith("/.git/config")) return text.split("\n").every((line) => PLAIN_CONFIG.test(line));
  if (/\/\.git\/worktrees\/[^/]+\/(gitdir|commondir)$/.test(path)) return path.endsWith("gitdir") || text === "../..\n";
  return (
    path.endsWith("/.git") &&
    /^gitdir: \/[^\n]*\/\.git\/worktrees\/[\w-]+\n$/.test(text) &&
    dirname(dirname(realPath(text.slice(8, -1), "/"))) === history &&
    smallText(`${text.slice(8, -1)}/commondir`) === "../..\n"
  );
}

/** No mount can stop a new name from being made, so such a file is given one under which nothing loads it. */
export function setAside(path: string): string {
  const aside = join(dirname(path), `held-${basename(path)}.${Date.now()}.txt`);
  chmodSync(dirname(path), lstatSync(dirname(path)).mode | 0o700);
  renameSync(path, aside);
  return aside;
}
