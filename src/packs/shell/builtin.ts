/** The coding pack's tools, into which every host's own are translated, and what a call of each would do. */
import { realPath } from "../paths.ts";
import { Effects } from "./effects.ts";
import { inTime } from "./in-time.ts";
import { readTree } from "./search.ts";
import { UNPIPED } from "./usage.ts";
import { type Setting, workspaceOf } from "./workspace.ts";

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

/** What `mayflow exec` asks about a command that it confines. */
export type Confined =
  | {
      readonly tool: "connect";
      readonly args: {
        readonly host: string;
        readonly port: number;
        readonly command?: string;
        /** The credential files that a live process can read unmasked. */
        readonly holds?: readonly string[];
      };
    }
  | {
      readonly tool: "files";
      readonly args: {
        readonly reads?: readonly string[];
        /** What a host loads by itself, of which only the labels that were kept count. */
        readonly loads?: readonly string[];

        readonly writes?: readonly string[];
        readonly command?: string;
      };
    }
  | {
      readonly tool: "brokered" | "unconfined";
      readonly args: { readonly argv: readonly string[]; readonly input?: string };
    };

function note({ tool, args }: Builtin | Confined, cwd: string, effects: Effects): void {
  if (tool === "read") for (const path of args.paths) readTree(effects, path, cwd);
  if (tool === "fetch") for (const url of args.urls) effects.fetch(url);
  if (tool === "search") {
    const names = args.names ? [args.names] : [];
    readTree(effects, args.path, cwd, { patterns: [args.pattern], names, skipsIgnored: true });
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
