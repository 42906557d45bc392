/** Reading whole folders, and searching them. A search reads a file only if it could print some of it. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { isCredentialFile, mayBeCredentialFile } from "../credentials.ts";
import { entriesUnder, foldersAbove, isFolder, smallText } from "../paths.ts";
import type { Effects } from "./effects.ts";
import { nameFilter } from "./glob.ts";
import { couldMatch } from "./patterns.ts";
import { askGit, isIgnored } from "./repository.ts";
import { isKnown } from "./unknown.ts";

export interface Search {
  /** Absent if any line may be printed. */
  readonly patterns?: readonly string[] | undefined;
  /** Patterns for the names of the files to look in. */
  readonly names?: readonly string[];
  /** Exact names of the files, and with a slash of the folders, that are left out. */
  readonly except?: readonly string[];
  /** The tool leaves out the files that git ignores. */
  readonly skipsIgnored?: boolean;
}

const TOOLS_LISTS = [".ignore", ".rgignore", ".geminiignore", ".cursorignore"];
const MAX_ASKED = 50;
const MAX_DEPENDENCY_FILES = 2000;

function mayMatch(file: string, patterns: readonly string[] | undefined): boolean {
  const text = patterns && smallText(file);
  if (!patterns || text === undefined) return true;
  // Some tools decode UTF-16.
  return patterns.some(
    (pattern) => couldMatch(pattern, text) || (text.includes("\0") && couldMatch(pattern, text.replaceAll("\0", ""))),
  );
}

/** Whether a pattern asks for an entry by name, which overrides the tool's own reasons to leave it out. */
function asksFor(pattern: string, entry: string): boolean {
  const [, negated, folder = ""] = /^(?:(!)|([\w.-]+)\/)[^\s,]*$/.exec(pattern) ?? [];
  return !negated && entry.includes(folder) && nameFilter(pattern)(basename(entry));
}

/** Whether a list of the tool's own may take back what git ignores. */
const isTakenBack = (entry: string): boolean =>
  foldersAbove(entry).some((folder) => TOOLS_LISTS.some((name) => smallText(join(folder, name))?.includes("!")));

/** Notes a read of a file, or of all that lies below a folder. */
export function readTree(effects: Effects, path: string, cwd: string, search: Search = {}): void {
  const { except = [], names = [] } = search;
  const patterns = search.patterns?.every(isKnown) ? search.patterns : undefined;
  const root = effects.read(path, cwd, (file) => mayMatch(file, patterns));
  if (root === undefined || !isFolder(root)) return;
  const filters = names.map(nameFilter);
  let startsInIgnored = existsSync(join(root, ".git")) ? false : undefined;
  const obeysGit = (entry: string): boolean => {
    if (!search.skipsIgnored || names.some((name) => asksFor(name, entry)) || isTakenBack(entry)) return false;
    startsInIgnored ??= askGit(root, ["check-ignore", "--no-index", "."]) !== "";
    return !startsInIgnored;
  };
  const shows = (file: string) =>
    existsSync(file) &&
    !isFolder(file) &&
    (filters.length === 0 || filters.some((passes) => passes(basename(file)))) &&
    mayMatch(file, patterns);
  const isSecret = (file: string) =>
    effects.workspace.isListedSecret(file) ||
    (mayBeCredentialFile(file) && isCredentialFile(file)) ||
    (!patterns && effects.workspace.inState(file));

  // No search that is understood follows the links that it finds.
  const entries = entriesUnder(
    root,
    (_, entry) =>
      !except.includes(entry.name + (entry.isDirectory() ? "/" : "")) && !(patterns && entry.isSymbolicLink()),
  )?.map((entry) => (basename(entry) === ".git" ? join(entry, "config") : entry));
  if (!entries) effects.take("secret", root);
  let asked = 0;
  const isSkipped = (file: string) => ++asked <= MAX_ASKED && obeysGit(file) && isIgnored(file);
  const secret = entries?.find((file) => isSecret(file) && shows(file) && !isSkipped(file));
  if (secret) effects.take("secret", secret);

  const showsDependency = (folder: string) =>
    !obeysGit(folder) && entriesUnder(folder, shows, MAX_DEPENDENCY_FILES)?.length !== 0;
  const unvetted = entries?.find((entry) =>
    effects.workspace.isLog(entry)
      ? shows(entry) && !isSkipped(entry)
      : effects.workspace.isDependency(entry) && showsDependency(entry),
  );
  if (unvetted) effects.take("unvetted", unvetted);
}
