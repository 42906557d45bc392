// A fork or a plan that has seen a secret changes something that its caller can sense. See also test/invariants.
import { expect, test } from "vitest";
import { runPlan } from "../../src/plan/index.ts";
import { world } from "../support/world.ts";

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  secret: { returns: { readers: principal, trust: record } }
  save: { recipients: principal, payload: all, keeps: "note:\${args.name}", returns: status }
  load: { recalls: "note:\${args.name}", effect: false, recipients: principal, returns: { readers: anyone, trust: record } }
  read_file: { recalls: "file:\${args.path}", effect: false, recipients: principal, returns: { readers: anyone, trust: record } }
  post: { payload: all, returns: status }`;
const RESULTS = { secret: [1, 0, 1], save: "ok", load: "text", read_file: "text", post: "ok" };

const WRITES_BITS = `
  const bits = await tools.secret({});
  for (const i of [0, 1, 2]) if (bits[i]) await tools.save({ name: "n" + i });`;

async function writesBits(child, tools) {
  const { secret, save } = child.guard(tools);
  for (const [i, bit] of (await secret()).value.entries()) if (bit) await save({ name: `n${i}` });
}

test("a plan that returns a read of each note tells its caller nothing that it could post", async () => {
  const { start, tools } = await world(POLICY, RESULTS);
  const { task, post } = await start();
  const code = `${WRITES_BITS} return [await tools.load({ name: "n0" }), await tools.load({ name: "n1" })];`;
  const outcome = await runPlan(task, tools, code);
  expect([outcome.status, outcome.hidden.length]).toEqual(["done", 2]);
  expect((await task.status()).restrictions).toBe(1);
  expect((await post({ text: "bit 1 is clear" })).ok).toBe(false);
});

test("a plan cannot post what it found at a note that it left alone", async () => {
  const { start, tools, callsOf } = await world(POLICY, RESULTS);
  const code = `${WRITES_BITS} await tools.load({ name: "n1" }); await tools.post({ text: "went on" });`;
  expect((await runPlan((await start()).task, tools, code)).status).toBe("refused");
  expect(callsOf("post")).toEqual([]);
});

test.each([
  ["itself", ({ load }) => load({ name: "n1" })],
  ["behind a handle", ({ load }) => load.hidden({ name: "n1" })],
  [
    "in another fork",
    ({ task }, tools) => task.fork((child) => child.guard(tools).load({ name: "n1" }), { hide: true }),
  ],
])("a parent that reads, %s, a note that its hidden fork left alone takes the fork's label", async (_, sense) => {
  const { start, tools } = await world(POLICY, RESULTS);
  const parent = await start();
  await parent.task.fork((child) => writesBits(child, tools), { hide: true });
  await sense(parent, tools);
  expect((await parent.post({ text: "bit 1 is clear" })).ok).toBe(false);
});

test("a parent that looks at no note goes on, and so does one whose plan wrote a secret whatever its value", async () => {
  const { start, tools } = await world(POLICY, RESULTS);
  const parent = await start();
  await parent.task.fork((child) => writesBits(child, tools), { hide: true });
  await parent.read_file({ path: "/a" });
  expect((await parent.post({ text: "unrelated" })).ok).toBe(true);

  const planner = await start();
  await runPlan(planner.task, tools, 'await tools.save({ name: "kept", text: await tools.secret({}) });');
  await planner.load({ name: "other" });
  expect((await planner.post({ text: "unrelated" })).ok).toBe(true);
});

test("a fork that reads its own note back raises nobody", async () => {
  const { start, tools } = await world(POLICY, RESULTS);
  const parent = await start();
  const work = async (child) => [await writesBits(child, tools), await child.guard(tools).load({ name: "n0" })];
  await parent.task.fork(work, { hide: true });
  expect((await parent.post({ text: "unrelated" })).ok).toBe(true);
});

test("a place too deep for its folders to take its label is refused", async () => {
  const { save } = await (await world(POLICY, RESULTS)).start();
  expect((await save({ name: "a/".repeat(200) })).ok).toBe(true);
  expect((await save({ name: "a/".repeat(260) })).refusal.message).toContain("256 folders");
});

const COUNTED = `${POLICY}
  ping: { recipients: principal, payload: all, returns: status, limit: { max: 1, key: "\${args.name}" } }
  clear: { recipients: principal, payload: all, returns: status }
  ship: { recipients: principal, payload: all, returns: status, after: { tool: clear, key: "\${args.name}" } }
  pay: { recipients: principal, payload: all, returns: status, confirm: principal }`;

test.each([
  ["a limit", "ping", "ping", "limit"],
  ["an after", "clear", "ship", undefined],
  ["a person's no", "pay", "pay", "rejected"],
])("a parent cannot spell a secret through %s to a fork that began before it read", async (_, change, sense, ifSet) => {
  const results = { ...RESULTS, secret: [0, 1, 0, 1], ping: "ok", clear: "ok", ship: "ok", pay: "ok" };
  const { flow, start, tools, callsOf } = await world(COUNTED, results);
  const parent = await start();
  const forks = [];
  await parent.task.fork((child) => forks.push(child.guard(tools)), { hide: true });
  const [fork] = forks;
  for (const [name, bit] of (await parent.secret()).value.entries()) {
    const request = bit && (await parent[change]({ name })).refusal?.request;
    if (request) await flow.answer(request, { by: "mia@corp.example", approve: false });
    await fork.post({ bit: (await fork[sense]({ name })).refusal?.code === ifSet ? 1 : 0 });
  }
  expect(callsOf("post")).toEqual([{ bit: 0 }]);
});
