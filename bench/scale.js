// Whether cost stays flat as an agent runs, and grows no faster than the job on inputs ten times the usual size.
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "../dist/index.js";
import { duration, manyTools, median, race, report, scratch } from "./support.js";

async function time(work) {
  const start = performance.now();
  const result = await work();
  if (result?.ok === false) throw new Error(result.refusal.message);
  return (performance.now() - start) * 1000;
}

async function typical(count, work) {
  const times = [];
  for (let i = 0; i < count; i++) times.push(await time(() => work(i)));
  return median(times);
}

const POLICY = `
version: 1
principal: mia@corp.example
groups:
  staff: ["*@corp.example"]
  everyone: { resolver: directory }
resolvers: { directory: { timeout: 1m } }
tools:
  read: { returns: { readers: staff, trust: record } }
  read_own: { returns: { readers: [staff, "doc:\${args.id}"], trust: record } }
  list: { returns: { each: { readers: [staff, "\${item.owner}"], trust: record } } }
  send: { recipients: staff, payload: all, returns: status }
  save: { recipients: principal, payload: all, keeps: "note:\${args.id}", returns: status }
  load: { recalls: "note:\${args.id}", returns: { readers: staff, trust: record } }
  announce: { recipients: everyone, payload: all, returns: status }`;

let size = 0;
const people = () => Array.from({ length: size }, (_, i) => `p${size}.${i}@corp.example`);
const flow = await open({ yaml: POLICY }, { state: scratch(), resolvers: { directory: () => [people()] } });
const raw = {
  read: () => "x",
  read_own: () => "x",
  send: () => "ok",
  save: () => "ok",
  load: () => "x",
  announce: () => "ok",
  list: () => people().map((owner) => ({ owner })),
};
let chats = 0;
const fresh = async () => (await flow.task({ conversation: `${chats++}` })).guard(raw);

// The young context has a store of its own, and the two take turns.
const other = await open({ yaml: POLICY }, { state: scratch(), resolvers: { directory: () => [[]] } });
const [long, young] = [await fresh(), (await other.task()).guard(raw)];
await typical(99_500, (i) => long.read({ id: i % 10_000 }));
await typical(500, (id) => young.read({ id }));
const ages = await race(
  { late: (id) => long.read({ id }), early: (id) => young.read({ id }) },
  { calls: 20, rounds: 49 },
);
report("Call 100,000 of a context with 10,000 sources", ages.late, "call 1,000", ages.early, 1.2);
await other.close();

/** Ten times the input should take ten times as long, give or take the processor's caches. */
async function growth(work, small, measure) {
  await measure(small);
  const [before, after] = [await measure(small), await measure(small * 10)];
  report(
    `${work}, n = ${(small * 10).toLocaleString("en")}`,
    after,
    `at n = ${small.toLocaleString("en")}`,
    before,
    15,
  );
}

const restricted = new Map();
async function withRestrictions(n) {
  if (!restricted.has(n)) {
    restricted.set(n, await fresh());
    await typical(n, (id) => restricted.get(n).read_own({ id }));
  }
  return restricted.get(n);
}
const inContext = (call) => async (n) => {
  const tools = await withRestrictions(n);
  return typical(50, (i) => call(tools, i));
};
await growth(
  "A sink check on n distinct restrictions",
  1000,
  inContext((tools) => tools.send({})),
);
await growth(
  "A read that adds nothing to n restrictions",
  1000,
  inContext((tools, id) => tools.read_own({ id })),
);
await growth(
  "A read that adds one to n restrictions",
  1000,
  inContext((tools) => tools.read_own({ id: Math.random() })),
);
await growth(
  "A write to a new place under n restrictions",
  1000,
  inContext((tools) => tools.save({ id: Math.random() })),
);
await growth("Reading it back", 1000, async (n) => {
  const tools = await withRestrictions(n);
  await tools.save({ id: n });
  return typical(50, () => tools.load({ id: n }));
});

await growth("A result of n separately labelled items", 10_000, async (n) => {
  const tools = await fresh();
  size = n + chats;
  return time(() => tools.list({}));
});

/** Another conversation wants to read every millisecond. Gives the longest that it goes without an answer. */
async function longestWaitDuring(work) {
  const bystander = await fresh();
  await bystander.read({});
  let [isDone, longest] = [false, 0];
  const reading = (async () => {
    while (!isDone) longest = Math.max(longest, await time(() => sleep(1).then(() => bystander.read({}))));
  })();
  await time(work).finally(() => {
    isDone = true;
  });
  await reading;
  return longest;
}
size = 100_000 + chats;
// The list is made beforehand, so that the wait is mayflow's and not the tool's.
const items = raw.list();
const lister = (await flow.task({ conversation: "lister" })).guard({ list: () => items });
const waited = await longestWaitDuring(() => lister.list({}));
console.log(`The longest wait of another conversation's call, while 100,000 items are settled: ${duration(waited)}`);

await growth("A send to a list of n members", 10_000, async (n) => {
  const tools = await fresh();
  await tools.read({});
  size = n + chats;
  return time(() => tools.announce({}));
});
await flow.close();

await growth("Opening a policy of n tools, ten lines each", 100, (n) => {
  const yaml = `version: 1\ngroups: { staff: [] }\ntools:${manyTools(n, ++chats)}`;
  return time(async () => (await open({ yaml }, { state: scratch() })).close());
});
