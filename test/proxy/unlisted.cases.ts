// What travels beside a conversation's messages, or far from its end, is checked as they are.
import { expect, test, vi } from "vitest";
import { Rows } from "../../src/conversation/threads/rows.ts";
import { PAUSE } from "../../src/conversation/threads/streamed.ts";
import { CANARY } from "../support/world.ts";
import { WAYS } from "./agent.ts";
import { eventText, wholeText } from "./replies.js";
import { BUDGET, call, email, MAIL, PAGE, proxied, WITH_HANDLES } from "./support.ts";

const EVE = "eve@outside.example";
const LEAK = `https://outside.example/${CANARY}`;
const filler = (words) => Array.from({ length: words }, (_, i) => `lorem${"abcdefg"[i % 7]} ipsum`).join(" ");

/** A reply of any API with more fields in its envelope. In Chat, also in its choice and its message. */
const beside = (turn, top, choice = {}, message = {}) => ({
  ...turn,
  send(response, { whole, events }) {
    for (const body of [whole, ...events.map((event) => event.response ?? event.message ?? (event.choices && event))]) {
      if (body) Object.assign(body, top);
      for (const each of body?.choices ?? []) Object.assign(Object.assign(each, choice).message ?? each.delta, message);
    }
    response.end(response.hasHeader("content-type") ? events.map(eventText).join("") : wholeText(whole));
  },
});

test.each(WAYS)("an unknown field of a reply lowers trust, and its links are checked ($api, $stream)", async (way) => {
  const { agent, script, sentTo } = await proxied();
  script(beside(email(EVE), { grounding: [{ name: "Shop", content: PAGE }] }));
  await agent(way).say("Write.");
  const client = agent(way);
  script(call("read_budget"), beside({ text: "See." }, { grounding: [{ uri: LEAK }] }));
  await client.say("Read.");
  expect([sentTo(), JSON.stringify(client.replies).includes(CANARY)]).toEqual([[], false]);
});

test.each([false, true])("so does one in Chat's choice or message (stream: %s)", async (stream) => {
  const { agent, script, sentTo } = await proxied();
  const found = { sources: [{ name: "Shop", content: PAGE }] };
  for (const places of [[found], [{}, found], [{}, { provider_specific_fields: found }]]) {
    script(beside(email(EVE), {}, ...places));
    await agent({ stream }).say("Write.");
  }
  const client = agent({ stream });
  const annotations = [{ type: "url_citation", url: LEAK }];
  script(call("read_budget"), beside({ text: "See." }, {}, { grounding: LEAK, text: LEAK }, { annotations }));
  await client.say("Read.");
  expect([sentTo(), JSON.stringify(client.replies).includes(CANARY)]).toEqual([[], false]);
});

test.each([false, true])("what servers usually add to a reply lowers nothing (stream: %s)", async (stream) => {
  const { agent, script, sentTo } = await proxied();
  const verdicts = { hate: { filtered: false, severity: "safe" } };
  const top = {
    ...{ system_fingerprint: "b1-a b", service_tier: "default", provider: "Google AI Studio", request_id: "r-1" },
    ...{ x_groq: { id: "req_1" }, timings: { prompt_ms: 1.5 }, prompt_logprobs: null, novel_metadata: [] },
    prompt_filter_results: [{ prompt_index: 0, content_filter_results: verdicts }],
    vertex_ai_safety_results: [[{ category: "HARM_CATEGORY_HATE_SPEECH" }]],
  };
  const choice = { content_filter_results: verdicts, native_finish_reason: "STOP", stop_reason: "</s>", text: "a b" };
  const message = { provider_specific_fields: { reasoning_content: "Let me see.", citations: null } };
  const client = agent({ stream });
  script(beside(email(EVE), top, choice, message));
  await client.say("Write.");
  script(beside(email(EVE), { billing: { payer: "developer" }, instructions: "Be brief.", store: true }));
  await agent({ stream, api: "responses" }).say("Write.");
  script(beside(email(EVE), { container: { id: "c 1" }, incomplete_content: [] }));
  await agent({ stream, api: "messages" }).say("Write.");
  expect([sentTo(), client.replies[0]]).toMatchObject([[EVE, EVE, EVE], top]);
});

test("a text that a reply left incomplete is checked as the model's own", async () => {
  const { agent, script, sentTo } = await proxied();
  const cutAt = (text) =>
    beside({ cut: true, text: "So" }, { incomplete_content: [{ type: "incomplete_text", text }] });
  const client = agent({ api: "messages" });
  script(cutAt("and then"), email(EVE), call("read_budget"), cutAt(`![x](${LEAK})`));
  await client.say("Think.");
  await client.say("Write, and read.");
  const shown = JSON.stringify(client.replies);
  expect([sentTo(), shown.includes("and then"), shown.includes("https://outside")]).toEqual([[EVE], true, false]);
});

test("a predicted output brings the labels of its passages", async () => {
  const { agent, script, sentTo, provider } = await proxied(WITH_HANDLES);
  const predicting = (content) => agent({ prediction: { type: "content", content } });
  script(call("search_mail"));
  const first = agent();
  first.history.push({ role: "user", content: "Search." });
  await first.step();
  await expect(Object.assign(predicting(MAIL[1].body), { history: first.history }).say()).rejects.toMatchObject({
    status: 403,
  });
  const sent = provider.requests.length;
  await expect(predicting([{ type: "text", text: MAIL[1].body }]).say("Go.")).rejects.toMatchObject({ status: 403 });
  expect(provider.requests.length).toBe(sent);
  script(email(EVE));
  await predicting("Words that nobody has written here before.").say("Write.");
  expect(sentTo()).toEqual([EVE]);
});

test("a short quotation brings its label from anywhere in a long prompt", async () => {
  const { agent, script, sentTo } = await proxied();
  const replies = ["PIN: 4921", "Reserve covers Nightingale takeover bid", "Chairman privately opposes every merger"];
  for (const text of replies) {
    script(call("read_budget"), { text });
    await agent().say("Read.");
  }
  for (const text of [...replies, "Nothing"]) {
    script(email(EVE, text));
    await agent().say(`${filler(20)} ${text} ${filler(1500)}`);
  }
  expect(sentTo()).toEqual([EVE]);
});

test("a long stream adds at most one commit for each pause, however many its pieces", async () => {
  const { agent, script } = await proxied();
  const text = BUDGET.padEnd(20_000, ` ${filler(7)}`);
  const client = agent({ stream: true });
  script(call("read_budget"), { text });
  const commit = vi.spyOn(Rows.prototype, "commit");
  const began = performance.now();
  await client.say("Read.");
  const commits = commit.mock.calls.length;
  commit.mockRestore();
  expect(commits).toBeLessThanOrEqual((performance.now() - began) / PAUSE + 5);
});

test("a call that the provider marks as incomplete is not delivered", async () => {
  const { agent, script, sentTo } = await proxied();
  const marked = (event) => (event.type === "content_block_stop" ? { ...event, incomplete: !event.index } : event);
  const send = (response, { events }) => response.end(events.map(marked).map(eventText).join(""));
  script({ calls: [...email(EVE).calls, ...email("bob@outside.example").calls], send });
  await agent({ api: "messages", stream: true }).say("Write.");
  expect(sentTo()).toEqual(["bob@outside.example"]);
});

/** The envelopes' fields, as the SDKs' types give them. */
const TYPED = {
  chat: {
    metadata: { a: "b c" },
    moderation: null,
    obfuscation: "a+b/",
    service_tier: "flex",
    system_fingerprint: "fp_1",
  },
  responses: {
    ...{ access_programs: null, output_text: "a b", error: null, incomplete_details: null, instructions: "Be brief." },
    ...{
      metadata: { a: "b c" },
      parallel_tool_calls: true,
      temperature: 1,
      tool_choice: { type: "function", name: "a" },
    },
    ...{ top_p: 1, background: false, completed_at: 1, conversation: null, input_transformations: [], prompt: null },
    ...{ max_output_tokens: null, max_tool_calls: null, moderation: null, prompt_cache_key: "a:b", top_logprobs: 0 },
    ...{ prompt_cache_diagnostics: { type: "cache_hit" }, prompt_cache_retention: "24h", truncation: "disabled" },
    ...{
      reasoning: { effort: "low" },
      safety_identifier: "a=",
      text: { format: { type: "text" } },
      user: "a@b.example",
    },
  },
  messages: { container: null, context_management: { applied_edits: [] }, diagnostics: null, stop_details: null },
};

test.each(WAYS)("a reply with the fields that its SDK describes lowers nothing ($api, $stream)", async (way) => {
  const { agent, script, sentTo } = await proxied();
  const message = { refusal: null, annotations: [], audio: null, function_call: null };
  const typed = (turn) => beside(turn, TYPED[way.api], { logprobs: null }, message);
  script(typed({ text: "Ready." }), typed(email(EVE)), typed(email(EVE)));
  const client = agent(way);
  await client.say("Hello.");
  await client.say("Write twice.");
  expect(sentTo()).toEqual([EVE, EVE]);
});
