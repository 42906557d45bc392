/** The event format that Claude Code defined and Codex follows, and what the other hosts share with it. */
import { isRecord } from "../../../policy/evaluate.ts";
import type { HookEvent, HostCall, Json, Objection, Tools } from "../event.ts";
import { conversationOf, idOf, object, optionalText, text } from "../event.ts";
import { mentionedFiles } from "../mentions.ts";
import { other } from "./meanings.ts";

export function hostCall(tools: Tools, tool: string, args: Json): HostCall {
  const translate = Object.hasOwn(tools, tool) ? tools[tool] : undefined;
  return { tool, args, builtin: () => translate?.(args) ?? other(tool, args) };
}

/** What a host loads at the start, from the project and from its folder at home. */
export const instructionsOf = (host: string, file: string): string[] => [
  ...[file, file.replace(".md", ".local.md"), "AGENTS.md", ".agents"],
  ...[file, "rules", "skills", "commands", "agents", "memories"].flatMap((name) => [
    `${host}/${name}`,
    `~/${host}/${name}`,
  ]),
];

/** A mention counts as the host's own tool for reading a file. */
export const attachments = (
  tools: Tools,
  tool: string,
  prompt: string,
  cwd: string,
  more: readonly string[] = [],
): HostCall[] => [...mentionedFiles(prompt, cwd), ...more].map((path) => hostCall(tools, tool, { file_path: path }));

function callOf(tools: Tools, input: Json): HostCall {
  const [name, args] = [text(input, "tool_name"), object(input, "tool_input")];
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? [];
  const source = isRecord(input.mcp_server) ? String(input.mcp_server.source) : undefined;
  return server && tool ? { server, source, tool, args } : hostCall(tools, name, args);
}

/** Reads every event but the prompt's, on which the two hosts differ. */
export function readCommon(tools: Tools, input: Json, canAsk: boolean): HookEvent | undefined {
  const name = text(input, "hook_event_name");
  const id = optionalText(input, "tool_use_id") ?? idOf(input);
  switch (name) {
    case "SessionStart": {
      const hasHistory = !/^(startup|clear)$/.test(optionalText(input, "source") ?? "startup");
      return { ...placeOf(input), kind: "start", hasHistory };
    }
    case "PreToolUse":
    case "PreSkillShellCommand":
      return {
        ...placeOf(input),
        kind: "call",
        call: callOf(tools, input),
        id,
        canAsk: canAsk && name === "PreToolUse",
      };
    case "PostToolUse":
    case "PostToolUseFailure": {
      const outcome = name === "PostToolUse" ? { value: input.tool_response } : { error: input.error };
      // An interruption may have come before the person had answered.
      if (input.is_interrupt === true) return undefined;
      return { ...placeOf(input), kind: "result", id, call: callOf(tools, { tool_input: {}, ...input }), outcome };
    }
    default:
      return undefined;
  }
}

/** A sub-agent's events carry its parent's session id, so the two share one context. */
export const placeOf = (input: Json): { conversation: string; cwd: string } => ({
  conversation: conversationOf(input, "session_id"),
  cwd: optionalText(input, "cwd") ?? process.cwd(),
});

export function objectCommon(input: Json, { verdict, reason }: Objection): Json {
  const hookEventName = input.hook_event_name ?? "PreToolUse";
  if (hookEventName === "SessionStart") return { systemMessage: reason };
  if (hookEventName !== "PreToolUse" && hookEventName !== "PreSkillShellCommand") return { decision: "block", reason };
  return { hookSpecificOutput: { hookEventName, permissionDecision: verdict, permissionDecisionReason: reason } };
}
