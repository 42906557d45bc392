// The processes that the proxy is measured with. Arguments: ROLE PORT [UPSTREAM]
import { randomUUID } from "node:crypto";
import { Agent, createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { eventText, REPLIES, wholeText } from "../../test/proxy/replies.js";

const [role, port, upstream] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });

const roles = {
  /** It parses no request. One that builds a history gives the model's turn in a header. */
  async provider({ headers }, body, response) {
    const isSlow = body.length < 2000 && body.includes("slowly");
    const text = isSlow ? "word ".repeat(70) : `This is the answer, number ${randomUUID().slice(0, 8)}.`;
    const turn = headers["x-turn"] ? JSON.parse(headers["x-turn"]) : { text };
    const { whole, events } = REPLIES["/v1/chat/completions"](turn, { model: "scripted" });
    if (body.length > 2000 || !/"stream": ?true/.test(body))
      return response.setHeader("content-type", "application/json").end(wholeText(whole));
    response.setHeader("content-type", "text/event-stream");
    for (const event of events) {
      response.write(eventText(event));
      if (isSlow) await sleep(20);
    }
    response.end();
  },
  /** The floor: it parses each request and writes it again. */
  relay({ url }, body, response) {
    const sending = request(upstream + url, { method: "POST", agent }, (reply) =>
      reply.pipe(response.writeHead(200, reply.headers)),
    );
    sending.end(JSON.stringify(JSON.parse(body)));
  },
};

createServer({ keepAliveTimeout: 600_000 }, async (incoming, response) =>
  incoming.method === "GET" ? response.end() : roles[role](incoming, await buffer(incoming), response),
).listen(Number(port), "127.0.0.1");
