// What a host gets wrong, and what a model or an outsider can make too large.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { prune } from "../../src/audit/prune.ts";
import { canonicalJson } from "../../src/data/data.ts";
import { AWAITED } from "../../src/hosts/hooks/conversations.ts";
import { open } from "../../src/index.ts";
import { addressesIn } from "../../src/policy/names.ts";
import { before, inProcess } from "../hooks/fixture.ts";
import { CANARY, engineOf, mayflow, world } from "../support/world.ts";
import { office } from "./office.ts";

const POLICY = `version: 1
principal: mia@corp.example
purpose: report
groups: { staff: ["*@corp.example"], hr: [hal@corp.example] }
ask: principal
owners: { staff: staff }
tools:
  read, read_again: { returns: { readers: staff, trust: record } }
  page: { returns: { readers: anyone, trust: external } }
  person: { returns: { readers: staff, trust: record, fields: { salary: { readers: hr } } } }
  ticket: { returns: { readers: staff, owner: "tenant:\${result.tenant}", trust: record } }
  tickets: { returns: { readers: staff, trust: record, each: { readers: staff, owner: "tenant:\${item.tenant}" } } }
  mail: { recipients: ["\${args.to}", "\${args.bcc}", "\${args.more.lists}"], payload: all, returns: status }
  orders: { returns: { readers: staff } }
  send: { recipients: "\${args.to}", payload: [body], returns: status }
  wipe: { recipients: principal, confirm: principal, returns: status }
tasks: { default: { pin: { orders: { tenant: acme } } } }
releases:
  total: { owner: staff, to: anyone, purpose: report, aggregate: { measure: sum, field: pay, id: pay, least: 2 } }
`;
const echo = ({ value }) => value;
const setUp = (more = {}) => world(POLICY, { read: echo, read_again: echo, page: "x", send: "", wipe: "", ...more });
const misuse = (text) => ({ code: "misuse", message: expect.stringContaining(text) });
const ANN = "ann@corp.example";

test("a mistyped option is an error, and never the default conversation or principal", async () => {
  const { flow, start } = await setUp();
  for (const [options, says] of [
    [{ conversationId: "a" }, 'Did you mean "conversation"?'],
    [{ user: ANN }, 'no option "user"'],
    [{ principal: { id: ANN, tenantId: "acme" } }, '"principal"'],
    [{ principal: { id: ANN, tenant: 7 } }, '"principal"'],
    [{ prompt: [{ text: "x" }] }, '"prompt" to be text'],
    [{ messages: [{ role: "user", content: "x" }] }, "{ author, text }"],
    [{ audience: "tenant:acme" }, "a list"],
  ])
    await expect(flow.task(options)).rejects.toMatchObject(misuse(says));
  await expect(open({ version: 1 })).rejects.toMatchObject(misuse("{ yaml }"));
  const { state } = flow;
  await expect(open({ yaml: POLICY }, { state, observe: "false" })).rejects.toMatchObject(misuse("true or false"));
  const { task } = await start({ purpose: undefined });
  await expect(task.fork(() => 1, { hidden: true })).rejects.toMatchObject(misuse('no option "hidden"'));
  await expect(task.fork(() => new Map())).rejects.toMatchObject({ code: "bad_value" });
  for (const tools of [echo, [echo], new (class Tools {})(), { read: { execute: echo } }])
    expect(() => task.guard(tools)).toThrow(/function/);
});

test("a reset that is given a name in place of options resets nothing", async () => {
  const { flow, start } = await setUp();
  const { task, page } = await start({ conversation: undefined });
  await page();
  await expect(flow.reset("chat-9")).rejects.toMatchObject(misuse("object of options"));
  expect((await task.status()).trust).toBe("external");
});

test("a conversation that has begun clean cannot take another's history without its label", async () => {
  const { start } = await setUp();
  await (await start({ conversation: "a" })).page();
  await start({ conversation: "b" });
  await expect(start({ conversation: "b", from: "a" })).rejects.toMatchObject(misuse('"from"'));
  for (const _turn of [1, 2])
    expect((await (await start({ conversation: "c", from: "a" })).task.status()).trust).toBe("external");
});

test("a field that a getter or toJSON draws from another key is withheld with it", async () => {
  class Row {
    values = { salary: CANARY };
  }
  class WithGetter extends Row {
    get salary() {
      return this.values.salary;
    }
  }
  class WithJson extends Row {
    toJSON() {
      return this.values;
    }
  }
  class Entity {
    name = "Ann";
    salary = CANARY;
  }
  const unlisted = Object.defineProperty({}, "salary", { value: CANARY });
  let row: object;
  const { start } = await setUp({ person: () => row });
  for (row of [new WithGetter(), new WithJson(), unlisted]) {
    expect((await (await start()).person()).refusal?.code).toBe("unreadable_result");
    expect((await (await start({ principal: "hal@corp.example" })).person()).value).toBe(row);
  }
  row = new Entity();
  expect((await (await start()).person()).value).toEqual({ name: "Ann" });
});

test("arguments that cannot be copied are the only failure told, with the step that helps", async () => {
  const { start, callsOf } = await setUp();
  const agent = await start();
  await agent.read({ value: "x" });
  const { failures, remedies } = (await agent.send(ANN)).refusal;
  expect([failures.map(({ code }) => code), remedies.map(({ kind }) => kind)]).toEqual([
    ["bad_arguments"],
    ["correct"],
  ]);
  expect(callsOf("send")).toEqual([]);
});

test("a list of addresses is read piece by piece, and an overlong piece is no address", () => {
  expect(addressesIn(`"Lee, Ann" <${ANN}> (a, b), all:;, team: b@x.example, c@x.example;, d@x.example,`)).toEqual([
    ANN,
    ...["b", "c", "d"].map((name) => `${name}@x.example`),
  ]);
  expect(addressesIn(`${ANN},`.repeat(3000))).toHaveLength(3000);
  for (const unit of ["a ", "( ", '"@" ', ":", '"\\', "a."])
    expect(addressesIn(`${unit.repeat(15_000)}<${ANN}>`)).toBeUndefined();
});

test("a schema whose references branch is refused, and one that large data follows often is not", async () => {
  const { task } = await (await setUp()).start();
  const $defs = { d60: { type: "object" } };
  for (let i = 0; i < 60; i++) $defs[`d${i}`] = { allOf: [0, 1].map(() => ({ $ref: `#/$defs/d${i + 1}` })) };
  const call = (schema, value) => task.call({ tool: "read", args: { value }, schema: { $defs, ...schema } }, echo);
  expect((await call({ $ref: "#/$defs/d0" }, 1)).refusal.code).toBe("unfinished");
  const list = { properties: { value: { uniqueItems: true, items: { $ref: "#/$defs/d60" } } } };
  const items = Array.from({ length: 30_000 }, (_, i) => ({ i }));
  expect((await call(list, items)).ok).toBe(true);
  expect((await call(list, [1])).refusal.code).toBe("bad_arguments");
});

test("repeating a large value's handle is refused before it fills the memory", async () => {
  const { start, callsOf } = await setUp();
  const agent = await start();
  const handle = (await agent.read.hidden({ value: "x".repeat(1_000_000) })).value;
  expect((await agent.send({ to: ANN, body: Array(10_000).fill(handle) })).refusal.code).toBe("bad_arguments");
  expect(callsOf("send")).toEqual([]);
  expect((await agent.send({ to: ANN, body: [handle, handle] })).ok).toBe(true);
});

test("bytes are compared by their content, without being spelt out", () => {
  expect(canonicalJson(new Uint8Array(1e6)).length).toBeLessThan(100);
  expect(canonicalJson(Buffer.from("a"))).not.toBe(canonicalJson(Buffer.from("b")));
});

test("records enter one aggregate, whichever tool gave them", async () => {
  const { task, read, read_again } = await (await setUp()).start();
  const sum = async (tool, ...pays) =>
    task.release("total", (await tool.hidden({ value: pays.map((pay) => ({ pay })) })).value);
  expect((await sum(read, 1, 2)).ok).toBe(true);
  expect((await sum(read_again, 1, 2, 3)).refusal?.code).toBe("no_evidence");
  expect((await sum(read_again, 3, 4)).ok).toBe(true);
});

test("approving for always says whether anything stands", async () => {
  const { flow, start } = await setUp();
  const agent = await start();
  await agent.page();
  const always = ({ refusal }) =>
    mayflow(["approvals", "approve", refusal.request, "--always", "--state", flow.state]).stdout;
  expect(always(await agent.send({ to: ANN }))).toContain("approvals revoke mfr_");
  expect(always(await agent.wipe())).toContain("Nothing stands");
});

test("data that does not say which tenant owns it is not the principal's to release", async () => {
  const { start, callsOf } = await setUp({ ticket: echo, tickets: echo });
  for (const [tool, value, verdict] of [
    ["ticket", {}, "deny"],
    ["tickets", "not a list", "deny"],
    ["read", {}, "ask"],
  ]) {
    const agent = await start();
    expect((await agent[tool]({ value })).ok).toBe(true);
    expect((await agent.send({ to: "eve@rival.example" })).refusal.verdict).toBe(verdict);
  }
  expect(callsOf("send")).toEqual([]);
});

test("a pattern under not or if is left to the tool, and the rest of the schema holds", async () => {
  const { task } = await (await setUp()).start();
  const rule = {
    type: "string",
    not: { pattern: "^x" },
    if: { pattern: "^y" },
    else: {},
    ...JSON.parse('{"then":false}'),
  };
  const call = (value) => task.call({ tool: "read", args: { value }, schema: { properties: { value: rule } } }, echo);
  expect([(await call("fine")).ok, (await call(7)).ok]).toEqual([true, false]);
});

test("a misshapen call, outcome or answer is an error, and nothing is lost or decided", async () => {
  const { flow, start } = await setUp({ read: () => ({ rows: new Map([[1, 2]]) }) });
  const { task, read, wipe, send } = await start();
  await expect(task.admit({ tool: "send", arguments: { to: ANN } })).rejects.toMatchObject(misuse('"arguments"'));
  const { ticket } = await task.admit({ tool: "read" });
  await expect(task.settle(ticket, { value: 1, error: null })).rejects.toMatchObject(misuse("exactly one"));
  expect((await task.settle(ticket, { value: 1 })).value).toBe(1);
  await expect(read.hidden()).rejects.toMatchObject({ code: "bad_value" });
  const { request } = (await wipe()).refusal;
  const by = "mia@corp.example";
  await expect(flow.answer(request, { by, approved: true })).rejects.toMatchObject(misuse("{ by, approve }"));
  expect(await flow.answer(request, { by, approve: true })).toBe("approved");
  expect((await send({ body: ANN })).refusal.message).toContain("names no recipient");
});

test("an argument that a server might read in place of a checked one, by ignoring case, is refused", async () => {
  const { start, callsOf } = await setUp({ mail: "", orders: "" });
  const { read, mail, orders } = await start();
  await read({ value: "x" });
  for (const twin of [{ To: "e@x.example" }, { BCC: "e@x.example" }, { more: { li\u017fts: "e@x.example" } }])
    expect((await mail({ to: ANN, ...twin })).ok).toBe(false);
  expect((await orders({ Tenant: "globex" })).refusal.message).toContain('write "tenant" once');
  expect([...callsOf("mail"), ...callsOf("orders")]).toEqual([]);
  expect((await mail({ to: ANN, Subject: "x", more: { lists: ANN } })).ok).toBe(true);
  expect((await orders({ Limit: 1 })).ok).toBe(true);
});

test("a bare reset finds the one restricted conversation among clean ones", async () => {
  const { flow, start } = await setUp();
  const [{ task, page }] = [await start(), await start()];
  await page();
  expect(mayflow(["reset", "--state", flow.state]).status).toBe(0);
  expect((await task.status()).trust).toBe("task");
});

test("a hint leads to what was meant, and never to its opposite", async () => {
  const { state } = (await setUp()).flow;
  const faultOf = (tool) => open({ yaml: `version: 1\ntools: { a: ${tool} }` }, { state }).catch(String);
  expect(await faultOf("{ recipients: args.to }")).toContain('Did you mean "${args.to}"?');
  expect(await faultOf("{ returns: { trust: trusted } }")).toMatch(/must be .*"external"\.$/);
});

test("pruning removes a hook's call that has not finished in a day", async () => {
  const hook = await inProcess({ "mayflow.yaml": readFileSync("examples/office/mayflow.yaml", "utf8") });
  await hook.send(before("mcp__office__read_budget"));
  const engine = engineOf(hook.flow);
  await prune(engine, Date.now(), "mia");
  expect(await engine.store.list(`hook/${AWAITED}`)).toHaveLength(1);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 25 * 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  await prune(engine, Date.now(), "mia");
  expect(await engine.store.list(`hook/${AWAITED}`)).toEqual([]);
});

test("a missing or mistyped parameter is an error before anything is decided", async () => {
  const { flow, start } = await world(POLICY, { read: echo, wipe: "" }, { extract: () => true });
  const { task, read, wipe } = await start();
  const handle = (await read.hidden({ value: "Text." })).value;
  const { request } = (await wipe()).refusal;
  const yes = { by: "mia@corp.example", approve: true };
  for (const [mistake, says] of [
    [() => task.derive(handle, String), '"inputs"'],
    [() => task.derive([handle]), '"compute"'],
    [() => task.fork({ hide: true }), '"work"'],
    [() => task.call({ tool: "read" }), '"run"'],
    [() => task.extract(handle, "Urgent?"), "JSON Schema"],
    [() => task.extract(handle, "Urgent?", z.boolean()), "JSON Schema"],
    [() => flow.requests(), '"approver"'],
    [() => flow.revoke(request), '"by"'],
    [() => flow.answer(request, { ...yes, credentials: "a" }), 'Did you mean "credential"?'],
    [() => flow.answer(request, { ...yes, always: "yes" }), "true or false"],
  ])
    await expect(mistake()).rejects.toMatchObject(misuse(says));
  expect(await task.status()).toMatchObject({ restrictions: 0, pending: [request] });
});

test("a file to protect may be named from the working folder", async () => {
  const { send } = await (await world(POLICY, { send: "" }, { protect: ["keys.env"] })).start();
  expect((await send({ to: ANN, file: resolve("keys.env") })).refusal?.code).toBe("protected");
});

test("a reset with an empty or a needless option clears nothing", async () => {
  const { flow, start } = await setUp();
  const { task, page } = await start();
  await page();
  for (const options of [
    ["--place", ""],
    ["--context", "", "--all"],
    ["--place", "notes", "--conversation", "chat-1"],
  ])
    expect(mayflow(["reset", ...options, "--state", flow.state]).status).toBe(1);
  expect((await task.status()).trust).toBe("external");
  expect(mayflow(["status", "--principal", ANN, "--state", flow.state]).stdout).toBe("No conversation matches.\n");
});

test("a call whose resume is undefined is a call", async () => {
  const { task } = await (await office()).start();
  expect((await task.admit({ tool: "read_doc", resume: undefined })).ok).toBe(true);
});
