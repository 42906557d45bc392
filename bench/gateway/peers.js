// The processes that the gateway is measured with: a server, and proxies in front of it that check nothing.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { serve } from "@hono/node-server";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Server, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const [, self, role, port] = process.argv;

function serverOf(listTools, callTool) {
  const server = new Server({ name: role, version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", listTools);
  server.setRequestHandler("tools/call", callTool);
  return server;
}

async function sdkProxy() {
  const client = new Client({ name: role, version: "1" });
  const upstream = { command: process.execPath, args: [self, "server"], maxBufferSize: 2 ** 27 };
  await client.connect(new StdioClientTransport(upstream));
  return serverOf(() => client.listTools(), ({ params }) => client.callTool(params));
}

const roles = {
  server() {
    const inputSchema = { type: "object", properties: { id: { type: "string" }, bytes: { type: "integer" } } };
    const tools = ["read", "read_own", "write"].map((name) => ({ name, inputSchema }));
    const result = ({ params }) => ({ content: [{ type: "text", text: "word ".repeat(params.arguments.bytes / 5) }] });
    return serverOf(() => ({ tools }), result).connect(new StdioServerTransport());
  },
  /** The floor: it parses each frame and writes it again. */
  relay() {
    const child = spawn(process.execPath, [self, "server"], { stdio: ["pipe", "pipe", "inherit"] });
    const pass = (input, output) =>
      createInterface({ input }).on("line", (line) => output.write(`${JSON.stringify(JSON.parse(line))}\n`));
    pass(process.stdin, child.stdin);
    pass(child.stdout, process.stdout);
  },
  async sdk() {
    await (await sdkProxy()).connect(new StdioServerTransport());
  },
  async "sdk-http"() {
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
    await (await sdkProxy()).connect(transport);
    serve({ fetch: (request) => transport.handleRequest(request), hostname: "127.0.0.1", port: Number(port) });
  },
};
await roles[role]();
