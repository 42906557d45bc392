/**
 * Plays the conversation files of Claude Code and Codex through the hook, in a store that is thrown away. Nothing runs.
 * Each question counts as answered with yes, and files are judged as they are on this machine now.
 */
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Flow } from "../../api/flow.ts";
import type { Replayed, ReplayedRun } from "../../audit/replay.ts";
import type { ReplayOptions } from "../../audit/replay-files.ts";
import { parseJson, type Run, type Step } from "../../audit/run.ts";
import { badTrace, linesOf } from "../../audit/traces.ts";
import { MayflowError } from "../../core/errors.ts";
import type { Kernel, Refusal } from "../../kernel/port.ts";
import { isRecord, own } from "../../policy/evaluate.ts";
import { quoted } from "../exec/channel.ts";
import { HOSTS } from "./agents/index.ts";
import { handleEvent } from "./handle.ts";

type Line = Record<string, unknown>;
/** What a hook would have been told. */
type Said = { readonly prompt: string } | { readonly id: unknown; readonly tool: unknown; readonly input: unknown };

const listOf = (value: unknown): Line[] => (Array.isArray(value) ? value.filter(isRecord) : []);
const promptIn = (content: unknown): Said[] => {
  const texts = typeof content === "string" ? [content] : listOf(content).flatMap(({ text }) => text ?? []);
  return texts.length > 0 ? [{ prompt: texts.join("\n") }] : [];
};

function fromClaudeCode({ type, message, isMeta, isSidechain, isCompactSummary }: Line): Said[] {
  const content = own(message, "content");
  if (type === "user") return isMeta || isSidechain || isCompactSummary ? [] : promptIn(content);
  const calls = listOf(content).filter((block) => type === "assistant" && block.type === "tool_use");
  return calls.map(({ id, name, input }) => ({ id, tool: name, input }));
}

/** An older Codex gives a command as the words that start a shell. */
const bash = (id: unknown, command: unknown): Said => {
  const words = [command].flat().map(String);
  const script = typeof command === "string" || /^-l?c$/.test(words[1] ?? "") ? words.at(-1) : undefined;
  return { id, tool: "Bash", input: { command: script ?? words.map(quoted).join(" ") } };
};

/** A call that the model makes from a script shows only as a finished item. Any other shows twice, under one id. */
function fromCodex({ payload }: Line): Said[] {
  if (!isRecord(payload)) return [];
  const item = isRecord(payload.item) ? payload.item : payload;
  const { type, name, namespace, call_id: id = item.id } = item;
  const args = typeof item.arguments === "string" ? parseJson(item.arguments) : item.arguments;
  if (type === "user_message" || type === "UserMessage") return promptIn(item.message ?? item.content);
  if (type === "CommandExecution" || type === "local_shell_call")
    return [bash(id, item.command ?? own(item.action, "command"))];
  if (type === "McpToolCall") return [{ id, tool: `mcp__${item.server}__${item.tool}`, input: args ?? {} }];
  if (type === "FileChange" || name === "apply_patch") {
    const changed = Object.keys(Object(item.changes)).map((path) => `*** Update File: ${path}`);
    return [{ id, tool: "apply_patch", input: { command: item.input ?? own(args, "input") ?? changed.join("\n") } }];
  }
  if (type !== "function_call" || name === "wait" || name === "write_stdin") return [];
  if (/^(exec_command|shell|shell_command)$/.test(String(name)))
    return [bash(id, own(args, "cmd") ?? own(args, "command"))];
  const server = /^mcp__.+?(?=(__)?$)/.exec(String(namespace))?.[0];
  return [{ id, tool: server ? `${server}__${name}` : name, input: args ?? {} }];
}

/** Which host wrote a file, by its first line. A pipe cannot be read twice, so it is never taken for a host's. */
async function hostOf(file: string): Promise<"claude-code" | "codex" | undefined> {
  if (file === "-" || !statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  for await (const [text] of linesOf(file, file)) {
    const line = parseJson(text);
    if (!isRecord(line) || typeof line.type !== "string" || "steps" in line || "messages" in line) break;
    if (line.type === "session_meta") return "codex";
    return ["sessionId", "leafUuid", "messageId"].some((key) => key in line) ? "claude-code" : undefined;
  }
  return undefined;
}

/** Nothing for a file that neither host wrote. */
export async function replayHostFile(
  file: string,
  kernel: Kernel,
  given: ReplayOptions,
): Promise<[Run, ReplayedRun] | undefined> {
  const host = await hostOf(file);
  if (!host) return undefined;
  const [flow, options] = [new Flow(kernel), { ...given, host, isConfined: given.confined === true }];
  const [steps, verdicts, seen]: [Step[], Replayed[], Set<unknown>] = [[], [], new Set()];
  const place = { session_id: "", cwd: process.cwd() };
  const tell = (hook_event_name: string, fields: Line) => {
    const event = HOSTS[host].read({ ...place, hook_event_name, ...fields });
    return event && handleEvent(flow, event.kind === "call" ? { ...event, canAsk: true } : event, options);
  };
  for await (const [text, number] of linesOf(file, file)) {
    const line = parseJson(text);
    if (!isRecord(line)) throw badTrace(`${file}:${number}`, "this line is not a JSON object");
    const cwd = line.cwd ?? own(line.payload, "cwd") ?? own(own(line.payload, "item"), "cwd");
    if (typeof cwd === "string") place.cwd = cwd.startsWith("file:") ? fileURLToPath(cwd) : cwd;
    place.session_id ||= String(line.sessionId ?? (line.type === "session_meta" ? own(line.payload, "id") : ""));
    try {
      for (const said of host === "codex" ? fromCodex(line) : fromClaudeCode(line)) {
        if ("prompt" in said) await tell("UserPromptSubmit", said);
        if ("prompt" in said || seen.has(said.id)) continue;
        seen.add(said.id ?? {});
        const call = { tool_name: said.tool, tool_input: said.input, tool_use_id: `${steps.length}` };
        const objection = await tell("PreToolUse", call);
        if (objection?.verdict !== "deny") await tell("PostToolUse", { ...call, tool_response: "" });
        steps.push({ tool: String(said.tool) });
        const failures = [{ code: objection?.verdict, text: objection?.reason.replace(/\s+/g, " ") }];
        const refusal = objection && ({ tool: said.tool, failures } as unknown as Refusal);
        verdicts.push({ verdict: objection?.verdict ?? "allow", refusal });
      }
    } catch (error) {
      throw error instanceof MayflowError ? badTrace(`${file}:${number}`, error.message) : error;
    }
  }
  const id = place.session_id || file;
  return [
    { id, steps },
    { id, steps: verdicts, answer: { verdict: "allow" } },
  ];
}
