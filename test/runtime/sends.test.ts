// What a call attaches is what it was judged, or approved, with. Holding a place for it must tell no secret.
import { expect, test } from "vitest";
import { world } from "../support/world.ts";

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  secret: { returns: { readers: principal, trust: record } }
  diary: { returns: { readers: principal, trust: record } }
  save: { recipients: principal, payload: all, keeps: "note:\${args.at}", returns: status }
  print: { recipients: principal, payload: all, recalls: "note:\${args.at}", returns: status }
  attach: { recipients: anyone, recalls: "note:\${args.at}", returns: status, ask: principal }
  post: { payload: all, returns: status }`;
const BITS = [0, 1, 0, 1, 0];
const RESULTS = { secret: BITS, diary: "dear diary", save: "ok", print: "ok", attach: "ok", post: "ok" };
const HIDE = { hide: true };
const YES = { by: "mia@corp.example", approve: true };

const SIGNALS = {
  "whether a fork sends it": ({ task }, tools, at) =>
    task.fork(async (child) => {
      if ((await child.guard(tools).secret()).value[at]) await child.admit({ tool: "print", args: { at } });
    }, HIDE),
  "the label that it is sent with": async ({ task }, tools, at) => {
    const report = await task.fork(async (child) => {
      const { secret, diary } = child.guard(tools);
      if (!(await secret()).value[at]) await diary();
    }, HIDE);
    await task.admit({ tool: "print", args: { at, cover: report.value } });
  },
};

test.each(Object.entries(SIGNALS))("a place that is in use is no probe of %s", async (_, signal) => {
  const { start, tools, callsOf } = await world(POLICY, RESULTS);
  const agent = await start();
  const data = (await agent.diary.hidden()).value;
  for (const at of BITS.keys()) {
    await signal(agent, tools, at);
    await agent.post({ bit: (await agent.save({ at, data })).ok ? 0 : 1 });
  }
  expect(callsOf("post")).toEqual([{ bit: 0 }]);
});

test("to wait for a send that hangs on no secret costs nothing", async () => {
  const { task, diary, save, post } = await (await world(POLICY, RESULTS)).start();
  await task.admit({ tool: "print", args: { at: "a" } });
  expect((await save({ at: "a", data: (await diary.hidden()).value })).refusal.code).toBe("in_use");
  expect((await post({})).ok).toBe(true);
});

test("what one person typed is not stored where another is sending", async () => {
  const { start } = await world(POLICY, RESULTS);
  const [mia, bob] = [await start({ prompt: "My PIN is 1234." }), await start({ principal: "bob@corp.example" })];
  // A first result lowers each conversation's trust, which would count as stricter by itself.
  await Promise.all([mia.post({}), bob.post({})]);
  await bob.task.admit({ tool: "attach", args: { at: "his" } });
  await mia.task.admit({ tool: "attach", args: { at: "hers" } });
  const save = async (at) => (await mia.save({ at, data: "1234" })).refusal?.code;
  expect([await save("his"), await save("hers")]).toEqual(["in_use", undefined]);
});

/** Mia has approved sending a note that holds one page of her diary. */
async function approved(at) {
  const { start, flow } = await world(POLICY, RESULTS);
  const agent = await start();
  const write = async (to) => agent.save({ at: to, data: (await agent.diary.hidden()).value });
  const send = () => agent.task.admit({ tool: "attach", args: { at } });
  await write("out/page");
  await flow.answer((await send()).refusal.request, YES);
  return { write, send };
}

test.each(["out/page", "out"])("a yes to sending %s does not cover what is stored there afterwards", async (at) => {
  const { write, send } = await approved(at);
  await write("out/page");
  expect((await send()).refusal?.request).toBeDefined();
});

test("nor what is stored there while it is being sent, though other places may change", async () => {
  const { write, send } = await approved("out/page");
  await write("out/other");
  expect((await send()).ok).toBe(true);
  expect((await write("out/page")).refusal?.code).toBe("in_use");
});
