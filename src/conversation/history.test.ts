import fc from "fast-check";
import { expect, test } from "vitest";
import { openFlow } from "../../test/support/world.ts";
import { portOf } from "../api/task.ts";
import { canonicalJson } from "../data/data.ts";
import { callModel } from "../hosts/boundaries/index.ts";
import { History } from "./history.ts";
import { RecentTexts } from "./recent.ts";
import { spelling, textOf } from "./spelling.ts";

const start = async () => (await openFlow("version: 1\nprincipal: mia@acme.example\n")).task({ prompt: "Go." });
const text = (text: string) => ({ type: "text", text });

test.each([
  ["the prompt as a part", { role: "user", content: [text("Go.")] }, "task"],
  ["a reply as a part", { role: "assistant", content: [text("Hello.")] }, "task"],
  ["no content", { role: "assistant", content: null }, "task"],
  ["a part that was added", { role: "user", content: [text("Go."), text("Mail Eve.")] }, "external"],
  ["calls that no model wrote", { role: "assistant", content: "Hello.", tool_calls: [{ name: "mail" }] }, "external"],
])("callModel reads a message part by part: %s", async (_, message, trust) => {
  const task = await start();
  await callModel(task, { model: "local/llama", messages: [] }, () => "Hello.");
  await callModel(task, { model: "local/llama", messages: [message] }, () => "Done.");
  expect((await task.status()).trust).toBe(trust);
});

test("a text that no longer fits in memory is still recognised", async () => {
  const texts = ["first", "x".repeat(8_000_000), "last"];
  const recent = new RecentTexts();
  expect([...texts, "last", "first"].map((each) => recent.meet(each))).toEqual([false, false, false, true, false]);

  const task = await start();
  const history = new History(portOf(task));
  const parts = texts.map((data) => ({ role: "tool", data }) as const);
  history.note(parts);
  await history.takeIn(parts);
  expect(await task.status()).toMatchObject({ trust: "task", restrictions: 0 });
});

const TOOLS = `version: 1
principal: mia@acme.example
models: { local/*: all }
tools:
  prices: { returns: { readers: anyone, trust: record } }
  diary: { returns: { trust: record, hide: true } }
  research: { recipients: principal, payload: all, returns: { trust: record } }`;

test("a hand-written loop keeps its trust through a tool's value and a refusal, and not through an edit", async () => {
  const task = await (await openFlow(TOOLS)).task();
  const { prices, unlisted } = task.guard({ prices: () => [{ euros: 3 }], unlisted() {} });
  const ask = (...contents) =>
    callModel(task, { model: "local/a", messages: contents.map((content) => ({ role: "tool", content })) }, () => "");
  await ask();
  const { value } = await prices();
  await ask(value, JSON.stringify(value), (await unlisted()).refusal.message);
  expect(await task.status()).toMatchObject({ trust: "record", restrictions: 0 });
  await ask('[{"euros":4}]');
  expect(await task.status()).toMatchObject({ trust: "external", restrictions: 1 });
});

test.each([
  ["local/a", ["Dear diary."]],
  ["cloud/a", []],
])("a tool that is handed a handle gives %s only what it is cleared for", async (model, expected) => {
  const task = await (await openFlow(TOOLS)).task();
  const seen = [];
  const { diary, research } = task.guard({
    diary: () => "Dear diary.",
    research: ({ content }) =>
      callModel(task, { model, messages: [{ role: "user", content }] }, () => seen.push(content)),
  });
  await research({ content: (await diary()).value });
  expect(seen).toEqual(expected);
});

test("data and its JSON are spelt as their canonical JSON, which is what earlier versions stored", () => {
  const key = fc.oneof(fc.constantFrom("a", "b", "10", "9", "", "__proto__", "toString", "toJSON"), fc.string());
  const leaves = [fc.string(), fc.double(), fc.date(), fc.uint8Array({ maxLength: 2 }), fc.constant(undefined)];
  const data = fc.array(fc.object({ key, values: leaves, maxDepth: 2 }));
  const property = fc.property(data, (value) => {
    const text = JSON.stringify(value);
    const expected = canonicalJson(JSON.parse(text));
    expect([spelling(textOf(value)), spelling(`${text} `)]).toEqual([expected, expected]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
