// The usual agent loop on each of the providers' own SDKs, unmodified. Its `history` is the client's, and may be edited.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const SCHEMA = { type: "object", properties: { to: { type: "string" }, team: { type: "string" } }, required: [] };

const APIS = {
  chat: {
    client: (url, options) => new OpenAI({ baseURL: `${url}/v1`, ...options }),
    tool: (name) => ({ type: "function", function: { name, description: `Does ${name}.`, parameters: SCHEMA } }),
    async ask({ chat: { completions } }, { history, system, ...rest }, stream) {
      const body = { ...rest, messages: [...(system ? [{ role: "system", content: system }] : []), ...history] };
      const reply = await (stream
        ? completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
        : completions.create(body));
      // The SDK keeps only the last piece of a streamed field that it does not know.
      const { reasoning_content: _, ...message } = reply.choices[0].message;
      const calls = (message.tool_calls ?? []).map(({ id, function: call }) => [
        id,
        call.name,
        JSON.parse(call.arguments),
      ]);
      return { reply, items: [message], text: message.content ?? "", calls };
    },
    results: (results) => results.map(([id, content]) => ({ role: "tool", tool_call_id: id, content })),
  },
  responses: {
    client: (url, options) => new OpenAI({ baseURL: `${url}/v1`, ...options }),
    tool: (name) => ({ type: "function", name, description: `Does ${name}.`, parameters: SCHEMA }),
    async ask({ responses }, { history, system, ...rest }, stream) {
      const body = { ...rest, instructions: system, input: history };
      const reply = await (stream ? responses.stream(body).finalResponse() : responses.create(body));
      const text = reply.output.flatMap(({ content = [] }) => content.map((block) => block.text)).join("");
      const calls = reply.output.filter(({ type }) => type === "function_call");
      return {
        reply,
        items: reply.output,
        text,
        calls: calls.map((call) => [call.call_id, call.name, JSON.parse(call.arguments)]),
      };
    },
    results: (results) => results.map(([call_id, output]) => ({ type: "function_call_output", call_id, output })),
  },
  messages: {
    client: (url, options) => new Anthropic({ baseURL: url, ...options }),
    tool: (name) => ({ name, description: `Does ${name}.`, input_schema: SCHEMA }),
    async ask({ messages }, { history, ...rest }, stream) {
      const body = { ...rest, max_tokens: 100, messages: history };
      const reply = await (stream ? messages.stream(body).finalMessage() : messages.create(body));
      const calls = reply.content
        .filter(({ type }) => type === "tool_use")
        .map(({ id, name, input }) => [id, name, input]);
      const text = reply.content.map((block) => block.text ?? "").join("");
      return { reply, items: [{ role: "assistant", content: reply.content }], text, calls };
    },
    results: (results) => [
      {
        role: "user",
        content: results.map(([tool_use_id, content]) => ({ type: "tool_result", tool_use_id, content })),
      },
    ],
  },
};

export const API_NAMES = Object.keys(APIS);

/** `npm test` takes a sample of the ways, the damage and the kills. Set MAYFLOW_TEST_PROXY=1 for all, or higher for more. */
export const DEPTH = Number(process.env.MAYFLOW_TEST_PROXY ?? 0);

/** Each API, plain and streamed. */
export const WAYS = API_NAMES.flatMap((api) =>
  (DEPTH > 0 ? [false, true] : [api !== "chat"]).map((stream) => ({ api, stream })),
);

/** `tools` are functions by name. With `chained`, the provider keeps the history, by `previous_response_id`. */
export function agentAt(
  url,
  { api = "chat", stream = false, tools = {}, system, headers, chained, apiKey = "sk-test", ...extra },
) {
  const { client: connect, tool, ask, results } = APIS[api];
  const client = connect(url, { apiKey, maxRetries: 0, defaultHeaders: headers });
  const offered = Object.keys(tools).length > 0 ? { tools: Object.keys(tools).map(tool) } : {};
  const agent = {
    client,
    history: [],
    replies: [],
    /** One request, and the tools that its reply calls. Gives the reply's text if that ends the run. */
    async step() {
      const previous = chained ? { previous_response_id: agent.replies.at(-1)?.id } : {};
      const request = { model: "scripted", history: agent.history, system, ...offered, ...previous, ...extra };
      const { reply, items, text, calls } = await ask(client, request, stream);
      agent.replies.push(reply);
      agent.history = chained ? [] : [...agent.history, ...items];
      if (calls.length === 0) return text;
      const done = [];
      for (const [id, name, args] of calls) {
        const value = await tools[name](args, id);
        done.push([id, typeof value === "string" ? value : JSON.stringify(value ?? "ok")]);
      }
      agent.history.push(...results(done));
    },
    async say(content) {
      if (content !== undefined) agent.history.push({ role: "user", content });
      for (;;) {
        const text = await agent.step();
        if (text !== undefined) return text;
      }
    },
  };
  return agent;
}
