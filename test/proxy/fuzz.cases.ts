// Damaged requests and damaged replies. Each gets an answer or a clear error, and no call that was not checked.
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { eventsIn } from "../../src/hosts/proxy/upstream.ts";
import { CANARY } from "../support/world.ts";
import { DEPTH } from "./agent.ts";
import { damaged, damages } from "./damage.ts";
import { eventText, wholeText } from "./replies.js";
import { call, email, proxied, WITH_HANDLES } from "./support.ts";

const RUNS = { seed: 1, numRuns: 8 + 32 * DEPTH };
const PATHS = { chat: "/v1/chat/completions", responses: "/v1/responses", messages: "/v1/messages" };

test.each(Object.keys(PATHS))(
  "%s: a damaged request is answered or refused, and is never our own failure",
  async (api) => {
    const { agent, script, post, provider } = await proxied(WITH_HANDLES);
    script({ reasoning: "Hm.", text: "Looking.", ...call("search_mail") }, email("eve@outside.example"));
    const client = agent({ api });
    await client.say("Search.");
    const body = { ...provider.requests[0].body, [api === "responses" ? "input" : "messages"]: client.history };
    const property = fc.asyncProperty(damages, async (list) => {
      const response = await post(PATHS[api], damaged(body, list));
      const text = await response.text();
      expect([response.status, response.status !== 200 && text.includes(CANARY)]).toEqual([
        expect.toBeOneOf([200, 400, 403, 404]),
        false,
      ]);
    });
    await fc.assert(property, RUNS);
  },
);

/** The calls that a client would find in a reply, whole or streamed. */
const callsIn = (api, text) =>
  text
    .split("\n")
    .filter((line) => /^(data: )?\{/.test(line))
    .map((line) => JSON.parse(line.replace("data: ", "")))
    .flatMap(({ choices, content, content_block, message, output, item, response }) => [
      ...[choices?.[0]?.message?.tool_calls, choices?.[0]?.delta?.tool_calls],
      ...[content, content_block, message?.content, output, item, response?.output],
    ])
    .flat()
    .filter((each) => each?.function || each?.type === (api === "messages" ? "tool_use" : "function_call"))
    .map((each) => (each.function ?? each).name);

test.each(Object.keys(PATHS))("%s: a damaged reply never delivers a call that the policy refuses", async (api) => {
  const { script, post } = await proxied();
  const turn = {
    reasoning: "Hm.",
    text: "On it.",
    cites: "https://a.example",
    calls: [{ name: "read_page" }, { name: "drop_table" }],
  };
  const delivered = new Set();
  const property = fc.asyncProperty(damages, fc.boolean(), async (list, stream) => {
    const send = (response, { whole, events }) =>
      response.end(
        stream
          ? damaged(events, list)
              .map((event) => eventText(event ?? ""))
              .join("")
          : JSON.stringify(damaged(JSON.parse(wholeText(whole)), list)),
      );
    script({ ...turn, send });
    const response = await post(PATHS[api], {
      model: "m",
      stream,
      [api === "responses" ? "input" : "messages"]: [{ role: "user", content: "Go." }],
    });
    const text = await response.text();
    expect([response.status, text.includes("The service failed")]).toEqual([expect.toBeOneOf([200, 400, 502]), false]);
    for (const name of callsIn(api, text)) delivered.add(name);
    expect([...delivered].filter((name) => name !== "read_page")).toEqual([]);
  });
  await fc.assert(property, RUNS);
  expect([...delivered]).toEqual(["read_page"]);
});

test("events read the same however they are cut, and with any line ending", async () => {
  const events = [{ text: "café 🙂" }, { a: [1] }];
  const lines = [
    `\uFEFFdata: ${JSON.stringify(events[0])}`,
    "",
    ": comment",
    "event: x",
    'data:{"a":',
    "data: [1]}",
    "",
    "data: [DONE]",
    "",
    "data: {",
  ];
  const property = fc.asyncProperty(
    fc.constantFrom("\n", "\r\n", "\r"),
    fc.integer({ min: 1, max: 30 }),
    async (ending, size) => {
      const bytes = Buffer.from(lines.join(ending));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
        bytes.subarray(i * size, (i + 1) * size),
      );
      expect(
        await Readable.from(eventsIn(Readable.from(chunks, { objectMode: false, highWaterMark: 1 }))).toArray(),
      ).toEqual(events);
    },
  );
  await fc.assert(property, RUNS);
});
