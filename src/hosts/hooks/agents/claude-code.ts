/** Claude Code, after the hook and tool declarations of `@anthropic-ai/claude-agent-sdk`. */

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { smallText } from "../../../packs/paths.ts";
import type { Builtin } from "../../../packs/shell/builtin.ts";
import { isRecord } from "../../../policy/evaluate.ts";
import { type Host, type Json, optionalText, text } from "../event.ts";
import {
  attachments,
  fetching,
  inward,
  objectCommon,
  placeOf,
  readCommon,
  reading,
  resource,
  schedule,
  searching,
  shell,
  type Tools,
  webSearch,
  writing,
} from "./common.ts";

const other = (tool: string, args: Json): Builtin => ({ tool: "other", args: { tool, args } });

const TOOLS: Tools = {
  ...inward(`Glob LS TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskStop TaskOutput BashOutput KillShell ToolSearch
    Skill AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree ListAgents ReportFindings CronList
    CronDelete ListMcpResourcesTool StructuredOutput Task`),
  ReadMcpResourceTool: resource,
  ReadMcpResourceDirTool: resource,
  Read: reading("file_path"),
  NotebookRead: reading("notebook_path"),
  Write: writing("file_path"),
  Edit: writing("file_path"),
  MultiEdit: writing("file_path"),
  NotebookEdit: writing("notebook_path"),
  Grep: (args) => searching(args, "path", optionalText(args, "glob")),
  WebFetch: fetching,
  WebSearch: webSearch,
  Bash: shell,
  PowerShell: (args) => ({ tool: "shell", args: { command: text(args, "command"), foreign: true } }),
  Monitor: (args) => (args.ws ? other("Monitor", args) : shell(args)),
  // A local sub-agent's calls come through this same hook; a remote one's do not.
  Agent: (args) => (args.isolation === "remote" ? other("Agent", args) : "inward"),
  CronCreate: schedule,
  ScheduleWakeup: schedule,
};

const isEmpty = (value: unknown): boolean => value === undefined || (Array.isArray(value) && value.length === 0);

/** Nothing for a file that cannot be read, of which we cannot tell what the host makes. */
function settingsIn(file: string): unknown {
  const content = smallText(file)?.trim();
  try {
    return content === undefined ? undefined : JSON.parse(content || "{}");
  } catch {
    return undefined;
  }
}

/** True only if no settings file leaves a way out: a listed domain or socket, an excluded command, or a retry outside. */
function isOffline(args: Json, project: string): boolean {
  const user = join(process.env.CLAUDE_CONFIG_DIR ?? join(homedir(), ".claude"), "settings.json");
  const files = [user, join(project, ".claude", "settings.json"), join(project, ".claude", "settings.local.json")];
  const found = files.filter(existsSync).map(settingsIn);
  const settings = found.filter(isRecord);
  if (settings.length < found.length) return false;
  const sandboxes = settings.map((each) => each.sandbox).filter(isRecord);
  const { enabled, failIfUnavailable } = Object.assign({}, ...sandboxes);
  const closed = ({ network = {}, excludedCommands }: Json) =>
    isEmpty(excludedCommands) &&
    isRecord(network) &&
    Object.entries(network).every(
      ([key, value]) => /^(den|strict|allowLocalBinding)/.test(key) || isEmpty(value) || value === false,
    );
  // Each domain that WebFetch may reach is opened to commands too.
  const fetches = settings.some(
    ({ permissions }) => isRecord(permissions) && String(permissions.allow).includes("WebFetch(domain:"),
  );
  const escapes = args.dangerouslyDisableSandbox === true || !isEmpty(args.allowed_domains);
  return enabled === true && failIfUnavailable === true && sandboxes.every(closed) && !fetches && !escapes;
}

/** The permission modes in which a hook's `ask` is known to reach a person. */
const ASKING_MODES = /^(default|acceptEdits|plan)$/;

export const claudeCode: Host = {
  read(input) {
    if (input.hook_event_name === "UserPromptSubmit") {
      const [place, prompt] = [placeOf(input), text(input, "prompt")];
      // Where `source` is absent, what the host injects, such as a background agent's report, starts with a tag.
      const typed =
        input.source === undefined ? !/^\s*<[a-z]/.test(prompt) : input.source === "user" || input.source === "sdk";
      const words = typed && input.agent_id === undefined ? prompt : undefined;
      return { ...place, kind: "prompt", words, attached: attachments(TOOLS, "Read", prompt, place.cwd) };
    }
    const attended = process.env.CLAUDE_CODE_SESSION_ATTENDED !== "0";
    const event = readCommon(TOOLS, input, attended && ASKING_MODES.test(String(input.permission_mode)));
    if (event?.kind !== "call" || event.call.tool !== "Bash") return event;
    return { ...event, offline: (project) => isOffline(event.call.args, project) };
  },
  object: objectCommon,
};
