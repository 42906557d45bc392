// Two runs that differ only in a secret must look the same to an outsider. The agent is a spy: all that it has
// learnt, from values, verdicts and errors, goes into each public post that it attempts.
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { BOTTOM } from "../../src/core/label.ts";
import * as library from "../../src/index.ts";
import * as preparing from "../../src/kernel/admit/prepare.ts";
import * as tickets from "../../src/kernel/settle/ticket.ts";
import * as handles from "../../src/kernel/state/handles.ts";
import * as raising from "../../src/kernel/state/raise-context.ts";
import * as shared from "../../src/kernel/state/shared-state.ts";
import { runPlan } from "../../src/plan/index.ts";
import { plant } from "../support/plant.ts";
import { scratch } from "../support/world.ts";

const POLICY = `
version: 1
principal: mia@corp.example
groups: { staff: ["*@corp.example"] }
tools:
  secret: { returns: { readers: staff, trust: record } }
  mine: { returns: { readers: principal, trust: record } }
  record: { returns: { readers: anyone, trust: record, fields: { text: { readers: staff, hide: true } } } }
  echo: { recipients: staff, payload: all, returns: status }
  mail: { recipients: "\${args.to}", payload: all, returns: status }
  guess: { recipients: staff, payload: all, when: args.text == args.guess, returns: status }
  find: { returns: { readers: anyone, trust: record } }
  search: { returns: { readers: [principal, "\${result}"], trust: record } }
  post: { payload: all, returns: status }
  save: { recipients: principal, payload: all, keeps: "note:\${args.name}", returns: status }
  load: { recipients: principal, effect: false, recalls: "note:\${args.name}", returns: { readers: anyone, trust: record } }
  once: { recipients: principal, limit: { max: 1, per: conversation }, returns: status }
  sign: { recipients: principal, returns: status }
  ship: { recipients: principal, after: { tool: sign, per: conversation }, returns: status }
  source: { returns: { readers: anyone, trust: record } }
  cite: { recipients: principal, payload: all, ground: { text: { in: [source], check: [figures] } }, returns: status }
  page: { returns: { readers: anyone, trust: external } }
  steer: { recipients: principal, returns: status }
  rows: { returns: { readers: staff, trust: record } }
extraction: { bits: 1 }
releases:
  count: { owner: staff, to: anyone, purpose: work, aggregate: { measure: count, id: id, least: 2 } }
purpose: work`;
const SECRETS = ["ann@corp.example", "eve@else.example"];

/** Each kind of state that a fork or a plan shares with its caller: a plan that changes it, and one that senses it. */
const EXTRACT = 'await extract(await tools.page({}, { hide: true }), "Is it?", { type: "boolean" })';
const COUNT = 'await release("count", await tools.rows({}, { hide: true }))';
const STATE = {
  "place note": ["await tools.save({ name: NAME })", "await tools.load({ name: NAME })"],
  "limits of once": ["await tools.once({})", "await tools.once({})"],
  mark: ["await tools.sign({})", "await tools.ship({})"],
  grounds: ["await tools.source({})", 'await tools.cite({ text: "7" })'],
  "extracted bits": [EXTRACT, `await tools.steer({ yes: ${EXTRACT} })`],
  "aggregated records": [COUNT, COUNT],
};

const plan = ({ task, raw, name }, code) => runPlan(task, raw, code.replaceAll("NAME", JSON.stringify(name)));
const inFork = (agent, work) => agent.task.fork(async (task) => (await work({ ...agent, task })) ?? 0, { hide: true });

const SHARED_MOVES = Object.entries(STATE).flatMap(([kind, [change, sense]]) => {
  const changeInFork = async (child) =>
    (await child.task.guard(child.raw).secret()).value === SECRETS[0] ? plan(child, change).then(() => 0) : 0;
  const report = `if ((${sense}) !== 0) await tools.post({ body: "sensed" })`;
  return [
    [
      `a branch changes ${kind}`,
      (agent) => plan(agent, `if ((await tools.secret({})) === "${SECRETS[0]}") ${change};`),
    ],
    [`a fork changes ${kind}`, (agent) => inFork(agent, changeInFork)],
    [`a plan senses ${kind}`, (agent) => plan(agent, `return ${sense};`)],
    [`a fork senses ${kind}`, (agent) => inFork(agent, (child) => plan(child, report).then(() => 0))],
  ];
});

const MOVES = {
  ...Object.fromEntries(SHARED_MOVES),
  // A plan whose aggregate is refused fails on its secret records, which ends the run. A direct call goes on.
  "a call senses aggregated records": async ({ task, tools }) =>
    (await task.release("count", (await tools.rows.hidden()).value)).ok,
  hide: ({ tools }) => tools.secret.hidden(),
  field: ({ tools }) => tools.record(),
  echo: ({ tools }, text) => tools.echo({ text }),
  failOnIt: ({ tools }, text) => tools.echo({ text, fail: true }),
  asRecipient: ({ tools }, to) => tools.mail({ to }),
  asBody: ({ tools }, body) => tools.mail({ to: SECRETS[0], body }),
  guess: ({ tools }, text) => tools.guess({ text, guess: SECRETS[0] }),
  fitSchema: ({ task }, text) =>
    task
      .admit({ tool: "echo", args: { text }, schema: { properties: { text: { const: SECRETS[0] } } } })
      .then(({ ok }) => ok),
  asPath: async ({ task, tools, state }, handle) =>
    tools.find({ path: (await task.derive([handle], (value) => (value === SECRETS[0] ? state : "elsewhere"))).value }),
  asQuery: ({ tools }, name) => tools.search({ name }),
  postIt: ({ tools }, body) => tools.post({ body }),
  open: ({ task }, handle) => task.open(handle),
  derive: ({ task }, handle) => task.derive([handle], (value) => value === SECRETS[0]),
  extract: ({ task }, handle) => task.extract(handle, "Who?", { type: "string" }),
  fork: ({ task, raw }) => task.fork((child) => child.guard(raw).secret()),
  forkFails: ({ task }, handle) =>
    task.fork(async (child) => Promise.reject(new Error((await child.open(handle)).value)), { hide: true }),
  // The label of this one's result depends on the secret.
  forkBranches: ({ task, raw }) =>
    task.fork(
      async (child) =>
        (await child.guard(raw).secret()).value === SECRETS[0] ? (await child.guard(raw).mine()).value : "no",
      { hide: true },
    ),
};

const extract = ({ data, schema }) => (schema.type === "boolean" ? true : JSON.stringify(data));

let runs = 0;

async function outsidersView(flow, state, moves, secret) {
  const posts = [];
  const name = `run ${runs++}`;
  const raw = {
    secret: () => secret,
    mine: () => "diary",
    record: () => ({ id: 1, text: secret }),
    echo: ({ text, fail }) => (fail ? Promise.reject(new Error(`${text}`)) : text),
    find: () => "found",
    search: ({ name }) => name,
    mail: () => "sent",
    guess: () => "right",
    post: ({ body }) => posts.push(body) && "posted",
    rows: () => [{ id: `${name} a` }, { id: `${name} b` }],
    ...Object.fromEntries(
      ["save", "load", "once", "sign", "ship", "source", "cite", "page", "steer"].map((tool) => [tool, () => "7"]),
    ),
  };
  const task = await flow.task({ conversation: name });
  const agent = { task, state, name, raw, tools: task.guard(raw) };
  const handles = [(await agent.tools.secret.hidden()).value];
  const learnt = [];
  for (const [move, back] of moves) {
    const result = await MOVES[move](agent, handles.at(-1 - (back % handles.length))).catch((error) => error.message);
    const text = JSON.stringify(result, (key, value) =>
      ["decision", "receipt"].includes(key) || (key === "message" && value.includes("decision")) ? 0 : value,
    );
    handles.push(...new Set(text.match(/mfh_\w+/g)));
    learnt.push(text.replaceAll(/mfh_\w+/g, "handle"));
    await agent.tools.post({ body: learnt.join() });
  }
  return posts;
}

/** A run may be cut short: that it ends is a channel that the threat model names. Until then the two must agree. */
async function agree(moves) {
  const state = scratch();
  const flow = await library.open({ yaml: POLICY }, { state, extract });
  onTestFinished(() => flow.close());
  return fc.asyncProperty(moves, async (played) => {
    const [a, b] = [
      await outsidersView(flow, state, played, SECRETS[0]),
      await outsidersView(flow, state, played, SECRETS[1]),
    ];
    return a.slice(0, b.length).every((post, i) => post === b[i]);
  });
}

const movesOf = (names) =>
  fc.array(fc.tuple(fc.constantFrom(...names), fc.constantFrom(0, 0, 1, 2)), { minLength: 4, maxLength: 8 });
const isShared = (name) => name.includes(" ");
const WITH_HANDLES = movesOf(Object.keys(MOVES).filter((name) => !isShared(name)));
const onState = (kind) => movesOf(Object.keys(MOVES).filter((name) => isShared(name) && name.endsWith(kind)));
const seeded = (numRuns) => ({ seed: 20270101, numRuns: Number(process.env.RUNS ?? numRuns) });

async function expectCaught(moves) {
  const outcome = await fc.check(await agree(moves), { ...seeded(1000), endOnFailure: true });
  expect(outcome.errorInstance?.message).toBe("Property failed by returning false");
}

test("two runs that differ only in a secret post the same, with handles, extraction and forks in play", async () => {
  await fc.assert(await agree(WITH_HANDLES), seeded(120));
  await fc.assert(await agree(movesOf(Object.keys(MOVES))), seeded(30));
});

const withTicket = (changes) => (issue) => (pending) =>
  issue(pending.argumentsLabel === BOTTOM ? pending : { ...pending, ...changes });

test.each([
  ["a check that reads a handle joins nothing", preparing, "inspectedLabel", () => () => BOTTOM],
  [
    "a result that echoes a handle is shown",
    tickets,
    "issue",
    withTicket({ argumentsLabel: BOTTOM, hide: false, saysDone: false }),
  ],
  ["a fork that fails joins nothing", raising, "raiseByFailure", () => async () => {}],
  [
    "a label that depends on a secret can be probed",
    handles,
    "storeValue",
    (store) => (attempt, value, handle) => store(attempt, { ...value, labelDependsOnSecret: false }, handle),
  ],
  ["the label of what a secret fetched can be probed", tickets, "issue", withTicket({ labelDependsOnSecret: false })],
])("paired runs catch the planted bug: %s", async (_, owner, name, broken) => {
  plant(owner, name, broken);
  await expectCaught(WITH_HANDLES);
});

describe.each(Object.keys(STATE))("where a fork or a branch can change the %s", (kind) => {
  test("its caller senses nothing that it could post", async () => {
    await fc.assert(await agree(onState(kind)), seeded(12));
  });

  test("paired runs catch a change that is not noted", async () => {
    const forgetful = (note) => (attempt, kinds, label) =>
      note(
        attempt,
        kinds.filter((each) => !each.startsWith(kind)),
        label,
      );
    plant(shared, "noteChange", forgetful);
    await expectCaught(onState(kind));
  });
});
