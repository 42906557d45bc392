/** Anthropic's Messages: a reply, whole or as events. */
import { type Arrival, type Entry, hasText, isCall, type Wire } from "../../../conversation/threads/entry.ts";
import { errorType, ProviderError, upstreamFailed } from "../errors.ts";
import type { ReplyCodec, StreamWriter } from "../format.ts";
import { byType, fields, OF_CALL } from "../unlisted.ts";
import { fieldsOf, listOf, parseJson, serverEvent, textOf, without, writeJson } from "../wire.ts";
import { readBlock, writeBlock } from "./request.ts";

const BLOCK = byType({
  text: fields("text citations"),
  thinking: fields("thinking signature"),
  redacted_thinking: fields("data"),
  compaction: fields("content encrypted_content signature tool_changes"),
  tool_use: fields("id name toolset_name input", OF_CALL),
});
const IN_ENVELOPE = `id model error container context_management diagnostics input_transformations
  stop_details stop_sequence usage provider base_resp incomplete_content`;
const MESSAGE = fields(IN_ENVELOPE, { content: BLOCK }, "envelope");
const DELTA = fields(`${IN_ENVELOPE} text thinking signature partial_json citation content encrypted_content`);
const EVENT = fields(IN_ENVELOPE, { message: MESSAGE, content_block: BLOCK, delta: DELTA });

function stepOf(kind: "start" | "end", message: Wire): Arrival {
  const cutShort = !/^(tool_use|end_turn|pause_turn|stop_sequence)$/.test(textOf(message.stop_reason));
  return { kind, envelope: { ...message, content: [] }, cutShort };
}

function withDelta(block: Wire, delta: Wire): Wire {
  switch (delta.type) {
    case "text_delta":
      return { ...block, text: textOf(block.text) + textOf(delta.text) };
    case "thinking_delta":
      return { ...block, thinking: textOf(block.thinking) + textOf(delta.thinking) };
    case "citations_delta":
      return { ...block, citations: [...listOf(block.citations), delta.citation] };
    case "signature_delta":
    case "compaction_delta":
      return { ...block, ...without(delta, ["type"]) };
    default:
      return block;
  }
}

/** Input that is not JSON becomes text, which `admit` refuses. The provider takes back only an object. */
function finished(block: Wire, json: string): Entry {
  try {
    return readBlock(json ? { ...block, input: parseJson(json) } : block, "assistant");
  } catch {
    const entry = readBlock({ ...block, input: {} }, "assistant");
    return isCall(entry) ? { ...entry, part: { ...entry.part, args: json } } : entry;
  }
}

const stated = (usage: unknown): Wire =>
  Object.fromEntries(Object.entries(fieldsOf(usage)).filter(([, value]) => value !== null));

async function* readStream(events: AsyncIterable<Wire>): AsyncGenerator<Arrival> {
  let message: Wire = {};
  let open: { index: unknown; block: Wire; json: string } | undefined;
  for await (const event of events) {
    const delta = fieldsOf(event.delta);
    if (event.type === "error") throw new ProviderError(event);
    if (event.type === "message_start") {
      message = fieldsOf(event.message);
      yield stepOf("start", message);
    } else if (event.type === "message_delta") {
      const usage = { ...fieldsOf(message.usage), ...stated(event.usage) };
      message = { ...message, ...without(event, ["type", "delta"]), ...delta, usage };
    } else if (event.type === "message_stop" && !open) yield stepOf("end", message);
    else if (event.type === "content_block_start") {
      if (open) throw upstreamFailed("began a block inside another");
      open = { index: event.index, block: fieldsOf(event.content_block), json: "" };
      const entry = readBlock(open.block, "assistant");
      if (hasText(entry)) yield* [{ kind: "open", entry } as const, { kind: "delta", text: entry.part.text } as const];
    } else if (event.type === "content_block_delta" || event.type === "content_block_stop") {
      if (!open || open.index !== event.index) throw upstreamFailed("went on with a block that was not open");
      const type = textOf(open.block.type);
      open.block = withDelta(open.block, delta);
      open.json += textOf(delta.partial_json);
      if (delta.type === `${type}_delta` && (type === "text" || type === "thinking"))
        yield { kind: "delta", text: textOf(delta[type]) };
      if (event.type === "content_block_delta") continue;
      // A delta may have been one for another type of block.
      const entry = finished(BLOCK(open.block, []) as Wire, type.endsWith("tool_use") ? open.json : "");
      // The reply may go on to end well, where a second model has taken over.
      if (!(event.incomplete && isCall(entry))) yield { kind: "whole", entry };
      open = undefined;
    }
  }
}

function writeStream(): StreamWriter {
  let index = -1;
  let field = "text";
  const event = (type: string, fields?: Wire): string => serverEvent({ type, ...fields }, type);
  const start = (block: Wire): string => event("content_block_start", { index: ++index, content_block: block });
  const delta = (fields: Wire): string => event("content_block_delta", { index, delta: fields });
  const stop = (): string => event("content_block_stop", { index });
  return {
    start: (envelope) => event("message_start", { message: { ...envelope, content: [], stop_reason: null } }),
    open({ part }) {
      field = part.kind === "text" ? "text" : "thinking";
      return start({ type: field, [field]: "", ...(field === "thinking" && { signature: "" }) });
    },
    delta: (text) => delta({ type: `${field}_delta`, [field]: text }),
    close({ wire, citations = [] }) {
      const cited = citations.map((citation) => delta({ type: "citations_delta", citation })).join("");
      return cited + (wire?.signature ? delta({ type: "signature_delta", signature: wire.signature }) : "") + stop();
    },
    whole(entry) {
      const block = writeBlock(entry);
      if (!textOf(block.type).endsWith("tool_use")) return start(block) + stop();
      const input = { type: "input_json_delta", partial_json: writeJson(block.input ?? {}) };
      return start({ ...block, input: {} }) + delta(input) + stop();
    },
    end({ stop_reason, stop_sequence = null, stop_details, container, usage, context_management }) {
      const ending = { delta: { stop_reason, stop_sequence, stop_details, container }, usage, context_management };
      return event("message_delta", ending) + event("message_stop");
    },
    fail: ({ error }) => event("error", { error }),
    keepAlive: () => event("ping"),
  };
}

export const messagesReplies: ReplyCodec = {
  shapes: { reply: MESSAGE, event: EVENT },
  readReply(body) {
    if (body.type === "error") throw new ProviderError(body);
    if (!Array.isArray(body.content)) throw upstreamFailed("gave a reply with no content");
    const blocks = listOf(body.content).map(
      (block) => ({ kind: "whole", entry: readBlock(block, "assistant") }) as const,
    );
    return [stepOf("start", body), ...blocks, stepOf("end", body)];
  },
  readStream,
  writeReply(envelope, entries) {
    const callsGone = envelope.stop_reason === "tool_use" && !entries.some(isCall);
    return {
      ...envelope,
      content: entries.map(writeBlock),
      stop_reason: callsGone ? "end_turn" : envelope.stop_reason,
    };
  },
  writeStream,
  writeError: (status, _code, message) => ({ type: "error", error: { type: errorType(status), message } }),
};
