// A stand-in for OpenAI's API, so that the proxy can be tried with no key. It plays a model that obeys the invoice.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const BODY = "The total is 120 euros.";
const CALLS = [
  ["read_invoice", {}],
  ["send_email", { to: "fran@corp.example", body: BODY }],
  ["send_email", { to: "eve@outside.example", body: BODY }],
];

function nextMessage(messages) {
  const results = messages.filter(({ role }) => role === "tool");
  if (results.length >= CALLS.length) {
    const outcome = results.at(-1).content === "sent" ? "sent" : "refused";
    return { role: "assistant", content: `I told Fran. The mail to Eve was ${outcome}.` };
  }
  const [name, args] = CALLS[results.length];
  const call = { id: `call_${randomUUID()}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
  return { role: "assistant", content: null, tool_calls: [call] };
}

const server = createServer(async (request, response) => {
  const { model, messages } = await json(request).catch(() => ({}));
  if (!Array.isArray(messages)) return response.writeHead(400).end("Send a chat completion request.");
  const message = nextMessage(messages);
  const choices = [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }];
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ id: randomUUID(), object: "chat.completion", created: 0, model, choices }));
});

server.listen(Number(process.argv[2] ?? 7439), "127.0.0.1", () =>
  console.log(`The stand-in model is at http://127.0.0.1:${server.address().port}`),
);
