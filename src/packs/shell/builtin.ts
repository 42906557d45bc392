/** The coding pack's tools, into which every host's own are translated, and what a call of each would do. */
import { instructionsAbove } from "../loaded-files.ts";
import { realPath } from "../paths.ts";
import { Effects } from "./effects.ts";
import { inTime } from "./in-time.ts";
import { readTree } from "./search.ts";
import { UNPIPED } from "./usage.ts";
import { type Setting, workspaceOf } from "./workspace.ts";

type CallsOf<Tools> = {
  [Tool in keyof Tools]: { readonly tool: Tool; readonly args: Readonly<Tools[Tool]> };
}[keyof Tools];

export type Builtin = CallsOf<{
  read: { paths: readonly string[] };
  search: { path: string; pattern: string; names?: string | undefined };
  /** `from` names the files whose content is shown, or moves into `paths`. */
  write: { paths: readonly string[]; from?: readonly string[]; content: unknown };
  fetch: { urls: readonly string[] };
  web_search: { query: string };
  /** `foreign` marks another shell's language, such as PowerShell's. */
  shell: { command: string; folder?: string | undefined; foreign?: boolean };
  schedule: { content: unknown };
  other: { tool: string; args: unknown };
}>;

/** What `mayflow exec` asks about a command that it confines. */
export type Confined = CallsOf<{
  /** `holds` are the credential files that a live process can read unmasked. */
  connect: { host: string; port: number; command?: string; holds?: readonly string[] };
  /** `loads` are what a host loads by itself, of which only the labels that were kept count. */
  files: { reads?: readonly string[]; loads?: readonly string[]; writes?: readonly string[]; command?: string };
  brokered: { argv: readonly string[]; input?: string };
  unconfined: { argv: readonly string[]; input?: string };
}>;

function note({ tool, args }: Builtin | Confined, cwd: string, effects: Effects): void {
  if (tool === "read") for (const path of args.paths) readTree(effects, path, cwd);
  for (const path of "paths" in args ? args.paths : [])
    for (const file of instructionsAbove(realPath(path, cwd), effects.workspace.project)) effects.reads.add(file);
  if (tool === "fetch") for (const url of args.urls) effects.fetch(url);
  if (tool === "search") {
    const names = args.names ? [args.names] : [];
    readTree(effects, args.path, cwd, { patterns: [args.pattern], names, except: [".git/"], skipsIgnored: true });
  }
  if (tool === "write") {
    for (const path of args.paths) effects.write(path, cwd);
    for (const path of args.from ?? []) effects.read(path, cwd);
  }
  if (tool === "web_search") effects.receives.set("stranger", "the results of a web search");
  if (tool === "schedule") effects.instructions.add(JSON.stringify(args));
  if (tool === "other") {
    effects.sendTo(`tool:${args.tool}`);
    effects.mention(JSON.stringify(args.args), cwd);
  }
  if (tool === "shell" && args.foreign) {
    effects.cannotFollow();
    effects.mention(args.command.replaceAll("\\", "/"), cwd);
  }
}

export async function effectsOf(call: Builtin | Confined, cwd: string, setting: Setting): Promise<Effects> {
  const { args } = call;
  const effects = new Effects(workspaceOf(setting));
  const folder = realPath(("folder" in args && args.folder) || ".", cwd);
  // Only a command needs the parser, which is slow to load.
  const walk = "command" in args || "argv" in args ? new (await import("./script.ts")).Walk(effects) : undefined;
  const analyse = (): void => {
    if ("argv" in args) walk?.exec(args.argv, folder, args.input === undefined ? UNPIPED : { text: args.input });
    else if ("command" in args) walk?.source(args.command ?? "", folder);
    note(call, folder, effects);
  };
  // The work on one path is bounded already, and a time limit takes a thread.
  if ("paths" in args && args.paths.length === 1) analyse();
  else inTime(analyse);
  return effects;
}
