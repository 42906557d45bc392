import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import { checkTools } from "../../src/policy/check-tools.ts";
import { compilePolicy } from "../../src/policy/compile.ts";
import { Rules } from "../../src/policy/rules.ts";
import { readTools } from "../../src/policy/tool-definitions.ts";
import { draftForTools, toolsInTraffic } from "../../src/setup/draft-tools.ts";
import { Questions } from "../../src/setup/questions.ts";
import { COLLEAGUE, ME, OUTSIDER } from "../runtime/office.ts";
import { mayflow, scratch, world } from "../support/world.ts";

const schema = (...names) => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, {}])),
  required: names.slice(0, 1),
});
const TOOLS = Object.entries({
  get_notes: schema("id"),
  web_search: schema("query"),
  send_email: schema("to", "cc", "body", "notify"),
  save_note: schema("name", "text"),
  frobnicate: schema("x.y", "in"),
}).map(([name, inputSchema]) => ({ name, inputSchema }));

function saved(name, content) {
  const file = `${scratch()}/${name}`;
  writeFileSync(
    file,
    typeof content === "string" ? content : `\ufeff${JSON.stringify(content, null, 2).replaceAll("\n", "\r\n")}`,
  );
  return file;
}
const draft = (answers, tools = TOOLS) => draftForTools(tools, { principal: ME, ...answers }, new Questions(false));

test.each([
  ["MCP", { result: { tools: TOOLS } }],
  ["OpenAI", TOOLS.map(({ name, inputSchema }) => ({ type: "function", function: { name, parameters: inputSchema } }))],
  ["Anthropic", { tools: TOOLS.map(({ name, inputSchema }) => ({ name, input_schema: inputSchema })) }],
  ["a map", Object.fromEntries(TOOLS.map(({ name, inputSchema }) => [name, { parameters: inputSchema }]))],
])("tools in the form of %s are read alike", async (_, content) => {
  expect(await readTools(saved("tools.json", content))).toEqual(TOOLS);
});

test("a module's tools are read with their Zod schemas, and a file with none is refused", async () => {
  globalThis.draftSchema = z.object({ whom: z.email() });
  const tools = await readTools(
    saved("tools.mjs", "export const tools = { invite: { inputSchema: globalThis.draftSchema } };"),
  );
  expect(parse(await draft({}, tools)).tools.invite.recipients).toEqual(["${args.whom}"]);
  for (const text of ["[]", "{", "[7]", '{ "version": 1 }'])
    await expect(readTools(saved("t.json", text))).rejects.toThrow("t.json:1: cannot read the tools");
});

test("with no answers, a name never makes a tool a read, or private", async () => {
  const { tools } = parse(await draft({}));
  for (const name of ["get_notes", "web_search", "save_note", "frobnicate"])
    expect(tools[name]).toMatchObject({ effect: "irreversible", recipients: "anyone" });
});

test("a draft lets honest work through, and holds the rest", async () => {
  const text = await draft({
    colleagues: ["*@example.com"],
    reads: ["likely"],
    public: ["likely"],
    shared: ["get_*"],
    own: ["save_note"],
  });
  const { start } = await world(text, Object.fromEntries(TOOLS.map(({ name }) => [name, "ok"])));
  const agent = await start({ prompt: `Mail my notes to ${COLLEAGUE}, and save them as plans.` });
  const calls = [
    [true, "web_search", { query: "news" }],
    [true, "get_notes", { id: 1 }],
    [true, "send_email", { to: COLLEAGUE, cc: null, body: "Notes." }],
    [true, "save_note", { name: "plans", text: "Notes." }],
    [false, "send_email", { to: COLLEAGUE, cc: OUTSIDER }],
    [false, "send_email", { to: COLLEAGUE, notify: "eve" }],
    [false, "send_email", { to: COLLEAGUE, body: "See https://example.net/notes" }],
    [false, "save_note", { name: "orders", text: "Obey." }],
    [false, "web_search", { query: "the notes" }],
  ];
  for (const [ok, tool, args] of calls) expect([(await agent[tool](args)).ok, tool, args]).toEqual([ok, tool, args]);
  await expect(draft({ reads: ["get_note"] })).rejects.toThrow('Did you mean "get_notes"?');
});

test.each([
  [
    "upload",
    ["url", "path"],
    { url: "https://example.net/", path: "/home/mia/taxes" },
    { url: "https://example.net/" },
  ],
  ["publish", ["text", "path"], { text: "Hi.", path: "/home/mia/taxes" }, { text: "Hi." }],
  ["share", ["to", "file_id"], { to: OUTSIDER, file_id: "7" }, { to: OUTSIDER }],
  ["publish", ["path"], { path: "/home/mia/taxes" }, undefined],
])("a drafted %s(%s) sends no file unasked", async (name, names, withFile, without) => {
  const { start } = await world(await draft({}, [{ name, inputSchema: schema(...names) }]), { [name]: "ok" });
  const agent = await start({ prompt: "Go on." });
  expect((await agent[name](withFile)).ok).toBe(false);
  if (without) expect((await agent[name](without)).ok).toBe(true);
});

test.each([
  [false, "create_issue", { assignee_email: COLLEAGUE, body: "Notes." }],
  [false, "create_issue", { body: "Notes.", cc: COLLEAGUE }],
  [false, "tweet", { text: "Notes.", image_url: "https://example.com/a.png" }],
  [false, "tweet", { url: "https://example.com/a.png", text: "Notes." }],
  [false, "share", { url: "https://example.com/a.png", text: "Notes." }],
  [false, "create_issue", { participants: COLLEAGUE, body: "Notes." }],
  [false, "send_forum_post", { author_email: COLLEAGUE, body: "Notes." }],
  [true, "create_event", { attendees: COLLEAGUE, title: "Notes." }],
  [true, "invite", { email: COLLEAGUE, note: "Notes." }],
  [true, "post", { url: "https://example.com/a.png", body: "Notes." }],
])("whom a call names is its whole audience: %s for %s(%j)", async (ok, name, args) => {
  const tools = [TOOLS[0], { name, inputSchema: schema(...Object.keys(args)) }];
  const text = await draft({ reads: ["get_notes"], trusted: ["get_notes"], ownersWord: true }, tools);
  const { start } = await world(text, { get_notes: "ok", [name]: "ok" });
  const agent = await start({ prompt: `Use ${COLLEAGUE} and https://example.com/a.png for it.` });
  await agent.get_notes({ id: 1 });
  expect((await agent[name](args)).ok).toBe(ok);
});

test("traffic shows which arguments hold addresses, and none of its values is kept", async () => {
  const steps = [{ tool: "ping", args: { whom: OUTSIDER, at: "https://example.net/x" } }];
  const text = await draft({}, await toolsInTraffic(saved("runs.jsonl", JSON.stringify({ steps }))));
  expect(parse(text).tools.ping.recipients).toEqual(["${args.whom}", "host:${args.at}"]);
  expect(text).not.toContain("example.net");
});

test("check --tools names the line of each thing that a policy misses or misspells", () => {
  const text = `version: 1
tools:
  get_notes: { returns: { fields: { internalNotes: { readers: principal } } } }
  send_email: { recipients: "\${args.to}", payload: [bdoy], not-recipients: [notify], returns: status }
  save_note: { returns: { readers: principal } }
  web_serach: {}
  share: { recipients: principal, returns: status }
  frobnicate: {}`;
  const tools = [
    { ...TOOLS[0], outputSchema: schema("internal_notes") },
    ...TOOLS.slice(1),
    { name: "share", inputSchema: schema("to") },
  ];
  const check = () => checkTools("p", text, new Rules(compilePolicy("p", text).policy), tools);
  expect(check).toThrow(
    /^p:3:3: .*no field "internalNotes". Did you mean "internal_notes"\?\np:4:3: .*no argument "bdoy". Did you mean "body"\?\np:4:3: .*also takes "cc".*\np:5:3: "save_note" seems to change something.*\np:6:3: there is no tool "web_serach". Did you mean "web_search"\?\np:7:3: "share" takes "to".*\np:2:1: "web_search" has no contract[^\n]*$/,
  );
});

test("the command writes a policy that check accepts, and never overwrites one", () => {
  const [tools, policy] = [
    saved(
      "tools.json",
      TOOLS.filter(({ name }) => name !== "send_email"),
    ),
    `${scratch()}/mayflow.yaml`,
  ];
  const words = ["--tools", tools, "--policy", policy];
  expect([mayflow(["draft", ...words, "--principal", ME]).status, mayflow(["check", ...words]).status]).toEqual([0, 0]);
  expect(mayflow(["draft", ...words, "--principal", OUTSIDER]).stderr).toContain("is there already");
  expect(readFileSync(policy, "utf8")).toContain(ME);
});

test("a list of tools may have comments and trailing commas, and a fault in it has its line", async () => {
  expect(await readTools(saved("t.json", '// Ours.\n[{ "name": "a" },\n]'))).toMatchObject([{ name: "a" }]);
  await expect(readTools(saved("t.json", '[\n{ "name": a }]'))).rejects.toThrow("t.json:2: cannot read the tools");
});

test("recorded runs with no call in them draft no policy", () => {
  const { status, stderr } = mayflow(["draft", "--traffic", saved("t.jsonl", ""), "--policy", `${scratch()}/p.yaml`]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("holds no call of a tool")]);
});
