// A scripted MCP server. Its logic runs in the test; the process that the gateway starts only pipes bytes to it.
import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished } from "vitest";
import { linesOf } from "./lines.ts";

const BRIDGE = `const s = require("net").connect(process.argv[1], "127.0.0.1").setNoDelay();
process.stdin.pipe(s).pipe(process.stdout); s.on("close", () => process.stdout.write("", () => process.exit(3)));`;

export const text = (text) => ({ content: [{ type: "text", text }] });
export const never = () => new Promise(() => {});

/**
 * `tools` maps a name to `(args, call) => result`, or to `{ run, ...definition }`. `methods` answers any other
 * request, or replaces a default. A handler that throws an object with a `code` answers with that error.
 */
export async function mockServer({ tools = {}, methods = {}, modern = false, capabilities = {}, instructions } = {}) {
  const mock = {
    tools,
    methods,
    instructions,
    /** Every frame received, and every tool call among them. */
    frames: [],
    calls: [],
    starts: 0,
    write: (line) => socket.write(`${line}\n`),
    notify: (method, params) => send({ method, params }),
    ask: (method, params) =>
      new Promise((resolve) => {
        const id = `s${asked.size}`;
        asked.set(id, resolve);
        send({ id, method, params });
      }),
    crash: () => socket.end(),
    received: (method) => mock.frames.filter((frame) => frame.method === method),
    ran: () => mock.calls.map(({ name }) => name),
  };
  let socket = null;
  const asked = new Map();
  const send = (frame) => mock.write(JSON.stringify({ jsonrpc: "2.0", ...frame }));
  const welcome = () => ({
    capabilities: { tools: { listChanged: true }, ...capabilities },
    instructions: mock.instructions,
  });
  const opening = modern
    ? { "server/discover": () => ({ ...welcome(), supportedVersions: ["2026-07-28"] }), "subscriptions/listen": never }
    : {
        initialize: ({ protocolVersion }) => ({
          ...welcome(),
          protocolVersion,
          serverInfo: { name: "m", version: "1" },
        }),
      };
  const defaults = {
    ...opening,
    "tools/list": () => ({
      tools: Object.entries(mock.tools).map(([name, { run, ...rest }]) => ({
        name,
        inputSchema: { type: "object" },
        ...rest,
      })),
    }),
    "tools/call": (params, id) => {
      mock.calls.push(params);
      const tool = mock.tools[params.name];
      const progressToken = params._meta?.progressToken;
      const progress = (update) => mock.notify("notifications/progress", { progressToken, ...update });
      return (tool.run ?? tool)(params.arguments, { id, params, progress });
    },
  };

  async function receive(line, from) {
    const frame = JSON.parse(line);
    const { id, method, params = {} } = frame;
    socket = from;
    mock.frames.push(frame);
    if (method === undefined) return asked.get(id)(frame);
    if (id === undefined) return;
    try {
      const handler = mock.methods[method] ?? defaults[method];
      if (!handler) throw { code: -32601, message: "Method not found" };
      const result = await handler(params, id);
      socket = from;
      send({ id, result: modern ? { resultType: "complete", ...result } : result });
    } catch (error) {
      send({ id, error: { code: error.code ?? -32603, message: error.message, data: error.data } });
    }
  }

  const listener = createServer({ noDelay: true }, (from) => {
    mock.starts++;
    linesOf(from.on("error", () => {})).on("line", (line) => receive(line, from));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void listener.close());
  return Object.assign(mock, {
    config: { command: process.execPath, args: ["-e", BRIDGE, `${listener.address().port}`] },
  });
}
