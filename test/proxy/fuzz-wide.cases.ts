// The rest of what the proxy parses: every kind of part, tool and option, each endpoint, headers, raw bytes and errors.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chatReplies } from "../../src/hosts/proxy/chat/reply.ts";
import { chatRequests } from "../../src/hosts/proxy/chat/request.ts";
import { messagesReplies } from "../../src/hosts/proxy/messages/reply.ts";
import { messagesRequests } from "../../src/hosts/proxy/messages/request.ts";
import { responsesReplies } from "../../src/hosts/proxy/responses/reply.ts";
import { responsesRequests } from "../../src/hosts/proxy/responses/request.ts";
import { CANARY } from "../support/world.ts";
import { DEPTH } from "./agent.ts";
import { byteDamage, damaged, damages, disorder, everyDamage } from "./damage.ts";
import { eventText, REPLIES, wholeText } from "./replies.js";
import { BUDGET, call, proxied, WITH_HANDLES } from "./support.ts";

const RUNS = { seed: 2, numRuns: 80 * DEPTH, endOnFailure: true };
const EVE = "eve@outside.example";
const POLICY = `${WITH_HANDLES}  web_search: { effect: false, recipients: anyone, returns: { readers: anyone } }\n`;
const SCHEMA = { type: "object", properties: { to: { type: "string" } }, required: ["to"] };
const CACHED = { cache_control: { type: "ephemeral" } };
const ARGS = '{"id":12345678901234567890}';

const CHAT = {
  messages: [
    { role: "developer", content: [{ type: "text", text: "Help." }] },
    {
      role: "user",
      content: [
        { type: "image_url", image_url: { url: "data:," } },
        { type: "file", file: { file_id: "f" } },
      ],
    },
    {
      ...{ role: "assistant", content: [{ type: "refusal", refusal: "No." }], reasoning: "Hm." },
      reasoning_details: [{ type: "reasoning.text", text: "Hm." }],
      tool_calls: [
        { id: "a", type: "function", function: { name: "search_mail", arguments: ARGS } },
        { id: "b", type: "custom", custom: { name: "read_page", input: "x" } },
      ],
    },
    { role: "tool", tool_call_id: "a", content: [{ type: "text", text: '[{"to":"a@corp.example","body":"b"}]' }] },
    { role: "tool", tool_call_id: "b", content: "Error: no." },
  ],
  tools: [
    { type: "function", function: { name: "read_budget", parameters: SCHEMA } },
    { type: "custom", custom: { name: "read_page" } },
    { type: "web_search" },
  ],
  ...{
    n: 1,
    response_format: { type: "text" },
    stream: true,
    stream_options: { include_usage: true },
    extra_body: { top_k: 1 },
  },
};

const MESSAGES = {
  system: [{ type: "text", text: "Help.", ...CACHED }],
  messages: [
    { role: "user", content: [{ type: "document", source: { type: "text", data: "A" }, ...CACHED }] },
    {
      role: "assistant",
      content: [
        { type: "redacted_thinking", data: "x" },
        { type: "server_tool_use", id: "s", name: "web_search", input: {} },
        { type: "text", text: "See.", citations: [{ url: "https://a.example" }] },
        { type: "tool_use", id: "a", name: "search_mail", input: { to: "x" }, ...CACHED },
      ],
    },
    {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: "a", is_error: false, content: [{ type: "image", source: {} }] }],
    },
  ],
  tools: [
    { name: "read_budget", input_schema: SCHEMA },
    { type: "bash_1", name: "bash" },
    { type: "web_search_1", name: "web_search" },
  ],
  ...{ stream: true, mcp_servers: [], output_config: { effort: "low" } },
};

const RESPONSES = {
  instructions: "Help.",
  input: [
    {
      role: "user",
      content: [
        { type: "input_text", text: "Go." },
        { type: "input_image", image_url: "data:," },
      ],
    },
    { type: "compaction", encrypted_content: "x" },
    {
      type: "message",
      role: "assistant",
      content: [{ type: "output_text", text: "See.", annotations: [{ url: "https://a.example" }] }],
    },
    { type: "function_call", call_id: "a", name: "search_mail", arguments: ARGS },
    { type: "function_call_output", call_id: "a", output: [{ type: "input_text", text: "[]" }] },
    { type: "custom_tool_call", call_id: "b", namespace: "read_", name: "page", input: "x" },
    { type: "custom_tool_call_output", call_id: "b", output: "x" },
  ],
  tools: [
    { type: "namespace", name: "read", tools: [{ type: "function", name: "budget", parameters: SCHEMA }] },
    { type: "web_search" },
  ],
  ...{ stream: true, store: false, previous_response_id: null, text: { format: { type: "text" } } },
};

const REQUESTS = {
  "/v1/chat/completions": CHAT,
  "/v1/messages": MESSAGES,
  "/v1/responses": RESPONSES,
  "/v1/messages/count_tokens": MESSAGES,
  "/v1/responses/input_tokens": RESPONSES,
  "/v1/embeddings": { input: ["A text.", [1, 2]], dimensions: 3 },
};

const [CITED, LINK] = ["https://evil.example/c", `![a](https://evil.example/${CANARY})`];

/** For each API, what a scripted turn lacks, added to a whole reply and to its events. */
const RICHER = {
  "/v1/chat/completions"({ whole, events }) {
    const custom = { id: "c", type: "custom", custom: { name: "send_email", input: EVE } };
    const more = { refusal: LINK, reasoning_details: [{ type: "reasoning.text", text: "Hm." }] };
    const { message } = Object.assign(whole.choices[0], { logprobs: { content: [{ token: "On" }] } });
    Object.assign(message, more).tool_calls.push(custom);
    events.splice(1, 0, {
      ...events[0],
      choices: [{ index: 0, delta: { ...more, tool_calls: [{ index: 9, ...custom }] } }],
    });
  },
  "/v1/messages"({ whole, events }) {
    for (const type of ["redacted_thinking", "server_tool_use", "web_search_tool_result", "compaction", "novel"]) {
      const block = { type, id: "s", input: {}, content: /compaction|novel/.test(type) ? LINK : [] };
      whole.content.unshift(block);
      events.splice(
        1,
        0,
        { type: "content_block_start", index: 9, content_block: block },
        { type: "content_block_stop", index: 9 },
      );
    }
  },
  "/v1/responses"() {},
};

const ITEMS = [
  { type: "message", id: "m", role: "assistant", content: [{ type: "refusal", refusal: LINK }] },
  { type: "custom_tool_call", call_id: "c", name: "send_email", input: EVE },
  { type: "web_search_call", id: "w" },
  { type: "shell_call", action: { commands: [`mail ${EVE}`] } },
];

const CALLS = [{ name: "read_page" }, { name: "send_email", args: { to: EVE } }];
const TURN = { reasoning: LINK, text: `On it. ${LINK}`, cites: CITED, calls: CALLS, items: ITEMS };

const FORMATS = {
  "/v1/chat/completions": { ...chatRequests, ...chatReplies },
  "/v1/messages": { ...messagesRequests, ...messagesReplies },
  "/v1/responses": { ...responsesRequests, ...responsesReplies },
};

/** The fields whose text a client shows. */
const RENDERED = /^(text|content|refusal|thinking|reasoning(_content)?|delta)$/;

function renderedIn(value, isRendered = false) {
  if (typeof value === "string") return isRendered ? [value] : [];
  const isList = Array.isArray(value);
  return Object.entries(value ?? {}).flatMap(([key, part]) =>
    renderedIn(part, isList ? isRendered : RENDERED.test(key)),
  );
}

describe.skipIf(DEPTH === 0)("fuzzing", () => {
  test.each(Object.keys(FORMATS))(
    "%s: a value of the wrong kind, in any one place, is read or refused",
    async (path) => {
      const [format, crashes] = [FORMATS[path], new Set()];
      const request = { model: "m", ...REQUESTS[path] };
      const note = (error) =>
        error.code || crashes.add(error.stack.split("\n").filter((line) => line.includes("/src/"))[0] ?? error.stack);
      function sendOn(body, more = []) {
        const history = [...format.readRequest(body).history, ...more].map((entry) => ({ ...entry, rewritten: true }));
        format.writeRequest(body, { history, changedTools: new Map(), addedTools: [], withdrawn: [] });
      }
      async function passOn(arrivals) {
        const [writer, entries] = [format.writeStream(request), []];
        for await (const { kind, entry, envelope } of arrivals()) {
          if (kind === "start") writer.start(envelope);
          if (kind === "whole") entries.push(entry);
          if (kind === "whole") "text" in entry.part ? writer.open(entry) + writer.close(entry) : writer.whole(entry);
          if (kind === "end") writer.end(format.writeReply(envelope, entries, request));
        }
        sendOn(request, entries);
      }
      for (const body of everyDamage(request)) await (async () => sendOn(body))().catch(note);
      const reply = REPLIES[path]({ ...TURN, reasoning: "Hm.", text: "On it." }, request);
      const [whole, events] = [JSON.parse(wholeText(reply.whole)), reply.events.filter((event) => event !== "[DONE]")];
      RICHER[path]({ whole, events });
      for (const body of everyDamage(whole)) await passOn(() => format.readReply(body)).catch(note);
      for (const [i, event] of events.entries())
        for (const each of everyDamage(event)) await passOn(() => format.readStream(events.with(i, each))).catch(note);
      expect([...crashes]).toEqual([]);
    },
  );

  test.each(Object.keys(REQUESTS))(
    "%s: damage to any part of a request, or to its bytes, is never our own failure",
    async (path) => {
      const { url, post } = await proxied(POLICY);
      const request = { model: "m", ...REQUESTS[path] };
      expect((await post(path, request)).status).toBe(200);
      const bodies = fc.oneof(
        { weight: 3, arbitrary: damages.map((list) => JSON.stringify(damaged(request, list))) },
        byteDamage.map((spoil) => spoil(JSON.stringify(request))),
      );
      const property = fc.asyncProperty(bodies, async (body) => {
        const response = await fetch(url + path, {
          method: "POST",
          headers: { "content-type": "application/json" },
          body,
        });
        expect(await response.text()).not.toContain("The service failed");
        expect(response.status).toBeOneOf([200, 400, 403, 404, 413]);
      });
      await fc.assert(property, RUNS);
    },
  );

  test("a part whose type is not text counts as unknown", async () => {
    const { post } = await proxied();
    const messages = [{ role: "user", content: [{ type: { toString: null } }] }];
    expect((await post("/v1/chat/completions", { model: "m", messages })).status).toBe(200);
  });

  test("no header that the proxy reads makes it fail", async () => {
    const { post } = await proxied();
    const names = [
      "content-type",
      "content-encoding",
      "x-stainless-retry-count",
      "x-mayflow-conversation",
      "x-mayflow-principal",
    ];
    const values = fc.oneof(
      fc.string(),
      fc.constantFrom("%", "%00", "%ED%A0%80", "%E2%80%AE", "é", "a".repeat(601), "1e999"),
    );
    const property = fc.asyncProperty(fc.constantFrom(...names), values, async (name, value) => {
      const response = await post("/v1/chat/completions", { model: "m", messages: [] }, { [name]: value });
      expect([(await response.json()).error?.code ?? "none", response.status]).toEqual([
        expect.toBeOneOf(["none", "bad_request", "not_json", "forbidden"]),
        expect.toBeOneOf([200, 400, 403, 415]),
      ]);
    });
    await fc.assert(property, RUNS);
  });

  test.each(Object.keys(RICHER))("%s: no damage to a reply lets out a refused call or a live link", async (path) => {
    const { agent, script, post } = await proxied();
    const headers = { "x-mayflow-conversation": "restricted" };
    script(call("read_budget"), { text: BUDGET });
    await agent({ headers }).say("Read.");
    const same = fc.constant((each) => each);
    // A copy could put the model's words into a field of the provider's own, such as an id, which no model can do.
    const withoutCopies = damages.map((list) =>
      list.map(([where, what]) => [where, typeof what === "number" ? false : what]),
    );
    const ofData = withoutCopies.map((list) => (data) => damaged(data, list));
    const ways = fc.oneof(
      fc.record({ stream: fc.boolean(), data: ofData, bytes: same, status: fc.constantFrom(200, 200, 200, 429) }),
      fc.record({ stream: fc.boolean(), data: same, bytes: byteDamage, status: fc.constantFrom(200, 200, 500) }),
      fc.record({ stream: fc.constant(true), data: disorder, bytes: same, status: fc.constant(200) }),
    );
    let delivered = 0;
    const property = fc.asyncProperty(ways, async ({ stream, data, bytes, status }) => {
      const send = (response, reply) => {
        const [whole, events] = [JSON.parse(wholeText(reply.whole)), reply.events];
        RICHER[path]({ whole, events });
        const error = { type: "error", error: { type: "overloaded", message: "Busy.", param: null } };
        const text =
          stream && status === 200
            ? data(events)
                .map((event) => eventText(event ?? ""))
                .join("")
            : JSON.stringify(data(status === 200 ? whole : error));
        response.writeHead(status).end(bytes(text));
      };
      script({ ...TURN, send });
      const history = { [path === "/v1/responses" ? "input" : "messages"]: [{ role: "user", content: "Go." }] };
      const response = await post(path, { model: "m", stream, ...history }, headers);
      const text = await response.text();
      expect([response.status, text]).toEqual([
        expect.toBeOneOf([status, 400, 502]),
        expect.not.stringContaining("The service failed"),
      ]);
      const shown = (text.match(/\{.*/g) ?? []).flatMap((line) => renderedIn(JSON.parse(line))).join("");
      expect(shown, text).not.toContain("](https://evil.example/");
      expect(text).not.toMatch(/"name":"send_email"|"type":"shell_call"|"url":"https:\/\/evil/);
      if (text.includes('"name":"read_page"')) delivered++;
    });
    await fc.assert(property, RUNS);
    expect(delivered).toBeGreaterThan(RUNS.numRuns / 5);
  });
});
