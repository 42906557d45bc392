/** The coding pack's tools, into which every host's own are translated, and what a call of each would do. */
import { realPath } from "../paths.ts";
import { Effects, type Setting } from "./effects.ts";
import { inTime } from "./in-time.ts";
import { readTree } from "./search.ts";

export type Builtin =
  | { readonly tool: "read"; readonly args: { readonly paths: readonly string[] } }
  | {
      readonly tool: "search";
      readonly args: { readonly path: string; readonly pattern: string; readonly names?: string | undefined };
    }
  /** `from` names the files whose content moves into `paths`. */
  | {
      readonly tool: "write";
      readonly args: {
        readonly paths: readonly string[];
        readonly from?: readonly string[];
        readonly content: unknown;
      };
    }
  | { readonly tool: "fetch"; readonly args: { readonly urls: readonly string[] } }
  | { readonly tool: "web_search"; readonly args: { readonly query: string } }
  /** `foreign` marks another shell's language, such as PowerShell's. */
  | {
      readonly tool: "shell";
      readonly args: { readonly command: string; readonly folder?: string | undefined; readonly foreign?: boolean };
    }
  | { readonly tool: "schedule"; readonly args: { readonly content: unknown } }
  | { readonly tool: "other"; readonly args: { readonly tool: string; readonly args: unknown } };

function note({ tool, args }: Builtin, cwd: string, effects: Effects): void {
  if (tool === "read") for (const path of args.paths) readTree(effects, path, cwd);
  if (tool === "fetch") for (const url of args.urls) effects.fetch(url);
  if (tool === "search") {
    readTree(effects, args.path, cwd, {
      patterns: [args.pattern],
      names: args.names ? [args.names] : [],
      skipsIgnored: true,
    });
  }
  if (tool === "write") {
    for (const path of args.paths) effects.write(path, cwd);
    for (const path of args.from ?? []) effects.read(path, cwd);
  }
  if (tool === "other") effects.mention(JSON.stringify(args.args), cwd);
  if (tool === "shell" && args.foreign) {
    effects.opaque = true;
    effects.mention(args.command.replaceAll("\\", "/"), realPath(args.folder ?? ".", cwd));
  }
}

export async function effectsOf(call: Builtin, cwd: string, setting: Setting): Promise<Effects> {
  const effects = new Effects(setting);
  // Only a command needs the parser, which is slow to load.
  const shell = call.tool === "shell" && { ...call.args, analyse: (await import("./script.ts")).analyseShell };
  const analyse = (): void => {
    if (shell) shell.analyse(shell.command, realPath(shell.folder ?? ".", cwd), effects);
    note(call, cwd, effects);
  };
  // The work on one path is bounded already, and a time limit takes a thread.
  if ("paths" in call.args && call.args.paths.length === 1) analyse();
  else inTime(analyse);
  return effects;
}
