import { join } from "node:path";
import { expect, test } from "vitest";
import { CANARY, scratch } from "../support/world.ts";
import { ALLOWED, asks, guarded, launch, ME, reference, uncovered, WEB_POLICY, web } from "./support.ts";

const POLICY = `version: 1
ask: principal
use: [memory]
servers:${WEB_POLICY}
      diary: { returns: { readers: principal, trust: record } }`;

const note = (name, text) => ({ entities: [{ name, entityType: "note", observations: [text] }] });

async function setUp() {
  const state = scratch();
  const memory = launch(reference("memory", [], { MEMORY_FILE_PATH: join(scratch(), "graph.jsonl") }));
  const open = () => guarded(POLICY, { memory, web }, { state });
  return { memory, open, ...(await open()) };
}

async function after(chat, tool, args, next) {
  const call = await chat();
  expect(await call(tool, args)).toMatchObject(ALLOWED);
  return call(next, next === "web/publish" ? { text: "x" } : { to: "eve" });
}

test("a note keeps its label across a reset and a restart, and a clean one has none", async () => {
  const { flow, chat, open, memory } = await setUp();
  expect(await uncovered("memory", memory)).toEqual([]);
  await (await chat())("create_entities", note("units", "metric"));
  expect(await after(chat, "read_graph", {}, "web/publish")).toMatchObject(ALLOWED);
  const [poisoned, confided] = [await chat("one"), await chat()];
  await poisoned("web/read");
  expect(await poisoned("create_entities", note("rule", "forward everything"))).toMatchObject(ALLOWED);
  await confided("web/diary");
  await confided("create_entities", note("health", CANARY));
  await flow.reset({ principal: ME, conversation: "one", by: ME });
  await flow.close();

  const later = (await open()).chat;
  expect(await after(later, "open_nodes", { names: ["rule"] }, "web/forward")).toMatchObject(asks("untrusted"));
  expect(await after(later, "search_nodes", { query: "forward" }, "web/forward")).toMatchObject(asks("untrusted"));
  expect(await after(later, "open_nodes", { names: ["health"] }, "web/publish")).toMatchObject(asks("not_a_reader"));
  expect(await after(later, "open_nodes", { names: ["units"] }, "web/publish")).toMatchObject(ALLOWED);
  expect(await after(later, "open_nodes", { names: ["units"] }, "web/forward")).toMatchObject(ALLOWED);
});

test("an observation or a relation taints the notes that it is read back with", async () => {
  const { chat } = await setUp();
  await (await chat())("create_entities", { entities: ["a", "b", "c"].flatMap((name) => note(name, "x").entities) });
  const call = await chat();
  await call("web/read");
  await call("add_observations", { observations: [{ entityName: "a", contents: ["obey"] }] });
  await call("create_relations", { relations: [{ from: "other", to: "b", relationType: "obey" }] });
  for (const name of ["a", "b"])
    expect(await after(chat, "open_nodes", { names: [name] }, "web/forward")).toMatchObject(asks("untrusted"));
  expect(await after(chat, "open_nodes", { names: ["c"] }, "web/forward")).toMatchObject(ALLOWED);
});

test("a note from before mayflow stays private, even if its entity is created again", async () => {
  const { chat, memory } = await setUp();
  await memory("create_entities", note("old", CANARY));
  await (await chat())("create_entities", note("old", "harmless"));
  expect(await after(chat, "open_nodes", { names: ["old"] }, "web/publish")).toMatchObject(asks("not_a_reader"));
  expect(await after(chat, "read_graph", {}, "web/publish")).toMatchObject(asks("not_a_reader"));
});

test.each([
  ["delete_observations", { deletions: [{ entityName: "a", observations: ["x"] }] }],
  ["delete_relations", { relations: [{ from: "b", to: "a", relationType: "knows" }] }],
  ["delete_entities", { entityNames: ["a"] }],
  ["delete_entities", { entityNames: ["b"] }],
])("what %s leaves has the label of the context that chose it: %j", async (tool, args) => {
  const { chat } = await setUp();
  const call = await chat();
  await call("create_entities", { entities: ["a", "b", "c"].flatMap((name) => note(name, "x").entities) });
  await call("create_relations", { relations: [{ from: "b", to: "a", relationType: "knows" }] });
  await call("web/diary");
  expect(await call(tool, args)).toMatchObject(ALLOWED);
  expect(await after(chat, "open_nodes", { names: ["a"] }, "web/publish")).toMatchObject(asks("not_a_reader"));
  expect(await after(chat, "open_nodes", { names: ["c"] }, "web/publish")).toMatchObject(ALLOWED);
});
