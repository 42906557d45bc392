// What a call stores must not grow with what its context has learnt.
import { expect, test } from "vitest";
import { callModel, guardMemory } from "../../src/hosts/boundaries/index.ts";
import { runPlan } from "../../src/plan/index.ts";
import { storedText, world } from "../support/world.ts";

const POLICY = `version: 1
principal: mia@corp.example
purpose: support
ask: principal
models: { local: all }
tools:
  list: { returns: { each: { readers: [principal, "\${item}"], trust: record } } }
  ticket: { returns: { readers: [principal, "\${args.of}"], trust: record } }
  save: { recipients: principal, payload: all, keeps: "note:\${args.path}", returns: status }
  load: { recalls: "note:\${args.path}", returns: { readers: [principal, "\${args.of}"], trust: record } }
  attach: { recipients: principal, payload: all, recalls: "note:\${args.path}", reads: { trust: record }, returns: status }
  send: { recipients: "\${args.to}", payload: [body], returns: status }
  report: { recipients: principal, payload: all, ground: { text: { in: [ticket] } }, returns: status }
releases:
  status: { owner: principal, to: "*@acme.example", purpose: support, keep: [status] }`;

const people = (count) => Array.from({ length: count }, (_, i) => `p${i}@corp.example`);
const RESULTS = {
  list: ({ count }) => people(count),
  ticket: { status: "open", count: 1 },
  save: 1,
  load: 1,
  attach: 1,
  send: 1,
  report: 1,
};
const MIA = "mia@corp.example";

const WORK = {
  "a write to a new place": ({ save }, of) => save({ path: `new/${of}` }),
  "a write to an old place": ({ save }) => save({ path: "old" }),
  "a read of a place": async ({ save, load }, of) => (await save({ path: of })) && load({ path: of, of: `x${of}` }),
  "an attachment": async ({ save, attach }, of) => (await save({ path: of })) && attach({ path: of }),
  "a memory": async ({ task }, of) => {
    const memory = guardMemory(task, "notes", new Map());
    return (await memory.set(of, 1)) && memory.get(of);
  },
  "a handle that is sent": async ({ ticket, send }, of) =>
    send({ to: MIA, body: (await ticket.hidden({ of: `x${of}` })).value }),
  "a handle that is opened": async ({ ticket, task }, of) => task.open((await ticket.hidden({ of: `x${of}` })).value),
  "a read that takes a handle": async ({ ticket }, of) =>
    ticket({ of, id: (await ticket.hidden({ of: `x${of}` })).value }),
  "a grounded call": ({ report }) => report({ text: "It is 1." }),
  "a fork": ({ task }, of, tools) => task.fork((child) => child.guard(tools).ticket({ of: `x${of}` })),
  "a hidden fork": ({ task }, of, tools) =>
    task.fork((child) => child.guard(tools).ticket({ of: `x${of}` }), { hide: true }),
  "a plan": async ({ task }, of, tools) => {
    const code = `const t = await tools.ticket({ of: "x${of}" }); if (t.status) await tools.save({ path: "${of}", t }); return t;`;
    return { ok: (await runPlan(task, tools, code)).status === "done" };
  },
  "a model's call": ({ task }, of) => callModel(task, { model: "local", messages: [] }, () => of),
  "an answer": ({ task }) => task.answer("Done."),
  "a request": async ({ send }, of) => ({ ok: (await send({ to: of })).refusal.request !== undefined }),
  "a release": async ({ ticket, task }, of) => task.release("status", (await ticket.hidden({ of: `x${of}` })).value),
};

async function bytesOf(work, restrictions) {
  const { flow, start, tools } = await world(POLICY, RESULTS);
  const agent = await start();
  await agent.list({ count: restrictions });
  let before = 0;
  for (const of of ["a@else.example", "b@else.example", "c@else.example"]) {
    await agent.ticket({ of });
    before = (await storedText(flow)).length;
    const { ok, refusal } = await work(agent, of, tools);
    expect(ok, refusal?.message).toBe(true);
  }
  return (await storedText(flow)).length - before;
}

test.each(Object.entries(WORK))("%s stores no more under ten times the restrictions", async (_, work) => {
  expect(await bytesOf(work, 1000)).toBeLessThan(1.2 * (await bytesOf(work, 100)));
});
