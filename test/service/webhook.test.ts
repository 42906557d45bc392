import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { webhookOf } from "../../src/hosts/http/webhook.ts";
import { CANARY, openFlow } from "../support/world.ts";
import { MIA, POLICY, service, waiting } from "./support.ts";

/** A receiver that answers with these statuses, and then with the last. */
async function receiving(...statuses) {
  const calls = [];
  const receiver = createServer(async (request, response) => {
    calls.push({ headers: request.headers, body: await text(request) });
    response.writeHead(statuses[calls.length - 1] ?? statuses.at(-1)).end();
  }).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  onTestFinished(() => void receiver.close());
  const key = randomBytes(32);
  const webhook = webhookOf(`http://127.0.0.1:${receiver.address().port}/`, `whsec_${key.toString("base64")}`);
  return { calls, key, webhook };
}

test("a receiver that answers 410 is told nothing more, the operator is told so, and the next receiver misses nothing", async () => {
  const { calls, webhook } = await receiving(410);
  const warned = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => warned.mockRestore());
  const { flow, task } = await service({ webhook });
  const refused = await waiting(await task());
  await vi.waitFor(() => expect(warned).toHaveBeenCalledWith(expect.stringContaining("410 Gone")), 20_000);
  const later = await waiting(await task());
  const next = await receiving(204);
  await service({ webhook: next.webhook }, flow);
  const told = () => new Set(next.calls.map(({ headers }) => headers["webhook-id"]));
  await vi.waitFor(() => expect(told()).toEqual(new Set([refused, later])), 20_000);
  expect(calls).toHaveLength(1);
});

test("of two nodes, one at a time tells the webhook of a request, signed and without its data, until it is taken", async () => {
  const { calls, key, webhook } = await receiving(500, 204);
  const { flow, task } = await service({ webhook });
  await service({ webhook }, await openFlow(POLICY, { state: flow.state }));

  const id = await waiting(await task(), CANARY);
  await vi.waitFor(() => expect(calls).toHaveLength(2), 20_000);
  await sleep(1200);
  expect(calls).toHaveLength(2);
  const { headers, body } = calls[1];
  const signature = createHmac("sha256", key).update(`${id}.${headers["webhook-timestamp"]}.${body}`).digest("base64");
  expect(headers).toMatchObject({ "webhook-id": id, "webhook-signature": `v1,${signature}` });
  expect(JSON.parse(body)).toMatchObject({
    type: "request.pending",
    data: { id, tool: "send_email", approvers: [MIA] },
  });
  expect(body).not.toMatch(new RegExp(`${CANARY}|other.example`));
});

test("a webhook needs a long secret, TLS unless it is on loopback, and a URL that can be posted to", () => {
  expect(() => webhookOf("https://hooks.example", "whsec_c2hvcnQ=")).toThrow(/MAYFLOW_WEBHOOK_SECRET/);
  expect(() => webhookOf("http://hooks.example", `whsec_${"A".repeat(44)}`)).toThrow(/https/);
  expect(() => webhookOf("https://bot:secret@hooks.example", `whsec_${"A".repeat(44)}`)).toThrow(/a password/);
});
