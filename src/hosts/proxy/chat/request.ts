/** OpenAI's Chat Completions: a request, and the messages that make up its history. */
import type { Part } from "../../../conversation/parts.ts";
import { roleOf } from "../../../conversation/request.ts";
import { type CallEntry, type Entry, hasText, isCall, type Wire } from "../../../conversation/threads/entry.ts";
import type { RequestCodec } from "../format.ts";
import * as wire from "../wire.ts";

/** The fields of a reply that hold text, in the order that they are written. Other servers added the first two. */
export const TEXT_FIELDS = {
  reasoning_content: "reasoning",
  reasoning: "reasoning",
  content: "text",
  refusal: "text",
} as const;

const ROLES = ["system", "developer", "user", "assistant", "tool"];

const REFUSED = {
  functions: 'Use "tools".',
  audio: "Speech cannot be checked for links or handles: ask for text.",
};

export function readCall(call: Wire): CallEntry {
  const { name, arguments: args, input } = wire.fieldsOf(call.type === "custom" ? call.custom : call.function);
  // Some servers give the arguments as an object.
  const spelled = typeof args === "string" ? args : wire.writeJson(args ?? {});
  const read = call.type === "custom" ? { input } : wire.readArgs(spelled);
  const part = { kind: "call", id: wire.textOf(call.id), tool: wire.textOf(name), args: read } as const;
  return { role: "assistant", part, wire: call };
}

/** Built anew, so that it holds no second name or set of arguments. `extra_content` is Gemini's signature. */
export function writeCall(entry: CallEntry): Wire {
  const { part, wire: call = {} } = entry;
  const { id, tool: name, args } = part;
  if (call.type === "custom") return { id, type: "custom", custom: { name, input: wire.fieldsOf(args).input } };
  const { arguments: given } = wire.fieldsOf(call.function);
  const written = wire.writeArgs(entry, typeof given === "string" ? given : wire.writeJson(given ?? {}));
  return { id, type: "function", function: { name, arguments: written }, extra_content: call.extra_content };
}

function readBlock(block: Wire): Part {
  if (block.type === "text") return { kind: "text", text: wire.requiredText(block.text, "text") };
  if (block.type === "refusal") return { kind: "text", text: wire.requiredText(block.refusal, "refusal") };
  const isMedia = block.type === "image_url" || block.type === "input_audio" || block.type === "file";
  return isMedia ? { kind: "media", data: block[block.type as string] } : { kind: "unknown", data: block };
}

function readMessage(holder: Wire): Entry[] {
  if (!ROLES.includes(wire.textOf(holder.role)))
    throw wire.badRequest(`A message's "role" must be one of: ${ROLES.join(", ")}.`);
  const role = roleOf(holder.role);
  const { content } = holder;
  if (role === "tool") {
    const id = wire.requiredText(holder.tool_call_id, "tool_call_id");
    return [{ role, holder, part: { kind: "result", id, value: wire.resultValue(content) }, asData: wire.asData }];
  }
  const parts: Part[] =
    typeof content === "string" ? [{ kind: "text", text: content }] : wire.objectsIn(content, "content").map(readBlock);
  if (role === "assistant") {
    wire.refuseOptions(holder, { function_call: 'Use "tool_calls".', audio: REFUSED.audio });
    for (const [field, kind] of Object.entries(TEXT_FIELDS))
      if (field !== "content" && wire.textOf(holder[field])) parts.push({ kind, text: holder[field] as string });
    if (wire.listOf(holder.reasoning_details).length > 0)
      parts.push({ kind: "opaque", data: holder.reasoning_details });
    for (const call of wire.objectsIn(holder.tool_calls, "tool_calls")) parts.push(readCall(call).part);
  }
  if (parts.length === 0) parts.push({ kind: "text", text: "" });
  return parts.map((part) => ({ role, part, holder }));
}

/** One assistant's message, from the entries of a reply. */
export function writeReplyMessage(entries: readonly Entry[]): Wire {
  const message: Record<string, unknown> = { role: "assistant", content: null };
  for (const entry of entries.filter(hasText)) {
    const field = wire.optionalText(entry.wire?.field) ?? "content";
    message[field] = message[field] ? `${message[field]}\n\n${entry.part.text}` : entry.part.text;
  }
  const details = entries.flatMap(({ part }) => (part.kind === "opaque" ? part.data : []));
  if (details.length > 0) message.reasoning_details = details;
  if (entries.some(isCall)) message.tool_calls = entries.filter(isCall).map(writeCall);
  return message;
}

function writeMessage(group: readonly [Entry, ...Entry[]]): Wire {
  const [{ part, holder }] = group;
  if (part.kind !== "result") return holder ?? writeReplyMessage(group);
  return wire.untouched(group) ?? { ...holder, role: "tool", tool_call_id: part.id, content: part.value };
}

const together = (a: Entry, b: Entry): boolean => a.holder === b.holder && a.role === b.role && a.role !== "tool";
const isClients = ({ type }: Wire): boolean => type === "function" || type === "custom";
const definitionOf = (tool: Wire): Wire => wire.fieldsOf(tool[tool.type as string]);

export const chatRequests: RequestCodec = {
  readRequest(body) {
    wire.refuseOptions(body, REFUSED);
    if ((body.n ?? 1) !== 1) throw wire.badRequest('mayflow guards one choice at a time. Leave "n" out.');
    const tools = wire.objectsIn(body.tools, "tools");
    return {
      model: wire.requiredText(body.model, "model"),
      history: wire.objectsIn(body.messages ?? {}, "messages").flatMap(readMessage),
      tools: tools
        .filter(isClients)
        .map(definitionOf)
        .map((tool) => wire.readTool(wire.requiredText(tool.name, "name"), tool, "parameters")),
      providerTools: [
        ...tools.filter((tool) => !isClients(tool)).map(({ type }) => wire.requiredText(type, "type")),
        ...["web_search_options", "search_parameters", "plugins"].filter((option) => body[option]),
      ],
      options: wire.without(body, ["model", "messages", "tools", "n", "moderation"]),
      isJson: /^json/.test(wire.textOf(wire.fieldsOf(body.response_format).type)),
    };
  },

  writeRequest(body, outgoing) {
    const { history, changedTools, addedTools, withdrawn } = outgoing;
    const tools = wire.listOf(body.tools).flatMap((tool) => {
      if (!isClients(tool)) return withdrawn.includes(tool.type as string) ? [] : [tool];
      const shown = changedTools.get(definitionOf(tool).name as string);
      return [{ ...tool, [tool.type as string]: wire.writeTool(definitionOf(tool), shown, "parameters") }];
    });
    for (const tool of addedTools)
      tools.push({ type: "function", function: wire.writeTool({ name: tool.name }, tool, "parameters") });
    return { ...wire.withTools(body, tools, outgoing), messages: wire.groupsOf(history, together).map(writeMessage) };
  },
};
