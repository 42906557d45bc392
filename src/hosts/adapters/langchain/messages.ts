/** The codec for LangChain's messages, whose blocks are in a standard form or in their provider's. */
import { AIMessage, type AIMessageChunk, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { Codec, Message, Part } from "../../../conversation/parts.ts";
import type { Reply } from "../../../conversation/reply.ts";
import { roleOf } from "../../../conversation/request.ts";
import { spelling, textOf } from "../../../conversation/spelling.ts";
import type { Turn } from "../../../conversation/turn.ts";
import { own } from "../../../policy/evaluate.ts";
import { asideParts, asidesIn, withCitable } from "../metadata.ts";

/** A block of content. Text that is bare, or beside the content, stands as a block too, with `from` saying where it was. */
export type Block = { readonly type: string; readonly from?: string } & Readonly<Record<string, unknown>>;

/** The field that holds the words, for each kind of block that has any. */
const WORDS: Readonly<Record<string, string>> = {
  text: "text",
  refusal: "refusal",
  reasoning: "reasoning",
  thinking: "thinking",
};
const BESIDE = { reasoning_content: "reasoning", reasoning: "reasoning", refusal: "refusal" };

/** Blocks that repeat a message's tool calls. */
const CALLS = /^(tool_use|tool_call|tool_call_chunk|input_json_delta|function_call|functionCall)$/;
const PROVIDERS_CALLS = /^(server_tool_\w+|mcp_tool_use|\w+_tool_result|executableCode|codeExecutionResult)$/;
const UNRENDERED = /^(redacted_thinking|compaction|image|image_url|audio|video|file|inlineData)$/;

/** Blocks are remembered with their whole message, since streaming divides them anyhow. So none has data here. */
export const codec = (streams: boolean): Codec<Block> => ({
  decode(block) {
    const { type, from, index } = block;
    const text = own(block, own(WORDS, type) as string);
    const of = type === "text" || type === "refusal" ? "text" : "reasoning";
    const name = type === "text" ? type : `${type} ${from} ${index}`;
    if (typeof text === "string") return streams ? { kind: "delta", of, block: name, text } : { kind: of, text };
    const url = block.url ?? own(block.image_url, "url") ?? block.image_url;
    if (typeof url === "string" && !url.startsWith("data:")) return { kind: "link", url };
    if (PROVIDERS_CALLS.test(type)) return { kind: "result", id: "", value: undefined };
    const isKnown = Object.hasOwn(WORDS, type) || CALLS.test(type) || UNRENDERED.test(type);
    return isKnown ? { kind: "signal" } : { kind: "unknown", data: undefined };
  },
  withText: (block, text) => ({ ...block, [WORDS[block.type] as string]: text }),
  nextDelta: ({ type, from, index }, text) => ({ type, from, index, [WORDS[type] as string]: text }),
  withOriginal: (block, mayflowOriginal) => ({ ...block, mayflowOriginal }),
});

/** The fields of a message that has these blocks. */
export function fieldsWith(blocks: readonly Block[], kwargs: object = {}) {
  const wordsFrom = (place: string): string =>
    blocks.flatMap((block) => (block.from === place ? [block[WORDS[block.type] as string]] : [])).join("");
  const listed = blocks.filter(({ from }) => from === undefined).map(({ from, ...block }) => block);
  const beside = Object.keys(BESIDE).filter((key) => blocks.some(({ from }) => from === key));
  return {
    content: listed.length > 0 ? listed : wordsFrom("content"),
    additional_kwargs: { ...kwargs, ...Object.fromEntries(beside.map((key) => [key, wordsFrom(key)])) },
  };
}

/** OpenAI's reasoning is repeated beside the content, where `contentBlocks` reads it. Nothing signs that summary. */
const withoutSummary = (item: unknown): unknown =>
  own(item, "summary") === undefined ? item : { ...(item as object), summary: [] };

/** The fields of a reply, or of a chunk of one, as they may be shown. */
export async function shownFields(turn: Turn, reply: Reply<Block>, message: AIMessage | AIMessageChunk) {
  const { id, name, content, usage_metadata, tool_calls, invalid_tool_calls } = message;
  const additional_kwargs = await withCitable(turn, message.additional_kwargs);
  const response_metadata = await withCitable(turn, message.response_metadata);
  const bare = (type: string, from: string, text: unknown): Block[] =>
    text && typeof text === "string" ? [{ type, from, [type]: text }] : [];
  const blocks = [
    ...Object.entries(BESIDE).flatMap(([key, type]) => bare(type, key, additional_kwargs[key])),
    ...(typeof content === "string" ? bare("text", "content", content) : (content as Block[])),
  ];
  const shown: Block[] = [];
  for (const block of await reply.passAll(blocks)) {
    const key = block.citations ? "citations" : "annotations";
    const allowed = await turn.citable(block[key]);
    shown.push(allowed ? { ...block, [key]: allowed } : block);
  }
  const unchanged = { id, name, response_metadata, usage_metadata, tool_calls, invalid_tool_calls };
  if (turn.showsUnknown()) return { ...unchanged, ...fieldsWith(shown, additional_kwargs) };
  const output = own(response_metadata, "output");
  const kwargs = { ...additional_kwargs, reasoning: withoutSummary(additional_kwargs.reasoning) };
  const metadata = Array.isArray(output) && { ...response_metadata, output: output.map(withoutSummary) };
  return { ...unchanged, response_metadata: metadata || response_metadata, ...fieldsWith(shown, kwargs) };
}

/** A message's text as one, and then its other blocks and its calls. */
export function messageOf(message: BaseMessage): Message {
  const { type, name, content } = message;
  if (ToolMessage.isInstance(message)) {
    const id = message.tool_call_id;
    return { role: "tool", parts: [{ kind: "result", id, value: content }, ...asideParts({ callId: id, name })] };
  }
  const calls = AIMessage.isInstance(message) ? (message.tool_calls ?? []) : [];
  const written = calls.map(({ args }) => spelling(textOf(args)));
  const repeatsCall = (block: Block): boolean =>
    CALLS.test(block.type) &&
    [block.input, block.args, block.arguments, own(block.functionCall, "args")].every(
      (args) => !args || written.includes(spelling(textOf(args))),
    );
  const blocks =
    typeof content === "string" ? [] : content.filter((each) => each.type !== "text" && !repeatsCall(each));
  // A provider's package may send these back beside the content, or in its place.
  const beside = asidesIn([{ author: name }, type !== "human" && message.additional_kwargs]);
  const parts: Part[] = [
    { kind: "text", text: message.text },
    ...[...blocks, ...beside, own(message.response_metadata, "output")].map(
      (data) => ({ kind: "opaque", data }) as const,
    ),
    ...asideParts(calls.map(({ id }) => ({ callId: id }))),
    ...calls.map(({ id = "", name, args }) => ({ kind: "call", id, tool: name, args }) as const),
  ];
  return { role: type === "ai" ? "assistant" : roleOf(type), parts };
}

/** Tells the turn of a whole reply, as it was shown. */
export function remember(turn: Turn, message: BaseMessage): void {
  turn.storedAs(own(message.response_metadata, "id"));
  for (const part of messageOf(message).parts) {
    if (part.kind === "call") turn.wrote(part);
    else turn.said(own(part, "text") ?? own(part, "data"));
  }
}

/** The message with its reasoning as the provider signed it. */
export function restored(message: BaseMessage): BaseMessage {
  const { content } = message;
  if (typeof content === "string" || !content.some((block) => "mayflowOriginal" in block)) return message;
  const blocks = (content as Block[]).map(({ mayflowOriginal, ...block }) =>
    mayflowOriginal === undefined || block.type === "text" || block.type === "refusal"
      ? block
      : { ...block, [WORDS[block.type] as string]: mayflowOriginal },
  );
  return new AIMessage({ ...message, content: blocks } as never);
}
