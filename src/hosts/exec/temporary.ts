/**
 * A conversation's commands have a `/tmp` and caches of their own. The host's file tools use the real `/tmp`, so a file
 * that a command line names there is carried across, with its label.
 */
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { BOTTOM, keyOf, type Label, label as unrestricted } from "../../core/label.ts";
import { isInside, realPath } from "../../packs/paths.ts";
import { isTrusted } from "../hooks/calls.ts";
import { copiesOfSecrets } from "../hooks/conversations.ts";
import type { Confinement } from "./confinement.ts";

const MAX_BYTES = 100_000_000;
/** Copies one folder to another, less the files that follow. */
const SEED = `to=$1; shift; cp -a --reflink=auto "$0" "$to.$$" || exit
for file; do chmod -f u+w "$to.$$/\${file%/*}"; rm -f "$to.$$/$file" || exit; done
mv -T "$to.$$" "$to"`;

export const namedInTmp = (line: string): string[] => [
  ...new Set(line.match(/(?<![\w./])\/tmp\/\w[\w.-]*(?![\w./-])/g)),
];

/** Nothing unless it is a plain file, and newer than the other. A command can put a link or a pipe under either name. */
function newer(path: string, other: string): Buffer | undefined {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  const [stat, old] = [fs.fstatSync(fd), fs.lstatSync(other, { throwIfNoEntry: false })];
  const isWanted =
    stat.isFile() &&
    stat.size < MAX_BYTES &&
    (!old || (old.isFile() && old.uid === stat.uid && stat.mtimeMs > old.mtimeMs));
  const bytes = isWanted ? fs.readFileSync(fd) : undefined;
  fs.closeSync(fd);
  return bytes;
}

/** `admit` gives a text if it refuses. */
export async function carry(
  way: "reads" | "writes",
  paths: readonly string[],
  temporary: string,
  admit: (paths: string[]) => Promise<unknown>,
): Promise<void> {
  for (const real of paths) {
    const [from, to] =
      way === "reads" ? [real, join(temporary, basename(real))] : [join(temporary, basename(real)), real];
    const bytes = newer(from, to);
    if (!bytes || typeof (await admit([real])) === "string") continue;
    fs.rmSync(to, { force: true });
    fs.writeFileSync(to, bytes, { flag: "wx", mode: 0o600 });
  }
}

/** Caches take no label, so only conversations with one and the same label share them. */
export function cacheFor({ conversation: { port, project } }: Confinement, label: Label): string {
  const name = JSON.stringify([project, isTrusted(label), label.restrictions.map(keyOf).sort()]);
  return join(realPath(port.kernel.files.state ?? "", "/"), "exec", "caches", port.kernel.digest(name));
}

/** A new cache starts as a copy of a cleaner one, since its conversation may no longer be let download anything. */
export async function openCache(confinement: Confinement): Promise<string> {
  const label = await confinement.label();
  const cache = cacheFor(confinement, label);
  const seed = [unrestricted(label.trust), BOTTOM].map((each) => cacheFor(confinement, each)).find(fs.existsSync);
  if (seed && !fs.existsSync(cache)) {
    const copies = (await copiesOfSecrets(confinement.conversation).get()) ?? [];
    const secrets = copies.filter((file) => isInside(file, seed)).map((file) => relative(seed, file));
    await new Promise((done) => execFile("sh", ["-c", SEED, seed, cache, ...secrets], done));
  }
  fs.mkdirSync(cache, { recursive: true });
  return cache;
}

/** Frees the name at once. A cache is large, and some tools make theirs read-only. */
export function discard(folder: string): void {
  if (!fs.existsSync(folder)) return;
  const old = join(dirname(folder), randomUUID());
  fs.renameSync(folder, old);
  spawn("sh", ["-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', old], { stdio: "ignore" });
}
