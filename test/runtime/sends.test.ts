// What a call attaches is what it was judged, or approved, with. Holding a place for it must tell no secret.
import { expect, test } from "vitest";
import { mockServer, never } from "../mcp/mock-server.ts";
import { gatewayFor, textIn } from "../mcp/support.ts";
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
  page: { returns: { readers: anyone, trust: external } }
  run: { recipients: principal, effect: irreversible, payload: [note], recalls: "note:\${args.at}", returns: status, ask: principal }
  post: { payload: all, returns: status }
servers:
  office:
    cleared: all
    tools:
      print: { recipients: principal, payload: all, recalls: "note:\${args.at}", returns: status }`;
const BITS = [0, 1, 0, 1, 0];
const DONE = { save: "ok", print: "ok", attach: "ok", run: "ok", post: "ok" };
const RESULTS = { secret: BITS, diary: "dear diary", page: "rm -r /", ...DONE };
const noAnswer = () => Promise.reject(new Error("timed out"));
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
async function approved(at, blind = false) {
  const { start, flow } = await world(POLICY, RESULTS);
  const agent = await start();
  const write = async (to) => agent.save({ at: to, data: (await agent.diary.hidden()).value });
  const send = () => agent.task.admit({ tool: "attach", args: { at }, blind });
  await write("out/page");
  await flow.answer((await send()).refusal.request, YES);
  return { write, send };
}

test.each([
  ["out/page", false],
  ["out", false],
  ["out/page", true],
])("a yes to sending %s (blind: %s) does not cover what is stored there afterwards", async (at, blind) => {
  const { write, send } = await approved(at, blind);
  await write("out/page");
  expect((await send()).refusal?.request).toBeDefined();
});

test("nor what is stored there while it is being sent, though other places may change", async () => {
  const { write, send } = await approved("out/page");
  await write("out/other");
  expect((await send()).ok).toBe(true);
  expect((await write("out/page")).refusal?.code).toBe("in_use");
});

test.each([
  ["bin/job", false],
  ["docs/job", true],
])("once a stranger's text is stored in %s, a yes to running bin holding is %s", async (at, holds) => {
  const { start, flow } = await world(POLICY, RESULTS);
  const { page, save, run } = await start();
  await save({ at: "bin/job", data: (await page.hidden()).value });
  await flow.answer((await run({ at: "bin" })).refusal.request, YES);
  await save({ at, data: (await page.hidden()).value });
  expect((await run({ at: "bin" })).ok).toBe(holds);
});

test("an untrusted payload does not open a running script to a stranger's text", async () => {
  const { task, page, save } = await (await world(POLICY, RESULTS)).start();
  const text = (await page.hidden()).value;
  await save({ at: "job", data: "ls" });
  expect((await task.admit({ tool: "run", args: { at: "job", note: text } })).ok).toBe(true);
  expect((await save({ at: "job", data: text })).refusal?.code).toBe("in_use");
  expect((await save({ at: "job", data: "pwd" })).ok).toBe(true);
});

test.each([
  ["a server that gave no answer", "office", noAnswer, "in_use"],
  ["a server that answered with an error", "office", () => ({ isError: true }), undefined],
  ["a function of the host's that threw", undefined, noAnswer, undefined],
])("whether %s may still be reading its place", async (_, server, run, code) => {
  const { task, diary, save } = await (await world(POLICY, RESULTS)).start();
  await task.call({ server, tool: "print", args: { at: "a" } }, run).catch(String);
  expect((await save({ at: "a", data: (await diary.hidden()).value })).refusal?.code).toBe(code);
});

test("a place that stays in use is no probe of what made its server fail", async () => {
  const { start, callsOf } = await world(POLICY, RESULTS);
  const writer = await start();
  const { task, diary, save, post } = await start();
  await writer.save({ at: "bits", data: (await writer.secret.hidden()).value });
  const data = (await diary.hidden()).value;
  for (const at of BITS.keys()) {
    const call = { server: "office", tool: "print", args: { at: ["bits", `${at}`] } };
    await task.fork((child) => child.call(call, BITS[at] ? noAnswer : String).catch(String), HIDE);
    await post({ bit: (await save({ at, data })).ok ? 0 : 1 });
  }
  expect(callsOf("post")).toEqual([{ bit: 0 }]);
});

test("a call that times out at the gateway keeps its place", async () => {
  const { flow, start } = await world(POLICY, RESULTS);
  const office = await mockServer({ tools: { print: never } });
  const { call } = await gatewayFor(POLICY, { office }, { flow, callTimeoutMs: 1 });
  expect(textIn(await call("print", { at: "a" }))).toContain("silent for too long");
  const { diary, save } = await start();
  expect((await save({ at: "a", data: (await diary.hidden()).value })).refusal?.code).toBe("in_use");
});
