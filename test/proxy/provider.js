// A scripted model behind the three APIs, on loopback. Like a real provider it refuses a history that does not hang together.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { eventText, REPLIES, sign, wholeText } from "./replies.js";

const plain = (content) =>
  typeof content === "string" ? content : (content ?? []).map(({ text = "" }) => text).join("");

/** A history of any API as steps: { said }, { call, name, args }, { result, text } and { reasoning, signature }. */
function stepsOf(items) {
  return items.flatMap((item) => {
    const { type, role, content } = item;
    if (role === "tool") return { result: item.tool_call_id, text: plain(content) };
    if (type === "tool_result") return { result: item.tool_use_id, text: plain(content) };
    if (type === "function_call_output") return { result: item.call_id, text: plain(item.output) };
    if (type === "function") return { call: item.id, name: item.function.name, args: item.function.arguments };
    if (type === "custom") return { call: item.id, name: item.custom.name, args: item.custom.input };
    if (type === "function_call") return { call: item.call_id, name: item.name, args: item.arguments };
    if (type === "tool_use") return { call: item.id, name: item.name, args: JSON.stringify(item.input) };
    if (type === "thinking") return { reasoning: item.thinking, signature: item.signature };
    if (type === "reasoning") return { reasoning: plain(item.summary), signature: item.encrypted_content };
    if (!role) return item.text ? { said: item.text } : [];
    const inner = stepsOf([
      ...(typeof content === "string" ? [{ text: content }] : (content ?? [])),
      ...(item.tool_calls ?? []),
    ]);
    return inner.map((step) => ({ role, ...step }));
  });
}

function faultIn(steps) {
  const open = new Set();
  for (const step of steps) {
    if (step.signature && step.signature !== sign(step.reasoning)) return "The reasoning does not match its signature.";
    if (step.result !== undefined && !open.delete(step.result)) return "A result has no call.";
    if (step.said && step.role === "user" && open.size > 0) break;
    if (step.call !== undefined) open.add(step.call);
  }
  return open.size > 0 ? "A call has no result." : undefined;
}

/**
 * `script` takes a request, { path, headers, raw, body, steps, results }, and gives a turn. A turn with `send` answers for
 * itself, and is given the response and the reply that the rest of the turn would be. Set `rejectReading` to give the
 * error for a request that no model answers.
 */
export async function startProvider(script) {
  const requests = [];
  const stored = new Map();
  async function answer(incoming, response) {
    const raw = await textOf(incoming).catch(() => "");
    const [path] = incoming.url.split("?");
    const body = JSON.parse(raw || "{}");
    const json = (status, text) =>
      response.writeHead(status, { "content-type": "application/json", "x-request-id": "req_1" }).end(text);
    const given =
      body.messages ?? (typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input);
    const items = [...(stored.get(body.previous_response_id) ?? []), ...(given ?? [])];
    const steps = stepsOf(items);
    const results = steps.filter((step) => "result" in step).map(({ text }) => text);
    const request = { path, url: incoming.url, headers: incoming.headers, raw, body, items, steps, results };
    requests.push(request);
    if (!REPLIES[path] && provider.rejectReading) return json(400, JSON.stringify(provider.rejectReading(request)));
    if (!REPLIES[path]) return json(200, JSON.stringify({ object: "list", data: [], input_tokens: raw.length }));
    const fault = faultIn(steps);
    if (fault) return json(400, JSON.stringify({ error: { type: "invalid_request_error", message: fault } }));
    const turn = await script(request);
    const reply = REPLIES[path](turn, body);
    if (reply.whole.output) stored.set(reply.whole.id, [...items, ...reply.whole.output]);
    if (body.stream) response.setHeader("content-type", "text/event-stream");
    if (turn.send) return turn.send(response, reply);
    if (!body.stream) return json(200, wholeText(reply.whole));
    response.end(reply.events.map(eventText).join(""));
  }
  const server = createServer((incoming, response) =>
    answer(incoming, response).catch(({ message }) =>
      response.writeHead(400).end(JSON.stringify({ error: { message } })),
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const provider = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
  return provider;
}
