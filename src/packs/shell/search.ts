/** Reading whole folders, and searching them. A search reads a secret only if it could print some of it. */
import { existsSync } from "node:fs";
import { basename, dirname, sep } from "node:path";
import { entriesUnder, isFolder, isInside, realPath, smallText } from "../paths.ts";
import type { Effects } from "./effects.ts";
import { nameFilter } from "./glob.ts";
import { couldMatch } from "./patterns.ts";
import { gitFiles } from "./repository.ts";
import { isKnown } from "./unknown.ts";

export interface Search {
  /** Absent if any line may be printed. */
  readonly patterns?: readonly string[] | undefined;
  /** Patterns for the names of the files to look in. */
  readonly names?: readonly string[];
  /** Exact names of files that are left out. */
  readonly except?: readonly string[];
  /** The tool leaves out hidden files, or those that git ignores. */
  readonly skipsHidden?: boolean;
  readonly skipsIgnored?: boolean;
  /** The tool follows the links that it finds. */
  readonly follows?: boolean;
}

const MAX_ASKED = 50;

/** Asked in the file's own folder, since it may belong to a submodule. */
function isIgnored(file: string): boolean {
  const name = `:(literal)${basename(file)}`;
  return gitFiles(dirname(file), ["--cached", "--others", "--exclude-standard", "--", name])?.length === 0;
}

function mayMatch(file: string, patterns: readonly string[] | undefined): boolean {
  if (!existsSync(file) || isFolder(file)) return false;
  const text = patterns && smallText(file);
  if (!patterns || text === undefined) return true;
  // Some tools decode UTF-16.
  return patterns.some(
    (pattern) => couldMatch(pattern, text) || (text.includes("\0") && couldMatch(pattern, text.replaceAll("\0", ""))),
  );
}

/** Notes a read of a file, or of all that lies below a folder. */
export function readTree(effects: Effects, path: string, cwd: string, search: Search = {}): void {
  // A path that cannot be told is most likely one of the project's.
  const root = effects.read(path, cwd) ?? (isKnown(path) ? undefined : effects.read(effects.setting.project, cwd));
  if (root === undefined || effects.secret) return;
  const entries = effects.guardedUnder(root);
  const filters = search.names?.map(nameFilter) ?? [];
  // A name that is asked for overrides the tool's own reasons to leave a file out.
  const named = filters.length > 0;
  const found = entries?.filter(
    (file) =>
      !search.except?.includes(basename(file)) &&
      (named
        ? filters.some((passes) => passes(basename(file)))
        : !(search.skipsHidden && file.includes(`${sep}.`, root.length))) &&
      (effects.isSecret(file) || !search.patterns) &&
      mayMatch(file, search.patterns),
  );
  const asksGit = search.skipsIgnored && !named && found !== undefined && found.length <= MAX_ASKED;
  effects.secret = asksGit ? !found.every(isIgnored) : found?.length !== 0;
  for (const link of search.follows ? (entriesUnder(root, (_, entry) => entry.isSymbolicLink()) ?? []) : []) {
    const real = realPath(link, cwd);
    // What lies inside has been looked at, and a link back would never end.
    if (!isInside(real, root) && !effects.reads.has(real)) readTree(effects, real, cwd, search);
    else if (!isFolder(real)) effects.secret ||= effects.isSecret(real) && mayMatch(real, search.patterns);
  }
}
