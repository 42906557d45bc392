/**
 * A conversation's commands have a `/tmp` and caches of their own. The host's file tools use the real `/tmp`, so a file
 * that a command line names there is carried across, with its label.
 */
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Label } from "../../core/label.ts";
import { isTrusted } from "../hooks/calls.ts";
import type { Confinement } from "./confinement.ts";

const MAX_BYTES = 100_000_000;

export const namedInTmp = (line: string): string[] => [
  ...new Set(line.match(/(?<![\w./])\/tmp\/\w[\w.-]*(?![\w./-])/g)),
];

/** Nothing unless it is a plain file, and newer than the other. A command can put a link or a pipe under either name. */
function newer(path: string, other: string): Buffer | undefined {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const [stat, old] = [fstatSync(fd), lstatSync(other, { throwIfNoEntry: false })];
  const isWanted =
    stat.isFile() &&
    stat.size < MAX_BYTES &&
    (!old || (old.isFile() && old.uid === stat.uid && stat.mtimeMs > old.mtimeMs));
  const bytes = isWanted ? readFileSync(fd) : undefined;
  closeSync(fd);
  return bytes;
}

export async function carry(
  confinement: Confinement,
  way: "reads" | "writes",
  paths: readonly string[],
  temporary: string,
): Promise<void> {
  for (const real of paths) {
    const [from, to] =
      way === "reads" ? [real, join(temporary, basename(real))] : [join(temporary, basename(real)), real];
    const bytes = newer(from, to);
    if (!bytes || typeof (await confinement.admit("files", { [way]: [real] })) === "string") continue;
    rmSync(to, { force: true });
    writeFileSync(to, bytes, { flag: "wx", mode: 0o600 });
  }
}

/** Caches take no label, so only conversations with one and the same label may share them. */
export function cacheFor(
  { conversation: { port, project } }: Confinement,
  label: Label,
  state: string,
  temporary: string,
): string {
  if (label.restrictions.length > 0) return `${temporary}-cache`;
  return join(state, "exec", "caches", port.kernel.digest(`${isTrusted(label)} ${project}`).replace(/\W/g, ""));
}

/** Frees the name at once. A cache is large, and some tools make theirs read-only. */
export function discard(folder: string): void {
  if (!existsSync(folder)) return;
  const old = join(dirname(folder), randomUUID());
  renameSync(folder, old);
  spawn("sh", ["-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', old], { stdio: "ignore" });
}
