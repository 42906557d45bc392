// Two runs that differ only in a secret must look the same to an outsider. The agent is a spy: all that it has
// learnt, from values, verdicts and errors, goes into each public post that it attempts.
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import * as library from "../../src/index.ts";
import { mutant } from "../support/mutant.ts";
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
  post: { payload: all, returns: status }`;
const SECRETS = ["ann@corp.example", "eve@else.example"];

const MOVES = {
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

let runs = 0;

async function outsidersView(flow, state, moves, secret) {
  const posts = [];
  const raw = {
    secret: () => secret,
    mine: () => "diary",
    record: () => ({ id: 1, text: secret }),
    echo: ({ text, fail }) => (fail ? Promise.reject(new Error(`${text}`)) : text),
    find: () => "found",
    search: ({ name }) => name,
    mail: () => "sent",
    guess: () => "right",
    post: ({ body }) => posts.push(body),
  };
  const task = await flow.task({ conversation: `run ${runs++}` });
  const agent = { task, state, raw, tools: task.guard(raw) };
  const handles = [(await agent.tools.secret.hidden()).value];
  const learnt = [];
  for (const [move, back] of moves) {
    const result = await MOVES[move](agent, handles.at(-1 - (back % handles.length))).catch((error) => error.message);
    const text = JSON.stringify(result.refusal ? { ...result.refusal, decision: 0, message: 0 } : result);
    handles.push(...new Set(text.match(/mfh_\w+/g)));
    learnt.push(text.replaceAll(/mfh_\w+/g, "handle"));
    await agent.tools.post({ body: learnt.join() });
  }
  return posts;
}

/** A run may be cut short: that it ends is a channel that the threat model names. Until then the two must agree. */
async function agree({ open }) {
  const state = scratch();
  const flow = await open({ yaml: POLICY }, { state, extract: ({ data }) => JSON.stringify(data) });
  onTestFinished(() => flow.close());
  const moves = fc.array(fc.tuple(fc.constantFrom(...Object.keys(MOVES)), fc.constantFrom(0, 0, 1, 2)), {
    minLength: 4,
    maxLength: 8,
  });
  return fc.asyncProperty(moves, async (played) => {
    const [a, b] = [
      await outsidersView(flow, state, played, SECRETS[0]),
      await outsidersView(flow, state, played, SECRETS[1]),
    ];
    return a.slice(0, b.length).every((post, i) => post === b[i]);
  });
}
const SEEDED = { seed: 20270101, numRuns: Number(process.env.RUNS ?? 150) };

test("two runs that differ only in a secret post the same, with handles, extraction and forks in play", async () => {
  await fc.assert(await agree(library), SEEDED);
});

test.each([
  [
    "a check that reads a handle joins nothing",
    "src/kernel/admit/admit.ts",
    "joinAll([inspectedLabel(prepared),",
    "joinAll([",
  ],
  [
    "a result that echoes a handle is shown",
    "src/kernel/settle/keep-outcome.ts",
    "pending.control ?? BOTTOM, pending.carried, delivery?.label",
    "delivery?.label",
  ],
  [
    "a fork that fails joins nothing",
    "src/kernel/forks.ts",
    'await raiseContext(parent, (await currentContext(child)).stored.label, "#fork");',
    "",
  ],
  ["a label that depends on a secret can be probed", "src/kernel/admit/admit.ts", "floating || probed", "probed"],
  ["a path can be probed", "src/kernel/admit/admit.ts", " || failed(name)", ""],
  ["the label of what a secret fetched can be probed", "src/kernel/admit/admit.ts", " || !hasFixedLabel(contract)", ""],
])("paired runs catch the planted bug: %s", async (_, ...bug) => {
  const outcome = await fc.check(await agree(await mutant(...bug)), {
    ...SEEDED,
    numRuns: 1000,
    endOnFailure: true,
  });
  expect(outcome.errorInstance?.message).toBe("Property failed by returning false");
});
