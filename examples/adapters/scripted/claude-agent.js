// The Claude Agent SDK has no mock model, so this is a Messages API on loopback that follows a script.
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { pieces } from "./script.js";

function eventsOf({ text, calls }) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const blocks = [
    ...(text ? [[{ type: "text", text: "" }, pieces(text).map((each) => ({ type: "text_delta", text: each }))]] : []),
    ...calls.map(({ id, name, args }) => [
      { type: "tool_use", id, name, input: {} },
      [{ type: "input_json_delta", partial_json: JSON.stringify(args) }],
    ]),
  ];
  const id = `msg_${calls[0]?.id ?? Date.now()}`;
  return [
    {
      type: "message_start",
      message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage },
    },
    ...blocks.flatMap(([content_block, deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

/** Gives `options` that point a query at it, in a home of its own. */
export async function scriptedModel(next) {
  const server = createServer(async (request, response) => {
    const body = await readText(request);
    if (!/^\/v1\/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
    const parsed = JSON.parse(body);
    // The host also asks for such things as a title, and offers no tools then.
    const step = parsed.tools?.length > 0 ? next(parsed) : { text: "Chat", calls: [] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      eventsOf(step)
        .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
        .join(""),
    );
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  const home = mkdtempSync(join(tmpdir(), "mayflow-claude-"));
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "scripted",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    // As the proxy it connects nobody, so nothing leaves the machine.
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1",
  };
  const close = () => {
    server.close().closeAllConnections();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };
  return { options: { env, cwd: home }, close };
}
