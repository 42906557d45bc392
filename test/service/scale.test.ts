// What must still be found, and what must be refused, when there is a great deal of it.

import { request } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { AGENTS, Capacity, NODE, PERSON } from "../../src/hosts/http/capacity.ts";
import { MOST_BYTES } from "../../src/hosts/http/input.ts";
import { PAGE } from "../../src/hosts/http/routes/schemas.ts";
import { engineOf } from "../support/world.ts";
import { MIA, service } from "./support.ts";

const range = (count) => Array.from({ length: count }, (_, i) => i);

test("an operator follows the decisions of more tenants than a URL could name", async () => {
  const { flow, as, task } = await service();
  for (const i of range(100)) await flow.task({ principal: { id: MIA, tenant: `${i}`.repeat(100) } }).then(publish);
  const { send } = await as("root", "operator");
  const first = await send("/v1/decisions");
  expect(first.latest.length).toBeGreaterThan(16_384);
  const older = await send("/v1/decisions/search", { before: first.older });
  const tenants = [...first.decisions, ...older.decisions].map(({ tenant }) => tenant);
  expect(new Set(tenants).size).toBe(100);
  const { decision } = await (await task()).admit("publish");
  expect((await send("/v1/decisions/search", { after: first.latest })).decisions).toMatchObject([{ id: decision }]);
});

const publish = (task) => task.admit({ tool: "publish" });

test("a context's decisions are found without reading the later ones of others", async () => {
  const { flow, task } = await service();
  const old = await task();
  const made = [];
  for (const _ of range(60)) made.unshift((await old.admit("publish")).decision);
  const other = await flow.task();
  for (const _ of range(100)) await publish(other);
  await old.host.send(`/v1/decisions?context=${old.context}`);
  const entries = vi.spyOn(engineOf(flow).store, "entries");
  const first = await old.host.send(`/v1/decisions?context=${old.context}`);
  const rest = await old.host.send("/v1/decisions/search", { context: old.context, before: first.older });
  expect([...first.decisions, ...rest.decisions].map(({ id }) => id)).toEqual(made);
  expect((await Promise.all(entries.mock.results.map(({ value }) => value))).flat().length).toBeLessThan(100);
});

test("every request and permission is on one page, and a request is also found by its id", async () => {
  const { flow, as } = await service();
  const ids = [];
  for (const i of range(PAGE + 1)) {
    const tools = (await flow.task({ conversation: `${i}` })).guard({ read_notes: () => "", send_email: () => "" });
    await tools.read_notes({});
    ids.push((await tools.send_email({ to: `${i}@other.example` })).refusal.request);
  }
  const { send } = await as(MIA, "approver");
  async function listed(kind) {
    const first = await send(`/v1/${kind}`);
    const second = await send(`/v1/${kind}?after=${first.next}`);
    expect([first[kind].length, second.next]).toEqual([PAGE, undefined]);
    return [...first[kind], ...second[kind]].map(({ id }) => id).sort();
  }
  expect(await listed("requests")).toEqual(ids.toSorted());
  expect((await send(`/v1/requests?id=${ids.at(-1)}`)).requests).toMatchObject([{ id: ids.at(-1) }]);
  for (const id of ids) await flow.answer(id, { by: MIA, approve: true, always: true });
  expect(await listed("permissions")).toEqual(ids.toSorted());
});

test("too many values, arguments, keys or names are refused before they are worked on", async () => {
  const { task } = await service();
  const { send, host, admit } = await task();
  const keys = (count) => Object.fromEntries(range(count).map((i) => [`k${i}`, 0]));
  const refusals = [
    [await send("/v1/admit", `{"tool":"publish","args":{"a":[${"0,".repeat(1e6)}0]}}`), /1,000,000 values/],
    [await admit("publish", { a: keys(100_001) }), /100,000 keys/],
    [await send("/v1/answer", { text: "x".repeat(1_000_001) }), /"text": Too big/],
    [await admit("publish", keys(1001)), /1,000 arguments/],
    [await send("/v1/admit", keys(101)), /so many keys/],
    [await host.send("/v1/tasks", { conversation: "c", audience: range(1001) }), /"audience": Too big/],
  ];
  for (const [answer, message] of refusals)
    expect(answer).toMatchObject({ http: 400, error: { message: expect.stringMatching(message) } });
  expect((await admit("publish", keys(1000))).ok).toBe(true);
});

test("a call with the largest arguments can be settled", async () => {
  const { call } = await (await service()).task();
  expect((await call("publish", { text: "x".repeat(MOST_BYTES - 100) })).ok).toBe(true);
});

test("stalled uploads use up their own principal's share alone, and give it back", async () => {
  const { url, task } = await service();
  const [agent, other] = [await task(), await task("otto@corp.example")];
  const uploads = [];
  const hangUp = () => uploads.map((upload) => upload.destroy());
  onTestFinished(hangUp);
  for (const [path, { token }, { bytes }] of [
    ["/v1/admit", agent, AGENTS],
    ["/v1/tasks", agent.host, PERSON],
  ]) {
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      "content-length": MOST_BYTES,
    };
    const own = range(bytes / MOST_BYTES + 1).map(() =>
      request(url + path, { method: "POST", headers }).on("error", () => {}),
    );
    uploads.push(...own);
    for (const upload of own) upload.write("{");
    const refused = await new Promise((resolve) => own.map((upload) => upload.on("response", resolve)));
    expect(refused.statusCode).toBe(429);
  }
  const large = { text: "x".repeat(100_000) };
  expect([(await agent.admit("publish")).ok, (await other.admit("publish", large)).ok]).toEqual([true, true]);
  hangUp();
  await vi.waitFor(async () => expect((await agent.admit("publish", large)).ok).toBe(true), 20_000);
});

test("a caller has only so many requests in hand, and a node only so many bytes", () => {
  const capacity = new Capacity();
  const shares = range(AGENTS.requests).map(() => capacity.shareFor("a", AGENTS));
  expect(() => capacity.shareFor("a", AGENTS)).toThrow(/too many/);
  for (const i of range(NODE.bytes / AGENTS.bytes)) capacity.shareFor(`${i}`, AGENTS).grow(AGENTS.bytes);
  expect(() => shares[0].grow(100_000)).toThrow(/too much to do/);
  shares[0].release();
  expect(() => capacity.shareFor("a", AGENTS).grow(1000)).not.toThrow();
});

test("a body for the gateway counts towards its principal's share", async () => {
  const { url, task } = await service({ gateway: { servers: [] } });
  const authorization = `Bearer ${(await task()).agentToken}`;
  const headers = { authorization, "content-type": "application/json", "content-length": AGENTS.bytes + 1 };
  const upload = request(`${url}/mcp`, { method: "POST", headers }).on("error", () => {});
  onTestFinished(() => void upload.destroy());
  upload.write("{");
  expect((await new Promise((resolve) => upload.on("response", resolve))).statusCode).toBe(429);
});
