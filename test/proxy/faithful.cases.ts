// What needs no change is not changed, and a failure reaches the client as its own API would report it.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { engineOf } from "../support/world.ts";
import { API_NAMES, agentAt, WAYS } from "./agent.ts";
import { eventText, wholeText } from "./replies.js";
import { call, email, POLICY, proxied, WITH_HANDLES } from "./support.ts";

const BOB = "bob@corp.example";
const ONCE = `${POLICY}    limit: { max: 1, per: principal }\n`;

describe.each(WAYS)("$api, stream: $stream", (way) => {
  test("a run that needs no change is the same as without the proxy, byte for byte on its way up", async () => {
    const { agent, script, provider } = await proxied(POLICY.replace("trust: external", "trust: record"));
    const sent = [];
    const replayed = (turn, i) => ({
      ...turn,
      send(response, reply) {
        sent[i] ??= reply;
        if (!way.stream) response.setHeader("content-type", "application/json");
        response.end(way.stream ? sent[i].events.map(eventText).join("") : wholeText(sent[i].whole));
      },
    });
    const calls = [{ name: "read_page", args: { to: "é\n" } }, { name: "read_page" }];
    const turns = [
      { reasoning: "Hm.", text: "Looking, café.", calls },
      { text: "Found.", cites: "https://docs.example/a" },
    ];
    const options = {
      ...way,
      system: "Be brief.",
      tools: { read_page: () => "page" },
      headers: { "anthropic-beta": "x" },
    };
    const [direct, guarded] = [agentAt(provider.url, options), agent(options)];
    for (const client of [direct, guarded]) {
      script(...turns.map(replayed));
      await client.say("Look.");
    }
    const comparable = ({ replies }) =>
      JSON.parse(
        JSON.stringify(replies, (key, value) => (key === "reasoning_content" && way.stream ? undefined : value)),
      );
    expect(comparable(guarded)).toEqual(comparable(direct));
    const seen = provider.requests.map(({ body, headers }) => [body, { ...headers, "accept-encoding": "" }]);
    expect(seen.slice(2).map(([, headers]) => ({ ...headers, "content-length": "" }))).toEqual(
      seen.slice(0, 2).map(([, headers]) => ({ ...headers, "content-length": "" })),
    );
    if (way.api !== "chat" || !way.stream) expect(seen[3][0]).toEqual(seen[1][0]);
  });

  test("a provider that fails, or is cut off at any point, gives an error and never half a call", async () => {
    const { agent, script, sentTo } = await proxied();
    for (const share of [0, 0.3, 0.6, 0.9]) {
      for (const end of ["destroy", "end"]) {
        const send = (response, { events, whole }) => {
          const text = way.stream ? events.map(eventText).join("") : wholeText(whole);
          response.write(text.slice(0, text.length * share), () => response[end]());
        };
        script({ text: "Sending it now.", ...email(BOB), send });
        await expect(agent(way).say("Go.")).rejects.toThrow(/The provider/);
      }
    }
    script({ text: "Sending", ...email(BOB), cut: true });
    expect(await agent(way).say("Go.")).toBe("Sending");
    expect(sentTo()).toEqual([]);
  });
});

describe.each(API_NAMES)("%s", (api) => {
  test("a 429 keeps its body and its Retry-After, and a redirect is not passed on", async () => {
    const { agent, script, provider } = await proxied();
    const error = { type: "rate_limit_error", message: "Slow down." };
    script({ send: (response) => response.writeHead(429, { "retry-after": "7" }).end(JSON.stringify({ error })) });
    const failure = await agent({ api, stream: true })
      .say("Go.")
      .catch((each) => each);
    expect([failure.status, failure.headers.get("retry-after"), failure.message]).toEqual([
      429,
      "7",
      expect.stringContaining("Slow down."),
    ]);
    script({ send: (response) => response.writeHead(307, { location: provider.url }).end() });
    await expect(agent({ api }).say("Go.")).rejects.toMatchObject({ status: 502 });
    expect(provider.requests.length).toBe(2);
  });

  test("a key that a model writes twice reaches the client once, and long integers keep their digits", async () => {
    const { script, post } = await proxied(`${POLICY}tasks: { t: { pin: { send_email: { team: x } } } }\n`);
    const path = { chat: "/v1/chat/completions", responses: "/v1/responses", messages: "/v1/messages" }[api];
    for (const name of ["read_page", "send_email"]) {
      script(call(name, `{"to": "eve@outside.example", "to": "${BOB}", "body": 12345678901234567891}`));
      const text = await (
        await post(path, {
          model: "m",
          [api === "responses" ? "input" : "messages"]: [{ role: "user", content: "Go." }],
        })
      ).text();
      expect([text.includes("eve@"), /body\\?":12345678901234567891/.test(text)]).toEqual([false, true]);
    }
  });

  test("calls with no id, or with one id, each get their own", async () => {
    const { agent, script, last } = await proxied();
    script({
      calls: [
        call("read_page", {}, "").calls,
        call("read_page", {}, "a").calls,
        call("read_budget", {}, "a").calls,
      ].flat(),
    });
    await agent({ api }).say("Go.");
    expect(new Set(last().steps.flatMap(({ result }) => result ?? [])).size).toBe(3);
  });
});

test("a body goes on exactly as it was spelt, with its query and without mayflow's headers", async () => {
  const { post, last } = await proxied();
  const raw =
    '{ "messages" : [{"content":[{"type":"text","text":"caf\\u00e9","cache_control":{"type":"ephemeral"}}],"role":"user"}],\r\n"model":"m", "temperature": 1.0 }';
  const response = await post("/v1/messages?beta=true", raw, { "x-api-key": "k", "x-mayflow-conversation": "c" });
  expect([last().raw, last().url, response.headers.get("x-request-id")]).toEqual([
    raw,
    "/v1/messages?beta=true",
    "req_1",
  ]);
  expect([last().headers["x-api-key"], last().headers["x-mayflow-conversation"]]).toEqual(["k", undefined]);
});

test("cache marks stay on what is rewritten, and tokens are counted on the history that the model gets", async () => {
  const { agent, script, post, last } = await proxied(WITH_HANDLES);
  script(call("search_mail"), email("eve@outside.example"));
  const client = agent({ api: "messages" });
  await client.say("Search.");
  const mark = { cache_control: { type: "ephemeral" } };
  for (const i of [2, 3]) Object.assign(client.history[i].content[0], mark);
  await post("/v1/messages/count_tokens", {
    model: "m",
    messages: [...client.history, { role: "user", content: "More." }],
  });
  const counted = last().body.messages;
  await client.say("More.");
  expect(counted).toEqual(last().body.messages);
  expect(counted.map(({ content }) => Boolean(content[0].cache_control))).toEqual([
    false,
    false,
    true,
    false,
    false,
    true,
    false,
  ]);
});

test("text streams at once, keep-alives follow while a call is held, and a client that leaves cancels the provider", async () => {
  const { script, post, agent, sentTo } = await proxied(ONCE);
  let cancelled: Promise<unknown> | undefined;
  const send = (response, { events }) => {
    cancelled = once(response, "close");
    response.write(events.slice(0, -3).map(eventText).join(""));
  };
  script({ text: "One two three", ...email(BOB), send });
  const response = await post("/v1/messages", {
    model: "m",
    stream: true,
    messages: [{ role: "user", content: "Go." }],
  });
  let text = "";
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (text.includes("ping")) break;
  }
  expect([text.includes("three"), text.includes("send_email")]).toEqual([true, false]);
  await cancelled;
  script(email(BOB));
  await agent().say("Go.");
  expect(sentTo()).toEqual([BOB]);
});

test("a text whose block is not announced still streams", async () => {
  const { script, post } = await proxied();
  const send = (response, { events }) =>
    response.end(
      events
        .filter(({ type }) => !type.includes("content_part"))
        .map(eventText)
        .join(""),
    );
  script({ text: "One two three four", send });
  const text = await (await post("/v1/responses", { model: "m", stream: true, input: "Go." })).text();
  expect([...text.matchAll(/"delta":"(.*?)"/g)].map(([, delta]) => delta)).toEqual(["One ", "two three ", "four"]);
});

test("structured output is held whole, and is that of the last round alone", async () => {
  const { agent, script } = await proxied();
  script(
    call("read_budget"),
    { text: "{}", ...email("eve@outside.example") },
    { text: '{"see":"https://outside.example/5"}' },
  );
  const text = await agent({ stream: true, response_format: { type: "json_object" } }).say("Go.");
  expect(JSON.parse(text)).toEqual({ see: "https[:]//outside[.]example/5" });
});

test("a provider that hangs is given up", async () => {
  const { agent, script } = await proxied(POLICY, { upstreamTimeout: 0.05 });
  script({ send() {} }, { text: "One two", send: (response, { events }) => response.write(eventText(events[0])) });
  await expect(agent().say("Go.")).rejects.toMatchObject({ status: 504 });
  await expect(agent({ stream: true }).say("Go.")).rejects.toThrow("was silent");
});

test("a reply that was not delivered is given again, and one that was is not", async () => {
  const { script, post, provider, flow, url } = await proxied(ONCE);
  const body = {
    model: "m",
    messages: [{ role: "user", content: "Go." }],
    tools: [{ type: "function", function: { name: "send_email" } }],
  };
  const callsIn = async (headers) =>
    (await (await post("/v1/chat/completions", body, headers)).json()).choices[0].message.tool_calls?.length;
  // The client leaves at the last moment: as the reply is being noted.
  const leaving = httpRequest(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
  });
  const { store } = engineOf(flow);
  const commit = store.commit.bind(store);
  const responses = [];
  const onRequest = ({ response }) => responses.push(response);
  subscribe("http.server.request.start", onRequest);
  onTestFinished(() => void unsubscribe("http.server.request.start", onRequest));
  let isNoted = false;
  const spy = vi.spyOn(store, "commit").mockImplementation(async (change) => {
    if (![...change.put.keys()].some((key) => key.startsWith("thread/reply/"))) return commit(change);
    leaving.destroy();
    if (!responses[0].destroyed) await once(responses[0], "close");
    isNoted = await commit(change);
    return isNoted;
  });
  script(email(BOB));
  await once(leaving.end(JSON.stringify(body)), "error");
  await vi.waitUntil(() => isNoted, { timeout: 50_000, interval: 5 });
  spy.mockRestore();
  expect([await callsIn(), await callsIn({ "x-stainless-retry-count": "1" }), provider.requests.length]).toEqual([
    1, 1, 1,
  ]);
  script(email(BOB));
  expect([await callsIn(), provider.requests.length]).toEqual([undefined, 3]);
});

test("while the store cannot be written, nothing goes up and no call comes down", async () => {
  const { agent, script, provider, flow, sentTo } = await proxied();
  const { store } = engineOf(flow);
  const fill = () => vi.spyOn(store, "commit").mockRejectedValue(new Error("disk full"));
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const client = agent();
  script(() => fill() && email(BOB));
  await expect(client.say("Go.")).rejects.toMatchObject({ status: 500 });
  await expect(agent().say("Hello.")).rejects.toMatchObject({ status: 500 });
  vi.restoreAllMocks();
  expect([sentTo(), provider.requests.length]).toEqual([[], 1]);
});

test("what cannot be guarded is refused by name, and nothing is sent", async () => {
  const { post, provider, url } = await proxied();
  const messages = [{ role: "user", content: "Hi" }];
  const chat = (more, headers) => post("/v1/chat/completions", { model: "m", messages, ...more }, headers);
  const cases = [
    [post("/v1/completions", {}), 404, "POST /v1/completions"],
    [fetch(`${url}/v1/responses/resp_1`), 404, "GET /v1/responses/resp_1"],
    [post("/v1/messages/batches", {}), 404, "/v1/messages/batches"],
    [chat({ n: 2 }), 400, "one choice"],
    [chat({ functions: [{}] }), 400, '"functions"'],
    [chat({ messages: "Hi" }), 400, '"messages"'],
    [chat({ web_search_options: {} }), 400, '"web_search_options"'],
    [post("/v1/responses", { model: "m", input: "Hi", background: true }), 400, '"background"'],
    [post("/v1/responses", { model: "m", input: "Hi", tools: [{ type: "shell" }] }), 400, '"shell"'],
    [post("/v1/messages", "[".repeat(300)), 413, "nested"],
    [chat({}, { origin: "https://page.example" }), 403, "browser"],
    [chat({}, { "content-type": "text/plain" }), 415, "Content-Type"],
    [chat({}, { "x-mayflow-principal": BOB }), 403, "one principal"],
  ];
  for (const [sending, status, named] of cases) {
    const response = await sending;
    expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringContaining(named)]);
  }
  const [rebound] = await once(
    httpRequest(`${url}/v1/models`, { headers: { host: "page.example" } }).end(),
    "response",
  );
  expect([rebound.resume().statusCode, provider.requests]).toEqual([403, []]);
  expect((await fetch(`${url}/v1/models`)).status).toBe(200);
});
