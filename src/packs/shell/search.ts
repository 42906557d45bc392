/** Reading whole folders, and searching them. A search reads a secret only if it could print some of it. */
import { readFileSync, statSync } from "node:fs";
import { basename, sep } from "node:path";
import { entriesUnder } from "../paths.ts";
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
  /** The tool leaves out hidden files, or those that git ignores. */
  readonly skipsHidden?: boolean;
  readonly skipsIgnored?: boolean;
}

const MAX_SECRET_BYTES = 4_000_000;

function mayMatch(file: string, patterns: readonly string[] | undefined): boolean {
  const stat = statSync(file, { throwIfNoEntry: false });
  if (!stat || stat.isDirectory()) return false;
  if (!patterns || !stat.isFile() || stat.size > MAX_SECRET_BYTES) return true;
  const text = readFileSync(file, "latin1");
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
  const entries = entriesUnder(root);
  const filters = search.names?.map(nameFilter) ?? [];
  // A name that is asked for overrides the tool's own reasons to leave a file out.
  const named = filters.length > 0;
  const found = entries?.filter(
    (file) =>
      (named
        ? filters.some((passes) => passes(basename(file)))
        : !(search.skipsHidden && file.includes(`${sep}.`, root.length))) &&
      (effects.isSecret(file) || (!search.patterns && effects.inState(file))) &&
      mayMatch(file, search.patterns),
  );
  if (found?.length && search.skipsIgnored && !named) {
    const seen = gitFiles(root, ["--cached", "--others", "--exclude-standard"]);
    effects.secret = !seen || found.some((file) => seen.includes(file));
  } else effects.secret = found?.length !== 0;
}
