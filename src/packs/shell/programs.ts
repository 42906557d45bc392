/** Finds what is known of a program. One that is not listed may do anything. */
import { basename } from "node:path";
import { hidesCode } from "./expand.ts";
import { FILE_PROGRAMS } from "./files.ts";
import { FILTERS } from "./filters.ts";
import { forge } from "./forge.ts";
import { git } from "./git.ts";
import { INTERPRETERS, runsFile } from "./interpreters.ts";
import { type Invocation, Options, opaque, type Programs, programNamed, type Stream } from "./invocation.ts";
import { NETWORK_PROGRAMS } from "./network.ts";
import { PACKAGE_PROGRAMS, runner, runsProject } from "./packages.ts";
import { isKnown } from "./unknown.ts";

const SYSTEM_FOLDER = /^\/(usr\/(local\/)?|opt\/homebrew\/)?s?bin\/[^/]+$/;
const PROJECT_TOOL = /^(\.\/)?(node_modules\/\.bin|\.?venv\/bin|vendor\/bin)\/(@[\w-]+\/)?\w[\w.-]*$/;

/** These show names, sizes and times, but no file's content, and change nothing. */
const INERT = `ls stat du df wc which type whoami id uname hostname basename dirname realpath readlink true false : sleep
  seq tr nproc uptime pgrep lsof exit return break continue wait jobs shift expr`;

const PROGRAMS: Programs = {
  [INERT]: ({ args, effects }) => {
    effects.opaque ||= args.some((arg) => arg.startsWith("--files0"));
  },
  "test [ printf": ({ name, args, effects }) => {
    effects.opaque ||= args.includes("-v") && (name === "printf" || args.some(hidesCode));
  },
  // Each has an option that reads or writes a file.
  "date file tree": (call) => {
    if (new Options(call.args).has("-f -o -C -R -m --file --files-from --fromfile")) opaque(call);
    return call.name === "date" && /^\+(%[sYmdHMSF][-_]?)+$/.test(call.args.join()) ? { text: "0" } : {};
  },
  ps: ({ args, effects }) => {
    // These show the environments of processes.
    effects.secret ||= args.some((arg) => /^[auxw]*e[auxw]*$|^-\w*E/.test(arg));
  },
  "kill pkill killall": ({ args, effects }) => {
    effects.irreversible ||= !args.every((arg) => /^%|^-/.test(arg));
    effects.guard ||= args.some((arg) => arg.includes("mayflow"));
  },
  echo: ({ args }) => (args.some((arg) => /^-|\\/.test(arg)) ? {} : { text: args.join(" ") }),
  pwd: ({ cwd }) => ({ text: cwd }),
  mktemp: ({ args }) => (args.every((arg) => arg === "-d") ? { text: "/tmp/tmp.XXXXXXXXXX" } : {}),
  // Only what looks and does not touch. The rest is a person's to run.
  mayflow: ({ args: [command = "--help"], effects }) => {
    effects.guard ||= !/^(status|why|check|help|--help|-h|--version|-V)$/.test(command);
  },
  ...FILE_PROGRAMS,
  ...FILTERS,
  ...NETWORK_PROGRAMS,
  ...PACKAGE_PROGRAMS,
  ...INTERPRETERS,
  "gh glab": forge,
  git,
};

export function runProgram(call: Invocation): Stream | undefined {
  const name = basename(call.name).replace(/^(python|pip)3\.\d+$/, "$1");
  const program = programNamed(PROGRAMS, name);
  if (!isKnown(call.name)) return opaque(call);
  if (PROJECT_TOOL.test(call.name)) {
    if (!program) return runner(call);
    if (name !== "mayflow") runsProject({ ...call, args: [], input: {} });
  } else if (call.name.includes("/") && !(program && SYSTEM_FOLDER.test(call.name))) {
    // A file is not the well-known program of the same name, but may well be a copy of it.
    runsFile(call, call.name);
    if (!program) return undefined;
  }
  return (program ?? opaque)({ ...call, name }) ?? undefined;
}
