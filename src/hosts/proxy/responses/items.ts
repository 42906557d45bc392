/** OpenAI's Responses: the items that make up both a history and a reply. */
import { randomBytes } from "node:crypto";
import type { Part } from "../../../conversation/parts.ts";
import { type Entry, isCall, referenceTo, type Wire } from "../../../conversation/threads/entry.ts";
import * as wire from "../wire.ts";

const PROVIDER_ITEM = /^((web_search|file_search|code_interpreter|image_generation|mcp)_call|mcp_list_tools)$/;

export const qualified = (namespace: unknown, name: unknown): string =>
  namespace ? `${wire.textOf(namespace).replace(/_+$/, "")}__${wire.textOf(name)}` : wire.textOf(name);

function readBlock(block: Wire): Part {
  const { type } = block;
  if (type === "input_text" || type === "output_text" || type === "refusal")
    return { kind: "text", text: wire.requiredText(type === "refusal" ? block.refusal : block.text, "text") };
  return { kind: type === "input_image" || type === "input_file" ? "media" : "unknown", data: block };
}

/** Each entry's `wire` is the message with that one block. */
export function readMessage(item: Wire): Entry[] {
  const { content } = item;
  const role = item.role === "developer" ? "system" : item.role;
  if (role !== "system" && role !== "user" && role !== "assistant")
    throw wire.badRequest('A message\'s "role" must be system, developer, user or assistant.');
  if (typeof content === "string") return [{ role, part: { kind: "text", text: content } }];
  return wire.objectsIn(content, "content").map((block) => ({
    role,
    part: readBlock(block),
    wire: { ...item, content: [block] },
    id: wire.optionalText(item.id),
    citations: wire.listOf(block.annotations),
  }));
}

function readPart(item: Wire): Part {
  const { type, id, encrypted_content } = item;
  if (type === "function_call" || type === "custom_tool_call") {
    const args = type === "function_call" ? wire.readArgs(wire.textOf(item.arguments)) : { input: item.input };
    return { kind: "call", id: wire.textOf(item.call_id), tool: qualified(item.namespace, item.name), args };
  }
  if (type === "reasoning") {
    const texts = [...wire.listOf(item.summary), ...wire.listOf(item.content)].map(({ text }) => wire.textOf(text));
    return { kind: "reasoning", text: texts.join("\n\n") };
  }
  if (type === "compaction") return { kind: "opaque", data: { encrypted_content } };
  // The provider has its own copy of such an item, which clients send back in many shapes.
  if (PROVIDER_ITEM.test(wire.textOf(type))) return { kind: "result", id: "", value: { type, id } };
  return { kind: "unknown", data: item };
}

export function readItem(item: Wire): Entry[] {
  const type = item.type ?? (item.role ? "message" : "item_reference");
  const isOnlyAnId = type === "item_reference" || (type === "message" && item.id && !(item.content as [])?.length);
  if (isOnlyAnId) return [referenceTo(wire.requiredText(item.id, "id"))];
  if (type === "message") return readMessage(item);
  if (type !== "function_call_output" && type !== "custom_tool_call_output") {
    const signature = type === "reasoning" ? wire.optionalText(item.encrypted_content ?? item.id) : undefined;
    const [part, id] = [readPart(item), wire.optionalText(item.id)];
    const isReference = id !== undefined && (signature === id || part.kind === "result");
    return [{ role: "assistant", part, wire: item, id, signature, isReference }];
  }
  const id = wire.requiredText(item.call_id, "call_id");
  return [
    {
      role: "tool",
      part: { kind: "result", id, value: wire.resultValue(item.output) },
      wire: item,
      asData: wire.asData,
    },
  ];
}

export function writeBlock({ part, wire: item, citations = [], rewritten }: Entry): Wire {
  const [block = { type: "output_text" }] = wire.listOf(item?.content);
  if (!rewritten || part.kind !== "text") return block;
  if (block.type === "refusal") return { ...block, refusal: part.text };
  // The tokens would spell the text as the model wrote it.
  return { ...block, text: part.text, annotations: citations, logprobs: [] };
}

/** The message that holds a text. One of mayflow's own has none yet. */
export const messageOf = ({ wire: item }: Entry): Wire =>
  item ?? { type: "message", role: "assistant", status: "completed" };

export const isMessage = (entry: Entry): boolean => entry.role === "assistant" && messageOf(entry).type === "message";
export const newMessageId = (): string => `msg_${randomBytes(24).toString("hex")}`;

export function writeItem(group: readonly [Entry, ...Entry[]]): Wire {
  const [entry] = group;
  const { part, wire: item = {} } = entry;
  if (isMessage(entry)) return { ...messageOf(entry), content: group.map(writeBlock) };
  if (isCall(entry)) {
    const { id: call_id, args } = entry.part;
    if (item.type === "custom_tool_call") return { ...item, call_id, input: wire.fieldsOf(args).input };
    return { ...item, call_id, arguments: wire.writeArgs(entry, wire.textOf(item.arguments)) };
  }
  if (!entry.rewritten) return item;
  if (part.kind === "reasoning")
    return { ...wire.without(item, ["content"]), summary: [{ type: "summary_text", text: part.text }] };
  if (part.kind !== "result") return item;
  const answered = item.call ? { type: `${wire.fieldsOf(item.call).type}_output` } : item;
  return { ...answered, call_id: part.id, output: part.value };
}

/** The blocks of one of the client's messages, or of one that the model wrote. */
export const together = (a: Entry, b: Entry): boolean =>
  a.holder || b.holder ? a.holder === b.holder : a.id !== undefined && a.id === b.id && isMessage(a) && isMessage(b);
