// A store with a retention setting, used day after day through the proxy and over HTTP.
import { expect, onTestFinished, test, vi } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { erase } from "../../src/audit/erase.ts";
import { prune } from "../../src/audit/prune.ts";
import { applyRetention, retain } from "../../src/audit/retention.ts";
import { DAY } from "../../src/audit/time.ts";
import { verifyLog } from "../../src/audit/verify.ts";
import { startFork } from "../../src/conversation/fork.ts";
import { History } from "../../src/conversation/history.ts";
import { call, POLICY, proxied } from "../proxy/support.ts";
import { MIA, service } from "../service/support.ts";
import { engineOf } from "../support/world.ts";

const WITH_VOUCHERS = `${POLICY.replace("vouch: [prompt]", "vouch: [prompt, read_contact.mail]")}
  read_contact:
    returns: { readers: anyone, trust: record, fields: { mail: { trust: record } } }`;

const SOURCE = { model: "mock", tools: [], step: async () => [{ kind: "text", text: "Seen." }] };

let started = Date.now();

async function office() {
  // The clock in a record's id never goes back, so each test begins after the one before has ended.
  started += 100 * DAY;
  vi.useFakeTimers({ now: started, toFake: ["Date"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  const proxy = await proxied(WITH_VOUCHERS);
  const [engine, { task }] = [engineOf(proxy.flow), await service({}, proxy.flow)];
  await retain(engine, 30, "user:root");
  async function wait(days) {
    await engine.journal.drain(true);
    vi.setSystemTime(Date.now() + days * DAY);
    await applyRetention(engine);
  }
  async function kinds() {
    const keys = (await engine.store.list("")).map(([key]) => key.split("/")[0]);
    return Object.fromEntries([...new Set(keys)].map((kind) => [kind, keys.filter((each) => each === kind).length]));
  }
  return { ...proxy, engine, task, wait, kinds, kernel: kernelOf(proxy.flow) };
}

test("of an idle conversation only its label stays, and of a busy one nothing that is old", async () => {
  const { engine, kernel, script, agent, task, wait, kinds } = await office();
  script(call("read_budget", {}, "call_1"));
  await agent().say("What is the budget?");
  await new History(await kernel.start(undefined, { conversation: "adapter" })).remember([
    { role: "assistant", data: "A reply." },
  ]);
  const meet = async (name) =>
    (await task(MIA, { conversation: "lasting" })).call("read_contact", {}, { mail: `${name}@else.example` });
  await meet("ann");
  expect(await kinds()).toMatchObject({ thread: expect.any(Number), said: 1, settled: 2, voucher: 1 });
  await wait(20);
  await meet("bob");
  await wait(20);
  const { label, tree, credential, context, named, ...rest } = await kinds();
  expect([context, named]).toEqual([3, 3]);
  const ofTheStore = { "active-policy": 1, checkpoint: 1, key: 1, policy: 1, pruned: 1, retention: 1, forgotten: 1 };
  expect(rest).toEqual({ ...ofTheStore, thread: 2, shared: 1, settled: 1, voucher: 1 });
  expect((await verifyLog(engine)).problems).toEqual([]);
});

test("an adapter's message keeps its readers when its conversation is pruned", async () => {
  const { kernel, wait } = await office();
  const [port, said] = [await kernel.start(undefined, { conversation: "old" }), [{ role: "assistant", data: "Five." }]];
  await port.call({ tool: "read_budget" }, { kind: "context" }, "shown", () => "Five.");
  await new History(port).remember(said);
  await wait(31);
  const { label } = await new History(await kernel.start(undefined, { conversation: "new" })).takeIn(said);
  expect(label.restrictions).toMatchObject([{ source: "read_budget" }]);
});

test("a ticket is not settled a second time once the store has forgotten the first", async () => {
  const { task, wait } = await office();
  const settle = async (ticket) =>
    (await task(MIA, { conversation: "one" })).send("/v1/settle", { ticket, value: "text" });
  const { ticket } = await (await task(MIA, { conversation: "one" })).admit("read_page");
  expect((await settle(ticket)).ok).toBe(true);
  await wait(31);
  expect((await settle(ticket)).error).toMatchObject({
    code: "bad_ticket",
    message: expect.stringMatching(/older than/),
  });
});

test("pruning up to now ends no call that is under way, and takes no label from a chat", async () => {
  const { engine, script, agent, task, kinds } = await office();
  script(call("read_budget", {}, "call_1"));
  await agent().say("What is the budget?");
  const host = await task();
  const [{ ticket }, before] = [await host.admit("read_page"), await kinds()];
  await prune(engine, Date.now() + 1, "user:root");
  expect((await kinds()).thread).toBe(before.thread);
  expect((await host.send("/v1/settle", { ticket, value: "text" })).ok).toBe(true);
});

test("what a model's fork keeps goes with its idle conversation, or with the owner of what it read", async () => {
  const { engine, kernel, wait, kinds } = await office();
  const fork = async (conversation) => startFork(await kernel.start(undefined, { conversation }), SOURCE, "Look.");
  await fork("first");
  await wait(31);
  expect((await kinds()).paused).toBeUndefined();
  await fork("second");
  await wait(1);
  expect((await kinds()).paused).toBe(1);
  await erase(engine, MIA, "user:root");
  expect((await kinds()).paused).toBeUndefined();
});
