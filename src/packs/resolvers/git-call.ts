/** The facts about one call of the git server. A repository has the label of its folder, and of those inside it. */
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve as normalise } from "node:path";
import type { Args, Resolver, ResolverContext } from "../../runtime/types.ts";
import { Folders, isPlainPath, summarise } from "../folders.ts";
import { isInside, list } from "../paths.ts";
import { texts } from "../settings.ts";

const REVISIONS = ["target", "revision", "branch_name", "base_branch", "contains", "not_contains"];

function hooksOf(root: string): string[] {
  const installed = list(join(root, ".git/hooks")).filter(({ name }) => !name.endsWith(".sample"));
  return installed.length > 0 || existsSync(join(root, ".husky")) ? [root] : [];
}

function factsOf(args: Args, context: ResolverContext) {
  const folders = new Folders(context);
  const [given = ""] = texts(args.repo_path);
  // The server expands variables in the path, and takes a `.git` folder for its working tree.
  const located = isPlainPath(given) && !/[$%]/.test(given);
  const { path } = folders.file(located ? given : "/");
  const repository = folders.file(basename(path) === ".git" ? dirname(path) : path);
  const root = repository.path;
  const files = texts(args.files).map((file) => folders.file(normalise(root, file)));
  // Git would take `--output=FILE` as an option, and `HEAD:FILE` as a file's content.
  const odd = REVISIONS.flatMap((name) => texts(args[name])).some((revision) => /^\s*-|:/.test(revision));
  return {
    ...summarise([repository, ...folders.listedBelow(root)], [repository, ...files]),
    root,
    plain: located && !odd && files.every((file) => isInside(file.path, root)),
    holdsGuard: folders.holdsOwn(root),
    hooks: hooksOf(root),
  };
}

export const resolve: Resolver = (keys: { args: Args }[], context) => keys.map(({ args }) => factsOf(args, context));
