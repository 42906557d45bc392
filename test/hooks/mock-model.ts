/** A model on loopback that makes a scripted tool call each turn, in the wire format of whichever host asks. */
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const events = (list) => list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

function anthropic(step, id) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = step
    ? [
        { type: "tool_use", id, name: step.tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(step.args) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: "Done." },
      ];
  return events([
    { type: "message_start", message: { id, type: "message", role: "assistant", model: "mock", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: step ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ]);
}

const SEARCH = { type: "web_search_call", id: "ws_1", status: "completed", action: { type: "search", query: "x" } };

function openai(step, id) {
  const call =
    typeof step?.args === "string"
      ? { type: "custom_tool_call", input: step.args }
      : { type: "function_call", arguments: JSON.stringify(step?.args) };
  const item = step
    ? { ...call, call_id: id, name: step.tool }
    : { type: "message", role: "assistant", id, content: [{ type: "output_text", text: "Done." }] };
  return events([
    { type: "response.created", response: { id } },
    ...(step?.searchesFirst ? [{ type: "response.output_item.done", item: SEARCH }] : []),
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id } },
  ]);
}

function gemini(step) {
  const part = step ? { functionCall: { name: step.tool, args: step.args } } : { text: "Done." };
  const candidates = [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }];
  return `data: ${JSON.stringify({ candidates })}\n\n`;
}

/** Push `{ tool, args }` onto `steps`. `requests` holds each body that offered tools, so all that the model was shown. `before`, if set, is awaited before each step. */
export async function mockModel() {
  const steps = [];
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const path = request.url.split("?")[0];
    const format = { messages: anthropic, responses: openai, streamGenerateContent: gemini }[path.split(/[/:]/).pop()];
    if (!format) return response.writeHead(404).end();
    const acts = body.includes('"tools":[{');
    if (acts) requests.push(body);
    if (acts) await model.before?.(steps[0]);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(format(acts ? steps.shift() : undefined, `call_${requests.length}`));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  // It is also the host's proxy, and connects nobody, so that nothing leaves the machine.
  const env = { HTTPS_PROXY: url, HTTP_PROXY: url, NO_PROXY: "127.0.0.1" };
  const model = { url, env, steps, requests, close: () => server.close().closeAllConnections() };
  return model;
}
