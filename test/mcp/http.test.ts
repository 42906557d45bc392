import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { httpGateway } from "../../src/hosts/mcp/http.ts";
import { CLI, openFlow } from "../support/world.ts";
import { conformanceHandler } from "./conformance-server.js";
import { mockServer, never, text } from "./mock-server.ts";
import {
  configsOf,
  connect,
  ERAS,
  eventually,
  INSIDER,
  listening,
  OUTSIDER,
  policy,
  project,
  textIn,
  usualTools,
} from "./support.ts";

const as = (token) => ({ authorization: `Bearer ${token}` });
const over = (url, token, options) =>
  connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: as(token) } }), options);

async function start(s, yaml = policy(), hosts = undefined) {
  const authenticate = ({ headers }) => {
    const [name, conversation] = headers.get("authorization")?.slice("Bearer ".length).split("/") ?? [];
    return name ? { principal: `${name}@example.com`, conversation } : new Response(null, { status: 401 });
  };
  const gateway = httpGateway(await openFlow(yaml), { servers: configsOf({ s }), authenticate, hosts });
  onTestFinished(() => gateway.close());
  const send = (message, headers, method = "POST") =>
    gateway.fetch(
      new Request("http://127.0.0.1/mcp", {
        method,
        headers: { "content-type": "application/json", ...headers },
        body: message && JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
      }),
    );
  return { url: await listening(gateway.fetch), send };
}

const INITIALIZE = { method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {} } };

describe.each(ERAS)("a %s client over HTTP", (era) => {
  test("keeps its label through new connections, which no other caller shares", async () => {
    const s = await mockServer({ tools: usualTools() });
    const { url } = await start(s);
    const first = await over(url, "ann", { era });
    await first.call("secret");
    await first.client.close();
    for (const era of ERAS) expect((await (await over(url, "ann", { era })).call("send", OUTSIDER)).isError).toBe(true);
    expect(textIn(await (await over(url, "bob", { era })).call("send", OUTSIDER))).toBe("sent");
    expect(s.ran()).toEqual(["secret", "send"]);
    expect(JSON.stringify(s.frames)).not.toContain("Bearer");
  });

  test("alone is asked a question during its call", async () => {
    const question = { message: "Name?", requestedSchema: { type: "object", properties: {} } };
    const s = await mockServer({
      tools: { open: async () => text((await s.ask("elicitation/create", question)).result.action) },
    });
    const { url } = await start(s);
    const asked = [vi.fn(() => ({ action: "decline" })), vi.fn(() => ({ action: "accept", content: {} }))];
    const people = asked.map((answer) => ({
      era,
      capabilities: { elicitation: {} },
      handlers: { "elicitation/create": answer },
    }));
    const [caller] = [await over(url, "ann", people[0]), await over(url, "ann", people[1])];
    expect(textIn(await caller.call("open"))).toBe("decline");
    expect(asked[1]).not.toHaveBeenCalled();
  });

  test("hears of changes, and can cancel a call", async () => {
    const s = await mockServer({ tools: { open: never } });
    const { call, client, heard } = await over((await start(s)).url, "ann", { era });
    if (era === "modern") await client.listen({ toolsListChanged: true });
    await eventually(() => {
      s.notify("notifications/tools/list_changed");
      expect(heard).not.toEqual([]);
    });
    const abort = new AbortController();
    const running = call("open", {}, { signal: abort.signal });
    await eventually(() => expect(s.calls).toHaveLength(1));
    abort.abort();
    await expect(running).rejects.toThrow();
    await eventually(() => expect(s.received("notifications/cancelled")).toHaveLength(1));
  });
});

test("an agent's credential approves nothing, even by elicitation", async () => {
  const s = await mockServer({ tools: usualTools() });
  const handlers = { "elicitation/create": () => ({ action: "accept", content: { approve: true } }) };
  const { call } = await over((await start(s, policy({ top: "ask: principal" }))).url, "ann", {
    capabilities: { elicitation: {} },
    handlers,
  });
  await call("page");
  expect([(await call("send", INSIDER)).isError, s.ran()]).toEqual([true, ["page"]]);
});

test("a request with no credential, a foreign Host or Origin, or another caller's session runs nothing", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { send } = await start(s);
  const session = { "mcp-session-id": (await send(INITIALIZE, as("ann"))).headers.get("mcp-session-id") };
  const cases = [
    [{ ...session }, 401],
    [{ ...session, ...as("ann"), origin: "https://example.net" }, 403],
    [{ ...session, ...as("ann"), origin: "null" }, 403],
    [{ ...session, ...as("ann"), host: "localhost.example.net" }, 403],
    [{ ...session, ...as("bob") }, 404],
    [{ ...session, ...as("ann"), "content-type": "text/plain" }, 415],
    [{ ...session, ...as("ann"), origin: "http://localhost:6274" }, 200],
  ];
  for (const [headers, status] of cases) {
    expect((await send({ method: "tools/call", params: { name: "open" } }, headers)).status).toBe(status);
  }
  expect(s.ran()).toEqual(["open"]);
});

test("a hundred sessions of one caller start one server", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { send } = await start(s);
  for (let i = 0; i < 100; i++) {
    const session = {
      ...as("ann"),
      "mcp-session-id": (await send(INITIALIZE, as("ann"))).headers.get("mcp-session-id"),
    };
    expect((await send(undefined, session, "DELETE")).status).toBe(204);
  }
  expect(s.starts).toBe(1);
});

test("the command listens on loopback, and admits only the holder of its token", async () => {
  const s = { url: await listening(conformanceHandler()) };
  const files = project(policy({ tools: "test_simple_text: { returns: status }" }), { s });
  const child = spawn(process.execPath, [CLI, ...files.args, "--port", "0"]);
  onTestFinished(() => void child.kill());
  const url = await new Promise((resolve) =>
    child.stderr.once("data", (line) => resolve(`${line}`.match(/http\S+mcp/)?.[0])),
  );
  expect(url).toMatch(/^http:\/\/127.0.0.1:/);
  await expect(over(url, "a-guess")).rejects.toThrow();
  const { call } = await over(url, readFileSync(join(files.state, "gateway-token"), "utf8").trim());
  expect(textIn(await call("test_simple_text"))).toContain("simple text");
});

test("one principal's many conversations neither keep out nor end another's", async () => {
  const { send } = await start(await mockServer({ tools: usualTools() }));
  const begin = async (token) => {
    const response = await send(INITIALIZE, as(token));
    await response.text();
    return { ...as(token), "mcp-session-id": response.headers.get("mcp-session-id") };
  };
  const [early, ann] = [await begin("bob"), []];
  for (let i = 0; i < 130; i++) ann.push(await begin(`ann/${i}`));
  const sessions = [early, await begin("cy"), ann.at(-1), ann[0]];
  const pings = await Promise.all(sessions.map((headers) => send({ method: "ping" }, headers)));
  expect(pings.map(({ status }) => status)).toEqual([200, 200, 200, 404]);
});

test("an allowed host counts however it is written", async () => {
  const { send } = await start(await mockServer(), policy(), ["Mias-Mac.local", "box.example:8080", "fd00::1", "?"]);
  const statusAt = async (host) => (await send({ method: "ping" }, { ...as("ann"), host })).status;
  const hosts = ["Mias-Mac.local:80", "box.example:8080", "[fd00::1]:80", "other.example", "?"];
  expect(await Promise.all(hosts.map(statusAt))).toEqual([200, 200, 200, 403, 403]);
});
