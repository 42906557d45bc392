/** Facts about a path: where it really is, what lies below it, and what its names mean. Nothing here decides. */
import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, resolve, sep } from "node:path";
import { follow, unlessRefused } from "../data/follow-links.ts";
import { isGuardName, isInstructionsName, isSecretName } from "./well-known.ts";

export { unlessRefused };

export interface PathFacts {
  /** Absolute, with every link followed. */
  readonly path: string;
  /** Holds keys or credentials by convention. */
  readonly secret: boolean;
  /** Loaded or run later without anybody asking: an agent's instructions, a shell's start-up file, a git hook. */
  readonly instructions: boolean;
  /** A mayflow policy or store, or the settings in which a host names its hooks and servers. */
  readonly guard: boolean;
}

const MAX_ENTRIES = 500_000;
const MAX_BYTES = 4_000_000;

/** Folders of other people's code and of history: large, and their keys are test fixtures. */
const UNSEARCHED = new Set([".git", "node_modules", ".venv", "venv", "site-packages", "vendor", "target", ".cache"]);

/** Whether `path` is `folder` or lies below it. Both are real paths. */
export const isInside = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** The nearest comes first. */
export const foldersAbove = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/** False too where the file system refuses to say. */
export const isFolder = (path: string): boolean => existsSync(path + sep);

export const expandHome = (path: string): string =>
  path === "~" || path.startsWith("~/") ? homedir() + path.slice(1) : path;

/** Not normalised: `link/..` is the parent of the link's target, which only the file system knows. */
export function absolute(path: string, cwd: string): string {
  const expanded = expandHome(path);
  return isAbsolute(expanded) ? expanded : cwd + sep + path;
}

/** Where a path leads, whether or not the file exists yet. A leading `~` is the home folder. */
export const realPath = (path: string, cwd: string): string => follow(absolute(path, cwd));

/**
 * Both the name given and the real one count: `.env` may be a link to a file with an innocent name, or the reverse.
 * `own` holds the real paths of the policy and the state in use, whatever their names.
 */
export function classifyPath(path: string, cwd: string, own: readonly string[] = []): PathFacts {
  const [real, given] = [realPath(path, cwd), resolve(absolute(path, cwd))];
  const names = real === given ? [real] : [real, given];
  const lower = real.toLowerCase();
  return {
    path: real,
    secret: names.some(isSecretName),
    instructions: names.some(isInstructionsName),
    guard: names.some(isGuardName) || own.some((file) => isInside(lower, file.toLowerCase())),
  };
}

/**
 * Every file, link and folder below a folder that passes `wanted`; none below a file. Links are not entered, nor are
 * `.git` and folders of dependencies. Past `most` entries it gives `undefined`: assume the worst.
 */
export function entriesUnder(
  folder: string,
  wanted: (path: string, entry: Dirent) => boolean = () => true,
  most = MAX_ENTRIES,
): string[] | undefined {
  const found: string[] = [];
  const pending = isFolder(folder) ? [folder] : [];
  let seen = 0;
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const start = next.endsWith(sep) ? next : next + sep;
    for (const entry of list(next)) {
      const path = start + entry.name;
      if (++seen > most) return undefined;
      if (wanted(path, entry)) found.push(path);
      if (entry.isDirectory() && !UNSEARCHED.has(entry.name)) pending.push(path);
    }
  }
  return found;
}

/** The entries of a folder; none if it is a file, is missing or is closed to this user, and so to the tool. */
export const list = (folder: string): Dirent[] =>
  unlessRefused(() => readdirSync(folder, { withFileTypes: true })) ?? [];

/**
 * The text of a plain file of modest size, and otherwise nothing. An agent can put a pipe or a device under any name,
 * and no time limit could end a read of one.
 */
export function smallText(path: string, most = MAX_BYTES): string | undefined {
  return unlessRefused(() => {
    const stat = statSync(path, { throwIfNoEntry: false });
    return stat?.isFile() && stat.size <= most ? readFileSync(path, "utf8") : undefined;
  });
}
