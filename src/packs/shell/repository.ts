/** Facts about the git repository around a folder. */
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { inertEnvironment, LIST_FILTERS } from "../inert-git.ts";
import { entriesUnder, isInside, realPath, smallText } from "../paths.ts";
import { isKnown } from "./unknown.ts";

/** The top of the work tree that holds a folder. */
export function repositoryOf(folder: string): string | undefined {
  if (!isKnown(folder)) return undefined;
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/** Whether git, run in this folder, would work on the project's repository or on one of its work trees. */
export function isOwnRepository(folder: string, project: string): boolean {
  if (!isKnown(folder)) return false;
  const real = realPath(folder, project);
  const [root, own] = [repositoryOf(real), repositoryOf(project)];
  // A folder that does not exist yet may be a repository by the time git runs in it.
  if (root === own) return real === project || (isInside(real, own ?? project) && existsSync(real));
  const link = root && smallText(join(root, ".git"))?.replace("gitdir:", "").trim();
  if (!root || !own || !link) return false;
  return isInside(resolve(root, link), join(own, ".git", "worktrees"));
}

const NAMES_ONLY = /^(--(cached|others|exclude-standard)?$|[^-])/;

/** The names that a subcommand lists; nothing if git cannot say. It runs none of the repository's code. */
function listed(folder: string, subcommand: string, args: readonly string[]): string[] | undefined {
  if (!args.every(isKnown) || !repositoryOf(folder)) return undefined;
  // Few calls need this module, and it is slow to load.
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const options = { cwd: folder, encoding: "utf8", timeout: 2000, maxBuffer: 64_000_000 } as const;
  const run = (words: string[], filters?: string) =>
    spawnSync("git", words, { ...options, env: inertEnvironment(filters) });
  // A search asks many times for mere names, for which git opens no file.
  const filters =
    subcommand === "ls-files" && args.every((arg) => NAMES_ONLY.test(arg)) ? undefined : run(LIST_FILTERS);
  if (filters?.error) return undefined;
  const { status, stdout } = run([subcommand, "-z", ...args], filters?.stdout);
  return status === 0 ? stdout.split("\0").filter(Boolean) : undefined;
}

/** The files that `git ls-files` lists, as absolute paths. */
export const gitFiles = (folder: string, args: readonly string[]): string[] | undefined =>
  listed(folder, "ls-files", args)?.map((file) => resolve(folder, file));

/** The files among these paths whose changes are staged. */
export function stagedFiles(folder: string, paths: readonly string[]): string[] | undefined {
  const names = listed(folder, "diff", ["--cached", "--name-only", "--no-relative", "--no-renames", "--", ...paths]);
  return names?.map((name) => join(repositoryOf(folder) ?? folder, name));
}

/**
 * A name for the commits that a repository has not pushed yet. It changes with each push, which either passed the
 * check of those commits' label or was a person's own, so that one labelled commit does not weigh on all later ones.
 */
export function unpushedWork(root: string): string {
  if (!isKnown(root)) return "unknown";
  const logs = entriesUnder(join(root, ".git", "logs", "refs", "remotes")) ?? [];
  const lines = logs.flatMap((log) => smallText(log)?.split("\n") ?? []);
  const pushed = lines
    .filter((line) => line.endsWith("\tupdate by push"))
    .map((line) => Number(line.split(" ").at(-4)));
  return `${encodeURIComponent(root)} since ${pushed.reduce((a, b) => Math.max(a, b), 0)}`;
}
