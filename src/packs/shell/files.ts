/** The programs that read, copy and write local files. */
import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { entriesUnder, isFolder, isInside, realPath } from "../paths.ts";
import { isGuardName, isInstructionsName } from "../well-known.ts";
import type { Effects } from "./effects.ts";
import { nameFilter } from "./glob.ts";
import { type Invocation, Options, opaque, type Program, type Programs, type Stream } from "./invocation.ts";
import { readTree } from "./search.ts";
import { isKnown, UNKNOWN } from "./unknown.ts";

/** Reads every operand. One that is really an option's value names no file, and so adds nothing. */
const reader: Program = ({ name, args, cwd, effects, input }) => {
  const options = new Options(args);
  const values = options.given.flatMap(([, value]) => value ?? []);
  for (const path of [...options.operands, ...values]) {
    if (name === "diff" || !isKnown(path)) readTree(effects, path, cwd);
    else effects.read(path, cwd);
  }
  if (options.operands.length > 0) return {};
  // Some of the lines are no worse than all of them, but part of a line is another word.
  const keepsLines = (name === "head" || name === "tail") && !options.has("-c --bytes") && input.text === undefined;
  return keepsLines || (name === "cat" && args.length === 0) ? input : {};
};

/** Reads its operands, and may write the file that an option or its second operand names. */
const converter: Program = (call) => {
  const { name, args, cwd, effects } = call;
  const options = new Options(args, name === "sort" ? "-o --output -k -t -S -T" : "-o --output -i -l -s -f -c");
  if (options.unsure || options.has("--compress-program --files0-from")) opaque(call);
  const second = name === "uniq" || name === "xxd" ? options.operands.slice(1) : [];
  for (const path of [...options.values("-o --output"), ...second]) effects.write(path, cwd);
  for (const path of [...options.operands, ...options.values("-i")]) effects.read(path, cwd);
};

/** Whether a real path is a temporary folder from which neither this project nor the person's hosts take settings. */
function isAside(effects: Effects, folder: string): boolean {
  const { project, own } = effects.setting;
  const home = realPath("~", "/");
  const apart = (other: string) => !isInside(folder, other) && !isInside(other, folder);
  return effects.isScratch(folder) && [project, home, ...own].every(apart);
}

function copy({ name, args, cwd, effects }: Invocation): void {
  const options = new Options(args, "-t -m -S --target-directory");
  const [folder] = options.values("-t --target-directory");
  const sources = [...options.operands];
  const target = folder ?? (sources.length > 1 ? sources.pop() : undefined) ?? ".";
  const intoFolder = isKnown(target + cwd) && isFolder(realPath(target, cwd));
  const written = [...effects.writes];
  // What the same command has written may by then be a link, or hold anything.
  const isUnseen = (path: string) => written.some((each) => isInside(path, each) || isInside(each, path));
  for (const source of sources) {
    readTree(effects, source, cwd);
    // A link is a second way to write its target.
    if (name === "mv" || name === "ln" || options.has("-l -s --link --symbolic-link")) effects.remove(source, cwd);
    const into = (intoFolder || target.endsWith("/") || sources.length > 1) && !options.has("-T --no-target-directory");
    const copied = effects.write(into ? `${target}/${basename(source)}` : target, cwd);
    if (copied === undefined || !isKnown(source + cwd)) continue;
    const root = realPath(source, cwd);
    const entries = entriesUnder(root);
    effects.opaque ||= !entries;
    const { own, project } = effects.setting;
    effects.guard ||= (!existsSync(root) || isUnseen(root)) && own.some((file) => isInside(file, copied));
    const isSpare = root === project && isAside(effects, copied) && !isUnseen(copied);
    // The folder stands for what lands in it, but for the files that matter by name.
    for (const entry of entries ?? []) {
      const path = copied + entry.slice(root.length);
      // A spare copy of the project's settings replaces nothing. The store holds the key, so it is never copied.
      if (isSpare && isGuardName(path) && !effects.inState(entry) && !existsSync(path) && realPath(path, cwd) === path)
        continue;
      if (isGuardName(path) || isInstructionsName(path) || own.includes(path)) effects.write(path, cwd);
    }
  }
}

/** The files that a `find` can come to, judged by its `-name` tests alone. */
function found(roots: readonly string[], tests: readonly string[], { cwd }: Invocation): string[] | undefined {
  if (!isKnown(roots.join("") + cwd)) return undefined;
  const action = tests.findIndex((test) => /^-(exec|ok|delete|print)/.test(test));
  const names = tests
    .slice(0, action === -1 ? undefined : action)
    .flatMap((test, i) =>
      /^-i?name$/.test(test) && !/^(!|-not)$/.test(tests[i - 1] ?? "") ? [nameFilter(tests[i + 1] ?? "*")] : [],
    );
  const either = tests.filter((test) => /^(-o|-or|,)$/.test(test)).length;
  const negated = tests.some((test, i) => /^(!|-not)$/.test(test) && tests[i + 1] === "(");
  const narrowed =
    !negated &&
    names.length > either &&
    (either === 0 || tests.every((test, i) => test !== "-o" || /^-i?name$/.test(tests[i + 1] ?? "")));
  const all: string[] = [];
  for (const root of roots) {
    const entries = entriesUnder(resolve(cwd, root));
    if (!entries) return undefined;
    for (const path of [resolve(cwd, root), ...entries]) {
      if (!narrowed || names.some((passes) => passes(basename(path)))) all.push(path);
    }
  }
  return all;
}

function find(call: Invocation): Stream {
  const { cwd, effects } = call;
  const args = call.args.filter((arg) => !/^-[HLP]$/.test(arg));
  const start = args.findIndex((arg) => /^[-(!]/.test(arg));
  const tests = start === -1 ? [] : args.slice(start);
  const roots = start === 0 || args.length === 0 ? ["."] : args.slice(0, args.length - tests.length);
  if (args.some((arg) => arg.startsWith(UNKNOWN) || /^-(fprint|fls|execdir|okdir|files0)/.test(arg))) opaque(call);
  let files: string[] | undefined;
  const list = () => {
    files ??= found(roots, tests, call) ?? [UNKNOWN];
    return files;
  };
  for (const [i, test] of tests.entries()) {
    if (test === "-delete") for (const file of list()) effects.remove(file, cwd);
    if (!/^-(exec|ok)/.test(test)) continue;
    const end = tests.findIndex((word, at) => at > i && (word === ";" || (word === "+" && tests[at - 1] === "{}")));
    const command = tests.slice(i + 1, end === -1 ? undefined : end);
    call.exec(command.flatMap((word) => (word === "{}" ? list() : [word.replaceAll("{}", UNKNOWN)])));
  }
  if (tests.some((test) => /^-(exec|ok|printf|ls)/.test(test))) return {};
  // The folder is walked only if a later command uses the names.
  return {
    get files() {
      return list();
    },
  };
}

/** Packing reads whole folders. Unpacking writes names that we do not see. */
const archive: Program = (call) => {
  const { name, cwd, effects } = call;
  const args = call.args.map((arg, i) => (name === "tar" && i === 0 && !arg.startsWith("-") ? `-${arg}` : arg));
  const options = new Options(args, name === "tar" ? "-f --file --exclude" : "");
  const plain = options.given.every(([option]) => /^(-[ctzjJvfrq9]|--(create|list|gzip|file|exclude))$/.test(option));
  if (!plain || options.unsure) opaque(call);
  const [target = "-", ...sources] =
    name === "tar" ? [options.values("-f --file")[0], ...options.operands] : options.operands;
  if (target.includes(":")) effects.sendTo(target);
  if (name === "zip" || options.has("-c -r --create")) effects.write(target, cwd);
  else effects.read(target, cwd);
  for (const source of sources) readTree(effects, source ?? "", cwd);
};

const each =
  (act: "write" | "remove"): Program =>
  ({ args, cwd, effects, input }) => {
    for (const path of new Options(args).operands) effects[act](path, cwd);
    return act === "write" ? input : {};
  };

/** More rights for the owner neither lock a file nor open it to others. */
const chmod: Program = (call) => {
  const { given, operands } = new Options(call.args);
  const [mode = "", ...paths] = operands;
  if (!/^u\+[rwxX]+$/.test(mode) || given.some(([flag]) => !/^(-[Rcfv]|--recursive)$/.test(flag)))
    return each("remove")(call);
  for (const path of paths) call.effects.alter(path, call.cwd);
  return {};
};

const READERS = `cat less more head tail nl tac rev cut paste join comm diff cmp column fold fmt expand strings od hexdump zcat md5sum md5
  sha1sum sha256sum sha512sum shasum cksum`;

export const FILE_PROGRAMS: Programs = {
  [READERS]: reader,
  "sort uniq xxd base64 base32": converter,
  "cp mv ln": copy,
  "tar zip": archive,
  "rm rmdir unlink truncate": each("remove"),
  chmod,
  "tee touch": each("write"),
  // An empty folder holds no data, and nothing that the guard needs is lost by making one.
  mkdir: () => {},
  find,
};
