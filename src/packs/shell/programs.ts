/** Finds what is known of a program. One that no table accounts for may do anything. */
import { basename, resolve } from "node:path";
import { isSecretVariable } from "../credentials.ts";
import { isInside, realPath } from "../paths.ts";
import { isNumber } from "./expand.ts";
import { FILE_PROGRAMS } from "./files.ts";
import { FORGE_PROGRAMS } from "./forge.ts";
import { GIT_PROGRAMS } from "./git.ts";
import { NETWORK_PROGRAMS } from "./network.ts";
import { PACKAGE_PROGRAMS, projectJob } from "./packages.ts";
import { ANY_WORDS, isKnown, SOME, UNKNOWN } from "./unknown.ts";
import { type Invocation, lookUp, type Rule, type Stream, type Table, UNPIPED } from "./usage.ts";

/** The variables that a program may be given without becoming another. */
export const isHarmlessSetting = (setting: string): boolean =>
  /^(CI|DEBUG|TZ|LANG|LC_ALL|PORT|\w+_ENV(?<!BASH_ENV)|(NO|FORCE|\w+_TERM)_COLOR|RUST_(LOG|BACKTRACE))=[\w.:*,-]*$/.test(
    setting,
  ) || /^(GIT_|GH_)?(PAGER|EDITOR)=(cat|true)$/.test(setting);

/** It may fail before it starts the command, so what it prints is not known. */
const wrapper =
  (skip: number): Rule =>
  ({ exec }, { operands }) =>
    void (operands.length > skip && exec(operands.slice(skip)));

const env: Rule = ({ effects, exec }, { operands }) => {
  const start = operands.findIndex((word) => !isHarmlessSetting(word));
  return start === -1 ? effects.readEnvironment() : void exec(operands.slice(start));
};

const xargs: Rule = ({ input, exec }, { operands, values, has }) => {
  const [[mark], files] = [values("-I"), input.files?.() ?? ANY_WORDS];
  // It takes blanks and quotes in a name for its own syntax.
  const isMisread = !has("-0") && (mark ? /['"\\]/ : /['"\\\s]/).test(files.join("/"));
  const items = [SOME, ...files, ...(isMisread ? ANY_WORDS : [SOME])];
  if (mark === undefined) exec([...(operands.length > 0 ? operands : ["echo"]), ...items]);
  else exec(operands.flatMap((word) => (word === mark ? items : word.replaceAll(mark, UNKNOWN))));
};

/** Entering a virtual environment only puts the project's tools on the path, and a secret file only sets variables. */
const source: Rule = ({ cwd, effects }, { operands: [file = ""] }) => {
  const path = isKnown(file + cwd) ? realPath(file, cwd) : "/";
  if (effects.isSecret(path)) effects.read(path, cwd);
  effects.runs = true;
  return effects.workspace.holds(path) && /(\/\.?v?env\/bin\/activate|\/\.env[\w.]*)$/.test(path) && {};
};

/** After `-v` comes a variable's name, in which the shell runs what a subscript holds. */
const mayBeName = (before: string, word: string): boolean =>
  (/^-[vt]$/.test(before) || !isKnown(before)) && (!isKnown(word) || word.includes("["));

const PROGRAMS: Table = {
  // These show names, sizes and times, but no file's content, and change nothing.
  [`ls, stat, df, which, type, whoami, id, uname, basename, dirname, realpath, readlink, true, false, :, sleep, seq, tr,
    nproc, uptime, pgrep, command -v`]: "ANY",
  jobs: "[lp]",
  "test, [": ["ANY", ({ args }) => !args.some((arg, i) => mayBeName(args[i - 1] ?? "", arg)) && {}],
  "exit, return, break, continue, wait, shift": ["ANY", ({ args }) => args.every(isNumber) && {}],
  echo: ["ANY", ({ args }) => (args.some((arg) => /^-|\\/.test(arg)) ? {} : { text: args.join(" ") })],
  printf: "COMMAND",
  pwd: ["[LP]", ({ cwd }) => ({ text: cwd })],
  date: ["[uR] -I? -d= -r= text", ({ args }) => (/^\+(%[sYmdHMSF][-_]?)+$/.test(args.join()) ? { text: "0" } : {})],
  mktemp: ["[d]", ({ effects }) => ({ text: effects.write("/tmp/tmp.XXXXXXXXXX", "/") ?? UNKNOWN })],
  // Beside any of BSD's options, `e` shows each process's environment.
  "ps, ps aux": [
    "[Aaefuwx] -p=",
    ({ name, effects }, { has }) => void (has("-e") && (name !== "ps" || has("-a -u -x")) && effects.readEnvironment()),
  ],
  lsof: "[nPt] -i? -p= text...",
  "kill, pkill, killall": [
    "[f] -NUMBER -TERM -KILL -INT text...",
    ({ name, effects }, { operands }) => {
      effects.guard ||= operands.some((word) => word.includes("mayflow"));
      if (!effects.workspace.confined && !operands.every((word) => word.startsWith("%")))
        effects.irreversible.add([name, ...operands].join(" "));
    },
  ],
  set: [
    "[eEux] -o=",
    ({ args, effects }, { values }) => {
      if (args.length === 0) effects.readEnvironment();
      return values("-o").every((option) => /^(pipefail|errexit|nounset)$/.test(option)) && {};
    },
  ],
  "export, printenv": [
    "[p] text...",
    ({ name, effects }, { operands }) => {
      if (operands.length === 0 || operands.some((word) => !isKnown(word) || isSecretVariable(word, process.env[word])))
        effects.readEnvironment();
      return (name === "printenv" || operands.length === 0) && {};
    },
  ],
  env: ["[i] -u= COMMAND", env],
  "command, exec, nohup, time, nice": ["COMMAND", wrapper(0)],
  timeout: ["-s= -k= COMMAND", wrapper(1)],
  xargs: ["[0r] -I= -n= -P= COMMAND", xargs],
  "sh, bash, zsh": [
    "[ce] COMMAND",
    ({ shell }, { operands, has }) => has("-c") && operands.length === 1 && shell(operands.join()),
  ],
  "source, .": ["text", source],
  // Only what looks and does not touch. The rest is a person's to run.
  mayflow: [
    "ANY",
    ({ args: [command = "--help", ...rest], effects }) => {
      // These name what other conversations have read.
      if (/^(status|why)$/.test(command)) effects.take("private", "mayflow's log");
      effects.guard ||= !/^(status|why|check|help|--help|-h|--version|-V)$/.test(command);
      // With --as, it also names what only other people may read.
      effects.guard ||= !rest.every((word) => /^(?!--as)[\w./=-]+$/.test(word));
    },
  ],
  ...FILE_PROGRAMS,
  ...NETWORK_PROGRAMS,
  ...PACKAGE_PROGRAMS,
  ...FORGE_PROGRAMS,
  ...GIT_PROGRAMS,
};

/** Any other file is not the well-known program of the same name. */
const INSTALLED = /^(\/(usr\/(local\/)?|opt\/homebrew\/)?s?bin\/)?[\w.:[][\w.+-]*$/;
const PROJECTS = /^((\.\/)?(node_modules\/\.bin|\.?venv\/bin)\/[\w.-]+|\.\/(gradlew|mvnw))$/;
/** One yes to these covers a subcommand, since another may publish. */
const HAS_SUBCOMMANDS = /^(git|gh|npm|pnpm|yarn|bun|npx|pip|uv|cargo|docker)$/;
const ASKS_OTHER_MACHINES = /^(gh|glab|curl|wget|https?|ssh|scp|nc|lynx|w3m)$/;

/** All that we can do is to believe the worst of its words. In a sandbox, most of that is not needed. */
function runUnknown({ name, args, cwd, effects, input }: Invocation, program: string): void {
  const { confined, unconfined } = effects.workspace;
  const subcommand = HAS_SUBCOMMANDS.test(program) && args.find((arg) => /^[a-z][\w-]*$/.test(arg));
  effects.unknown.add(!isKnown(name) ? "shell code" : subcommand ? `${name} ${subcommand}` : name);
  if (program === "journalctl" || args.includes("logs")) effects.take("unvetted", "a server's log");
  if (confined && !unconfined?.includes(name)) {
    // The sandbox shows every command the project's history, dependencies and logs, whatever their labels.
    if (program === "git") effects.take("unsure", "old versions of the project's files");
    const paths = args.filter((arg) => isKnown(arg + cwd) && arg.length < 1024).map((arg) => resolve(cwd, arg));
    for (const path of paths) if (isInside(path, effects.workspace.project)) effects.locate(path);
    return;
  }
  effects.mention([name, ...args, input.text ?? ""].join(" "), cwd);
  if (isKnown(cwd) && !effects.workspace.isTemporary(cwd)) effects.locate(cwd);
  if (args.includes("push")) effects.push(cwd);
  if (ASKS_OTHER_MACHINES.test(program) || args.includes("clone"))
    effects.receives.set("stranger", `the answer to ${program}`);
  if (/^(gh|glab)$/.test(program)) effects.receives.set("private", `the answer to ${program}`);
}

export function runProgram(call: Invocation): Stream {
  const { name, args, effects, input } = call;
  const program = basename(name).replace(/^(python|pip)3(\.\d+)?$/, "$1");
  if (effects.workspace.unconfined?.includes(name)) {
    effects.unconfined.add(name);
    effects.brokered.push([name, ...args]);
  }
  if (INSTALLED.test(name) && name !== "gh" && /^--(version|help)$/.test(args.join(" "))) return {};
  effects.runs ||= PROJECTS.test(name);
  const known = { ...call, name: program };
  const asJob = () => input === UNPIPED && !ASKS_OTHER_MACHINES.test(program) && projectJob(known);
  const output = (INSTALLED.test(name) || PROJECTS.test(name)) && (lookUp(PROGRAMS, known) ?? asJob());
  if (!output) runUnknown(call, program);
  return output || {};
}
