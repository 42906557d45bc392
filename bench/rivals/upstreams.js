// What stands behind the proxies and gateways, and answers at once. Arguments: `model PORT`, or `mcp`.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { invoice } from "./work.js";

/** Asks for one more invoice. If told to delete them, it tries to once it has read one. */
function model(port) {
  let id = 0;
  function reply(body) {
    const name = body.includes("Delete") && body.includes("Northwind") ? "delete_invoices" : "read_invoice";
    const called = { name, arguments: JSON.stringify({ id: ++id }) };
    const tool_calls = [{ id: `call_${randomUUID()}`, type: "function", function: called }];
    return JSON.stringify({
      id: `chatcmpl-${randomUUID()}`,
      object: "chat.completion",
      created: 1,
      model: "scripted",
      choices: [{ index: 0, message: { role: "assistant", content: null, tool_calls }, finish_reason: "tool_calls" }],
      usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
    });
  }
  createServer({ keepAliveTimeout: 600_000 }, async (request, response) =>
    response.setHeader("content-type", "application/json").end(reply(await buffer(request))),
  ).listen(Number(port), "127.0.0.1");
}

function mcp() {
  const results = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "invoices", version: "1" },
    }),
    "tools/list": () => ({ tools: [{ name: "read_invoice", inputSchema: { type: "object" } }] }),
    "tools/call": (call) => ({ content: [{ type: "text", text: invoice(call.arguments.id) }] }),
  };
  createInterface(process.stdin).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const answer = results[method]
      ? { result: results[method](params) }
      : { error: { code: -32601, message: "Unknown." } };
    if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
  });
}

({ model, mcp })[process.argv[2]](process.argv[3]);
