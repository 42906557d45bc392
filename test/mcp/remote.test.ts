import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { logIn } from "../../src/hosts/mcp/servers/login.ts";
import { CANARY, scratch } from "../support/world.ts";
import { conformanceHandler } from "./conformance-server.js";
import { mockServer } from "./mock-server.ts";
import { ERAS, gatewayFor, listening, OUTSIDER, policy, textIn, usualTools } from "./support.ts";

const YAML = policy({
  servers: `remote:
    cleared: all
    tools:
      test_simple_text: { returns: { readers: staff, trust: record } }
      test_mirrored_argument, test_tool_with_progress, test_input_required_result_sampling: { returns: { readers: anyone } }`,
});

describe.each(ERAS)("a remote server, for a %s client", (era) => {
  test("gets the configured headers, and its progress and questions pass", async () => {
    const [handler, seen] = [conformanceHandler(), []];
    const url = await listening((request) => seen.push(request.headers) && handler(request));
    const sample = () => ({ role: "assistant", model: "m", content: { type: "text", text: "Paris" } });
    const abilities = { era, capabilities: { sampling: {} }, handlers: { "sampling/createMessage": sample } };
    const { call } = await gatewayFor(
      YAML,
      { remote: { url, headers: { "X-Key": "k", "X-Unset": "${MAYFLOW_NO_SUCH_VARIABLE:-}" } } },
      abilities,
    );
    const progress = [];
    await call("test_tool_with_progress", {}, { onprogress: (update) => progress.push(update.progress) });
    expect(progress).toEqual([0, 50, 100]);
    await call("test_mirrored_argument", { region: "é" });
    expect(seen.at(-1).get("mcp-param-region")).toBe(era === "modern" ? "=?base64?w6k=?=" : null);
    expect(textIn(await call("test_input_required_result_sampling"))).toContain("Paris");
    expect(seen.every((headers) => headers.get("x-key") === "k" && !headers.has("x-unset"))).toBe(true);
  });
});

test("a malformed credential is reported without being repeated", async () => {
  const url = await listening(() => new Response(CANARY, { status: 401 }));
  const servers = {
    broken: { url, headers: { Authorization: `Bearer ${CANARY}\n€` } },
    rejected: { url, headers: { Authorization: `Bearer ${CANARY}` } },
    password: { url: url.replace("//", `//me:${CANARY}@`) },
    unset: { url, headers: { Authorization: "${MAYFLOW_NO_SUCH_VARIABLE}" } },
  };
  const { warnings } = await gatewayFor(policy(), servers);
  expect(warnings.sort().join("\n")).toMatch(
    /broken.*does not allow.*\n.*password.*no password.*\n.*rejected the token.*\n.*NO_SUCH_VARIABLE/,
  );
  expect(warnings.join()).not.toContain(CANARY);
});

/** A server behind OAuth, which is its own authorisation server. */
async function protectedServer() {
  const world = { valid: undefined, refreshes: 0, refreshable: true, requests: 0 };
  const handler = conformanceHandler();
  let [challenge, issued] = ["", 0];
  const routes = {
    "/.well-known/oauth-protected-resource/mcp": () => ({ resource: `${origin}/mcp`, authorization_servers: [origin] }),
    "/.well-known/oauth-authorization-server": () => ({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    }),
    "/register": async (request) => ({ ...(await request.json()), client_id: "client" }),
    "/authorize": (request) => {
      const query = new URL(request.url).searchParams;
      challenge = query.get("code_challenge");
      world.asked = Object.fromEntries(query);
      return Response.redirect(`${query.get("redirect_uri")}?code=code&state=${query.get("state")}`);
    },
    "/token": async (request) => {
      const form = new URLSearchParams(await request.text());
      const refreshing = form.get("grant_type") === "refresh_token";
      if (refreshing) world.refreshes++;
      const good = refreshing
        ? world.refreshable
        : hash("sha256", form.get("code_verifier"), "base64url") === challenge;
      if (!good) return Response.json({ error: "invalid_grant", error_description: CANARY }, { status: 400 });
      world.valid = `token-${++issued}`;
      return { access_token: world.valid, refresh_token: `refresh-${issued}`, token_type: "Bearer" };
    },
    "/mcp": async (request) => {
      world.requests++;
      if ((await request.clone().text()).includes("test_mirrored_argument") && !world.asked.scope?.includes("write")) {
        const headers = { "www-authenticate": 'Bearer error="insufficient_scope", scope="write"' };
        return new Response(null, { status: 403, headers });
      }
      return request.headers.get("authorization") === `Bearer ${world.valid}`
        ? handler(request)
        : new Response(null, { status: 401 });
    },
  };
  const origin = await listening(async (request) => {
    const answer = (await routes[new URL(request.url).pathname]?.(request)) ?? new Response(null, { status: 404 });
    return answer instanceof Response ? answer : Response.json(answer);
  });
  return Object.assign(world, { config: { url: `${origin}/mcp` } });
}

test("an expired token is refreshed once; when that fails, the server waits for a login and the others go on", async () => {
  const [remote, s, state] = [await protectedServer(), await mockServer({ tools: usualTools() }), scratch()];
  const logInAsPerson = () => logIn(remote.config, state, (url) => void fetch(url));
  await logInAsPerson();
  const { call, warnings, names } = await gatewayFor(YAML, { remote, s }, { state, era: "modern" });
  const read = async () => textIn(await call("remote__test_simple_text"));
  expect(await read()).toContain("simple text");

  remote.valid = "another";
  expect(await Promise.all([read(), read()])).toEqual([
    expect.stringContaining("simple text"),
    expect.stringContaining("simple text"),
  ]);
  expect(remote.refreshes).toBe(1);
  expect((await call("s__send", OUTSIDER)).isError).toBe(true);

  Object.assign(remote, { valid: "another", refreshable: false });
  expect(await read()).toContain("it needs a login");
  const { requests } = remote;
  await names();
  expect(await read()).toContain("mayflow login remote");
  expect([remote.requests, remote.refreshes]).toEqual([requests, 2]);
  expect(textIn(await call("s__open"))).toBe("the weather");
  expect(warnings.join()).not.toContain(CANARY);

  await logInAsPerson();
  expect(await read()).toContain("simple text");
});

test("a remote server that never ends its answer is cut off", async () => {
  const endless = () => new ReadableStream({ pull: (stream) => stream.enqueue(Buffer.alloc(2 ** 22, " ")) });
  const url = await listening(() => new Response(endless(), { headers: { "content-type": "application/json" } }));
  expect((await gatewayFor(policy(), { s: { url } })).warnings[0]).toContain("more than 128 MB");
});

test.each(["sse", "http", undefined])("a server on the older transport is reached, with the type %s", async (type) => {
  let transport = null;
  const listener = createServer(async (request, response) => {
    if (request.method === "POST" && request.url === "/sse") return response.writeHead(405).end();
    if (request.method === "POST") return transport.handlePostMessage(request, response);
    const server = new McpServer({ name: "old", version: "1" });
    server.registerTool("open", {}, () => ({ content: [{ type: "text", text: "old" }] }));
    transport = new SSEServerTransport("/messages", response);
    await server.connect(transport);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void listener.close());
  const s = { type, url: `http://127.0.0.1:${listener.address().port}/sse` };
  expect(textIn(await (await gatewayFor(policy(), { s })).call("open"))).toBe("old");
});

test("an address with neither transport is reported by its first answer", async () => {
  const url = await listening(() => new Response(null, { status: 404 }));
  expect((await gatewayFor(policy(), { s: { url } })).warnings).toEqual([expect.stringContaining("HTTP status 404")]);
});

test.each([404, 400])("a server that has forgotten its session, and answers %d, gets a new one", async (status) => {
  let session = "first";
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} } },
    "tools/list": { tools: [{ name: "open", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "ok" }] },
  };
  const url = await listening(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    const refuse = (message, status) =>
      Response.json({ jsonrpc: "2.0", id, error: { code: -32000, message } }, { status });
    if (method !== "initialize" && request.headers.get("mcp-session-id") !== session)
      return refuse("Bad Request: No valid session ID provided", status);
    if (params?.arguments?.bad) return refuse("Bad argument", 400);
    if (id === undefined) return new Response(null, { status: 202 });
    return Response.json({ jsonrpc: "2.0", id, result: results[method] }, { headers: { "mcp-session-id": session } });
  });
  const { call, warnings } = await gatewayFor(policy(), { s: { url } });
  await expect(call("open", { bad: true })).rejects.toThrow("Bad argument");
  expect(warnings).toEqual([]);
  session = "second";
  expect(textIn(await call("open"))).toContain("it ended the session");
  expect(textIn(await call("open"))).toBe("ok");
});

test("a call that lacks a scope fails alone, and the next login asks for that scope too", async () => {
  const [remote, state] = [await protectedServer(), scratch()];
  const config = { ...remote.config, oauth: { scopes: ["read"] } };
  await logIn(config, state, (url) => void fetch(url));
  const { call } = await gatewayFor(YAML, { remote: config }, { state });
  const write = async () => textIn(await call("test_mirrored_argument", { region: "a" }));
  expect(await write()).toContain("lacks a permission for this: run `mayflow login remote");
  expect(textIn(await call("test_simple_text"))).toContain("simple text");
  await logIn(config, state, (url) => void fetch(url));
  expect(remote.asked.scope).toBe("read write");
  expect(await write()).not.toContain("lacks a permission");
});

test("a client that was registered beforehand logs in with its own address and resource", async () => {
  const remote = await protectedServer();
  const oauth = { clientId: "mine", redirectUri: "http://127.0.0.1/oauth/back", resource: "urn:far" };
  await logIn({ ...remote.config, oauth }, scratch(), (url) => void fetch(url));
  const redirect_uri = expect.stringMatching(/^http:\/\/127.0.0.1:\d+\/oauth\/back$/);
  expect(remote.asked).toMatchObject({ client_id: "mine", redirect_uri, resource: "urn:far" });
});

test("a login whose callback port is no number says so, and listens nowhere", async () => {
  const url = await listening(() => new Response(null, { status: 401 }));
  const config = { url, oauth: { callbackPort: "n/a" } };
  await expect(logIn(config, scratch(), () => {})).rejects.toThrow('its "callbackPort" is not a port');
});
