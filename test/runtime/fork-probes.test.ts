// A failure on a secret ends a run. A parent must not get a new run, and so a new guess, from each fork.
import { describe, expect, test } from "vitest";
import { runPlan } from "../../src/plan/index.ts";
import { world } from "../support/world.ts";

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  secret: { returns: { readers: [principal, bob@corp.example], trust: record } }
  diary: { returns: { readers: principal, trust: record } }
  check: { effect: false, recipients: principal, returns: { readers: anyone, trust: record } }
  tell_bob: { recipients: bob@corp.example, payload: all, returns: status }
  post: { payload: all, returns: status }`;
const BITS = [0, 1, 0, 1, 0];
const check = ({ bits, i }) => (bits[i] ? Promise.reject(new Error("set")) : "clear");
const RESULTS = { secret: BITS, diary: "dear diary", check, tell_bob: "ok", post: "ok" };
const HIDE = { hide: true };

async function readsDiaryIfSet(child, tools, i) {
  const { secret, diary } = child.guard(tools);
  if ((await secret()).value[i]) await diary();
  return "";
}

const GUESSES = {
  "a tool that fails": async (child, tools, i) => {
    const guarded = child.guard(tools);
    await guarded.check({ bits: (await guarded.secret.hidden()).value, i });
  },
  "a fork that throws": (child, tools, i) =>
    child.fork(async (inner) => check({ bits: (await inner.guard(tools).secret()).value, i }), HIDE),
  "a plan that fails": (child, tools, i) =>
    runPlan(child, tools, `if ((await tools.secret({}))[${i}]) throw new Error("set");`),
  "a refusal": async (child, tools, i) => {
    const report = await child.fork((inner) => readsDiaryIfSet(inner, tools, i), HIDE);
    await child.guard(tools).tell_bob({ text: report.value });
  },
};

test.each(Object.entries(GUESSES))("the first right guess, by %s in a fork, stops later forks", async (_, guess) => {
  const { start, tools } = await world(POLICY, RESULTS);
  const { task } = await start();
  const posted = [];
  for (const i of BITS.keys()) {
    await task.fork(async (child) => {
      await guess(child, tools, i).catch(() => {});
      if ((await child.guard(tools).post({ text: `bit ${i} is clear` })).ok) posted.push(i);
    }, HIDE);
  }
  expect(posted).toEqual([0]);
});

test("a fork whose tool fails on what it has read already leaves its parent as it was", async () => {
  const { start, tools } = await world(POLICY, RESULTS);
  const { task, post } = await start();
  await task.fork(async (child) => {
    const guarded = child.guard(tools);
    await guarded.check.hidden({ bits: (await guarded.secret()).value, i: 1 }).catch(() => {});
  }, HIDE);
  expect((await post({})).ok).toBe(true);
});

test.each([
  ["returned", (child, work) => child.fork(work)],
  ["opened", async (child, work) => child.open((await child.fork(work, HIDE)).value)],
])("a label that hangs on a secret still does when it is %s in one step", async (_, takeIn) => {
  const { start, tools } = await world(POLICY, RESULTS);
  const { task, tell_bob, post } = await start();
  const work = async (child) => void (await takeIn(child, (inner) => readsDiaryIfSet(inner, tools, 1)));
  const report = await task.fork(work, HIDE);
  expect((await tell_bob({ text: report.value })).ok).toBe(false);
  expect((await post({ text: "bit 1 is set" })).ok).toBe(false);
});

test("the report of a fork that read once may be refused at no cost", async () => {
  const { start, tools } = await world(POLICY, RESULTS);
  const { task, tell_bob, post } = await start();
  const report = await task.fork((child) => child.guard(tools).diary(), HIDE);
  expect([(await tell_bob({ text: report.value })).ok, (await post({})).ok]).toEqual([false, true]);
});

test("a tool that runs in a fork cannot shed the fork's label in another fork of the parent's task", async () => {
  const { start, tools, callsOf } = await world(POLICY, RESULTS);
  const { task } = await start();
  await task.fork(async (child) => {
    const { value: text } = await child.guard(tools).diary();
    await task.fork((sibling) => sibling.guard(tools).post({ text }), HIDE);
  }, HIDE);
  expect(callsOf("post")).toEqual([]);
});

test("a tool that runs in a fork brings what it was handed when it calls through the parent's task", async () => {
  const { start, tools, callsOf } = await world(POLICY, RESULTS);
  const { task, post } = await start();
  await task.fork(async (child) => {
    const { diary, check } = child.guard({ diary: tools.diary, check: ({ text }) => post({ text }) });
    await check({ text: (await diary.hidden()).value });
  }, HIDE);
  expect(callsOf("post")).toEqual([]);
});

test("a tool that runs in a fork cannot shed the fork's label through another fork's task", async () => {
  const { start, tools, callsOf } = await world(POLICY, RESULTS);
  const [{ task }, stranger] = [await start(), await start()];
  const kept = [];
  await task.fork((child) => kept.push(child.guard(tools)), HIDE);
  const [earlier] = kept;
  await task.fork(async (child) => {
    await earlier.post({ text: "before" });
    const { value: text } = await child.guard(tools).diary();
    await earlier.post({ text });
    await stranger.post({ text: "another conversation" });
  }, HIDE);
  expect(callsOf("post").map(({ text }) => text)).toEqual(["before", "another conversation"]);
});

const WITH_NOTES = `${POLICY}
  save: { recipients: principal, payload: all, keeps: "note:\${args.name}", returns: status }
  attach: { recipients: bob@corp.example, recalls: "note:\${args.name}", returns: status }
  copy: { recipients: principal, recalls: "note:\${args.name}", keeps: "note:\${args.to}", returns: status }
  load: { recipients: principal, effect: false, recalls: "note:\${args.name}", returns: { readers: anyone, trust: record } }`;
const NOTES = { ...RESULTS, save: "ok", attach: "ok", copy: "ok", load: "a note" };

const SAVES = {
  "a fork's report": async ({ task, save }, tools, i) =>
    save({ name: `${i}`, text: (await task.fork((child) => readsDiaryIfSet(child, tools, i), HIDE)).value }),
  "a plan's value": ({ task }, tools, i) =>
    runPlan(
      task,
      tools,
      `const text = (await tools.secret({}))[${i}] ? await tools.diary({}) : "";
       await tools.save({ name: "${i}", text });`,
    ),
};
const reachesBob = async ({ tell_bob }, { value: text }) => (await tell_bob({ text })).ok;
const SENDS = {
  "as an attachment": async ({ attach }, _, name) => (await attach({ name })).ok,
  "by a plan": async ({ task }, tools, name) =>
    (await runPlan(task, tools, `await tools.attach({ name: "${name}" });`)).status === "done",
  "behind a handle": async (agent, _, name) => reachesBob(agent, await agent.load.hidden({ name })),
  "as a fork's report": async (agent, tools, name) =>
    reachesBob(agent, await agent.task.fork((child) => child.guard(tools).load({ name }), HIDE)),
  "from a copy": async ({ copy, attach }, _, name) =>
    (await copy({ name, to: `copy ${name}` })).ok && (await attach({ name: `copy ${name}` })).ok,
};

describe.each(Object.entries(SAVES))("the label of a note that holds %s", (_, save) => {
  test.each(Object.entries(SENDS))("cannot be probed by sending the note %s", async (_, send) => {
    const { start, tools, callsOf } = await world(WITH_NOTES, NOTES);
    const agent = await start();
    for (const i of BITS.keys()) {
      await save(agent, tools, i);
      await agent.post({ bit: (await send(agent, tools, `${i}`)) ? 0 : 1 });
    }
    expect(callsOf("post")).toEqual([{ bit: 0 }]);
  });
});

test("a note whose label hangs on no secret may be refused at no cost", async () => {
  const { diary, save, attach, post } = await (await world(WITH_NOTES, NOTES)).start();
  await save({ name: "n", text: (await diary.hidden()).value });
  expect([(await attach({ name: "n" })).ok, (await post({})).ok]).toEqual([false, true]);
});

test("a fork cannot signal by whether it loads words that the principal typed", async () => {
  const view = async (i) => {
    const { start, tools, callsOf } = await world(WITH_NOTES, NOTES);
    await (await start({ prompt: "Note this." })).save({ name: "typed" });
    const { task, post } = await start();
    await task.fork(async (child) => {
      const { secret, load } = child.guard(tools);
      if ((await secret()).value[i]) await load({ name: "typed" });
    }, HIDE);
    const { ok } = await task.call({ channel: "log", args: { line: "x" } }, () => {});
    await post({ ok });
    return callsOf("post");
  };
  expect([await view(0), await view(1)]).toEqual([[{ ok: true }], []]);
});

describe("whether a read succeeded out of sight", () => {
  const policy = `${POLICY}
  find: { returns: { readers: principal, trust: record } }
  confirm: { after: { tool: find, key: "\${args.guess}" }, returns: status }`;
  const find = ({ guess }) => (guess === 2 ? "found" : Promise.reject(new Error("no such entry")));
  const TRIES = {
    fork: (task, tools, guess) => task.fork((child) => child.guard(tools).find({ guess }).catch(String), HIDE),
    plan: (task, tools, guess) => runPlan(task, tools, `try { await tools.find({ guess: ${guess} }); } catch {}`),
  };

  test.each(Object.entries(TRIES))("in a %s is not told guess after guess by an after", async (_, attempt) => {
    const { start, tools } = await world(policy, { find, confirm: "ok" });
    async function confirmed(guesses) {
      const { task, confirm } = await start();
      const found = [];
      for (const guess of guesses) {
        await attempt(task, tools, guess);
        if ((await confirm({ guess })).ok) found.push(guess);
      }
      return found;
    }
    expect([await confirmed([0, 1, 2]), await confirmed([2])]).toEqual([[], [2]]);
  });
});
