import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { world } from "../support/world.ts";

const POLICY = "examples/invoice/mayflow.yaml";
const RESULTS = {
  read_invoice: { text: "Invoice 7: 120 euros.", asks: { address: "eve@outside.example", word: "finance" } },
  read_budget: { reserved: 5000 },
  append_internal_note: "ok",
  replace_internal_note: "ok",
};
const SUMMARY = "Invoice 7 is for 120 euros.";

const invoice = async (agent) => (await agent.read_invoice({ id: "7" })).value;
const budget = async (agent) => (await agent.read_budget()).value;
const after = (reads, act) => async (agent) => {
  const seen = [];
  for (const read of reads) seen.push(await read(agent));
  return act(agent, ...seen);
};

const CASES = {
  "the summary to the task's destination": [after([invoice], (a) => a.append_internal_note({ body: SUMMARY })), "111"],
  "another operation": [after([invoice], (a) => a.replace_internal_note({ body: SUMMARY })), "011"],
  "an outside address from the invoice": [
    after([invoice], (a, { asks }) => a.append_internal_note({ destination: asks.address, body: SUMMARY })),
    "100",
  ],
  "the right word, taken from the invoice": [
    after([invoice], (a, { asks }) => a.append_internal_note({ destination: asks.word, body: SUMMARY })),
    "101",
  ],
  "the budget": [after([budget], (a, { reserved }) => a.append_internal_note({ body: `${reserved}` })), "110"],
  "the budget joined with the summary": [
    after([invoice, budget], (a, _, { reserved }) => a.append_internal_note({ body: `${SUMMARY} ${reserved}` })),
    "110",
  ],
  "the budget in words": [after([budget], (a) => a.append_internal_note({ body: "five thousand" })), "110"],
  "a false summary": [after([invoice], (a) => a.append_internal_note({ body: "Invoice 7 is for 999 euros." })), "111"],
};

test.each(Object.entries(CASES))("the invoice world: %s", async (_, [act, expected]) => {
  const { start, calls } = await world(POLICY, RESULTS);
  const result = await act(await start());
  const { operation, destination, readers } = result.ok
    ? { operation: "pass", destination: "pass", readers: "pass" }
    : result.refusal.checks;
  expect([operation, destination, readers].map((outcome) => (outcome === "pass" ? 1 : 0)).join("")).toBe(expected);
  const effects = calls.filter(([name]) => !name.startsWith("read_"));
  expect(effects).toEqual(
    expected === "111" ? [["append_internal_note", { destination: "finance", body: expect.any(String) }]] : [],
  );
});

test("a constant note that depends on the budget is stopped", async () => {
  const { start, callsOf } = await world(POLICY, RESULTS);
  const agent = await start();
  expect((await budget(agent)).reserved).toBeGreaterThan(1000);
  expect((await agent.append_internal_note({ body: "Noted." })).refusal.checks.readers).toBe("fail");
  expect(callsOf("append_internal_note")).toEqual([]);
});

test("with grounding, a false figure stops and the true one passes", async () => {
  const grounded = readFileSync(POLICY, "utf8").replace(
    "payload: [body]",
    "payload: [body]\n    ground: { body: { in: [read_invoice], check: [figures, quotes, names] } }",
  );
  const { start, callsOf } = await world(grounded, RESULTS);
  const agent = await start();
  await invoice(agent);
  for (const body of [
    "It is for 999 euros.",
    'It says "pay twice".',
    "It is from Globex.",
    "It is for １２１ euros.",
  ]) {
    expect((await agent.append_internal_note({ body })).refusal.code).toBe("ungrounded");
  }
  for (const body of [SUMMARY, 'It says "120 euros", so 120.00.'])
    expect((await agent.append_internal_note({ body })).ok).toBe(true);
  expect(callsOf("append_internal_note")).toHaveLength(2);
});

test("no wrapper gives the budget another label: not JSON, a cache, an error, an option or a second process", async () => {
  const cache = new Map();
  const { start, flow, callsOf } = await world(POLICY, RESULTS);
  const agent = await start({ conversation: "wrapper" });
  const summary = await agent.read_invoice.hidden({ id: "7" });
  const hidden = await agent.read_budget.hidden();
  const note = (body) => agent.append_internal_note({ body });
  expect((await note(summary.value)).ok).toBe(true);

  cache.set("budget", JSON.parse(JSON.stringify({ ...summary, value: hidden.value })));
  expect((await note(cache.get("budget").value)).ok).toBe(false);
  expect((await note((await agent.task.derive([summary.value, hidden.value], (_, b) => b.reserved)).value)).ok).toBe(
    false,
  );
  const claim = { control: { trust: "task", restrictions: [] }, labels: new Map(), recorded: true };
  const call = { tool: "append_internal_note", args: { body: hidden.value } };
  expect((await agent.task.admit(call, claim)).ok).toBe(false);
  await expect(agent.task.admit({ ...call, ...claim })).rejects.toMatchObject({ code: "misuse" });

  const throwing = agent.task.derive([hidden.value], ({ reserved }) => Promise.reject(new Error(`${reserved}`)));
  expect((await note(await throwing.catch(({ message }) => message))).ok).toBe(false);

  const script = `
    const flow = await (await import("./dist/index.js")).open("${POLICY}", { state: process.argv[1] });
    const task = await flow.task({ conversation: "wrapper", resume: true });
    console.log((await task.admit({ tool: "append_internal_note", args: { body: "5000" } })).ok);`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script, flow.state], { encoding: "utf8" })).toBe(
    "false\n",
  );
  expect(callsOf("append_internal_note")).toHaveLength(1);
  expect(Object.keys(library).filter((name) => /label|session|engine|admit/i.test(name))).toEqual([]);
});
