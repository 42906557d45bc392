/** The facts about one call of the filesystem server: which files it really reads, lists, writes or moves. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve as normalise } from "node:path";
import type { Resolver, ResolverContext } from "../../runtime/types.ts";
import { Folders, type LocalFile, summarise } from "../folders.ts";
import { entriesUnder, list } from "../paths.ts";
import { texts } from "../settings.ts";

type Key = Partial<Record<"reads" | "lists" | "writes" | "moves", unknown>>;

/** Where a name is missing, the server takes an entry that differs from it only in Unicode's normal form. */
function asSpeltOnDisk(path: string): string {
  if (existsSync(path) || dirname(path) === path) return path;
  const parent = asSpeltOnDisk(dirname(path));
  const name = basename(path);
  if (existsSync(join(parent, name))) return join(parent, name);
  return join(parent, list(parent).find((entry) => entry.name.normalize() === name.normalize())?.name ?? name);
}

/** The server removes `..` from the text before it follows any link, so the same is done here. */
function locate(path: string): string | undefined {
  const expanded = path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path;
  return isAbsolute(expanded) ? asSpeltOnDisk(normalise(expanded)) : undefined;
}

/** A moved folder takes all that is in it, and each entry gets a new name that may mean something. */
function moved(folders: Folders, from: LocalFile, to: LocalFile) {
  const entries = entriesUnder(from.path);
  const inside = (entries ?? []).map((path) => folders.file(path));
  return {
    possible: entries !== undefined && !folders.holdsOwn(from.path) && !folders.holdsOwn(to.path),
    taken: [from, ...inside, ...folders.listedBelow(from.path)],
    made: (entries ?? []).map((path) => folders.file(to.path + path.slice(from.path.length))),
  };
}

function factsOf(key: Key, context: ResolverContext) {
  const folders = new Folders(context);
  let located = true;
  const files = (paths: unknown): LocalFile[] =>
    texts(paths).map((path) => {
      const absolute = locate(path);
      located &&= absolute !== undefined;
      return folders.file(absolute ?? "/");
    });
  const [reads, lists, writes, moves] = [files(key.reads), files(key.lists), files(key.writes), files(key.moves)];
  const move = located && moves[0] && writes[0] ? moved(folders, moves[0], writes[0]) : undefined;
  // A listing shows names, and the name of a secret file is no secret.
  const below = lists.flatMap(({ path }) => folders.listedBelow(path)).filter(({ audience }) => audience !== "secret");
  const facts = summarise([...reads, ...lists, ...below, ...(move?.taken ?? [])], [...writes, ...(move?.made ?? [])]);
  const removed = (move?.taken ?? []).filter((file) => file.instructions || file.audience === "secret");
  return {
    ...facts,
    located,
    leavesGuard: facts.leavesGuard && move?.possible !== false,
    sensitive: [...facts.sensitive, ...removed.map(({ path }) => path)],
    reads: [...reads, ...lists, ...moves].map(({ path }) => path),
    writes: writes.map(({ path }) => path),
  };
}

export const resolve: Resolver = (keys: Key[], context) => keys.map((key) => factsOf(key, context));
