// The processes that the gateway is measured with: proxies that check nothing. Arguments: ROLE PORT SERVER...
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { serve } from "@hono/node-server";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Server, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const [role, port, ...server] = process.argv.slice(2);

async function sdkProxy() {
  const client = new Client({ name: role, version: "1" });
  const upstream = { command: process.execPath, args: server, stderr: "ignore", maxBufferSize: 2 ** 27 };
  await client.connect(new StdioClientTransport(upstream));
  const proxy = new Server({ name: role, version: "1" }, { capabilities: { tools: {} } });
  proxy.setRequestHandler("tools/list", () => client.listTools());
  proxy.setRequestHandler("tools/call", ({ params }) => client.callTool(params));
  return proxy;
}

const roles = {
  /** The floor: it parses each frame and writes it again. */
  relay() {
    const child = spawn(process.execPath, server, { stdio: ["pipe", "pipe", "ignore"] });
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
