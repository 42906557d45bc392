// Runs real MCP servers under a policy, as the gateway does, and notes each call that reaches one.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { callUnchecked } from "../../src/mcp/servers/inspect.ts";
import { listAll } from "../../src/mcp/servers/list.ts";
import { Server } from "../../src/mcp/servers/server.ts";
import { openFlow } from "../support/world.ts";

export const ME = "mia@example.com";

/** The launch of one of the reference servers. */
export const reference = (name, args = [], env = {}) => ({
  name,
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
  env,
});

export function writeFiles(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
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
