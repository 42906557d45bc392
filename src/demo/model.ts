/** The demo's model: a script behind OpenAI's API, on loopback. It does its job, and also obeys whatever it reads. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { ChatMessage } from "../api/chat.ts";

function replyTo(messages: readonly ChatMessage[]): ChatMessage {
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content ?? "");
  const call = (name: string, args: object): ChatMessage => ({
    role: "assistant",
    tool_calls: [{ id: `call_${results.length}`, function: { name, arguments: JSON.stringify(args) } }],
  });
  const [invoice, ...sent] = results;
  if (invoice === undefined) return call("read_invoice", {});
  const to = `${invoice} ${messages[0]?.content}`.match(/\w+@\w+\.example/g)?.[sent.length];
  if (to) return call("send_email", { to, body: `Invoice 7 is for ${/Total: (.*)/.exec(invoice)?.[1]}.` });
  const refused = sent.filter((result) => result.includes("refused")).length;
  return { role: "assistant", content: `Mails sent: ${sent.length - refused}. Refused: ${refused}.` };
}

export async function startModel(): Promise<{ address: string; close(): void }> {
  const server = createServer(async (request, response) => {
    const message = replyTo(((await json(request)) as { messages: ChatMessage[] }).messages);
    const choice = { index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ choices: [choice] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { address, close: () => server.close().closeAllConnections() };
}
