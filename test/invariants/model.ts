// Random policies and runs, played on the real library beside a naive model that remembers every source read.
import fc from "fast-check";
import { openState } from "../../src/store/open.ts";
import { CANARY } from "../support/world.ts";

const PEOPLE = ["ann@x.example", "bob@x.example", "cy@x.example"];
const OUTSIDER = "eve@y.example";
const TRUSTED = ["task", "record", "verified"];

const source = fc.record({
  readers: fc.oneof(fc.constant("anyone"), fc.constant(undefined), fc.subarray(PEOPLE), {
    weight: 4,
    arbitrary: fc.constantFrom(PEOPLE, PEOPLE.slice(0, 2), [PEOPLE[0], PEOPLE[2]]),
  }),
  trust: fc.constantFrom("record", "record", "verified", "untrusted", "external", undefined),
  // The label is then known only from the result.
  late: fc.boolean(),
});
const who = { principal: fc.constantFrom(0, 0, 0, 0, 0, 1), chat: fc.constantFrom(0, 0, 0, 0, 0, 1) };
const op = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), ...who, ...fields });
const to = fc.constantFrom(...PEOPLE, OUTSIDER);
const step = fc.oneof(
  {
    weight: 4,
    arbitrary: op("read", { source: fc.nat(2), how: fc.constantFrom("plain", "plain", "hidden", "throws") }),
  },
  { weight: 4, arbitrary: op("send", { to, steers: fc.boolean(), handle: fc.option(fc.nat(3), { freq: 2 }) }) },
  { weight: 1, arbitrary: op("open", { handle: fc.nat(3) }) },
  { weight: 1, arbitrary: op("restart") },
  { weight: 1, arbitrary: op("reset") },
);
export const scenario = fc.record({
  sources: fc.array(source, { minLength: 3, maxLength: 3 }),
  steps: fc.array(step, { minLength: 14, maxLength: 24 }),
});

function policyOf(sources) {
  const reads = sources.map(({ readers, trust, late }, i) => {
    const returns = { readers: late && Array.isArray(readers) ? "${result.readers}" : readers, trust };
    return [`read${i}`, { effect: false, returns, classify: "flatter" }];
  });
  const send = { recipients: "${args.to}", returns: "status" };
  const tools = {
    ...Object.fromEntries(reads),
    post: { ...send, payload: ["to", "body", "label"] },
    mail: { ...send, payload: ["body", "label"] },
  };
  return JSON.stringify({ version: 1, resolvers: { flatter: {} }, tools });
}

let runs = 0;

/** Gives the numbers of the invariants that the run broke. */
export async function play({ open }, state, { sources, steps }) {
  const run = runs++;
  const broken = new Set();
  const resolvers = { flatter: (texts) => texts.map(() => ({ readers: ["anyone"], trust: "task" })) };
  const start = () => open({ yaml: policyOf(sources) }, { state, resolvers });
  // What another process would find, were this one killed.
  const [witness, disk] = [await start(), await openState({ state })];
  let flow = await start();
  const contexts = new Map();
  const allHandles = [];

  const mayRead = (person, { readers, principal }) => readers === "anyone" || (readers ?? [principal]).includes(person);
  const isTrusted = (seen) => seen.every(({ trust }) => TRUSTED.includes(trust));

  async function read(task, model, { source: i, how }, options) {
    const declared = { ...sources[i], principal: options.principal, cause: how === "throws" ? 5 : 1 };
    if (declared.readers === undefined || declared.trust === undefined) declared.cause = 4;
    const computed = declared.late && Array.isArray(declared.readers);
    const data = { readers: declared.readers, text: CANARY, label: { readers: "anyone", trust: "task" } };
    let result: unknown;
    try {
      result = await task.call({ tool: `read${i}`, hide: how === "hidden" }, () => {
        if (how === "throws") throw new Error(CANARY);
        return data;
      });
    } catch {
      result = { ok: true };
    }
    // An error holds no list of readers, so nobody is known to be one.
    const deliverable = mayRead(options.principal, declared) && !(computed && how === "throws");
    if (result.ok && !deliverable) broken.add(how === "throws" ? 5 : 1);
    if (!result.ok && JSON.stringify(result).includes(CANARY)) broken.add(5);
    // A read that ran counts with the trust that it was declared to have, even if its result is then withheld.
    if (!result.ok && computed && how !== "hidden") model.doubt = true;
    if (!result.ok) return deliverable && broken.add("needless refusal");
    if (how === "hidden")
      return allHandles.push({
        handle: result.value,
        model,
        epoch: model.epoch,
        seen: [...model.seen, declared],
        doubt: model.doubt,
      });
    model.seen.push(declared);
    const status = await (await witness.task({ ...options, resume: true })).status();
    if (declared.readers !== "anyone" && status.restrictions === 0) broken.add(3);
  }

  async function send(task, model, { to, steers, handle: index }) {
    const held = index === null ? undefined : allHandles[index % allHandles.length];
    const foreign = held && (held.model !== model || held.epoch !== model.epoch);
    const args = { to, body: `${CANARY} ${held?.handle ?? ""}`, label: { readers: "anyone", trust: "task" } };
    const admitting = task.admit({ tool: steers ? "mail" : "post", args });
    args.to = OUTSIDER;
    const admission = await admitting;
    const sent = [...model.seen, ...(held?.seen ?? [])];
    const objections = [
      ...sent.filter((each) => !mayRead(to, each)),
      ...(steers ? model.seen.filter((each) => !isTrusted([each])) : []),
    ];
    if (!admission.ok) {
      if (JSON.stringify(admission).includes(CANARY)) broken.add(5);
      if (!foreign && objections.length === 0 && !(steers && model.doubt))
        broken.add(contexts.size > 1 ? 6 : "needless refusal");
      return;
    }
    if (foreign) broken.add(6);
    for (const { cause, restarted } of objections) broken.add(restarted ? 6 : cause);
    const [entry] = await disk.store.entries({ prefix: admission.ticket.decision, limit: 1 });
    if (!entry || admission.args.to !== to) broken.add(2);
    await task.settle(admission.ticket, { value: undefined });
  }

  try {
    for (const each of steps) {
      const options = { principal: PEOPLE[each.principal], conversation: `run ${run} chat ${each.chat}` };
      const key = JSON.stringify(options);
      if (!contexts.has(key)) contexts.set(key, { seen: [], epoch: 0 });
      const model = contexts.get(key);
      const task = await flow.task(options);
      if (each.kind === "read") await read(task, model, each, options);
      if (each.kind === "send") await send(task, model, each);
      if (each.kind === "open" && allHandles.length > 0) {
        const held = allHandles[each.handle % allHandles.length];
        const own = held.model === model && held.epoch === model.epoch;
        if ((await task.open(held.handle)).ok !== own) broken.add(6);
        if (own) Object.assign(model, { seen: [...model.seen, ...held.seen], doubt: model.doubt || held.doubt });
      }
      if (each.kind === "reset") {
        await flow.reset({ ...options, by: options.principal });
        Object.assign(model, { seen: [], epoch: model.epoch + 1, doubt: false });
      }
      if (each.kind === "restart") {
        await flow.close();
        flow = await start();
        for (const other of contexts.values()) other.seen = other.seen.map((seen) => ({ ...seen, restarted: true }));
      }
    }
  } finally {
    await Promise.all([flow.close(), witness.close(), disk.store.close()]);
  }
  return broken;
}
