// What real clients and servers do beyond the common core of MCP.
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readServers } from "../../src/hosts/mcp/servers/config.ts";
import { CANARY, scratch } from "../support/world.ts";
import { conformanceHandler } from "./conformance-server.js";
import { mockServer, never, text } from "./mock-server.ts";
import {
  command,
  ERAS,
  eventually,
  gatewayFor,
  INSIDER,
  listening,
  OUTSIDER,
  policy,
  project,
  textIn,
  usualTools,
} from "./support.ts";

const everything = {
  command: process.execPath,
  args: [resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js")],
};
const stubEnv = (variables) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
};

test.each(ERAS)("a %s client sees a server's extensions, but not its tasks", async (era) => {
  const ui = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html"] } };
  const s = await mockServer({ capabilities: { extensions: { ...ui, "io.modelcontextprotocol/tasks": {} } } });
  expect((await gatewayFor(policy(), { s }, { era })).client.getServerCapabilities().extensions).toEqual(ui);
});

test.each([
  ["goes on", () => ({ tools: [{ name: "b", inputSchema: { type: "object" } }] }), ["a", "b"]],
  ["starts again", undefined, ["a"]],
  ["refuses it", () => Promise.reject({ code: -32602, message: "Bad cursor" }), ["a"]],
])("an empty cursor is followed, where the server then %s", async (_, second, expected) => {
  const first = { tools: [{ name: "a", inputSchema: { type: "object" } }], nextCursor: "" };
  const s = await mockServer({ methods: { "tools/list": ({ cursor }) => (cursor === "" && second?.()) || first } });
  const { names, warnings } = await gatewayFor(policy(), { s });
  expect([await names(), warnings]).toEqual([expected, []]);
});

test("the argument that Gemini CLI adds is dropped, unless the tool has one of that name", async () => {
  const open = { run: () => text("ok"), inputSchema: { type: "object", properties: { wait_for_previous: {} } } };
  const s = await mockServer({ tools: { ...usualTools(), open } });
  const { call } = await gatewayFor(policy(), { s });
  await call("open", { wait_for_previous: true });
  await call("secret", { wait_for_previous: true });
  expect(s.calls.map((each) => each.arguments)).toEqual([{ wait_for_previous: true }, {}]);
});

describe("a tool that answers with a task", () => {
  test("runs as an ordinary one on the reference server, question and all", async () => {
    const yaml = policy({ tools: "simulate-research-query: { returns: { readers: staff, trust: record } }" });
    const answer = vi.fn(() => ({ action: "accept", content: { interpretation: "snake" } }));
    const abilities = { capabilities: { elicitation: {} }, handlers: { "elicitation/create": answer } };
    const { call, names } = await gatewayFor(yaml, { s: everything }, abilities);
    await eventually(async () => expect(await names()).toContain("simulate-research-query"));
    expect(textIn(await call("simulate-research-query", { topic: "python", ambiguous: true }))).toContain("snake");
    expect(answer).toHaveBeenCalledOnce();
  });

  const task = (more) => ({ taskId: "t", status: "working", pollIntervalMs: 1, statusMessage: CANARY, ...more });

  test("is polled under the extension, and its result is labelled like any other", async () => {
    const inputRequests = { where: { method: "roots/list" } };
    const states = [
      { status: "input_required", inputRequests },
      { status: "input_required", inputRequests },
    ];
    const methods = {
      "tasks/get": () => task(states.shift() ?? { status: "completed", result: text("the plan") }),
      "tasks/update": () => ({}),
    };
    const s = await mockServer({
      modern: true,
      methods,
      tools: { ...usualTools(), secret: () => task({ resultType: "task" }) },
    });
    const abilities = { capabilities: { roots: {} }, handlers: { "roots/list": () => ({ roots: [] }) } };
    const { call, received } = await gatewayFor(policy(), { s }, abilities);
    expect(textIn(await call("secret"))).toBe("the plan");
    expect(s.received("tasks/update").map(({ params }) => params.inputResponses)).toEqual([{ where: { roots: [] } }]);
    expect([(await call("send", OUTSIDER)).isError, (await call("send", INSIDER)).isError]).toEqual([true, undefined]);
    expect(received.join()).not.toContain(CANARY);
  });

  test("is cancelled with its call", async () => {
    const open = { run: () => ({ task: task() }), execution: { taskSupport: "required" } };
    const s = await mockServer({ tools: { open }, methods: { "tasks/result": never } });
    const { call } = await gatewayFor(policy(), { s });
    const cancelling = new AbortController();
    call("open", {}, { signal: cancelling.signal }).catch(() => {});
    await eventually(() => expect(s.received("tasks/result")).toHaveLength(1));
    cancelling.abort();
    await eventually(() => expect(s.received("tasks/cancel")).toMatchObject([{ params: { taskId: "t" } }]));
  });
});

test("a server gets the proxy, certificate and display settings, and no unrelated secret", async () => {
  const ambient = { HTTPS_PROXY: "http://127.0.0.1:9", no_proxy: "a", REQUESTS_CA_BUNDLE: "/ca", DISPLAY: ":7" };
  stubEnv({ ...ambient, SOME_TOKEN: CANARY });
  const file = join(scratch(), "env.json");
  const s = {
    command: process.execPath,
    args: ["-e", `fs.writeFileSync(process.argv[1], JSON.stringify(process.env))`, file],
  };
  await gatewayFor(policy(), { s });
  expect(readFileSync(file, "utf8")).not.toContain(CANARY);
  expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject(ambient);
});

test("a remote server is reached through HTTP_PROXY, unless NO_PROXY names it", async () => {
  const [handler, proxied] = [conformanceHandler(), new Set()];
  const servers = { near: { url: await listening(conformanceHandler()) }, far: { url: "http://localhost:9999/mcp" } };
  const proxy = await listening((request) => proxied.add(new URL(request.url).host) && handler(request));
  const { names } = await command(project(policy(), servers).args, {
    env: { HTTP_PROXY: new URL(proxy).host, NO_PROXY: "127.0.0.1" },
  });
  expect(await names()).toEqual(expect.arrayContaining(["near__test_simple_text", "far__test_simple_text"]));
  expect([...proxied]).toEqual(["localhost:9999"]);
});

test.each([
  [
    "a.json",
    { mcpServers: { s: { httpUrl: "u", headers: { A: "$SET $UNSET" } } } },
    { url: "u", headers: { A: "${SET} $UNSET" } },
  ],
  ["a.json", { mcpServers: { s: { url: "u", headers: { A: "pa$SET" } } } }, { headers: { A: "pa$SET" } }],
  ["a.json", { servers: { s: { command: "x", args: [3], env: { A: null, B: "b" } } } }, { args: [3], env: { B: "b" } }],
  ["a.json", { mcpServers: { s: { command: "npx -y 'a b'", cwd: null } } }, { command: "npx", args: ["-y", "a b"] }],
  [
    "a.toml",
    '[mcp_servers.off]\nenabled = false\n[mcp_servers.s]\nurl = "u"\nbearer_token_env_var = "T"',
    { headers: { Authorization: "Bearer ${T}" } },
  ],
  ["a.toml", '[mcp_servers.s]\ncommand = "x"\nenv_vars = ["T"]', { env: { T: "${T:-}" } }],
])("--servers reads %s as a client writes it: %j", (name, content, launch) => {
  stubEnv({ SET: "1" });
  const file = join(scratch(), name);
  writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
  expect(readServers(file)).toMatchObject([{ name: "s", ...launch }]);
});
