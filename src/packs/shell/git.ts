/** git: what each subcommand reads, rewrites and sends. An alias, a setting or an option that is not listed is unknown. */
import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { holdsToken } from "../credentials.ts";
import { classifyPath, list, realPath } from "../paths.ts";
import { newCommitsOf } from "./pushes.ts";
import { askGit, gitFiles, historyOf, isOwnRepository, originOf, pathsIn, repositoryOf } from "./repository.ts";
import { readTree } from "./search.ts";
import { isKnown, REVISION, UNKNOWN } from "./unknown.ts";
import { type Given, type Invocation, lookUp, type Rule, type Table } from "./usage.ts";

const UNTRACKED = ["--others", "--exclude-standard"];

const rootOf = ({ cwd }: Invocation): string => repositoryOf(cwd) ?? cwd;
const settingsOf = ({ cwd }: Invocation): string => join(historyOf(cwd) ?? join(cwd, ".git"), "config");
const configure = (call: Invocation): void => void call.effects.write(settingsOf(call), call.cwd);
/** Git notes there which branch follows which. */
export const track = (call: Invocation): void => void call.effects.touches.add(settingsOf(call));

const commits = ({ cwd, effects }: Invocation): void => void effects.commits.add(newCommitsOf(cwd));
/** The address of a remote may hold a password. */
const showsSettings = (call: Invocation): void =>
  void (call.effects.isSecret(settingsOf(call)) && call.effects.take("secret", settingsOf(call)));

const HISTORY = "old versions of the project's files";
const PATCH = "-p -u -U --patch --unified";
const SUMMARY = "-s --stat --shortstat --numstat --name-only --name-status --no-patch --quiet";

/** Asks git itself which files a patch would show, and whether an old version of one holds a token. */
const show: Rule = ({ name, args, cwd, effects }, { operands, has }) => {
  const words = operands.map((word) => word.replace(REVISION, "HEAD"));
  const files = words.filter((word) => /:|^\/|(^|\/)\.\.(\/|$)/.test(word));
  const summary = !has(PATCH) && (name === "log" || has(SUMMARY));
  if (summary && name !== "show" && files.length === 0) return;
  // `REVISION:PATH` is a file, and so is a path that leaves the work tree.
  for (const word of files) {
    if (word.includes(":")) effects.read(word.slice(word.indexOf(":") + 1), cwd);
    else readTree(effects, word, cwd);
  }
  if (args.includes("--")) words.splice(words.length - args.slice(args.indexOf("--") + 1).length, 0, "--");
  const options = [
    name,
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=all",
    "--format=",
    ...(has("--cached --staged") ? ["--cached"] : []),
  ];
  const ask = (...more: string[]) =>
    name === "log" ? undefined : askGit(cwd, [...options, ...more, ...words], effects.workspace.project);
  // The whole history may hold a secret that was committed by mistake, in any form.
  const patch = ask(...(summary ? ["--no-patch"] : []));
  // So may a file that is named only by its hash, which git prints whatever the options.
  const isUnnamed = patch?.trim() && !/^(diff|tag|tree) /m.test(patch) && files.length === 0;
  if (patch === undefined || isUnnamed || holdsToken(patch)) effects.take("unsure", HISTORY);
  const names = patch && !words.join().includes(":") ? ask("--name-only", "--no-renames", "--no-relative", "-z") : "";
  for (const file of pathsIn(names, repositoryOf(cwd) ?? cwd) ?? []) effects.read(file, cwd);
};

/** The files among these paths that git would act on. */
const affected = ({ cwd, effects }: Invocation, which: readonly string[], paths: readonly string[]): string[] =>
  gitFiles(cwd, ["--modified", ...which, "--", ...(paths.length > 0 ? paths : [":/"])], effects.workspace.project) ?? [
    UNKNOWN,
  ];

/** Staging moves data into the repository, from where a later push takes it. */
function stage(call: Invocation, which: readonly string[], paths: readonly string[]): void {
  for (const file of affected(call, which, paths)) call.effects.read(file, call.cwd);
  for (const path of paths) if (call.effects.isSecret(join(call.cwd, path))) call.effects.read(path, call.cwd);
  commits(call);
}

/** Throws away the changes to some files. That matters here only if one of them is the guard's. */
function discard(call: Invocation, which: readonly string[], paths: readonly string[] = []): false | undefined {
  const files = affected(call, which, paths);
  if (!files.every(isKnown)) return false;
  call.effects.guard ||= files.some((file) => classifyPath(file, call.cwd, call.effects.workspace.own).guard);
  return undefined;
}

function runsHooks(call: Invocation): void {
  const hooks = [
    join(settingsOf(call), "../hooks"),
    join(rootOf(call), ".husky"),
    call.effects.workspace.hooksFolder() ?? "",
  ].flatMap(list);
  call.effects.runs ||= hooks.some(({ name }) => !name.endsWith(".sample"));
}

const destroys = ({ name, args, effects }: Invocation): void =>
  void effects.irreversible.add(["git", name, ...args].join(" "));

const checkout: Rule = (call, { operands, has }) => {
  track(call);
  if (has("-f --force") && !call.args.slice(0, -1).includes("--") && discard(call, []) === false) return false;
  if (call.name === "switch" || has("-b -B") || (has("--staged") && !has("--worktree"))) return undefined;
  const paths = operands.filter((path) => path !== REVISION);
  for (const path of paths) if (path !== ".") call.effects.remove(path, call.cwd);
  return paths.length > 0 ? discard(call, [], paths) : undefined;
};

/** `origin` of the project's repository is its own remote; any other is a place that the command chose. */
function isOwnRemote(call: Invocation, remote = "origin"): boolean {
  const { name, args, cwd, effects } = call;
  effects.brokered.push(["git", name, ...args]);
  if (remote === "origin" && isOwnRepository(cwd, effects.workspace.project)) return true;
  effects.sendTo(remote === "origin" ? `origin of ${cwd}` : remote);
  return false;
}

/** Where a push that names no remote goes. Any checkout can make a branch follow another than `origin`. */
function followedRemote({ cwd }: Invocation): string {
  if (!isKnown(cwd) || !originOf(cwd)) return "origin";
  const format = "--format=%(if)%(HEAD)%(then)%(push:remotename)%(end)";
  return (askGit(cwd, ["for-each-ref", format, "refs/heads"]) ?? "a remote").trim() || "origin";
}

const push: Rule = (call, { operands: [remote = followedRemote(call), ...refs], has }) => {
  if (isOwnRemote(call, remote)) call.effects.places.add("project's remote");
  call.effects.push(call.cwd);
  // A pushed tag is how many projects publish.
  const forces = has("-f -d --force --force-with-lease --delete --tags --follow-tags");
  if (forces || refs.some((ref) => /^[+:]|refs\/tags\/|^v?\d+\.\d+/.test(ref))) destroys(call);
  runsHooks(call);
};

const fetch: Rule = (call, { operands: [remote, ...refs] }) => {
  const { effects } = call;
  // Anybody can open a pull request, and so write to these.
  const proposed = refs.some((ref) =>
    /(pull|merge-requests)\/|^(?!\+?refs\/(heads|tags)\/).*\*|^\+?[\da-f]{40}/.test(ref),
  );
  if (proposed) effects.receives.set("stranger", "a pull request, written by a stranger");
  if (!isOwnRemote(call, remote) || proposed) effects.bringsCode ||= call.name !== "ls-remote";
  if (/[:/]/.test(remote ?? "")) effects.receives.set("private", `the repository ${remote}`);
};

/** The person's own key may open a repository that is private. */
export const clone: Rule = ({ cwd, effects }, { operands: [url = "", folder = basename(url, ".git")] }) => {
  if (/^[./]/.test(url)) effects.read(url, cwd);
  else {
    effects.sendTo(url);
    effects.receives.set("private", `the repository ${url}`);
    effects.downloads = true;
  }
  effects.write(folder, cwd);
};

const config: Rule = (call, { operands: [key = "", value], has }) => {
  if (value === undefined || has("--get")) return /^(user|core|branch|remote)\./.test(key) && showsSettings(call);
  if (!/^user\.(name|email)$/.test(key)) return configure(call);
  // An author's name starts no program, but it is stored, and goes into each commit.
  call.effects.writes.add(settingsOf(call));
  return track(call) ?? commits(call);
};

const revision = (_: Invocation, { operands, has }: Given) =>
  operands.every((word) => /^\w[\w./~^@{}-]*$/.test(word)) && !has("--git-dir --git-common-dir --git-path")
    ? { text: REVISION }
    : {};

const REVISIONS = `-NUMBER -n= --max-count= --all --branches --remotes --since= --until= --after= --before= --author= --grep=
  --merges --no-merges --first-parent --ancestry-path --reverse --left-right --count --format? --pretty? --date= --oneline
  --graph --decorate? --abbrev-commit --color? --no-color text...`;

const SUBCOMMANDS: Table = {
  status: "[bsz] -u? --short --branch --porcelain? --ignored? --untracked-files? text...",
  "rev-list, shortlog, reflog show, cherry": `[esv] ${REVISIONS}`,
  reflog: "-NUMBER -n= --all --date= --oneline --format?",
  "ls-tree, show-ref, for-each-ref, check-ignore, name-rev, count-objects, fsck, version, init":
    "[dlqrtv] --name-only --heads --tags --full --format= --sort= --count= text...",
  "diff, log, show": [
    `[bipsuwM] -U? -S= -G= --unified? --patch --no-patch --stat? --shortstat --numstat --name-only --name-status --quiet
    --cached --staged --check --follow --word-diff --diff-filter= ${REVISIONS}`,
    show,
  ],
  blame: "[sw] -L= read...",
  grep: [
    "[cEFilnw] -A= -B= -C= text...",
    ({ cwd, effects }, { operands: [pattern = "", ...places] }) => {
      if (!places.every((path) => isKnown(path) && existsSync(join(cwd, path)))) effects.take("unsure", HISTORY);
      readTree(effects, places.some((path) => /\.\.|^[/:]/.test(path)) ? (repositoryOf(cwd) ?? cwd) : ".", cwd, {
        patterns: [pattern],
        except: [".git/"],
        skipsIgnored: true,
      });
    },
  ],
  "ls-files": [
    "[cdmos] --cached --others --modified --exclude-standard text...",
    ({ args, cwd }, { has }) => ({
      files: () =>
        (has("-d -m -s --modified") ? undefined : gitFiles(cwd, args))?.map((file) => relative(cwd, file)) ?? [UNKNOWN],
    }),
  ],
  "rev-parse --show-toplevel": ["", ({ cwd }) => ({ text: repositoryOf(cwd) ?? UNKNOWN })],
  "symbolic-ref": ["[q] --short text", revision],
  "rev-parse, merge-base, describe, branch --show-current": [
    "[q] --short? --abbrev-ref --verify --is-ancestor --tags --abbrev? --git-dir --git-common-dir --git-path= text...",
    revision,
  ],
  branch: [
    "[adDfmMrv] --all --list --merged --no-merged --contains --sort= --format= -u= --set-upstream-to= text...",
    (call, { has }) => (has("-u --set-upstream-to") ? configure(call) : track(call)),
  ],
  tag: [
    "[adfl] -m= --list --sort= --contains --points-at= text...",
    (call, { has }) => (has("-m") ? commits(call) : undefined),
  ],
  add: [
    "[Afuv] --all --force --update text...",
    (call, { operands, has }) =>
      stage(call, has("-u --update") ? [] : has("-f --force") ? ["--others"] : UNTRACKED, operands),
  ],
  commit: [
    "[anqs] -m= -F=read --message= --author= --fixup= --all --amend --no-edit --no-verify --allow-empty text...",
    (call, { operands, has }) => {
      if (has("-a --all") || operands.length > 0) stage(call, [], operands);
      // They may have been staged before the last push, which has then ended the label that staging left.
      const staged = askGit(call.cwd, ["diff", "--cached", "--name-only", "--no-relative", "--no-renames", "-z"]);
      for (const file of pathsIn(staged, rootOf(call)) ?? []) call.effects.reads.add(file);
      commits(call);
      runsHooks(call);
    },
  ],
  "merge, rebase, cherry-pick, revert": [
    "[n] -m= --onto= --abort --continue --skip --no-edit --no-commit --no-ff --ff-only --squash --autostash text...",
    (call, { has }) => (has("-m") ? commits(call) : undefined) ?? runsHooks(call),
  ],
  "checkout, switch, restore": [
    "[fqt] -b= -B= -c= --source= --force --track --detach --ours --theirs --staged --worktree text...",
    checkout,
  ],
  reset: [
    "[q] --soft --mixed --hard text...",
    (call, { has }) => (has("--hard") ? (destroys(call) ?? discard(call, [])) : undefined),
  ],
  clean: [
    "[dfnxX] text...",
    (call, { operands, has }) =>
      has("-n") ? undefined : (destroys(call) ?? discard(call, has("-x -X") ? ["--others"] : UNTRACKED, operands)),
  ],
  "stash list, stash pop, stash apply, stash drop": "[q] text",
  "stash, stash push": [
    "[qu] -m= --include-untracked text...",
    (call, { operands, has }) =>
      (operands.length === 0 || call.name !== "stash") &&
      discard(call, has("-u --include-untracked") ? UNTRACKED : [], operands),
  ],
  "rm --cached": "[fqr] text...",
  "rm, mv": ["ANY", ({ name, args, exec }) => exec([name, ...args])],
  "remote, remote get-url, remote -v": ["text", showsSettings],
  "remote add, remote set-url, remote rename, remote remove": ["text...", configure],
  config: ["--get --local text text", config],
  "worktree list, worktree prune": "--porcelain",
  "worktree add, worktree remove": ["[f] -b= --force --detach remove text", track],
  push: [
    "[dfnquv] --quiet --atomic --force-if-includes --set-upstream --force --force-with-lease? --delete --tags --follow-tags --no-verify --dry-run text...",
    push,
  ],
  "fetch, pull, ls-remote": [
    "[fpqv] --quiet --force --no-tags --unshallow --autostash --prune --tags --heads --all --depth= --rebase --no-rebase --ff-only --no-edit text...",
    fetch,
  ],
  clone: [
    "[q] -b= --branch= --depth= --single-branch text text",
    (call, given) => {
      call.effects.brokered.push(["git", "clone", ...call.args]);
      return clone(call, given);
    },
  ],
};

/** Git takes any folder with a `HEAD` for a repository, and obeys the settings beside it, which no name guards. */
const mayBeBare = (folder: string, written: ReadonlySet<string>): boolean =>
  !existsSync(join(folder, ".git")) &&
  dirname(folder) !== folder &&
  (existsSync(join(folder, "HEAD")) || written.has(join(folder, "HEAD")) || mayBeBare(dirname(folder), written));

export const GIT_PROGRAMS: Table = {
  git: [
    "[P] --no-pager --no-optional-locks -C= COMMAND",
    (call, { operands: [name = "version", ...args], values }) => {
      const folder = values("-C").reduce((from, to) => (isAbsolute(to) ? to : `${from}/${to}`), call.cwd);
      if (!isKnown(folder)) return false;
      const cwd = realPath(folder, "/");
      call.effects.locate(cwd);
      if (mayBeBare(cwd, call.effects.writes)) return false;
      // `git mv` and `git rm` hand on to programs that start from the shell's own folder.
      if (cwd !== realPath(call.cwd, "/") && /^(mv|rm)$/.test(name)) return false;
      return lookUp(SUBCOMMANDS, { ...call, name, args, cwd }) ?? false;
    },
  ],
};
