/** The facts about one call of the filesystem server: which files it really reads, lists, writes or moves. */

import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve as normalise } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import type { Resolver, ResolverContext } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { Folders, isSensitive, type LocalFile, summarise } from "../folders.ts";
import { entriesUnder, expandHome, isFolder, isInside, list } from "../paths.ts";
import { texts } from "../settings.ts";
import { withCommits } from "../shell/pushes.ts";

const MAX_MOVED = 50_000;

type Key = Partial<Record<"reads" | "lists" | "writes" | "moves", unknown>>;

/** Where a name is missing, the server takes an entry that differs from it only in Unicode's normal form. */
function asSpeltOnDisk(path: string): string {
  if (existsSync(path) || dirname(path) === path) return path;
  const parent = asSpeltOnDisk(dirname(path));
  const name = basename(path);
  if (existsSync(join(parent, name))) return join(parent, name);
  return join(parent, list(parent).find((entry) => entry.name.normalize() === name.normalize())?.name ?? name);
}

/** The server's folders, in its order. They are asked for each time, since a client's roots replace them. */
async function allowedFolders({ callTool }: ResolverContext): Promise<string[]> {
  const answer = await callTool("list_allowed_directories", {}).catch(() => undefined);
  return String(own(answer, "content") ?? answer)
    .split("\n")
    .filter((line) => isAbsolute(line));
}

/**
 * As the server does: `..` is removed before any link is followed, and a relative path starts from the first allowed
 * folder from which it stays in one.
 */
function locate(path: string, allowed: readonly string[]): string | undefined {
  const candidates = allowed.map((folder) => normalise(folder, path));
  const within = candidates.find((candidate) => allowed.some((folder) => isInside(candidate, folder)));
  const absolute = isAbsolute(path) ? normalise(path) : (within ?? candidates[0]);
  return absolute && asSpeltOnDisk(absolute);
}

/** A moved folder takes all that is in it, and each entry gets a new name that may mean something. */
function moved(folders: Folders, from: LocalFile, to: LocalFile) {
  const entries = entriesUnder(from.path);
  if (!entries || entries.length > MAX_MOVED)
    throw new MayflowError("limit", "A folder of more than 50,000 entries is too large to check. Move it in parts.");
  return {
    possible: !folders.holdsOwn(from.path) && !folders.holdsOwn(to.path),
    taken: [from, ...entries.map((path) => folders.file(path)), ...folders.listedBelow(from.path)],
    made: entries.map((path) => folders.file(to.path + path.slice(from.path.length))),
  };
}

function factsOf(key: Key, context: ResolverContext, allowed: readonly string[]) {
  const folders = new Folders(context);
  let located = true;
  const files = (paths: unknown): LocalFile[] =>
    texts(paths).map((path) => {
      const absolute = locate(expandHome(path), allowed);
      located &&= absolute !== undefined;
      return folders.file(absolute ?? "/");
    });
  const [reads, lists, writes, moves] = [files(key.reads), files(key.lists), files(key.writes), files(key.moves)];
  const move = located && moves[0] && writes[0] ? moved(folders, moves[0], writes[0]) : undefined;
  // A listing shows only names. A secret file's own is no secret, and those in a secret folder are merely private.
  const below = lists
    .flatMap(({ path }) => folders.listedBelow(path))
    .filter(({ audience, path }) => audience !== "secret" || isFolder(path))
    .map((file) => ({ ...file, label: { ...file.label, sealed: false } }));
  const facts = summarise([...reads, ...lists, ...below, ...(move?.taken ?? [])], [...writes, ...(move?.made ?? [])]);
  const removed = (move?.taken ?? []).filter(isSensitive);
  return {
    ...facts,
    located,
    leavesGuard: facts.leavesGuard && move?.possible !== false,
    sensitive: [...facts.sensitive, ...removed.map(({ path }) => path)],
    reads: [...reads, ...lists, ...moves].flatMap(({ path }) => withCommits(path)),
    writes: writes.map(({ path }) => path),
  };
}

const hasRelative = (key: Key): boolean =>
  Object.values(key).some((paths) => texts(paths).some((path) => !isAbsolute(expandHome(path))));

export const resolve: Resolver = (keys: Key[], context) => {
  const answer = (allowed: readonly string[]) => keys.map((key) => factsOf(key, context, allowed));
  return keys.some(hasRelative) ? allowedFolders(context).then(answer) : answer([]);
};
