// What a provider finds of its own accord, and what a request that does not finish has seen or shown, keep their labels.
import { expect, test, vi } from "vitest";
import { Rows } from "../../src/conversation/threads/rows.ts";
import { CANARY } from "../support/world.ts";
import { eventText } from "./replies.js";
import { call, email, MAIL, PAGE, POLICY, proxied, WITH_HANDLES } from "./support.ts";

const EVE = "eve@outside.example";
const SOURCE = "https://outside.example/shop";
const user = (content) => ({ role: "user", content });

/** A Chat reply with more fields at its top, and in its message. */
const withFields = (turn, top, inner = {}) => ({
  ...turn,
  send(response, { whole, events }) {
    Object.assign(whole.choices[0].message, inner);
    Object.assign(events[0].choices[0].delta, inner);
    const chunks = events.map((event) => eventText(event.choices ? { ...event, ...top } : event));
    if (response.hasHeader("content-type")) response.end(chunks.join(""));
    else response.setHeader("content-type", "application/json").end(JSON.stringify({ ...whole, ...top }));
  },
});

test.each([false, true])("a model that searched of its own accord steers no call (stream: %s)", async (stream) => {
  const { agent, script, sentTo } = await proxied();
  const sends = async (top, inner) => {
    const before = sentTo().length;
    script(withFields(email(EVE), top, inner));
    await agent({ stream }).say("Write.");
    return sentTo().length > before;
  };
  expect([
    await sends({ citations: [SOURCE] }),
    await sends({ search_results: [{ url: SOURCE }] }),
    await sends({}, { annotations: [{ type: "url_citation", url_citation: { url: SOURCE } }] }),
    await sends({}, { executed_tools: [{ type: "search", output: PAGE }] }),
    await sends({ citations: [], provider: "Acme" }, { provider_specific_fields: { citations: null } }),
  ]).toEqual([false, false, false, false, true]);
});

test("a part of a reply that nobody knows may be what a provider found", async () => {
  const { agent, script, sentTo } = await proxied();
  for (const type of ["news_search_call", "news"]) {
    script({ ...email(EVE), items: [{ type, id: type, text: PAGE }] });
    await agent({ api: "responses" }).say("Write.");
  }
  expect(sentTo()).toEqual([]);
});

test.each([false, true])("a reply's sources are checked as links, and remembered (stream: %s)", async (stream) => {
  const { agent, script, sentTo, post } = await proxied();
  const citing = (url) => withFields({ text: "See." }, { search_results: [{ url, snippet: PAGE }] });
  const ask = async (messages) => (await post("/v1/chat/completions", { model: "scripted", stream, messages })).text();
  script(citing(SOURCE), email(EVE));
  expect(await ask([user("Search.")])).toContain(SOURCE);
  await agent().say(PAGE);
  script(call("read_budget"), citing(`${SOURCE}/${CANARY}`));
  const client = agent();
  client.history.push(user("Read."));
  await client.step();
  expect([(await ask(client.history)).includes(CANARY), sentTo()]).toEqual([false, []]);
});

test("text brings its label while its reply is still streaming, and an everyday opening does not", async () => {
  const { agent, script, sentTo, post } = await proxied();
  const text = "I found that the takeover reserve amounts to five million euros, according to the board.";
  const send = (response, { events }) => response.write(events.slice(0, -2).map(eventText).join(""));
  script(call("read_budget"), { text, send }, email(EVE), { text: "No." }, email("bob@outside.example"));
  const client = agent();
  client.history.push(user("Read."));
  await client.step();
  const { body } = await post("/v1/chat/completions", { model: "scripted", stream: true, messages: client.history });
  let shown = "";
  for await (const bytes of body.values({ preventCancel: true })) {
    shown += Buffer.from(bytes);
    if (shown.includes("ding")) break;
  }
  await agent().say(`Summary: ${text}`);
  await agent().say("I found that the takeover is off.");
  expect(sentTo()).toEqual(["bob@outside.example"]);
});

test.each(["commit", "readSealed"])("a withheld result's words stay unreadable after a failed %s", async (method) => {
  const { agent, script, provider } = await proxied(WITH_HANDLES, { results: { search_mail: MAIL[1].body } });
  script({ calls: [{ name: "search_mail" }, { name: "read_page" }] });
  const client = agent();
  client.history.push(user("Search."));
  await client.step();
  const original = Rows.prototype[method];
  const spy = vi.spyOn(Rows.prototype, method).mockRejectedValue(new Error("The disk is full."));
  if (method === "readSealed") spy.mockImplementationOnce(original);
  await expect(client.step().finally(() => spy.mockRestore())).rejects.toMatchObject({ status: 500 });
  if (method === "commit") await client.step();
  await expect(agent().say(`Summary: ${MAIL[1].body}`)).rejects.toMatchObject({ status: 403 });
  expect(provider.requests.filter(({ raw }) => raw.includes(CANARY))).toEqual([]);
});

test("a contract for one of a provider's tools does not label what another found on the web", async () => {
  const contract = "{ effect: false, recipients: anyone, returns: { readers: anyone, trust: task } }";
  const { script, post } = await proxied(`${POLICY}  code_interpreter: ${contract}\n  web_search: ${contract}\n`);
  const sends = async (type, more) => {
    script({ text: "See.", ...email(EVE), ...more });
    const tools = [{ type }, { type: "function", name: "send_email" }];
    return (await (await post("/v1/responses", { model: "m", input: "Write.", tools })).text()).includes(EVE);
  };
  const ran = (type) => ({ items: [{ type, id: type }] });
  expect([
    await sends("code_interpreter", { cites: SOURCE }),
    await sends("code_interpreter", ran("web_search_call")),
    await sends("code_interpreter", ran("news")),
    await sends("code_interpreter", ran("code_interpreter_call")),
    await sends("web_search", { cites: SOURCE, ...ran("web_search_call") }),
  ]).toEqual([false, false, false, true, true]);
});
