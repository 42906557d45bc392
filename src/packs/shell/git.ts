/** git: what each subcommand reads, rewrites and sends. An alias or an unlisted subcommand is not understood. */
import { existsSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { classifyPath, list, realPath } from "../paths.ts";
import { isSecretName } from "../well-known.ts";
import { type Invocation, Options, opaque, type Program, type Programs, programNamed } from "./invocation.ts";
import { gitFiles, isOwnRepository, repositoryOf, stagedFiles, unpushedWork } from "./repository.ts";
import { readTree } from "./search.ts";
import { isKnown, REVISION, UNKNOWN } from "./unknown.ts";

const UNTRACKED = ["--others", "--exclude-standard"];
/** Options, of one subcommand or another, that run a command or write a file. */
const ESCAPES =
  "--exec --upload-pack --receive-pack --output --open-files-in-pager --config --template --pathspec-from-file";

const rootOf = ({ cwd }: Invocation): string => (isKnown(cwd) && repositoryOf(realPath(".", cwd))) || cwd;

/** There git should be able to list files. Where it is too slow to, the command itself may still work. */
const isInRepository = ({ cwd }: Invocation): boolean => isKnown(cwd) && repositoryOf(realPath(".", cwd)) !== undefined;

/** Uncommitted changes may be a secret's, or have been written under a label. */
function readChanges(call: Invocation, options: Options): void {
  const { effects, cwd } = call;
  if (
    options.has("--stat --name-only --name-status") &&
    !options.has("-p -u -U --patch --unified --patch-with-stat --patch-with-raw")
  )
    return;
  const paths = options.operands.filter((path) => isKnown(path + cwd) && existsSync(realPath(path, cwd)));
  const revisions = options.operands.filter((word) => !paths.includes(word));
  if (revisions.some((word) => /\.\.(?!\/)/.test(word))) return;
  const [where, cached] = [paths.length > 0 ? paths : [":/"], options.has("--cached --staged")];
  const unstaged = cached ? [] : gitFiles(cwd, ["--modified", "--", ...where]);
  const staged = cached || revisions.length > 0 ? stagedFiles(cwd, where) : [];
  if (unstaged && staged) for (const file of [...unstaged, ...staged]) effects.read(file, cwd);
  else if (isInRepository(call))
    for (const path of paths.length > 0 ? paths : [rootOf(call)]) readTree(effects, path, cwd);
}

/** Prints files or their history, also as `REVISION:PATH`. */
const show: Program = (call) => {
  const { name, args, cwd, effects } = call;
  const options = new Options(args, "-n -S -G -e --grep --author --since --until");
  for (const operand of [...options.operands, ...options.values("--contents")]) {
    const path = operand.slice(operand.indexOf(":") + 1);
    if (options.has("--no-index")) readTree(effects, path, cwd);
    else if (isKnown(path + cwd) && (path !== operand || existsSync(realPath(path, cwd)))) effects.read(path, cwd);
  }
  if (name === "grep") {
    const patterns = options.has("-v -f --invert-match --not")
      ? undefined
      : [...options.values("-e"), ...options.operands.slice(0, 1)];
    readTree(effects, ".", cwd, { patterns, skipsIgnored: !options.has("--no-index --no-exclude-standard") });
    effects.opaque ||= options.has("-O");
  }
  if (name === "diff") readChanges(call, options);
};

/** Staging moves data into the repository, from where a later push takes it. */
function stage(call: Invocation, which: readonly string[], paths: readonly string[]): void {
  const { cwd, effects } = call;
  const files = gitFiles(cwd, [...which, "--", ...(paths.length > 0 ? paths : [":/"])]);
  for (const file of files ?? []) effects.read(file, cwd);
  for (const path of paths) {
    if (!files) readTree(effects, path, cwd);
    else effects.secret ||= isSecretName(join(cwd, path));
  }
  effects.commits.add(unpushedWork(rootOf(call)));
}

function runsHooks(call: Invocation, hook: string): void {
  const root = rootOf(call);
  if (!isKnown(root)) return;
  const hooks = [...list(join(root, ".git", "hooks")), ...list(join(root, ".husky"))];
  call.effects.runs ||= hooks.some(({ name }) => name.includes(hook) && !name.endsWith(".sample"));
}

/** Throws away the changes to these files. That matters here only if one of them is the guard's. */
function discard(call: Invocation, which: readonly string[], paths: readonly string[] = []): void {
  const { cwd, effects } = call;
  const files = gitFiles(cwd, [...which, "--", ...(paths.length > 0 ? paths : [":/"])]);
  effects.opaque ||= !files && paths.every(isKnown) && isInRepository(call);
  effects.guard ||= (files ?? []).some((file) => classifyPath(file, cwd, effects.setting.own).guard);
}

const restore: Program = (call) => {
  const options = new Options(call.args, "-b -B -s --source");
  const hasPaths = call.args.slice(0, -1).includes("--");
  if (options.has("-f --force --discard-changes") && !hasPaths) discard(call, ["--modified"]);
  if (call.name === "switch" || options.has("-b -B") || (options.has("--staged") && !options.has("--worktree"))) return;
  discard(call, ["--modified"], options.operands.length > 0 ? options.operands : ["no such file"]);
  for (const path of options.operands) if (path !== ".") call.effects.remove(path, call.cwd);
};

/** `origin` of the project's repository is its own remote; any other is a place that the command chose. */
function isOwnRemote({ cwd, effects }: Invocation, remote = "origin"): boolean {
  if (remote === "origin" && isOwnRepository(cwd, effects.setting.project)) return true;
  effects.sendTo(remote === "origin" ? `origin of ${cwd}` : remote);
  return false;
}

const push: Program = (call) => {
  const options = new Options(call.args, "-o --push-option --repo");
  const [remote = options.values("--repo")[0], ...refs] = options.operands;
  const { effects } = call;
  if (isOwnRemote(call, remote)) effects.shares = true;
  effects.pushes.add(unpushedWork(rootOf(call)));
  // A pushed tag is how many projects publish.
  effects.irreversible ||=
    options.has("-f -d --force --force-with-lease --delete --mirror --prune --tags --follow-tags") ||
    refs.some((ref) => /^[+:]|refs\/tags\/|^v?\d+\.\d+/.test(ref));
  runsHooks(call, "push");
};

const fetch: Program = (call) => {
  const [remote, ...refs] = new Options(call.args, "--depth -j").operands;
  if (!isOwnRemote(call, remote)) call.effects.bringsCode ||= call.name !== "ls-remote";
  // Anybody can open a pull request, and so write to these.
  if (refs.some((ref) => /(pull|merge-requests)\//.test(ref))) call.effects.strangers = call.effects.bringsCode = true;
};

const clone: Program = (call) => {
  const options = new Options(call.args, "-b -o -c -u --branch --depth --origin --filter");
  const [url = "", folder = basename(url, ".git")] = options.operands;
  if (options.has("-c -u --separate-git-dir")) opaque(call);
  call.effects.sendTo(url);
  call.effects.write(folder, call.cwd);
};

const configure = (call: Invocation) => call.effects.write(join(rootOf(call), ".git", "config"), call.cwd);

/** These print no file's content, and neither send nor lose anything. */
const INERT = `status ls-tree rev-list describe shortlog reflog tag merge cherry-pick revert check-ignore show-ref
  for-each-ref name-rev count-objects version init`;

const SUBCOMMANDS: Programs = {
  [INERT]: () => {},
  "diff log show blame grep cat-file diff-tree": show,
  "checkout switch restore": restore,
  "fetch pull ls-remote": fetch,
  "rev-parse merge-base branch symbolic-ref": (call) => {
    const options = new Options(call.args);
    if (options.has("-u --set-upstream-to")) configure(call);
    if (call.args.join() === "--show-toplevel") return { text: rootOf(call) };
    const plain = options.given.every(([option]) => /^--(short|abbrev-ref|show-current|verify)$/.test(option));
    return plain && options.operands.every((word) => /^\w/.test(word)) ? { text: REVISION } : {};
  },
  "rm mv": (call) => {
    if (!call.args.includes("--cached")) call.exec([call.name, ...call.args]);
  },
  "ls-files": ({ args, cwd }) => ({
    get files() {
      return gitFiles(cwd, args) ?? [UNKNOWN];
    },
  }),
  add: (call) => {
    const options = new Options(call.args);
    const untracked = options.has("-u --update") ? [] : options.has("-f --force") ? ["--others"] : UNTRACKED;
    stage(call, ["--modified", ...untracked], options.operands);
  },
  commit: (call) => {
    const options = new Options(call.args, "-m -F -C -c --message --file --author --date --fixup");
    for (const path of options.values("-F --file")) call.effects.read(path, call.cwd);
    if (options.has("-a --all") || options.operands.length > 0) stage(call, ["--modified"], options.operands);
    call.effects.commits.add(unpushedWork(rootOf(call)));
    if (!options.has("-n --no-verify")) runsHooks(call, "commit");
  },
  rebase: (call) => (new Options(call.args).has("-x -s --strategy") ? opaque(call) : undefined),
  reset: (call) => {
    if (!new Options(call.args).has("--hard")) return;
    call.effects.irreversible = true;
    discard(call, ["--modified"]);
  },
  clean: (call) => {
    const options = new Options(call.args, "-e --exclude");
    if (options.has("-n --dry-run")) return;
    call.effects.irreversible = true;
    discard(call, options.has("-x -X") ? ["--others"] : UNTRACKED, options.operands);
  },
  stash: (call) => {
    const options = new Options(call.args, "-m --message");
    const [action = "push", ...paths] = options.operands;
    if (action !== "push" && action !== "save") return;
    const untracked = options.has("-a --all") ? ["--others"] : options.has("-u --include-untracked") ? UNTRACKED : [];
    discard(call, ["--modified", ...untracked], action === "push" ? paths : []);
  },
  remote: (call) => {
    const [action = "show"] = new Options(call.args).operands;
    if (!/^(show|get-url|update|prune)$/.test(action)) configure(call);
  },
  config: (call) => {
    const options = new Options(call.args, "-f --file");
    const reads =
      options.has("--get --get-all --get-regexp -l --list") || /^(get|list)$/.test(options.operands[0] ?? "");
    if (options.has("-f --file -e --edit")) opaque(call);
    if (!reads && (options.operands.length > 1 || options.has("--unset --unset-all"))) configure(call);
  },
  worktree: (call) => {
    const [action, path = ""] = new Options(call.args, "-b -B").operands;
    if (action !== "list" && action !== "prune") call.effects.remove(path, call.cwd);
  },
  submodule: (call) => (/^(status|init|update)$/.test(call.args[0] ?? "status") ? undefined : opaque(call)),
  credential: (call) => {
    call.effects.secret = true;
  },
  push,
  clone,
};

export const git: Program = (call) => {
  const global = new Options(call.args, "-C -c --git-dir --work-tree", true);
  const [name = "version", ...args] = global.operands;
  const cwd = global.values("-C").reduce((from, to) => (isAbsolute(to) ? to : join(from, to)), call.cwd);
  const harmless = global.given.every(
    ([option, value = ""]) =>
      /^(-C|-P|--no-pager|--version|--no-optional-locks)$/.test(option) ||
      (option === "-c" && /^(user\.(name|email)=|color\.|core\.pager=cat$|commit\.gpgsign=false$)/.test(value)),
  );
  const options = new Options(args, "-m --message");
  const subcommand = programNamed(SUBCOMMANDS, name);
  if (!subcommand || !harmless || !isKnown(cwd) || options.unsure || options.has(ESCAPES)) opaque(call);
  return subcommand?.({ ...call, name, args, cwd, exec: (words) => call.exec(words, cwd) });
};
