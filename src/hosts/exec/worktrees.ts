/** Where a repository keeps its history, and which folders are its work trees. */
import { basename, dirname, join, resolve } from "node:path";
import { isFolder, isInside, list, realPath, smallText } from "../../packs/paths.ts";

/** A work tree's own `.git` folder, or the one that its `.git` file names. */
export function ownGitFolder(root: string): string | undefined {
  const path = join(root, ".git");
  const named = isFolder(path) ? path : /^gitdir: (.+)/.exec(smallText(path) ?? "")?.[1];
  return named && realPath(named, root);
}

/** The folder that all of a repository's work trees share. */
export function gitFolderOf(root: string): string | undefined {
  const own = ownGitFolder(root);
  return own && basename(dirname(own)) === "worktrees" ? dirname(dirname(own)) : own;
}

/** A command can write the list, so a folder counts only if its own `.git` leads back. */
export function worktreesOf(project: string): string[] {
  const shared = gitFolderOf(project);
  if (!shared) return [project];
  const listed = list(join(shared, "worktrees")).map(({ name }) =>
    resolve(shared, "worktrees", name, smallText(join(shared, "worktrees", name, "gitdir"))?.trim() ?? ""),
  );
  const roots = [shared, ...listed].map((path) => realPath(dirname(path), "/"));
  return [...new Set([project, ...roots.filter((root) => gitFolderOf(root) === shared)])];
}

export const isAmong = (path: string, folders: readonly string[]): boolean =>
  folders.some((each) => isInside(path, each));
