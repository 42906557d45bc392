// A server that does no work of its own, for large inputs. Argument: how many tools it has beside `list` and `send`.
import { createInterface } from "node:readline";

const properties = { id: { type: "string", description: "Which record." }, note: { type: "string" } };
const tool = (name) => ({
  name,
  description: `Looks up a record. ${name}`,
  inputSchema: { type: "object", properties },
});
const reads = Array.from({ length: Number(process.argv[2]) }, (_, i) => `read_${i}`);
const write = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);

const gathered = [];
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {}, logging: {} } }),
  "tools/list": () => ({ tools: [...reads, "list", "send"].map(tool) }),
  /** With `together`, it waits until that many calls are running, and then logs a line for each. */
  async "tools/call"({ name, arguments: { count, together } }) {
    if (together) {
      await new Promise((resume) => {
        if (gathered.push(resume) === together) for (const each of gathered.splice(0)) each();
      });
      write({ method: "notifications/message", params: { level: "info", data: "Found it." } });
    }
    const item = (_, i) => ({ owner: `p${i}@corp.example`, text: "A line." });
    const text = name === "list" ? JSON.stringify(Array.from({ length: count }, item)) : "ok";
    return { content: [{ type: "text", text }] };
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) write({ id, result: await methods[method](params) });
});
