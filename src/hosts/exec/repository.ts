/** The project's repository, as the broker uses it from outside the sandbox. Only its settings can be trusted. */
import { spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { realPath } from "../../packs/paths.ts";
import { gitFolderOf, isAmong, ownGitFolder } from "./worktrees.ts";

/** Each of these would run a program from the project, or enter a repository that a command has made. */
const INERT = `core.hooksPath=/dev/null core.fsmonitor=false gc.auto=0 maintenance.auto=false submodule.recurse=false
  fetch.recurseSubmodules=no push.recurseSubmodules=no diff.ignoreSubmodules=all`.split(/\s+/);
const PLAIN_LOG =
  "log --patch --text --cc --no-ext-diff --no-textconv --no-show-signature --format=%B --ignore-missing".split(" ");
const TAKES_VALUE = /^(-[oj]|--(push-option|depth|deepen|shallow-since|shallow-exclude|jobs|filter|repo))$/;

const operandsOf = (args: readonly string[]): string[] =>
  args.filter((word, i) => i > 0 && !word.startsWith("-") && !TAKES_VALUE.test(args[i - 1] ?? ""));

/** The arguments of a push, less the one that `setUpstream` stands in for. */
export const withoutUpstream = (args: readonly string[]): string[] =>
  args
    .filter((word) => !/^(-u|--set-upstream)$/.test(word))
    .map((word) => word.replace(/^(-[fnqv]*)u([fnqv]*)$/, "$1$2"));

/** The folders are stated, so that git heeds no file that points elsewhere. A clone makes its own. */
export function gitEnvironment(root: string, env: NodeJS.ProcessEnv, isClone = false): NodeJS.ProcessEnv {
  const [GIT_DIR, GIT_COMMON_DIR] = [ownGitFolder(root), gitFolderOf(root)];
  return {
    ...env,
    ...(GIT_DIR && !isClone && { GIT_DIR, GIT_COMMON_DIR, GIT_WORK_TREE: root }),
    GIT_CONFIG_PARAMETERS: INERT.map((setting) => `'${setting}'`).join(" "),
    GIT_ALLOW_PROTOCOL: "",
    GIT_TERMINAL_PROMPT: "0",
    GH_PROMPT_DISABLED: "1",
  };
}

export function repositoryAt(root: string, env: NodeJS.ProcessEnv) {
  const options = { cwd: root, env: gitEnvironment(root, env), timeout: 20_000, maxBuffer: 500_000_000 };
  const git = (...words: string[]) => spawnSync("git", words, options);
  const lines = (...words: string[]): string[] => String(git(...words).stdout ?? "").match(/[^\n]+/g) ?? [];

  /**
   * The folders of the remotes that lie on this machine. Nothing if the call needs no credential of the person's, since
   * it names no configured remote, or one that a command can write. It then runs inside.
   */
  function localRemotesFor(args: readonly string[], writable: readonly string[]): string[] | undefined {
    // After an option of git's own, such as `-C`, the words would not mean to git what they mean here.
    if (!/^(push|fetch|ls-remote)$/.test(args[0] ?? "")) return undefined;
    const [named, configured] = [operandsOf(args)[0], lines("remote")];
    if (configured.length === 0 || (named !== undefined && !configured.includes(named))) return undefined;
    const urls = (named === undefined ? configured : [named]).flatMap((remote) => [
      ...lines("remote", "get-url", "--all", "--", remote),
      ...lines("remote", "get-url", "--all", "--push", "--", remote),
    ]);
    const folders = urls.flatMap((url) =>
      url.startsWith("file://") || !/^[^/]*:/.test(url) ? realPath(url.replace("file://", ""), root) : [],
    );
    return folders.some((folder) => isAmong(folder, writable)) ? undefined : folders;
  }

  /** The `.git` of each repository that the index lists. */
  function nested(): string[] {
    const entries = String(git("ls-files", "--stage", "-z").stdout ?? "").split("\0");
    return entries
      .filter((entry) => entry.startsWith("160000 "))
      .map((entry) => join(root, entry.replace(/^.*?\t/, ""), ".git"));
  }

  function hasLinks(): boolean {
    const folder = gitFolderOf(root);
    const test = ["-name", "hooks", "-prune", "-o", "-type", "l", "-print", "-quit"];
    return folder !== undefined && String(spawnSync("find", [folder, ...test]).stdout) !== "";
  }

  /** The messages and changes of the commits that a push would send. */
  function unpushed(args: readonly string[]): Buffer {
    const named = operandsOf(args).flatMap((refspec, i) => (i > 0 ? refspec.replace(/^\+|:.*/g, "") : []));
    const sources = named.filter((name) => /^\w[^*]*$/.test(name));
    const every = args.some((word) => /^--(all|branches|mirror|tags)$|\*/.test(word)) ? ["--branches", "--tags"] : [];
    const commits = [...(sources.length > 0 ? sources : ["HEAD"]), ...every, "--not", "--remotes", "--"];
    const { stdout, error } = git(...PLAIN_LOG, ...commits);
    if (error)
      throw new MayflowError("limit", "The push is too large to search for secrets. Ask the person to run it.");
    return stdout;
  }

  /** As `push -u` would, but in place: git replaces the file, and running commands would lose the mount that protects it. */
  function setUpstream(args: readonly string[], draft: string): void {
    const [remote = "origin", ...refspecs] = operandsOf(args);
    const file = join(gitFolderOf(root) as string, "config");
    copyFileSync(file, draft);
    for (const refspec of refspecs.length > 0 ? refspecs : ["HEAD"]) {
      const [source = "", target] = refspec.replace(/^\+/, "").split(":");
      const branch = /^refs\/heads\/(.+)/.exec(lines("rev-parse", "--symbolic-full-name", source)[0] ?? "")?.[1];
      if (!branch) continue;
      const merge = `refs/heads/${(target ?? branch).replace(/^refs\/heads\//, "")}`;
      git("config", "--file", draft, `branch.${branch}.remote`, remote);
      git("config", "--file", draft, `branch.${branch}.merge`, merge);
    }
    writeFileSync(file, readFileSync(draft), { flag: "r+" });
  }

  return { localRemotesFor, nested, hasLinks, unpushed, setUpstream };
}
