// A lean client for each transport, the same for every rival, so that the client's own cost hides no difference.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

export const TOKEN = "a-token-for-the-benchmark";
const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };

const NOTIFICATION = '{"jsonrpc":"2.0","method"';

const children = [];
process.on("exit", () => {
  for (const child of children) child.kill();
});

function start(args, stdio) {
  const child = spawn(process.execPath, args, { stdio, env: { ...process.env, MAYFLOW_GATEWAY_TOKEN: TOKEN } });
  children.push(child);
  return child;
}

/** `send` gives the text of the answer to a request. */
async function session(child, send) {
  let id = 0;
  await send({ id: ++id, method: "initialize", params: HELLO });
  await send({ method: "notifications/initialized" });
  async function call(name, args) {
    const { result } = JSON.parse(await send({ id: ++id, method: "tools/call", params: { name, arguments: args } }));
    if (!result || result.isError) throw new Error(`The call of ${name} failed.`);
  }
  const list = () => send({ id: ++id, method: "tools/list" });
  const stop = () => child.kill() && once(child, "exit");
  return { call, list, stop, pid: child.pid };
}

export function overStdio(args) {
  const child = start(args, ["pipe", "pipe", "ignore"]);
  // Answers are matched by their order alone, which will do for calls that are alike.
  const waiting = [];
  let chunks = [];
  child.stdout.on("data", (chunk) => {
    chunks.push(chunk);
    if (chunk.at(-1) !== 10) return;
    for (const line of Buffer.concat(chunks).toString().split("\n")) {
      if (line && !line.startsWith(NOTIFICATION)) waiting.shift()(line);
    }
    chunks = [];
  });
  const send = (message) =>
    new Promise((resolve) => {
      if (message.id) waiting.push(resolve);
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
      if (!message.id) resolve();
    });
  return session(child, send);
}

export async function overHttp(argsFor) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const child = start(argsFor(String(port)), "ignore");
  const agent = new Agent({ keepAlive: true });
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    authorization: `Bearer ${TOKEN}`,
  };
  const post = (message) =>
    new Promise((resolve, reject) => {
      const sent = request({ host: "127.0.0.1", port, path: "/mcp", method: "POST", headers, agent }, (response) => {
        const chunks = [];
        if (response.headers["mcp-session-id"]) headers["mcp-session-id"] = response.headers["mcp-session-id"];
        response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
        response.on("end", () => {
          const text = Buffer.concat(chunks).toString();
          // In an event stream, the answer is the last event.
          resolve(text.slice(text.indexOf("{", Math.max(0, text.lastIndexOf("\ndata: ")))));
        });
      });
      sent.on("error", reject).end(JSON.stringify({ jsonrpc: "2.0", ...message }));
    });
  async function send(message) {
    for (let attempt = 0; ; attempt++) {
      try {
        return await post(message);
      } catch (error) {
        // It has yet to listen, or has just closed an idle connection.
        if (attempt > 400 || !["ECONNREFUSED", "ECONNRESET"].includes(error.code)) throw error;
        await sleep(50);
      }
    }
  }
  return session(child, send);
}
