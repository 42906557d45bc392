/** Where a path leads for this process, whether or not the file exists yet. */
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { MayflowError } from "../core/errors.ts";

const MAX_LINKS = 40;

/** Nothing where the file system refuses, as it would refuse the tool. */
export function unlessRefused<T>(ask: () => T): T | undefined {
  try {
    return ask();
  } catch {
    return undefined;
  }
}

/**
 * It asks before it acts, since a thrown error costs more than several questions. Paths that are followed together
 * share `folders`, so that each folder is looked at once.
 */
export function follow(path: string, folders = new Map<string, string>(), links = 0): string {
  const real = existsSync(path) && unlessRefused(() => realpathSync.native(path));
  if (real) return real;
  // It does not exist yet, so it will be made in its parent's real place, or where a dangling link points.
  if (dirname(path) === path) return path;
  const parent = folders.get(dirname(path)) ?? follow(dirname(path), folders, links);
  folders.set(dirname(path), parent);
  const here = join(parent, basename(path));
  const target = unlessRefused(
    () => lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink() && readlinkSync(here),
  );
  if (!target) return here;
  if (links === MAX_LINKS) throw new MayflowError("path_unresolved", "A path goes through a loop of links.");
  return follow(isAbsolute(target) ? target : parent + sep + target, folders, links + 1);
}
