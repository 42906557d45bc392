// Runs real MCP servers under a policy, as the gateway does, and notes each call that reaches one.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { createServer as createTlsServer } from "node:tls";
import { expect, onTestFinished } from "vitest";
import { parse } from "yaml";
import { callUnchecked } from "../../src/hosts/mcp/servers/inspect.ts";
import { listAll } from "../../src/hosts/mcp/servers/list.ts";
import { Server } from "../../src/hosts/mcp/servers/server.ts";
import { compilePolicy } from "../../src/policy/compile.ts";
import { openFlow, scratch } from "../support/world.ts";

export const ME = "mia@example.com";

/** The launch of one of the reference servers. */
export const reference = (name, args = [], env = {}) => ({
  name,
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
  env,
});

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** Starts a real server. It is a function from a tool and its arguments to the result's value. */
export function launch(config, onEnd = onTestFinished) {
  const server = new Server(config, {});
  onEnd(() => server.close());
  const run = (tool, args) => callUnchecked([server], config.name, tool, args);
  return Object.assign(run, { tools: () => listAll(server, "tools") });
}

/** `servers` maps names to functions such as `launch` gives. Each chat is a function of `SERVER/TOOL` and arguments. */
export async function guarded(policy, servers, options = {}) {
  const ran = [];
  const flow = await openFlow(policy, { ...options, callTool: async (name, tool, args) => servers[name](tool, args) });
  let chats = 0;
  const chat = async (conversation = `chat-${++chats}`) => {
    const task = await flow.task({ principal: ME, conversation });
    const call = async (name, args = {}) => {
      const [server, tool] = name.includes("/") ? name.split("/") : [Object.keys(servers)[0], name];
      const before = ran.length;
      const result = await task.call({ server, tool, args }, (checked) => {
        ran.push(name);
        return servers[server](tool, checked);
      });
      return { ...result, ran: ran.length > before, verdict: result.ok ? "allow" : result.refusal.verdict };
    };
    return Object.assign(call, { task });
  };
  return { flow, chat, ran };
}

/** Two tools beside the pack under test: one that reads a stranger's text, and one that publishes. */
export const WEB_POLICY = `
  web:
    cleared: all
    tools:
      read: { returns: { readers: anyone, trust: external } }
      publish: { payload: [text], returns: status }
      forward: { recipients: principal, returns: status }`;
export const web = () => "ok";

export const ALLOWED = { verdict: "allow", ran: true };
export const asks = (code) => ({ verdict: "ask", ran: false, refusal: { code } });
export const denied = (code) => ({ verdict: "deny", ran: false, refusal: { code } });

/** The tools of a real server that its pack has no contract for, and the arguments that it was not written with. */
export async function uncovered(pack, server) {
  const { contracts } = compilePolicy("policy", `version: 1\nuse: [${pack}]`).policy;
  const known = parse(readFileSync(new URL("arguments.yaml", import.meta.url), "utf8"))[pack] ?? {};
  const tools = await server.tools();
  expect(tools.length).toBeGreaterThan(0);
  return tools.flatMap(({ name, inputSchema }) => [
    ...(contracts.some(({ key }) => key === `${pack}/${name}`) ? [] : [name]),
    ...Object.keys(inputSchema.properties ?? {})
      .filter((argument) => !known[name]?.split(" ").includes(argument))
      .map((argument) => `${name}.${argument}`),
  ]);
}

/** Stands in for every HTTPS host, for a server that takes a proxy: each tunnel ends at the mock, under a made-up certificate. */
export async function proxyTo(service) {
  const file = join(scratch(), "certificate.pem");
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock -keyout -";
  const key = execFileSync("openssl", [...request.split(" "), "-out", file], { stdio: ["ignore", "pipe", "ignore"] });
  const secure = createTlsServer({ key, cert: readFileSync(file) }, (socket) =>
    pipeline(socket, connect(new URL(service.url).port, "127.0.0.1"), socket, () => {}),
  );
  const proxy = createServer().on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    secure.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  return `http://127.0.0.1:${proxy.address().port}`;
}

/** Listens on loopback. `answer` gives JSON, or HTML as text. `requests` notes each as `METHOD PATH`, with its body. */
export async function mockService(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://localhost");
    const line = `${request.method} ${url.pathname}`;
    requests.push({ line, body: await text(request) });
    const body = answer(line, url.searchParams) ?? {};
    response.setHeader("content-type", typeof body === "string" ? "text/html" : "application/json");
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const posts = () => requests.filter(({ line }) => !line.startsWith("GET"));
  return { url: `http://127.0.0.1:${server.address().port}`, requests, posts };
}
