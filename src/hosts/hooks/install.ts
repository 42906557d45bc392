/** What each host's settings need for the hook to run, and an event with which to try the installed command. */

import { join } from "node:path";
import { configFolder } from "../../data/config-folder.ts";
import type { HostName } from "./agents/index.ts";
import type { Json } from "./event.ts";

export interface Installation {
  /** The JSON file that holds the hooks, relative to the project and to the home folder. */
  readonly file: { readonly project: string; readonly user: string };
  /** What to merge into that file. Each list under `hooks` is added to the user's own, never put in its place. */
  settings(command: string): { readonly hooks: Readonly<Record<string, readonly Json[]>> } & Json;
  /** What to merge, and where, to turn on the host's sandbox with the network off. */
  readonly sandbox?: { readonly file: Installation["file"]; readonly format: "json" | "toml"; readonly settings: Json };
  /** What the person must still do. */
  readonly note?: string;
  /** An edit of the policy, which a working hook refuses, with the coding pack or with no contract for it. Nothing is ever run. */
  probe(cwd: string, policy: string): Json;
}

/** The script through which Claude Code runs each command, once `init` has turned confinement on. */
export const prefixFile = (state: string): string => join(configFolder(state), "confine-claude-code");

/** The hook gives up, and blocks, well before this. */
const TIMEOUT_SECONDS = 30;
/** The conversation that probes belong to. */
export const PROBE = "mayflow-doctor";

/**
 * These hosts run the call when a hook crashes, is killed or cannot start, and block only on exit code 2 with a message.
 * The user's own shell may run this, so it is written to suit fish too.
 */
const orBlock = (command: string): string =>
  process.platform === "win32"
    ? command
    : `${command} || sh -c 'echo "The hook failed, so this is blocked. Run: mayflow doctor" >&2; exit 2'`;

const everywhere = (path: string) => ({ project: path, user: path });
const onEach = (events: string, entry: Json) => Object.fromEntries(events.split(" ").map((event) => [event, [entry]]));

const edit = (event: string, tool_name: string, tool_input: Json, cwd: string): Json => ({
  hook_event_name: event,
  session_id: PROBE,
  conversation_id: PROBE,
  cwd,
  workspace_roots: [cwd],
  tool_name,
  tool_input,
});

export const INSTALLATIONS: Readonly<Record<HostName, Installation>> = {
  "claude-code": {
    file: { project: ".claude/settings.local.json", user: ".claude/settings.json" },
    settings: (command) => ({
      hooks: onEach(
        "SessionStart UserPromptSubmit UserPromptExpansion PreToolUse PreSkillShellCommand PostToolUse PostToolUseFailure",
        {
          hooks: [{ type: "command", command, timeout: TIMEOUT_SECONDS, onFailure: "block" }],
        },
      ),
    }),
    sandbox: {
      file: { project: ".claude/settings.local.json", user: ".claude/settings.json" },
      format: "json",
      settings: { sandbox: { enabled: true, failIfUnavailable: true } },
    },
    probe: (cwd, file_path) => edit("PreToolUse", "Write", { file_path, content: "" }, cwd),
  },
  codex: {
    file: everywhere(".codex/hooks.json"),
    settings: (command) => ({
      hooks: onEach("SessionStart UserPromptSubmit PreToolUse PostToolUse", {
        hooks: [{ type: "command", command: orBlock(command), timeout: TIMEOUT_SECONDS }],
      }),
    }),
    sandbox: {
      file: everywhere(".codex/config.toml"),
      format: "toml",
      // Its web search runs at the provider, where no hook sees it.
      settings: {
        sandbox_mode: "workspace-write",
        web_search: "disabled",
        sandbox_workspace_write: { network_access: false },
      },
    },
    note: "Codex runs a new hook only once you have trusted it: open /hooks in Codex.",
    probe: (cwd, policy) =>
      edit("PreToolUse", "apply_patch", { command: `*** Begin Patch\n*** Delete File: ${policy}\n*** End Patch` }, cwd),
  },
  cursor: {
    file: everywhere(".cursor/hooks.json"),
    // No `failClosed`: under it Cursor takes silence for a failure, and only an explicit "allow" would pass.
    settings: (command) => ({
      version: 1,
      hooks: onEach("beforeSubmitPrompt preToolUse beforeMCPExecution beforeReadFile", {
        command: orBlock(command),
        timeout: TIMEOUT_SECONDS,
      }),
    }),
    note: "mayflow cannot turn on Cursor's sandbox: do that in Cursor's settings, under Agents.",
    probe: (cwd, file_path) => edit("preToolUse", "Write", { file_path, content: "" }, cwd),
  },
  "gemini-cli": {
    file: everywhere(".gemini/settings.json"),
    settings: (command) => ({
      hooks: onEach("SessionStart BeforeAgent BeforeTool AfterTool", {
        hooks: [{ name: "mayflow", type: "command", command: orBlock(command), timeout: TIMEOUT_SECONDS * 1000 }],
      }),
    }),
    sandbox: {
      file: everywhere(".gemini/settings.json"),
      format: "json",
      settings: { security: { toolSandboxing: true }, tools: { sandboxNetworkAccess: false } },
    },
    note: "Gemini CLI runs a project's hooks only in a folder that you have trusted.",
    probe: (cwd, file_path) => edit("BeforeTool", "write_file", { file_path, content: "" }, cwd),
  },
};

/**
 * Reads what the command did with a probe. A working hook refuses it and exits 0. One that cannot decide also blocks,
 * but exits 2 with the cause on standard error. Anything else would let every call through.
 */
export function probeOutcome(
  status: number | null,
  stdout: string,
): "guarding" | "blocking everything" | "not running" {
  if (status === 2) return "blocking everything";
  return status === 0 && /"(permissionDecision|permission|decision)":"deny"/.test(stdout) ? "guarding" : "not running";
}
