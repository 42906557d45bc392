// What erasing and pruning must reach, after the policy or the conversation has changed.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the policy's own expressions
import { expect, onTestFinished, test, vi } from "vitest";
import { erase } from "../../src/audit/erase.ts";
import { prune } from "../../src/audit/prune.ts";
import { listDecisions, OPERATOR } from "../../src/audit/queries.ts";
import { searchIndexOf } from "../../src/audit/search-terms.ts";
import { DAY } from "../../src/audit/time.ts";
import { before, inProcess } from "../hooks/fixture.ts";
import { CANARY, engineOf, world } from "../support/world.ts";

const MIA = "mia@corp.example";
const POLICY = `
version: 1
principal: ${MIA}
ask: principal
tools:
  read_file: { returns: { owner: "\${args.of}", readers: principal, trust: external } }
  note: { recipients: principal, returns: status }
  report: { recipients: principal, payload: all, ground: { text: { in: [read_file] } }, returns: status }
`;
const TOOLS = { read_file: CANARY, note: "ok", report: "ok" };

async function office(policy = POLICY, options = {}) {
  const made = await world(policy, TOOLS, options);
  const engine = engineOf(made.flow);
  /** The kinds of row that hold the canary, sealed. */
  async function holders() {
    const holds = (row) =>
      [row.sealed, row.value].some((each) => each && `${engine.keys.unseal(each)}`.includes(CANARY));
    const rows = await Promise.all(
      ["inputs/", "prompt/", "standing/", "value/"].map((each) => engine.store.list(each)),
    );
    return rows.flat().flatMap(([key, text]) => ([JSON.parse(text)].flat().some(holds) ? key.split("/")[0] : []));
  }
  return { ...made, engine, holders };
}

let started = Date.now();

/** Gives the function that moves the clock on. The clock in a record's id never goes back, so no test's does. */
function stopClock() {
  started += 100 * DAY;
  vi.useFakeTimers({ now: started, toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  return (days) => vi.setSystemTime(Date.now() + days * DAY);
}

test("a person's data is found and erased under the name that the policy has since given them", async () => {
  const earlier = await office();
  await (await earlier.start({ prompt: CANARY })).read_file.hidden({ of: "ann" });
  await earlier.start({ principal: "user:ann", prompt: CANARY });
  await (await earlier.start()).read_file.hidden({ of: "bob" });
  await earlier.flow.close();
  const { engine, holders } = await office(`${POLICY}people:\n  ann@acme.example: [user:ann]\n`, {
    state: earlier.flow.state,
  });
  expect((await listDecisions(engine, OPERATOR, { filter: { owner: "ann@acme.example" } })).decisions).toHaveLength(1);
  await erase(engine, "ann@acme.example", "user:root");
  expect(await holders()).toEqual(["inputs", "value"]);
});

test("erasing reaches the value in a standing permission whose request has been pruned", async () => {
  const wait = stopClock();
  const { engine, flow, start, holders } = await office();
  async function allow(of) {
    const agent = await start();
    await agent.read_file({ of });
    const { request } = (await agent.note({ text: `${CANARY} ${of}` })).refusal;
    await flow.answer(request, { by: MIA, approve: true, always: true });
  }
  await allow("ann");
  wait(10);
  await prune(engine, Date.now() - DAY, "user:root");
  await allow("bob");
  await erase(engine, "user:ann", "user:root");
  expect(await holders()).toEqual(["inputs", "standing"]);
});

test("pruning reaches what a busy conversation kept before its reset, and leaves what it has kept since", async () => {
  const wait = stopClock();
  const { engine, flow, start, holders } = await office();
  const work = async () => (await start({ conversation: "lasting", prompt: CANARY })).read_file({ of: "ann" });
  await work();
  await flow.reset({ conversation: "lasting", by: MIA });
  wait(10);
  await work();
  expect(await holders()).toEqual(["inputs", "inputs", "prompt", "prompt"]);
  await prune(engine, Date.now() - DAY, "user:root");
  expect(await holders()).toEqual(["inputs", "prompt"]);
});

const WITH_CI = `use: [coding]
servers:
  ci:
    cleared: all
    tools:
      check: { returns: { readers: anyone, trust: record } }
      ship: { recipients: principal, after: check, ask: nobody, returns: status }
`;

test("pruning up to now leaves a coding agent's call that is under way what it needs to be settled", async () => {
  const wait = stopClock();
  const policy = `version: 1\n${WITH_CI}`;
  const { flow, send, verdict } = await inProcess({ "mayflow.yaml": policy });
  const call = before("mcp__ci__check");
  expect([await verdict(before("mcp__ci__ship")), await verdict(call)]).toEqual(["deny", "pass"]);
  const awaited = () => engineOf(flow).store.list("hook/call/");
  const rows = await awaited();
  wait(0.01);
  await prune(engineOf(flow), Date.now(), "user:root");
  expect(await awaited()).toEqual(rows);
  await send({ ...call, hook_event_name: "PostToolUse", tool_response: "ok" });
  expect(await verdict(before("mcp__ci__ship"))).toBe("pass");
  await verdict(before("mcp__ci__check"));
  wait(2);
  await prune(engineOf(flow), Date.now(), "user:root");
  expect(await awaited()).toEqual([]);
});

test("erasing reaches the arguments in a coding agent's ticket, and that call's result still counts", async () => {
  const policy = `version: 1\nprincipal: ${MIA}\n${WITH_CI}`;
  const { flow, send, verdict } = await inProcess({ "mayflow.yaml": policy });
  const engine = engineOf(flow);
  const tickets = async () => (await engine.store.list("hook/call/")).filter(([, text]) => JSON.parse(text).ticket);
  const call = before("mcp__ci__check", { text: CANARY });
  await verdict(call);
  await erase(engine, "user:bob", "user:root");
  expect(await tickets()).toHaveLength(1);
  await erase(engine, MIA, "user:root");
  expect(await tickets()).toEqual([]);
  await send({ ...call, hook_event_name: "PostToolUse", tool_response: "ok" });
  expect(await verdict(before("mcp__ci__ship"))).toBe("pass");
});

test("a search that a prune overtakes does not store the names of the pruned records again", async () => {
  const wait = stopClock();
  const { engine, start } = await office();
  const agent = await start();
  for (let i = 0; i < 10; i++) await agent.read_file({ of: "ann" });
  await engine.journal.drain(true);
  wait(10);
  async function entries(range) {
    const found = await engine.store.entries(range);
    await prune(engine, Date.now() - DAY, "user:root");
    return found;
  }
  const [head] = await engine.store.heads();
  expect((await searchIndexOf({ ...engine, store: { ...engine.store, entries } }).block(head, 0)).text).toContain(
    "ann",
  );
  expect(await engine.store.list("search/")).toEqual([]);
});
