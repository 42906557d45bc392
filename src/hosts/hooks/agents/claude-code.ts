/** Claude Code, after the hook and tool declarations of `@anthropic-ai/claude-agent-sdk`. */

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { smallText, unlessRefused } from "../../../packs/paths.ts";
import { texts } from "../../../packs/settings.ts";
import { isRecord } from "../../../policy/evaluate.ts";
import { type Host, type HostCall, type Json, type Meaning, optionalText, type Tools, text } from "../event.ts";
import { attachments, hostCall, instructionsOf, objectCommon, placeOf, readCommon } from "./common.ts";
import * as means from "./meanings.ts";

/** A workflow's local agents come through this same hook. */
function workflow(args: Json): Meaning {
  if (optionalText(args, "script")?.includes("remote")) return means.other("Workflow", args);
  return args.scriptPath ? means.reading("scriptPath")(args) : "inward";
}

/** Where the host stores the prompts that later conversations get. */
const jobsFile = (): string => join(process.env.CLAUDE_PROJECT_DIR ?? "", ".claude", "scheduled_tasks.json");

export const TOOLS: Tools = {
  ...means.inward(`Glob LS TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskStop TaskOutput BashOutput KillShell ToolSearch
    Skill AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree ListAgents ReportFindings
    CronDelete StructuredOutput Task RefreshMcpTools ShowOnboardingRolePicker OfferChromeSetup
    PushNotification DeferredToolPlaceholder`),
  // These deal with the provider's services, where others may read and write.
  ...means.outward("Artifact Projects RemoteTrigger ReadNotifications"),
  Workflow: workflow,
  SendMessage: (args) => ({ toAgent: text(args, "to"), otherwise: means.other("SendMessage", args) }),
  ProposeGoal: means.schedule,
  ProposeSkills: means.schedule,
  ListMcpResourcesTool: means.resources("list"),
  ReadMcpResourceTool: means.resources("read"),
  ReadMcpResourceDirTool: means.resources("read"),
  Read: means.reading("file_path"),
  NotebookRead: means.reading("notebook_path"),
  Write: means.writing("file_path"),
  Edit: means.editing,
  MultiEdit: means.editing,
  NotebookEdit: (args) => means.editing(args, "notebook_path"),
  Grep: (args) => means.searching(args, "path", optionalText(args, "glob")),
  WebFetch: means.fetching,
  WebSearch: means.webSearch,
  Bash: means.shell,
  PowerShell: (args) => ({ tool: "shell", args: { command: text(args, "command"), foreign: true } }),
  Monitor: (args) => (args.ws ? means.other("Monitor", args) : means.shell(args)),
  // A local sub-agent's calls come through this same hook; a remote one's do not.
  Agent: (args) =>
    args.isolation === "remote" ? means.other("Agent", args) : { startsAgent: optionalText(args, "name") },
  CronCreate: (args) =>
    args.durable ? { tool: "write", args: { paths: [jobsFile()], content: args } } : means.schedule(args),
  CronList: () => ({ tool: "read", args: { paths: [jobsFile()] } }),
  ScheduleWakeup: means.schedule,
};

const isEmpty = (value: unknown): boolean => value === undefined || (Array.isArray(value) && value.length === 0);

/** Nothing for a file that cannot be read, of which we cannot tell what the host makes. */
function settingsIn(file: string): unknown {
  const content = smallText(file)?.trim();
  return content === undefined ? undefined : unlessRefused(() => JSON.parse(content || "{}"));
}

/** The hosts that its sandbox allows. Nothing if a settings file leaves another way out, such as an excluded command. */
function sandboxedTo(args: Json, project: string): string[] | undefined {
  const user = join(process.env.CLAUDE_CONFIG_DIR ?? join(homedir(), ".claude"), "settings.json");
  const files = [user, join(project, ".claude", "settings.json"), join(project, ".claude", "settings.local.json")];
  const found = files.filter(existsSync).map(settingsIn);
  const settings = found.filter(isRecord);
  if (settings.length < found.length) return undefined;
  const sandboxes = settings.map((each) => each.sandbox).filter(isRecord);
  const { enabled, failIfUnavailable } = Object.assign({}, ...sandboxes);
  const closed = ({ network = {}, excludedCommands }: Json) =>
    isEmpty(excludedCommands) &&
    isRecord(network) &&
    Object.entries(network).every(
      ([key, value]) =>
        /^(den|strict|allowLocalBinding|allowedDomains$)/.test(key) || isEmpty(value) || value === false,
    );
  // Each domain that WebFetch may reach is opened to commands too.
  const rules = settings.flatMap(({ permissions }) => (isRecord(permissions) ? texts(permissions.allow) : []));
  const hosts = [
    ...rules.flatMap((rule) => /^WebFetch\(domain:(.*)\)$/.exec(rule)?.[1] ?? []),
    ...sandboxes.flatMap(({ network }) => (isRecord(network) ? texts(network.allowedDomains) : [])),
    ...texts(args.allowed_domains),
  ];
  const isOn = enabled === true && failIfUnavailable === true && args.dangerouslyDisableSandbox !== true;
  return isOn && sandboxes.every(closed) && hosts.every((host) => /^[\w.-]+$/.test(host))
    ? [...new Set(hosts)]
    : undefined;
}

/** With another argument, a command might run somewhere that the shell prefix is not used. */
const PLAIN_BASH = /^(command|description|timeout|run_in_background|dangerouslyDisableSandbox)$/;

/** A server's prompt or resource, which the host puts into the person's prompt. */
const fromServer = (server: string | undefined): HostCall => hostCall(TOOLS, "ReadMcpResourceTool", { server });

/** The permission modes in which a hook's `ask` is known to reach a person. */
const ASKING_MODES = /^(default|acceptEdits|plan|auto|bypassPermissions)$/;

export const claudeCode: Host = {
  read(input) {
    if (input.hook_event_name === "UserPromptSubmit") {
      const [place, prompt] = [placeOf(input), text(input, "prompt")];
      // Where `source` is absent, what the host injects, such as a background agent's report, starts with a tag.
      const typed =
        input.source === undefined ? !/^\s*<[a-z]/.test(prompt) : input.source === "user" || input.source === "sdk";
      const words = typed && input.agent_id === undefined ? prompt : undefined;
      const resources = [...prompt.matchAll(/(?<!\S)@([\w.-]+):[a-z][\w+.-]*:\/\//g)].map(([, server]) =>
        fromServer(server),
      );
      const mayBeJob = input.source !== "user" && existsSync(resolve(place.cwd, jobsFile()));
      const files = attachments(TOOLS, "Read", prompt, place.cwd, mayBeJob ? [jobsFile()] : []);
      return { ...place, kind: "prompt", words, attached: [...files, ...resources] };
    }
    if (input.hook_event_name === "UserPromptExpansion" && input.expansion_type === "mcp_prompt") {
      const [, server] = /^(?:mcp__)?(.+?)(?:__|:)/.exec(text(input, "command_name")) ?? [];
      return { ...placeOf(input), kind: "prompt", words: undefined, attached: [fromServer(server)] };
    }
    const attended = process.env.CLAUDE_CODE_SESSION_ATTENDED !== "0";
    const event = readCommon(TOOLS, input, attended && ASKING_MODES.test(String(input.permission_mode)));
    if (event?.kind === "start") {
      const memory = join(dirname(optionalText(input, "transcript_path") ?? ".claude/none"), "memory");
      return { ...event, loaded: [...instructionsOf(".claude", "CLAUDE.md"), memory] };
    }
    if (event?.kind !== "call" || event.call.tool !== "Bash") return event;
    const { args } = event.call;
    const isConfinable =
      input.hook_event_name === "PreToolUse" && Object.keys(args).every((key) => PLAIN_BASH.test(key));
    return { ...event, isConfinable, sandbox: (project) => sandboxedTo(args, project) };
  },
  object: objectCommon,
};
