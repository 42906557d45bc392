// A scripted turn, { reasoning, text, cites, calls: [{ name, args, id }], cut }, as each API sends it: whole, and as events.
import { hash, randomUUID } from "node:crypto";

export const sign = (text) => hash("sha256", text, "base64");
const unique = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;
const spelled = ({ args = {} }) => (typeof args === "string" ? args : JSON.stringify(args, null, 1));
const pieces = (text = "") => text.match(/.{1,7}/gs) ?? [];

function chat({ reasoning, text, cites, calls = [], cut }, request) {
  const head = { id: unique("chatcmpl"), created: 1, model: request.model };
  const usage = {
    prompt_tokens: 10,
    completion_tokens: 5,
    total_tokens: 15,
    prompt_tokens_details: { cached_tokens: 2 },
  };
  const finish_reason = cut ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const tool_calls = calls.map((call) => ({
    id: call.id ?? unique("call"),
    type: "function",
    function: { name: call.name, arguments: spelled(call) },
  }));
  const annotations = cites
    ? [{ type: "url_citation", url_citation: { url: cites, title: "", start_index: 0, end_index: 1 } }]
    : [];
  const message = {
    role: "assistant",
    content: text ?? null,
    refusal: null,
    annotations,
    reasoning_content: reasoning,
  };
  if (calls.length > 0) message.tool_calls = tool_calls;
  const chunk = (delta, reason = null) => ({
    ...head,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason: reason }],
  });
  // The pieces of parallel calls take turns.
  const argumentPieces = tool_calls
    .flatMap((call, index) => pieces(call.function.arguments).map((piece, order) => ({ index, piece, order })))
    .sort((a, b) => a.order - b.order);
  return {
    whole: {
      ...head,
      object: "chat.completion",
      choices: [{ index: 0, message, logprobs: null, finish_reason }],
      usage,
    },
    events: [
      chunk({ role: "assistant", content: "" }),
      ...pieces(reasoning).map((piece) => chunk({ reasoning_content: piece })),
      ...pieces(text).map((piece) => chunk({ content: piece })),
      ...(cites ? [chunk({ annotations })] : []),
      ...tool_calls.map((call, index) =>
        chunk({ tool_calls: [{ index, ...call, function: { ...call.function, arguments: "" } }] }),
      ),
      ...argumentPieces.map(({ index, piece }) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      chunk({}, finish_reason),
      ...(request.stream_options?.include_usage ? [{ ...chunk({}), choices: [], usage }] : []),
      "[DONE]",
    ],
  };
}

function messages({ reasoning, text, cites, calls = [], cut }, request) {
  const head = { id: unique("msg"), type: "message", role: "assistant", model: request.model, stop_sequence: null };
  const usage = { input_tokens: 10, output_tokens: 5, cache_read_input_tokens: 2 };
  const stop_reason = cut ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
  const citation = { type: "web_search_result_location", url: cites, title: "", cited_text: "", encrypted_index: "x" };
  const blocks = calls.map((call) => {
    const start = { type: "tool_use", id: call.id ?? unique("toolu"), name: call.name, input: {} };
    const deltas = pieces(spelled(call)).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    return { start, deltas, whole: { ...start, input: { RAW: spelled(call) } } };
  });
  if (text !== undefined) {
    const deltas = pieces(text).map((piece) => ({ type: "text_delta", text: piece }));
    if (cites) deltas.unshift({ type: "citations_delta", citation });
    blocks.unshift({
      start: { type: "text", text: "" },
      deltas,
      whole: { type: "text", text, citations: cites && [citation] },
    });
  }
  if (reasoning !== undefined) {
    const signature = sign(reasoning);
    const deltas = pieces(reasoning).map((thinking) => ({ type: "thinking_delta", thinking }));
    const start = { type: "thinking", thinking: "", signature: "" };
    const whole = { ...start, thinking: reasoning, signature };
    blocks.unshift({ start, deltas: [...deltas, { type: "signature_delta", signature }], whole });
  }
  return {
    whole: { ...head, content: blocks.map(({ whole }) => whole), stop_reason, usage },
    events: [
      {
        type: "message_start",
        message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      { type: "ping" },
      ...blocks.flatMap(({ start, deltas }, index) => [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: 5 } },
      { type: "message_stop" },
    ],
  };
}

function eventsOfItem(item) {
  if (item.type === "function_call") {
    const deltas = pieces(item.arguments).map((delta) => ["function_call_arguments.delta", { delta }]);
    return [{ arguments: "" }, [...deltas, ["function_call_arguments.done", { arguments: item.arguments }]]];
  }
  if (item.type !== "message") return [{ summary: [] }, []];
  const [part] = item.content;
  const events = [
    ["content_part.added", { part: { ...part, text: "", annotations: [] } }],
    ...pieces(part.text).map((delta) => ["output_text.delta", { delta, logprobs: [] }]),
    ["output_text.done", { text: part.text, logprobs: [] }],
    ["content_part.done", { part }],
  ];
  return [{ content: [] }, events.map(([type, fields]) => [type, { ...fields, content_index: 0 }])];
}

function responses({ reasoning, text, cites, calls = [], cut, items = [] }, request) {
  const status = "completed";
  const output = calls.map((call) => {
    const ids = { id: unique("fc"), call_id: call.id ?? unique("call") };
    return { type: "function_call", ...ids, name: call.name, arguments: spelled(call), status };
  });
  if (text !== undefined) {
    const annotations = cites ? [{ type: "url_citation", url: cites, title: "", start_index: 0, end_index: 1 }] : [];
    const content = [{ type: "output_text", text, annotations, logprobs: [] }];
    output.unshift({ type: "message", id: unique("msg"), role: "assistant", status, content });
  }
  if (reasoning !== undefined) {
    const summary = [{ type: "summary_text", text: reasoning }];
    output.unshift({ type: "reasoning", id: unique("rs"), summary, encrypted_content: sign(reasoning) });
  }
  output.push(...items);
  const details = { input_tokens_details: { cached_tokens: 2 }, output_tokens_details: { reasoning_tokens: 0 } };
  const whole = {
    ...{ id: unique("resp"), object: "response", created_at: 1, model: request.model, error: null },
    ...{ tools: request.tools ?? [], tool_choice: "auto", parallel_tool_calls: true },
    previous_response_id: request.previous_response_id ?? null,
    status: cut ? "incomplete" : status,
    output,
    usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15, ...details },
  };
  const events = [
    ["created", { response: { ...whole, status: "in_progress", output: [], usage: null } }],
    ...output.flatMap((item, output_index) => {
      const [empty, steps] = eventsOfItem(item);
      return [
        ["output_item.added", { output_index, item: { ...item, ...empty } }],
        ...steps.map(([type, fields]) => [type, { output_index, item_id: item.id, ...fields }]),
        ["output_item.done", { output_index, item }],
      ];
    }),
    [whole.status, { response: whole }],
  ];
  return {
    whole,
    events: events.map(([type, fields], sequence_number) => ({ type: `response.${type}`, sequence_number, ...fields })),
  };
}

export const REPLIES = { "/v1/chat/completions": chat, "/v1/messages": messages, "/v1/responses": responses };

/** `{ RAW: text }` is written as that text, so that a model can spell what JavaScript cannot. */
export const wholeText = (whole) =>
  JSON.stringify(whole).replace(/\{"RAW":("(?:[^"\\]|\\.)*")\}/g, (_, raw) => JSON.parse(raw));

export const eventText = (event) =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
