/** OpenAI's Responses: a reply, whole or as events. Events repeat each text several times, so all are written anew. */
import { type Arrival, type Entry, hasText, type TextEntry, type Wire } from "../../../conversation/threads/entry.ts";
import { openAiError, ProviderError, upstreamFailed } from "../errors.ts";
import type { ReplyCodec, StreamWriter } from "../format.ts";
import { byType, fields, LOGPROBS, OF_CALL } from "../unlisted.ts";
import { fieldsOf, groupsOf, listOf, optionalText, serverEvent, textOf, without } from "../wire.ts";
import { isMessage, messageOf, newMessageId, readItem, together, writeBlock, writeItem } from "./items.ts";

/** An item of an unknown kind may be a call that the client would run unchecked, or a request to approve one. */
const mayBeCall = ({ part, wire }: Entry): boolean =>
  part.kind === "unknown" && /call|request/.test(textOf(wire?.type));

/** What the model did not write, such as the result of a tool that the provider ran, it may have read. */
const wholeItem = (item: Wire): Arrival[] =>
  readItem(item)
    .filter((entry) => entry.role !== "assistant" || entry.wire)
    .map((entry) => (entry.role !== "assistant" || mayBeCall(entry) ? { kind: "found" } : { kind: "whole", entry }));

const BLOCK = byType({
  output_text: fields("text annotations", { logprobs: LOGPROBS }),
  input_text: fields("text"),
  summary_text: fields("text"),
  refusal: fields("refusal"),
});
const ITEM = byType({
  message: fields("id", { content: BLOCK }),
  reasoning: fields("id encrypted_content signature format", { summary: fields("text"), content: fields("text") }),
  compaction: fields("id encrypted_content"),
  function_call: fields("id call_id namespace name arguments", OF_CALL),
  custom_tool_call: fields("id call_id namespace name input", OF_CALL),
});
/** What tells how a response went, and then what repeats its request. */
const IN_ENVELOPE = `id model output_text error incomplete_details usage tool_usage billing access_programs
  moderation content_filters input_transformations prompt_cache_diagnostics provider
  instructions metadata client_metadata tools tool_choice text reasoning include image conversation prompt user
  safety_identifier previous_response_id prompt_cache_key prompt_cache_options context_management stream_options`;
const RESPONSE = fields(IN_ENVELOPE, { output: ITEM }, "envelope");
const IN_EVENT = `type model item_id call_id obfuscation delta text refusal name arguments input code annotation
  partial_image_b64 error message param`;
const EVENT = fields(IN_EVENT, { response: RESPONSE, item: ITEM, part: BLOCK, logprobs: LOGPROBS });

function stepOf(kind: "start" | "end", response: Wire): Arrival {
  if (response.error) throw new ProviderError({ error: response.error });
  const envelope = { ...without(response, ["output_text"]), output: [] };
  return { kind, envelope, id: optionalText(response.id), cutShort: response.status === "incomplete" };
}

async function* readStream(events: AsyncIterable<Wire>): AsyncGenerator<Arrival> {
  /** The item that is being written, how many of its blocks are done, and whether another has begun. */
  let [item, blocksDone, isOpen]: [Wire, number, boolean] = [{}, 0, false];
  let itemsDone = 0;
  for await (const event of events) {
    const type = textOf(event.type).replace(/^response\./, "");
    const isBlock = item.type === "message" && type.startsWith("content_part.");
    if (type === "error") throw new ProviderError({ error: event.error ?? without(event, ["sequence_number"]) });
    // Some servers send a message's text without announcing its block.
    if (type === "output_text.delta" && item.type === "message" && !isOpen) {
      isOpen = true;
      yield {
        kind: "open",
        entry: readItem({ ...item, content: [{ type: "output_text", text: "" }] })[0] as TextEntry,
      };
    }
    if (type === "created") yield stepOf("start", fieldsOf(event.response));
    else if (type === "output_item.added") item = fieldsOf(event.item);
    else if (isBlock && type === "content_part.added") {
      const [entry] = readItem({ ...item, content: [event.part] });
      isOpen = entry !== undefined && hasText(entry);
      if (entry && hasText(entry)) yield { kind: "open", entry };
    } else if (isOpen && (type === "output_text.delta" || type === "refusal.delta"))
      yield { kind: "delta", text: textOf(event.delta) };
    else if (isBlock) {
      yield* wholeItem({ ...item, status: "completed", content: [event.part] });
      [blocksDone, isOpen] = [blocksDone + 1, false];
    } else if (type === "output_item.done") {
      yield* wholeItem(fieldsOf(event.item)).slice(blocksDone);
      [item, blocksDone, isOpen, itemsDone] = [{}, 0, false, itemsDone + 1];
    } else if (type === "completed" || type === "incomplete" || type === "failed") {
      const end = stepOf("end", fieldsOf(event.response));
      const rest = listOf(fieldsOf(event.response).output).slice(itemsDone).flatMap(wholeItem).slice(blocksDone);
      yield* [...rest, end];
    }
  }
}

/** A response repeats its request, and the client must find its own there. */
function asRequested(envelope: Wire, request: Wire): Wire {
  const repeated = ["tools", "previous_response_id"].filter((key) => key in envelope && key in request);
  return { ...envelope, ...Object.fromEntries(repeated.map((key) => [key, request[key]])) };
}

function writeStream(request: Wire): StreamWriter {
  const output: Wire[] = [];
  let sequence = 0;
  /** The message that is open, which stays so until something else comes, with its blocks so far. */
  let message: { item: Wire; last: Entry; blocks: Wire[] } | undefined;
  let field = "text";
  /** Reasoning comes whole, in an item whose summary has parts of its own. */
  let inReasoning = false;

  const event = (type: string, fields: Wire): string =>
    serverEvent({ type, sequence_number: sequence++, ...fields }, type);
  const ofItem = (type: string, fields: Wire): string =>
    event(`response.${type}`, { output_index: output.length, ...fields });
  const ofBlock = (type: string, fields: Wire): string =>
    ofItem(type, { item_id: message?.item.id, content_index: message?.blocks.length, ...fields });
  const ofText = (step: string, fields: Wire): string =>
    field === "text" ? ofBlock(`output_text.${step}`, { ...fields, logprobs: [] }) : ofBlock(`refusal.${step}`, fields);

  function done(item: Wire): string {
    const text = ofItem("output_item.done", { item });
    output.push(item);
    return text;
  }

  function closeMessage(): string {
    const text = message ? done({ ...message.item, status: "completed", content: message.blocks }) : "";
    message = undefined;
    return text;
  }

  function openBlock(entry: Entry, part: Wire): string {
    let text = "";
    if (!message || !together(message.last, entry)) {
      text = closeMessage();
      message = { item: { id: newMessageId(), ...messageOf(entry) }, last: entry, blocks: [] };
      text += ofItem("output_item.added", { item: { ...message.item, status: "in_progress", content: [] } });
    }
    return text + ofBlock("content_part.added", { part });
  }

  function closeBlock(part: Wire): string {
    const text = ofBlock("content_part.done", { part });
    message?.blocks.push(part);
    return text;
  }

  function summaryEvents({ id: item_id, summary }: Wire): string[] {
    return listOf(summary).flatMap((part, summary_index) => [
      ofItem("reasoning_summary_part.added", { item_id, summary_index, part: { ...part, text: "" } }),
      ofItem("reasoning_summary_text.delta", { item_id, summary_index, delta: part.text }),
      ofItem("reasoning_summary_text.done", { item_id, summary_index, text: part.text }),
      ofItem("reasoning_summary_part.done", { item_id, summary_index, part }),
    ]);
  }

  function whole(entry: Entry): string {
    if (isMessage(entry)) return openBlock(entry, writeBlock(entry)) + closeBlock(writeBlock(entry));
    const item = writeItem([entry]);
    const [name, key] =
      item.type === "function_call" ? ["function_call_arguments", "arguments"] : ["custom_tool_call_input", "input"];
    const isCall = entry.part.kind === "call";
    const empty = isCall ? { [key]: "", status: "in_progress" } : item.type === "reasoning" ? { summary: [] } : {};
    const events = [
      closeMessage(),
      ofItem("output_item.added", { item: { ...item, ...empty } }),
      ...summaryEvents(item),
    ];
    if (isCall) {
      events.push(ofItem(`${name}.delta`, { item_id: item.id, delta: item[key] }));
      events.push(ofItem(`${name}.done`, { item_id: item.id, name: item.name, [key]: item[key] }));
    }
    return events.join("") + done(item);
  }

  return {
    start(envelope) {
      const response = { ...asRequested(envelope, request), status: "in_progress", output: [], usage: null };
      return event("response.created", { response }) + event("response.in_progress", { response });
    },
    open(entry) {
      inReasoning = entry.part.kind === "reasoning";
      if (inReasoning) return "";
      field = writeBlock(entry).type === "refusal" ? "refusal" : "text";
      return openBlock(
        entry,
        field === "text" ? { type: "output_text", text: "", annotations: [] } : { type: field, refusal: "" },
      );
    },
    delta: (delta) => (inReasoning ? "" : ofText("delta", { delta })),
    close(entry) {
      if (inReasoning) return whole(entry);
      const cited = (entry.citations ?? []).map((annotation, annotation_index) =>
        ofBlock("output_text.annotation.added", { annotation, annotation_index }),
      );
      return cited.join("") + ofText("done", { [field]: entry.part.text }) + closeBlock(writeBlock(entry));
    },
    whole,
    end: (reply) =>
      closeMessage() +
      event(reply.status === "incomplete" ? "response.incomplete" : "response.completed", {
        response: { ...reply, output },
      }),
    // The API documents the fields at the top, and its SDKs raise only on a nested `error`.
    fail: ({ error }) => event("error", { ...without(fieldsOf(error), ["type"]), error }),
    keepAlive: () => ": waiting\n\n",
  };
}

export const responsesReplies: ReplyCodec = {
  shapes: { reply: RESPONSE, event: EVENT },
  readReply(body) {
    const end = stepOf("end", body);
    if (!Array.isArray(body.output)) throw upstreamFailed("gave a reply with no output");
    return [stepOf("start", body), ...listOf(body.output).flatMap(wholeItem), end];
  },
  readStream,
  writeReply(envelope, entries, request) {
    const items = groupsOf(entries, together).map(writeItem);
    const output = items.map((item) => (item.type === "message" && !item.id ? { id: newMessageId(), ...item } : item));
    return { ...asRequested(envelope, request), output };
  },
  writeStream,
  writeError: openAiError,
};
