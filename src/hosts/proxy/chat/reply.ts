/** OpenAI's Chat Completions: a reply, whole or in chunks. Only the fields of a message that are known here are passed on. */
import { type Arrival, type Entry, isCall, type TextEntry, type Wire } from "../../../conversation/threads/entry.ts";
import { openAiError, ProviderError, upstreamFailed } from "../errors.ts";
import type { ReplyCodec, StreamWriter } from "../format.ts";
import { fields, LOGPROBS, OF_CALL } from "../unlisted.ts";
import { fieldsOf, listOf, optionalText, serverEvent, textOf, without } from "../wire.ts";
import { readCall, TEXT_FIELDS, writeCall, writeReplyMessage } from "./request.ts";

type Field = keyof typeof TEXT_FIELDS;
const FIELDS = Object.keys(TEXT_FIELDS) as Field[];

/** The fields that hold nothing which a provider found. In each list OpenAI's come first, and then other servers'. */
const IN_ENVELOPE = `id object created model usage error metadata moderation obfuscation service_tier system_fingerprint
  provider request_id x_groq usage_breakdown prompt_filter_results prompt_annotations vertex_ai_safety_results
  prompt_logprobs kv_transfer_params base_resp nvext stats model_info runtime`;
const IN_CHOICE = `finish_reason text
  error native_finish_reason stop_reason matched_stop finish_details content_filter_results content_filter_result`;
const IN_MESSAGE = `role content refusal function_call
  name reasoning reasoning_content reasoning_text reasoning_opaque thinking_blocks extra_content
  encrypted_content thought_signature thought_signatures`;
const MESSAGE = fields(`${IN_MESSAGE} annotations`, {
  tool_calls: fields("id", { function: fields("name arguments"), custom: fields("name input"), ...OF_CALL }),
  reasoning_details: fields("type id format text summary signature data"),
  // LiteLLM moves a server's own fields into this one.
  provider_specific_fields: fields(`${IN_MESSAGE} reasoning_details`),
});
const CHOICE = fields(IN_CHOICE, {
  message: MESSAGE,
  delta: MESSAGE,
  logprobs: fields("tokens", { content: LOGPROBS, refusal: LOGPROBS }),
  provider_specific_fields: fields(IN_CHOICE),
});
const BODY = fields(IN_ENVELOPE, { choices: CHOICE, provider_specific_fields: fields(IN_ENVELOPE) }, "envelope");

/** These tell of a search, whether or not the client is shown them. */
const sourcesIn = ({ role, annotations }: Wire): Arrival[] =>
  role === "tool" || listOf(annotations).length > 0 ? [{ kind: "found" }] : [];

function textEntry(field: Field, text: string, annotations?: unknown): TextEntry {
  const citations = listOf(field === "content" && annotations);
  return { role: "assistant", part: { kind: TEXT_FIELDS[field], text }, wire: { field }, citations };
}

function choiceOf(body: Wire): Wire | undefined {
  if (body.error) throw new ProviderError(body);
  const [choice, second] = listOf(body.choices);
  if (second || choice?.index) throw upstreamFailed("gave more than one choice");
  return choice;
}

/** All that follows a message's texts. The envelope keeps the choice, but nothing of its message that holds words. */
function* restOf(body: Wire, choice: Wire, message: Wire): Generator<Arrival> {
  const data = listOf(message.reasoning_details);
  const prose = data.map(({ text, summary }) => textOf(text) + textOf(summary)).join("");
  if (data.length > 0) yield { kind: "whole", entry: { role: "assistant", part: { kind: "opaque", data }, prose } };
  for (const call of listOf(message.tool_calls)) yield { kind: "whole", entry: readCall(call) };
  const blanks = Object.entries(message).filter(([, value]) => value === null || (value as []).length === 0);
  // Some servers repeat the message's words as `text`.
  const choices = [{ ...without(choice, ["delta", "text"]), message: Object.fromEntries(blanks) }];
  const envelope = { ...body, choices };
  yield { kind: "end", envelope, cutShort: /^(length|content_filter|error)$/.test(textOf(choice.finish_reason)) };
}

/** A call comes in pieces, and those of several calls may take turns. Some servers give no `index`, but a new `id`. */
function addPiece(calls: Map<unknown, Wire>, piece: Wire): void {
  const key = piece.index ?? optionalText(piece.id) ?? [...calls.keys()].at(-1);
  const call = calls.get(key) ?? {};
  const type = call.type ?? (piece.custom ? "custom" : "function");
  const field = type === "custom" ? "input" : "arguments";
  const [had, more] = [fieldsOf(call[type as string]), fieldsOf(piece[type as string])];
  calls.set(key, {
    id: call.id || piece.id,
    type,
    [type as string]: { name: had.name || more.name, [field]: textOf(had[field]) + textOf(more[field]) },
    extra_content: call.extra_content ?? piece.extra_content,
  });
}

async function* readStream(chunks: AsyncIterable<Wire>): AsyncGenerator<Arrival> {
  const calls = new Map<unknown, Wire>();
  const [annotations, details, logprobs]: [Wire[], Wire[], Wire[]] = [[], [], []];
  let envelope: Wire | undefined;
  let finished: Wire | undefined;
  let open: { field: Field; text: string } | undefined;
  for await (const chunk of chunks) {
    const choice = choiceOf(chunk) ?? {};
    const delta = fieldsOf(choice.delta);
    yield* sourcesIn(delta);
    // Azure begins with a chunk that has neither a choice nor an id.
    if (!envelope && !choiceOf(chunk)) continue;
    if (!envelope) yield { kind: "start", envelope: without(chunk, ["choices"]) };
    envelope = !envelope || chunk.usage ? chunk : envelope;
    for (const field of FIELDS) {
      const text = textOf(delta[field]);
      if (text === "") continue;
      if (open?.field !== field) {
        if (open) yield { kind: "whole", entry: textEntry(open.field, open.text) };
        open = { field, text: "" };
        yield { kind: "open", entry: textEntry(field, "") };
      }
      open.text += text;
      yield { kind: "delta", text };
    }
    for (const piece of listOf(delta.tool_calls)) addPiece(calls, piece);
    annotations.push(...listOf(delta.annotations));
    details.push(...listOf(delta.reasoning_details));
    logprobs.push(...listOf(fieldsOf(choice.logprobs).content));
    if (choice.finish_reason) finished = choice;
  }
  if (!envelope || !finished) return;
  if (open) yield { kind: "whole", entry: textEntry(open.field, open.text, annotations) };
  const choice = logprobs.length > 0 ? { ...finished, logprobs: { content: logprobs, refusal: null } } : finished;
  yield* restOf(envelope, choice, { reasoning_details: details, tool_calls: [...calls.values()] });
}

function writeReply(envelope: Wire, entries: readonly Entry[]): Wire {
  const choice = choiceOf(envelope) ?? {};
  const annotations = entries.flatMap(({ citations = [] }) => citations);
  const message = {
    ...fieldsOf(choice.message),
    ...writeReplyMessage(entries),
    ...(annotations.length > 0 && { annotations }),
  };
  const callsGone = choice.finish_reason === "tool_calls" && !entries.some(isCall);
  // The tokens spell the text as the model wrote it.
  const logprobs = choice.logprobs && entries.some(({ rewritten }) => rewritten) ? null : choice.logprobs;
  const finish_reason = callsGone ? "stop" : choice.finish_reason;
  return { ...envelope, choices: [{ ...choice, message, logprobs, finish_reason }] };
}

function writeStream(request: Wire): StreamWriter {
  let head: Wire = {};
  let field = "content";
  let calls = 0;
  const begun = new Set<string>();
  const chunk = (delta: Wire, more?: Wire): string =>
    serverEvent({ ...head, choices: [{ index: 0, delta, finish_reason: null, ...more }] });
  return {
    start(envelope) {
      head = { ...without(envelope, ["choices", "usage", "obfuscation"]), object: "chat.completion.chunk" };
      return chunk({ role: "assistant" });
    },
    open({ wire }) {
      field = optionalText(wire?.field) ?? "content";
      const gap = begun.has(field) ? chunk({ [field]: "\n\n" }) : "";
      begun.add(field);
      return gap;
    },
    delta: (text) => chunk({ [field]: text }),
    close: ({ citations = [] }) => (citations.length > 0 ? chunk({ annotations: citations }) : ""),
    whole(entry) {
      if (isCall(entry)) return chunk({ tool_calls: [{ index: calls++, ...writeCall(entry) }] });
      return entry.part.kind === "opaque" ? chunk({ reasoning_details: entry.part.data }) : "";
    },
    end(reply) {
      const { usage } = reply;
      // A client that did not ask for a chunk of usage expects a choice in each.
      const isApart = usage && fieldsOf(request.stream_options).include_usage;
      head = { ...head, ...without(reply, ["object", "obfuscation"]), usage: isApart ? undefined : usage };
      const last = chunk({}, without(choiceOf(reply) ?? {}, ["message"]));
      return `${last}${isApart ? serverEvent({ ...head, choices: [], usage }) : ""}data: [DONE]\n\n`;
    },
    fail: (error) => serverEvent(error),
    keepAlive: () => ": waiting\n\n",
  };
}

export const chatReplies: ReplyCodec = {
  shapes: { reply: BODY, event: BODY },
  readReply(envelope) {
    const choice = choiceOf(envelope) ?? {};
    if (!choice.message) throw upstreamFailed("gave a reply with no message");
    const message = fieldsOf(choice.message);
    const texts = FIELDS.filter((field) => textOf(message[field]) !== "").map(
      (field): Arrival => ({ kind: "whole", entry: textEntry(field, textOf(message[field]), message.annotations) }),
    );
    const start: Arrival = { kind: "start", envelope: without(envelope, ["choices"]) };
    return [start, ...sourcesIn(message), ...texts, ...restOf(envelope, choice, message)];
  },
  readStream,
  writeReply,
  writeStream,
  writeError: openAiError,
};
