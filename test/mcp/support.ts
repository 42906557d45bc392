// Starts gateways for tests: in this process, or as the built command, with the official clients in front.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { serve } from "@hono/node-server";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished, vi } from "vitest";
import { serveStreams } from "../../src/hosts/mcp/clients/stdio.ts";
import { Gateway } from "../../src/hosts/mcp/gateway.ts";
import { CLI, openFlow, scratch } from "../support/world.ts";
import { linesOf } from "./lines.ts";
import { text } from "./mock-server.ts";

export const ERAS = ["legacy", "modern"];
export const INSIDER = { to: "bob@example.com", body: "hi" };
export const OUTSIDER = { to: "eve@example.net", body: "hi" };

/** A policy for the server `s`, which has a private read, a public one, a stranger's page and a way to send mail. */
export const policy = ({ top = "", tools = "", server = "", servers = "" } = {}) => `
version: 1
principal: ann@example.com
groups: { staff: ["*@example.com"] }
${top}
servers:
  s:
    cleared: all
    ${server}
    tools:
      secret: { returns: { readers: staff, trust: record } }
      open: { returns: { readers: anyone, trust: record } }
      page: { returns: { readers: anyone, trust: external } }
      send: { recipients: "\${args.to}", payload: [body], returns: status }
      ${tools}
  ${servers}
`;

export const usualTools = () => ({
  secret: () => text("the plan"),
  open: () => text("the weather"),
  page: () => text("a stranger's words"),
  send: () => text("sent"),
});

export const textIn = (result) => result.content.map((block) => block.text).join("\n");
export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
export const configsOf = (servers) =>
  Object.entries(servers).map(([name, each]) => ({ name, ...(each.config ?? each) }));

export async function connect(transport, { era = "legacy", capabilities = {}, handlers = {} } = {}) {
  const versionNegotiation = era === "modern" ? { mode: { pin: "2026-07-28" } } : undefined;
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation });
  for (const [method, handler] of Object.entries(handlers)) client.setRequestHandler(method, handler);
  const heard = [];
  client.fallbackNotificationHandler = async (notification) => void heard.push(notification);
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = (name, args = {}, options = undefined) => client.callTool({ name, arguments: args }, options);
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  return { client, call, names, heard };
}

/** A gateway in this process, and the two ends of its client's line. `received` holds every line that it wrote. */
export async function rawGateway(yaml, servers, { flow: given, state, observe, conversation = "c", ...options } = {}) {
  const flow = given ?? (await openFlow(yaml, { state, observe }));
  const task = await flow.task({ conversation });
  const warnings = [];
  const warn = (message) => warnings.push(message);
  const gateway = new Gateway(flow, task, {
    servers: configsOf(servers),
    approveInClient: true,
    warn,
    startTimeoutMs: 50_000,
    ...options,
  });
  const [input, output] = [new PassThrough(), new PassThrough()];
  void serveStreams(gateway, input, output);
  onTestFinished(() => gateway.close());
  const received = [];
  const lines = linesOf(output).on("line", (line) => received.push(line));
  return { flow, task, gateway, warnings, input, output, lines, received };
}

export async function gatewayFor(yaml, servers, { era, capabilities, handlers, ...options } = {}) {
  const raw = await rawGateway(yaml, servers, options);
  const transport = {
    start: async () => void raw.lines.on("line", (line) => transport.onmessage(JSON.parse(line))),
    send: async (message) => void raw.input.write(`${JSON.stringify(message)}\n`),
    close: async () => void raw.input.end(),
  };
  return { ...raw, ...(await connect(transport, { era, capabilities, handlers })) };
}

/** Writes a policy and a servers file, and gives the arguments of the command that uses them. */
export function project(yaml, servers) {
  const folder = scratch();
  const files = {
    policy: join(folder, "mayflow.yaml"),
    servers: join(folder, "servers.json"),
    state: join(folder, "state"),
  };
  const writeServers = (servers) => {
    const entries = configsOf(servers).map(({ name, ...config }) => [name, config]);
    writeFileSync(files.servers, JSON.stringify({ mcpServers: Object.fromEntries(entries) }));
  };
  writeFileSync(files.policy, yaml);
  writeServers(servers);
  const args = ["gateway", "--policy", files.policy, "--servers", files.servers, "--state", files.state];
  return { folder, ...files, args, writeServers };
}

/** The built command, behind the official stdio client. */
export async function command(args, { env, cwd, ...options } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [CLI, ...args],
    env,
    cwd,
    stderr: "pipe",
  });
  let stderr = "";
  transport.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  return { ...(await connect(transport, options)), stderr: () => stderr };
}

/** Serves a fetch handler on loopback, and gives its origin. */
export function listening(fetch) {
  return new Promise((resolve) => {
    const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false }, ({ port }) =>
      resolve(`http://127.0.0.1:${port}`),
    );
    onTestFinished(() => {
      server.close();
      server.closeAllConnections();
    });
  });
}
