/** Reading whole folders, and searching them. A search reads a file only if it could print some of it. */
import { existsSync } from "node:fs";
import { basename, sep } from "node:path";
import { isCredentialFile, mayBeCredentialFile } from "../credentials.ts";
import { entriesUnder, isFolder, smallText } from "../paths.ts";
import type { Effects } from "./effects.ts";
import { nameFilter } from "./glob.ts";
import { couldMatch } from "./patterns.ts";
import { isIgnored } from "./repository.ts";
import { isKnown } from "./unknown.ts";

export interface Search {
  /** Absent if any line may be printed. */
  readonly patterns?: readonly string[] | undefined;
  /** Patterns for the names of the files to look in. */
  readonly names?: readonly string[];
  /** Exact names of files and folders that are left out. */
  readonly except?: readonly string[];
  /** The tool leaves out hidden files, or those that git ignores. */
  readonly skipsHidden?: boolean;
  readonly skipsIgnored?: boolean;
}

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

/** Notes a read of a file, or of all that lies below a folder. */
export function readTree(effects: Effects, path: string, cwd: string, search: Search = {}): void {
  const { except = [] } = search;
  const patterns = search.patterns?.every(isKnown) ? search.patterns : undefined;
  const root = effects.read(path, cwd, (file) => mayMatch(file, patterns));
  if (root === undefined || !isFolder(root)) return;
  const filters = search.names?.map(nameFilter) ?? [];
  // A name that is asked for overrides the tool's own reasons to leave a file out.
  const { skipsHidden, skipsIgnored }: Search = filters.length > 0 ? {} : search;
  const isLeftOut = (entry: string) =>
    except.includes(basename(entry)) || (skipsHidden && entry.includes(`${sep}.`, root.length));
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
  const entries = entriesUnder(root, (entry, kind) => !isLeftOut(entry) && !(patterns && kind.isSymbolicLink()));
  if (!entries) effects.take("secret", root);
  let asked = 0;
  const isSkipped = (file: string) => skipsIgnored && ++asked <= MAX_ASKED && isIgnored(file);
  const secret = entries?.find((file) => isSecret(file) && shows(file) && !isSkipped(file));
  if (secret) effects.take("secret", secret);

  const showsDependency = (folder: string) =>
    !search.skipsIgnored && entriesUnder(folder, shows, MAX_DEPENDENCY_FILES)?.length !== 0;
  const unvetted = entries?.find((entry) =>
    effects.workspace.isLog(entry)
      ? shows(entry) && !isSkipped(entry)
      : effects.workspace.isDependency(entry) && showsDependency(entry),
  );
  if (unvetted) effects.take("unvetted", unvetted);
}
