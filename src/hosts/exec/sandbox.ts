/** Turns rights into a command line for bubblewrap. The sandbox library lays out the mounts and the system call filter. */
import { readlinkSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { MayflowError } from "../../core/errors.ts";
import { smallText, unlessRefused } from "../../packs/paths.ts";
import { wordsOf } from "./channel.ts";

/** All are real paths. The deepest entry decides. */
export interface Rights {
  readonly readable: readonly string[];
  readonly writable: readonly string[];
  readonly readOnly: readonly string[];
  /** It may open Unix sockets, and so reach a server outside that has one among the files that it sees. */
  readonly hasSockets: boolean;
  readonly hidden: readonly string[];
  /** Files that are shown in the place of others. */
  readonly standIns: readonly { realPath: string; fakePath: string }[];
}

export const loadSandbox = () => import("@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js");

/**
 * The library also protects some names under our working folder, with placeholder files that break `git add -A`. The
 * supervisor works in a folder that is not writable inside, so it adds none, and with no ripgrep it does not look.
 */
async function wrap(command: string, rights: Rights): Promise<string[]> {
  const { wrapCommandWithSandboxLinux } = await loadSandbox();
  const words = wordsOf(
    await wrapCommandWithSandboxLinux({
      command,
      needsNetworkRestriction: false,
      readConfig: { denyOnly: [...rights.hidden], allowWithinDeny: [...rights.readable] },
      writeConfig: { allowOnly: [...rights.writable], denyWithinAllow: [...rights.readOnly] },
      maskedFileBinds: [...rights.standIns],
      ripgrepConfig: { command: "" },
      allowAllUnixSockets: rights.hasSockets,
    }),
  );
  // Past 128 KB the library moves the mounts to a file, where they could not be amended.
  if (words[0] !== "bwrap") throw new MayflowError("limit", "The project has too many secret and instruction files.");
  if (!rights.hasSockets && !words.at(-1)?.includes("apply-seccomp"))
    throw new MayflowError("not_confined", `The sandbox library has no system call filter for ${process.arch}.`);
  return words;
}

/** For a command. `temporary` becomes its `/tmp`. The caller must start it in the conversation's network namespace. */
export async function confined(command: string, rights: Rights, temporary: string, cwd: string): Promise<string[]> {
  const words = await wrap(command, rights);
  // A command could swap a folder above one of our mounts for a link, unless that folder is a mount itself.
  const tops = [...rights.readable, ...rights.writable, ...rights.hidden].flatMap(
    (path) => /^\/tmp\/[^/]+(?=\/)/.exec(path) ?? [],
  );
  const at = words.findIndex((word, i) => word === "--tmpfs" && words[i + 1] === "/tmp");
  if (at < 0) throw new MayflowError("not_confined", "/tmp is not a plain folder.");
  words.splice(at, 2, "--bind", temporary, "/tmp", ...[...new Set(tops)].flatMap((top) => ["--tmpfs", top]));
  // A hidden folder is an empty one in memory. A file that was moved there would be lost, so writing there must fail.
  const empty = words.filter((path, i) => words[i - 1] === "--tmpfs" && !rights.writable.includes(path));
  words.splice(words.lastIndexOf("--dev"), 0, ...empty.flatMap((path) => ["--remount-ro", path]), "--chdir", cwd);
  return words;
}

/**
 * For git and `gh`, which get the network and the person's credentials. They work in folders where a command may have
 * left links, so the files that they reach are still bounded.
 */
export async function bounded(argv: readonly string[], rights: Rights, cwd: string): Promise<string[]> {
  const words = await wrap("true", rights);
  return [...words.slice(0, words.lastIndexOf("--")), "--chdir", cwd, "--", ...argv];
}

/** The file in a command's folder where bubblewrap names the sandbox's first process. */
export const infoIn = (folder: string): string => `${folder}/sandbox.json`;

/** A sandbox outlives bubblewrap for a moment. Its first process is the last to end, and then nothing can write. */
export async function endSandbox(folder: string): Promise<void> {
  const [, pid, namespace] = /"child-pid": (\d+).*"pid-namespace": (\d+)/s.exec(smallText(infoIn(folder)) ?? "") ?? [];
  const isThere = () =>
    readlinkSync(`/proc/${pid}/ns/pid`) === `pid:[${namespace}]` &&
    /^State:\t[^ZX]/m.test(smallText(`/proc/${pid}/status`) ?? "");
  while (unlessRefused(() => isThere() && process.kill(Number(pid), "SIGKILL"))) await setTimeout(1);
}
