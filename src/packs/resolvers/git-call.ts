/**
 * The facts about one call of the git server. A repository has the label of its folder, of those inside it, and of the
 * folder that holds its history.
 */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve as normalise } from "node:path";
import { promisify } from "node:util";
import type { Args, Resolver, ResolverContext } from "../../kernel/port.ts";
import { Folders, isPlainPath, type LocalFile, summarise } from "../folders.ts";
import { inertEnvironment, LIST_FILTERS } from "../inert-git.ts";
import { isInside, list } from "../paths.ts";
import { texts } from "../settings.ts";

const REVISIONS = ["target", "revision", "branch_name", "base_branch", "contains", "not_contains"];

/** The server opens such a folder too. Its files, which any context may write, can point at any other repository. */
const isGitsOwn = (folder: string): boolean =>
  existsSync(join(folder, "HEAD")) && ["objects", "commondir"].some((name) => existsSync(join(folder, name)));

/** The paths that git prints. None if this is no work tree, which the server refuses; any other failure throws. */
async function pathsFrom(root: string, args: string[], separator: string, signal: AbortSignal): Promise<string[]> {
  if (!existsSync(join(root, ".git"))) return [];
  const options = { cwd: root, signal, maxBuffer: 64_000_000 };
  const run = (words: string[], filters?: string) =>
    promisify(execFile)("git", words, { ...options, env: inertEnvironment(filters) });
  const filters = await run(LIST_FILTERS).catch((error: { code?: unknown }) => {
    if (error.code !== 1) throw error;
  });
  const { stdout } = await run(args, filters?.stdout);
  return stdout.split(separator).flatMap((path) => (path ? normalise(root, path) : []));
}

/** Whether these files hold one that is closed to some who read the history. */
async function exposes(history: LocalFile, staged: () => Promise<LocalFile[]>): Promise<boolean> {
  if (history.audience !== "public" && history.audience !== "shared") return false;
  return (await staged()).some(({ audience }) => audience !== "public" && audience !== history.audience);
}

async function factsOf(args: Args, context: ResolverContext) {
  const folders = new Folders(context);
  const [given = ""] = texts(args.repo_path);
  // The server expands variables in the path.
  const located = isPlainPath(given) && !/[$%]/.test(given);
  const repository = folders.file(located ? given : "/");
  const root = repository.path;
  const names = texts(args.files);
  const files = names.map((file) => folders.file(normalise(root, file)));
  // Git would take `--output=FILE` as an option, and `HEAD:FILE` as a file's content.
  const odd = REVISIONS.flatMap((name) => texts(args[name])).some((revision) => /^\s*-|:/.test(revision));
  const plain = located && !odd && !isGitsOwn(root) && files.every((file) => isInside(file.path, root));

  const ask = async (separator: string, ...words: string[]) =>
    plain ? pathsFrom(root, words, separator, context.signal) : [];
  const [common, hooks] = await ask("\n", "rev-parse", "--git-common-dir", "--git-path", "hooks");
  const history = folders.file(common ?? join(root, ".git"));
  const staged = async () => {
    const changed = await ask("\0", "ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", ...names);
    return [...files, ...changed.map((path) => folders.file(path))];
  };
  // The server's library may look in the usual folder, wherever git's settings put the hooks.
  const installed = [join(history.path, "hooks"), ...texts(hooks)].flatMap(list);
  return {
    ...summarise([repository, history, ...folders.listedBelow(root)], [repository, history, ...files]),
    reads: [root, history.path],
    history: history.path,
    plain,
    holdsGuard: folders.holdsOwn(root),
    exposes: names.length > 0 && (await exposes(history, staged)),
    hooks: installed.some(({ name }) => !name.endsWith(".sample")) ? [root] : [],
  };
}

export const resolve: Resolver = (keys: { args: Args }[], context) =>
  Promise.all(keys.map(({ args }) => factsOf(args, context)));
