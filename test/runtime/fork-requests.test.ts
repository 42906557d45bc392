// A new fork is no way round a person's no or the limit on requests, and neither tells what another fork did.
import { expect, test } from "vitest";
import { portOf } from "../../src/api/task.ts";
import { resumeFork, startFork } from "../../src/conversation/fork.ts";
import { world } from "../support/world.ts";

const MIA = "mia@corp.example";
const POLICY = `
version: 1
principal: ${MIA}
purpose: support
ask: principal
tools:
  diary: { returns: { readers: principal, trust: record } }
  secret: { returns: { readers: [principal, bob@corp.example], trust: record } }
  incident: { returns: { readers: principal, trust: record, hide: true } }
  send: { recipients: "\${args.to}", payload: all, returns: status }
  page: { returns: { readers: anyone, trust: external } }
  note: { recipients: principal, returns: status }
  wipe: { recipients: principal, confirm: principal, returns: status }
releases:
  status: { owner: principal, to: anyone, purpose: support, keep: [status], review: principal }`;
const RESULTS = {
  diary: "dear diary",
  secret: "set",
  incident: { status: "down" },
  send: "ok",
  page: "hi",
  note: "ok",
  wipe: "ok",
};
const MESSAGE = { to: "eve@example.net", body: "Hello" };

async function setUp() {
  const made = await world(POLICY, RESULTS);
  const agent = await made.start();
  async function inFork(read, work) {
    const outcomes = [];
    const run = async (child) => {
      const guarded = child.guard(made.tools);
      await guarded[read]();
      outcomes.push(await work(guarded));
    };
    await agent.task.fork(run, { hide: true });
    return outcomes[0];
  }
  const answer = ({ refusal }, more) => made.flow.answer(refusal.request, { by: MIA, ...more });
  return { ...made, agent, inFork, answer };
}

test("a call that was rejected in one fork does not run in the next, on a standing permission", async () => {
  const { inFork, answer, callsOf } = await setUp();
  const other = { ...MESSAGE, body: "Another" };
  await answer(await inFork("diary", ({ send }) => send(MESSAGE)), { approve: false });
  await answer(await inFork("diary", ({ send }) => send(other)), { approve: true, always: true });
  await inFork("diary", ({ send }) => send(other));
  const again = await inFork("diary", ({ send }) => send(MESSAGE));
  expect(callsOf("send")).toEqual([other]);
  expect(again.refusal.code).toBe("rejected");
});

test("forks that have read the same share the limit on open requests", async () => {
  const { agent, inFork } = await setUp();
  await inFork("diary", async ({ wipe }) => {
    for (let i = 0; i < 50; i++) await wipe({ i });
  });
  expect((await inFork("diary", ({ wipe }) => wipe({ i: 50 }))).refusal.code).toBe("too_many_requests");
  // These have not read the diary, which may have decided how many requests were made.
  expect((await inFork("secret", ({ wipe }) => wipe({}))).refusal.verdict).toBe("ask");
  expect((await agent.wipe({})).refusal.verdict).toBe("ask");
});

test("a fork cannot signal by replacing a request that it made before it read a secret", async () => {
  const { agent, tools } = await setUp();
  for (let i = 0; i < 48; i++) await agent.wipe({ i });
  const replace = async (child) => {
    const { wipe, secret } = child.guard(tools);
    const { refusal } = await wipe({});
    await secret();
    await child.resume(refusal.request);
  };
  await agent.task.fork(replace, { hide: true });
  expect((await agent.wipe({ i: 48 })).refusal.verdict).toBe("ask");
  expect((await agent.wipe({ i: 49 })).refusal.code).toBe("too_many_requests");
});

test("a rejection does not tell the parent which call a fork chose after reading a secret", async () => {
  const { agent, inFork, answer } = await setUp();
  await answer(await inFork("secret", ({ wipe }) => wipe({ bit: 1 })), { approve: false });
  expect((await agent.wipe({ bit: 1 })).refusal.verdict).toBe("ask");
  await agent.secret();
  expect((await agent.wipe({ bit: 1 })).refusal.code).toBe("rejected");
});

test("a model's fork goes on once its release has been reviewed", async () => {
  const { agent, flow, tools, callsOf } = await setUp();
  const port = portOf(agent.task);
  const lastHandle = (text) => text.match(/"handle":\s*"(mfh_\w{24})/)?.[1] ?? text.match(/mfh_\w{24}/)[0];
  const source = (...turns) => ({
    model: "mock",
    tools: Object.entries(tools).map(([name, run]) => ({ name, run })),
    async step(input, turn) {
      const call = turns.shift()?.(input[0].text ?? input);
      return call ? turn.wrote({ id: "1", ...call }) : turn.text().end("Done.");
    },
  });
  const read = () => ({ tool: "incident", args: {} });
  const release = (text) => ({ tool: "mayflow_release", args: { name: "status", handles: [lastHandle(text)] } });
  const send = (text) => ({ tool: "send", args: { ...MESSAGE, body: lastHandle(text) } });
  const report = lastHandle(await startFork(port, source(read, release), "Tell Eve the status."));
  const [{ id }] = await flow.requests(MIA);
  await flow.answer(id, { by: MIA, approve: true });
  await resumeFork(port, source(send), report);
  expect(callsOf("send")).toEqual([{ ...MESSAGE, body: { status: "down" } }]);
});

test("a value that a fork chose with a secret in view is not left standing for its parent to guess", async () => {
  const { inFork, answer, agent } = await setUp();
  await agent.page();
  await answer(await inFork("secret", ({ note }) => note({ folder: "set" })), { approve: true, always: true });
  await answer(await inFork("page", ({ note }) => note({ folder: "inbox" })), { approve: true, always: true });
  expect((await agent.note({ folder: "set" })).refusal.verdict).toBe("ask");
  expect((await agent.note({ folder: "inbox" })).ok).toBe(true);
});
