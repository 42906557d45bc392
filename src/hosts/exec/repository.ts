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
const TAKES_VALUE = /^(-[oj]|--(push-option|depth|deepen|shallow-since|shallow-exclude|jobs|filter|repo))$/;

const operandsOf = (args: readonly string[]): string[] =>
  args.filter((word, i) => i > 0 && !word.startsWith("-") && !TAKES_VALUE.test(args[i - 1] ?? ""));

/** The arguments of a push, less the one that `setUpstream` stands in for. */
export const withoutUpstream = (args: readonly string[]): string[] =>
  args
    .filter((word) => !/^(-u|--set-upstream)$/.test(word))
    .map((word) => word.replace(/^(-[fnqv]*)u([fnqv]*)$/, "$1$2"));

export class Repository {
  readonly #root: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(root: string, env: NodeJS.ProcessEnv) {
    this.#root = root;
    this.#env = env;
  }

  /** The folders are stated, so that git heeds no file that points elsewhere. A clone makes its own. */
  environment(allowsFiles = false, isClone = false): NodeJS.ProcessEnv {
    const [GIT_DIR, GIT_COMMON_DIR] = [ownGitFolder(this.#root), gitFolderOf(this.#root)];
    return {
      ...this.#env,
      ...(GIT_DIR && !isClone && { GIT_DIR, GIT_COMMON_DIR, GIT_WORK_TREE: this.#root }),
      GIT_CONFIG_PARAMETERS: INERT.map((setting) => `'${setting}'`).join(" "),
      GIT_ALLOW_PROTOCOL: `https:http:ssh:git${allowsFiles ? ":file" : ""}`,
      GIT_TERMINAL_PROMPT: "0",
      GH_PROMPT_DISABLED: "1",
    };
  }

  #git(...words: string[]) {
    return spawnSync("git", words, {
      cwd: this.#root,
      env: { ...this.environment(), GIT_ALLOW_PROTOCOL: "" },
      timeout: 20_000,
      maxBuffer: 500_000_000,
    });
  }

  #lines(...words: string[]): string[] {
    return String(this.#git(...words).stdout ?? "")
      .split("\n")
      .filter(Boolean);
  }

  /**
   * The folders of the remotes that lie on this machine. Nothing if the call needs no credential of the person's, since
   * it names no configured remote, or one that a command can write. It then runs inside.
   */
  localRemotesFor(args: readonly string[], writable: readonly string[]): string[] | undefined {
    const [named, configured] = [operandsOf(args)[0], this.#lines("remote")];
    if (configured.length === 0 || (named !== undefined && !configured.includes(named))) return undefined;
    const urls = (named === undefined ? configured : [named]).flatMap((remote) => [
      ...this.#lines("remote", "get-url", "--all", "--", remote),
      ...this.#lines("remote", "get-url", "--all", "--push", "--", remote),
    ]);
    const folders = urls.flatMap((url) =>
      url.startsWith("file://") || !/^[^/]*:/.test(url) ? realPath(url.replace("file://", ""), this.#root) : [],
    );
    return folders.some((folder) => isAmong(folder, writable)) ? undefined : folders;
  }

  /** The `.git` of each repository that the index lists. */
  nested(): string[] {
    const entries = String(this.#git("ls-files", "--stage", "-z").stdout ?? "").split("\0");
    return entries
      .filter((entry) => entry.startsWith("160000 "))
      .map((entry) => join(this.#root, entry.replace(/^.*?\t/, ""), ".git"));
  }

  hasLinks(): boolean {
    const folder = gitFolderOf(this.#root);
    return (
      folder !== undefined &&
      String(spawnSync("find", [folder, "-name", "hooks", "-prune", "-o", "-type", "l", "-print", "-quit"]).stdout) !==
        ""
    );
  }

  /** The messages and changes of the commits that a push would send. */
  unpushed(args: readonly string[]): Buffer {
    const sources = operandsOf(args)
      .slice(1)
      .map((refspec) => refspec.replace(/^\+|:.*/g, ""))
      .filter((name) => /^\w[^*]*$/.test(name));
    const every = args.some((word) => /^--(all|branches|mirror|tags)$|\*/.test(word)) ? ["--branches", "--tags"] : [];
    const plain = [
      "--patch",
      "--text",
      "--cc",
      "--no-ext-diff",
      "--no-textconv",
      "--no-show-signature",
      "--format=%B",
      "--ignore-missing",
    ];
    const { stdout, error } = this.#git(
      "log",
      ...plain,
      ...(sources.length > 0 ? sources : ["HEAD"]),
      ...every,
      "--not",
      "--remotes",
      "--",
    );
    if (error)
      throw new MayflowError("limit", "The push is too large to search for secrets. Ask the person to run it.");
    return stdout;
  }

  /** As `push -u` would, but in place: git replaces the file, and running commands would lose the mount that protects it. */
  setUpstream(args: readonly string[], draft: string): void {
    const [remote = "origin", ...refspecs] = operandsOf(args);
    const file = join(gitFolderOf(this.#root) as string, "config");
    copyFileSync(file, draft);
    for (const refspec of refspecs.length > 0 ? refspecs : ["HEAD"]) {
      const [source = "", target] = refspec.replace(/^\+/, "").split(":");
      const [, branch] =
        /^refs\/heads\/(.+)/.exec(this.#lines("rev-parse", "--symbolic-full-name", source)[0] ?? "") ?? [];
      if (!branch) continue;
      this.#git("config", "--file", draft, `branch.${branch}.remote`, remote);
      this.#git(
        "config",
        "--file",
        draft,
        `branch.${branch}.merge`,
        `refs/heads/${(target ?? branch).replace(/^refs\/heads\//, "")}`,
      );
    }
    writeFileSync(file, readFileSync(draft), { flag: "r+" });
  }
}
