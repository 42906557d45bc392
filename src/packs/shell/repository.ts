/** Facts about the git repository around a folder. */
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { inertEnvironment, LIST_FILTERS } from "../inert-git.ts";
import { foldersAbove, realPath, smallText } from "../paths.ts";
import { isKnown } from "./unknown.ts";

/** The top of the work tree that holds a folder. */
export const repositoryOf = (folder: string): string | undefined =>
  isKnown(folder) ? [folder, ...foldersAbove(folder)].find((each) => existsSync(join(each, ".git"))) : undefined;

/** Git's own folder, which all the work trees of one repository share. */
export function historyOf(path: string): string | undefined {
  const root = repositoryOf(path);
  if (root === undefined) return undefined;
  const link = smallText(join(root, ".git"))?.replace("gitdir:", "").trim();
  return link ? realPath(link, root).replace(/[\\/]worktrees[\\/][^\\/]+$/, "") : join(root, ".git");
}

/** Whether git, run in this folder, would work on the project's repository. A missing folder may be another by then. */
export const isOwnRepository = (folder: string, project: string): boolean =>
  folder === project || (existsSync(folder) && historyOf(realPath(folder, "/")) === (historyOf(project) ?? project));

/** An address of a repository, as `host/owner/name`. */
export const repositoryName = (url: string): string =>
  url.toLowerCase().replace(/^(\w+:\/\/)?([\w.-]+@)?([\w.-]+):?\/?([\w.-]+\/[\w.-]+?)(\.git)?(\/.*)?$/s, "$3/$4");

export function originOf(project: string): string | undefined {
  const settings = smallText(join(historyOf(project) ?? project, "config")) ?? "";
  const url = /^\[remote "origin"\][^[]*?^\s*url *= *(\S+)/m.exec(settings)?.[1];
  return url && repositoryName(url);
}

/**
 * What git prints: no text if it refuses, and nothing if it could not finish. A repository's settings can name programs,
 * and an agent can plant a repository. So git is told where to look, and opens files only in that of `project`.
 */
export function askGit(folder: string, args: readonly string[], project?: string): string | undefined {
  if (!args.every(isKnown) || !isKnown(folder)) return undefined;
  const root = repositoryOf(folder);
  if (!root || !existsSync(folder)) return "";
  if (project !== undefined && !isOwnRepository(folder, project)) return undefined;
  // Few calls need this module, and it is slow to load.
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const options = { cwd: folder, encoding: "utf8", timeout: 2000, maxBuffer: 64_000_000 } as const;
  const place = { GIT_DIR: join(root, ".git"), GIT_COMMON_DIR: historyOf(root), GIT_WORK_TREE: root };
  const run = (words: readonly string[], filters?: string) =>
    spawnSync("git", ["-c", "core.hooksPath=/dev/null", ...words], {
      ...options,
      env: { ...inertEnvironment(filters), ...place },
    });
  const filters = project === undefined ? undefined : run(LIST_FILTERS);
  const { error, stdout } = filters?.error ? filters : run(args, filters?.stdout);
  return error ? undefined : stdout;
}

export const pathsIn = (listed: string | undefined, folder: string): string[] | undefined =>
  listed?.split("\0").flatMap((name) => (name ? resolve(folder, name) : []));

/** The files that `git ls-files` lists, as absolute paths. Without `project`, no option may make it open one. */
export const gitFiles = (folder: string, args: readonly string[], project?: string): string[] | undefined =>
  pathsIn(askGit(folder, ["ls-files", "-z", ...args], project), folder);

/** The ignored files of each folder, kept until the analysis at hand yields. */
const ignored = new Map<string, Set<string>>();

/** Asked in the file's own folder, since it may belong to a submodule. */
export function isIgnored(file: string): boolean {
  const folder = dirname(file);
  if (ignored.size === 0) queueMicrotask(() => ignored.clear());
  if (!ignored.has(folder))
    ignored.set(folder, new Set(gitFiles(folder, ["--others", "--ignored", "--exclude-standard", "--", ":(glob)*"])));
  return ignored.get(folder)?.has(file) === true;
}
