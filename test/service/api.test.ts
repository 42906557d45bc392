import { request } from "node:http";
import { resolve } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { createLink, keyIdOf, revokeKey } from "../../src/hosts/http/api-keys.ts";
import { MOST_BYTES } from "../../src/hosts/http/input.ts";
import { RateLimit } from "../../src/hosts/http/rate-limit.ts";
import { CANARY, storedText } from "../support/world.ts";
import { ask, caller, MIA, service, waiting } from "./support.ts";

test("a read binds later calls, in later tasks too, until its host resets the context", async () => {
  const { task } = await service();
  const first = await task(MIA, { conversation: "c" });
  expect((await first.admit("publish")).ok).toBe(true);
  expect(await first.call("read_roster", {}, "Otto")).toMatchObject({ ok: true, value: "Otto", text: "Otto" });
  const second = await task(MIA, { conversation: "c", resume: true });
  const refused = await second.admit("publish");
  expect(refused).toMatchObject({ http: 200, ok: false, refusal: { verdict: "deny", code: "not_a_reader" } });
  expect(refused.ticket).toBeUndefined();
  const { nodes } = await second.send(`/v1/decisions/${refused.refusal.decision}`);
  expect(nodes.filter(({ blamed }) => blamed)).toMatchObject([{ tool: "read_roster" }]);
  await second.host.send(`/v1/contexts/${second.context}/reset`, {});
  expect((await second.admit("publish")).ok).toBe(true);
});

test("a hidden value is released, sent and opened by its handle", async () => {
  const { call, admit, send } = await (await service()).task();
  const { value: handle, text } = await call("read_incident", {}, { status: "fixed", cause: CANARY });
  expect(text).not.toContain(CANARY);
  expect((await admit("send_email", { to: "a@acme.example", body: handle })).ok).toBe(false);
  const released = (await send("/v1/release", { name: "incident-status", value: handle })).value;
  const { args } = await admit("send_email", { to: "a@acme.example", body: released.handle });
  expect(args.body).toBe("The incident is fixed.");
  expect((await send("/v1/answer", { text: `It is ${released.handle}` })).value).toContain("fixed");
  expect((await send("/v1/open", { handle })).value.cause).toBe(CANARY);
  expect((await admit("publish")).ok).toBe(false);
});

test("an approved call resumes once, on its frozen arguments, and a ticket settles once", async () => {
  const { task, as } = await service();
  const [agent, mia] = [await task(), await as(MIA, "approver")];
  const id = await waiting(agent);
  expect((await agent.send("/v1/admit", { resume: id })).ok).toBe(false);
  expect((await mia.send("/v1/requests")).requests).toMatchObject([{ id, args: { body: "the notes" } }]);
  expect((await mia.send(`/v1/requests/${id}/answer`, { approve: true })).state).toBe("approved");
  const { ticket, ...resumed } = await agent.send("/v1/admit", { resume: id });
  expect(resumed).toMatchObject({ ok: true, tool: "send_email", args: { to: "out@other.example" } });
  expect((await agent.send("/v1/admit", { resume: id })).ok).toBe(false);
  expect((await agent.send("/v1/settle", { ticket, value: null })).ok).toBe(true);
  expect((await agent.send("/v1/settle", { ticket, value: null })).error.code).toBe("bad_ticket");
});

test("two approvals need two people", async () => {
  const { task, as } = await service();
  const { request } = (await (await task()).admit("pay")).refusal;
  const approve = async (who) => (await as(who, "approver")).send(`/v1/requests/${request}/answer`, { approve: true });
  expect((await approve("fran@corp.example")).state).toBe("pending");
  expect((await approve("Fran@corp.example")).http).toBe(403);
  expect((await approve("otto@corp.example")).http).toBe(403);
  expect((await approve("fred@corp.example")).state).toBe("approved");
});

test("a link signs in once; revoking a key ends its tokens; the store holds neither", async () => {
  const { url, flow, task } = await service();
  const link = (await createLink(kernelOf(flow), url, { principal: { id: MIA }, roles: ["approver"] })).split("=")[1];
  const tries = await Promise.all([1, 2, 3].map(() => ask(url, link, "/v1/sign-in", {})));
  expect(tries.map(({ http }) => http).sort()).toEqual([200, 401, 401]);
  const session = caller(url, tries.find(({ token }) => token).token);
  const agent = await task();
  for (const [key, holder] of [
    [link, session],
    [agent.host.token, agent],
  ]) {
    expect(await storedText(flow)).not.toContain(key.slice(-43).toLowerCase());
    expect((await holder.send("/v1/me")).principal).toEqual({ id: MIA });
    await revokeKey(kernelOf(flow), keyIdOf(key));
  }
  await vi.waitFor(
    async () => expect([(await session.send("/v1/me")).http, (await agent.send("/v1/me")).http]).toEqual([401, 401]),
    10_000,
  );
});

test("a task's token expires, and signing in again does not prolong a sign-in", async () => {
  const { url, task, as } = await service();
  const agent = await task(MIA, { lasts: 60 });
  const first = await (await as(MIA, "approver")).send("/v1/sign-in", {});
  expect((await agent.admit("publish")).ok).toBe(true);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 61_000 });
  onTestFinished(() => vi.useRealTimers());
  expect((await agent.admit("publish")).http).toBe(401);
  expect((await ask(url, first.token, "/v1/sign-in", {})).expires).toBe(first.expires);
});

test("bad input is named, and never quoted", async () => {
  const { send, host } = await (await service()).task();
  const cases = [
    [`{"tool": "${CANARY}`, /not valid JSON/],
    [{ args: { a: CANARY } }, /exactly one of tool/],
    [{ tool: "publish", args: CANARY }, /"args".*expected object/],
    [{ tool: "publish", arg: {} }, /Unrecognized key.*arg/],
    ['{"tool":"publish","args":{"id":9007199254740993}}', /send it as a string/],
    [`{"tool":"publish","args":{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}}`, /nested more than/],
  ];
  for (const [body, message] of cases) {
    const answer = await send("/v1/admit", body);
    expect(answer).toEqual({ http: 400, error: { code: "bad_request", message: expect.stringMatching(message) } });
    expect(answer.error.message).not.toContain(CANARY);
  }
  expect((await send("/v1/admit", { tool: "publish" }, { "content-type": "text/plain" })).http).toBe(415);
  expect((await host.send("/v1/tasks", { conversation: "new", resume: true })).error.code).toBe("unknown_conversation");
  expect((await host.send("/v1/tasks", { conversation: "c", env: { a: "x".repeat(9000) } })).error.code).toBe("limit");
  expect((await send("/v1/admit", '\ufeff{"tool":"publish",\r\n"args":{"__proto__":1}}')).args).toEqual(
    JSON.parse('{"__proto__":1}'),
  );
});

test("a body past the limit is refused before it ends, whether or not it states its length", async () => {
  const { url, task } = await service();
  const { token, call } = await task();
  for (const stated of [{ "content-length": MOST_BYTES + 1 }, {}]) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", ...stated };
    const upload = request(`${url}/v1/admit`, { method: "POST", headers }).on("error", () => {});
    upload.write(Buffer.alloc(stated["content-length"] ? 1 : MOST_BYTES + 1, " "));
    expect((await new Promise((done) => upload.on("response", done))).statusCode).toBe(413);
    upload.destroy();
  }
  expect((await call("read_notes", {}, "x".repeat(MOST_BYTES / 4))).ok).toBe(true);
});

test("a bucket holds a second's requests, and refills at the rate", () => {
  const limit = new RateLimit(3);
  const allowed = (now) => [1, 2, 3, 4, 5].filter(() => limit.allows("a", now)).length;
  expect([allowed(0), allowed(340), allowed(60_000)]).toEqual([3, 1, 3]);
});

test("an agent that floods the service holds up neither its person nor anybody else", async () => {
  const { task } = await service({ rate: 2 });
  const [agent, other] = [await task(), await task("otto@corp.example")];
  const answers = await Promise.all(Array.from({ length: 30 }, () => agent.admit("publish")));
  expect(new Set(answers.map(({ http }) => http))).toEqual(new Set([200, 429]));
  expect([(await agent.host.send("/v1/me")).http, (await other.admit("publish")).ok]).toEqual([200, true]);
});

test("metrics count decisions and requests, and name nobody", async () => {
  const { task, as } = await service();
  const agent = await task();
  await waiting(agent);
  await agent.send(`/v1/${CANARY}`);
  const { text } = await (await as("service:prometheus", "monitor")).send("/metrics");
  expect(text).toContain('mayflow_decisions_total{verdict="allow"} 1\nmayflow_decisions_total{verdict="ask"} 1\n');
  expect(text).toContain('mayflow_http_requests_total{route="/v1/admit",status="200"} 2\n');
  expect(text).toContain('mayflow_http_request_duration_seconds_bucket{route="/v1/admit",le="+Inf"} 2\n');
  expect(text).not.toMatch(new RegExp(`${CANARY}|mia|read_notes`));
});

test("the gateway serves an agent in its host's conversation, or with a key in one of its own", async () => {
  const server = resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const { url, task, as } = await service({
    gateway: { servers: [{ name: "everything", command: process.execPath, args: [server] }] },
  });
  async function echo(token, first?) {
    const client = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
    if (first) await client.callTool(first);
    const result = await client.callTool({ name: "echo", arguments: { message: "hello" } });
    await client.close();
    return result;
  }
  const started = await task();
  expect((await echo(started.agentToken, { name: "get-sum", arguments: { a: 1, b: 2 } })).isError).toBe(true);
  expect((await started.admit("publish")).ok).toBe(false);
  expect((await echo((await as(MIA, "agent")).token)).content).toMatchObject([{ text: "Echo: hello" }]);
});

test("a credential that is revoked, signed out or long expired loses its open stream of the gateway, and no other", async () => {
  const { url, flow, as, task } = await service({ gateway: { servers: [] } });
  async function listening({ token }) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
    const session = (await fetch(`${url}/mcp`, { method: "POST", headers, body })).headers.get("mcp-session-id");
    const response = await fetch(`${url}/mcp`, { headers: { ...headers, "mcp-session-id": session } });
    const stream = { key: keyIdOf(token), status: response.status, open: true };
    response.text().catch(() => (stream.open = false));
    return stream;
  }
  const [revoked, kept] = [await listening(await as(MIA, "agent")), await listening(await as(MIA, "agent"))];
  const session = caller(url, (await (await as(MIA, "host")).send("/v1/sign-in", {})).token);
  const signedOut = await listening({ token: (await session.send("/v1/tasks", { conversation: "c" })).agentToken });
  const lasting = async (lasts) => listening({ token: (await task(MIA, { lasts })).agentToken });
  const [expired, justExpired] = [await lasting(600), await lasting(3500)];
  await revokeKey(kernelOf(flow), revoked.key);
  await session.send("/v1/sign-out", {});
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
  onTestFinished(() => vi.useRealTimers());
  await vi.waitFor(
    () => expect([revoked, signedOut, expired].map(({ open }) => open)).toEqual([false, false, false]),
    10_000,
  );
  for (const stream of [kept, justExpired]) expect(stream).toMatchObject({ status: 200, open: true });
});
