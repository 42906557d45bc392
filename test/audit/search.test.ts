// "Where did this customer's data go?"
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the policy's own expressions
import { cpSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { erase } from "../../src/audit/erase.ts";
import { csvOf } from "../../src/audit/export.ts";
import { searchFor } from "../../src/audit/filter.ts";
import { beginning, scan } from "../../src/audit/log.ts";
import { prune } from "../../src/audit/prune.ts";
import { explain, headsFor, interruptions, listDecisions, OPERATOR } from "../../src/audit/queries.ts";
import { applyRetention, retain } from "../../src/audit/retention.ts";
import { DAY } from "../../src/audit/time.ts";
import { verifyLog } from "../../src/audit/verify.ts";
import { callModel } from "../../src/hosts/boundaries/index.ts";
import { verifyBundle } from "../../src/index.ts";
import { service } from "../service/support.ts";
import { CANARY, engineOf, mayflow, records, scratch, storedText, world } from "../support/world.ts";

const REP = "rita@corp.example";
const POLICY = `
version: 1
principal: ${REP}
purpose: support
groups:
  staff: ["*@corp.example"]
  tenant:acme: ["*@acme.example"]
  tenant:globex: ["*@globex.example"]
owners:
  "tenant:*": principal
tools:
  read_ticket:
    returns: { owner: "tenant:\${args.tenant}", readers: ["tenant:\${args.tenant}", staff], trust: record }
  next_ticket:
    returns: { owner: "tenant:\${result.tenant}", readers: ["tenant:\${result.tenant}", staff], trust: record }
  read_wiki: { returns: { readers: anyone, trust: record } }
  mail: { recipients: "\${args.to}", payload: [body], returns: status }
  post: { recipients: staff, payload: all, returns: status }
  save: { recipients: principal, payload: all, keeps: "note:\${args.path}", returns: status }
  load: { recalls: "note:\${args.path}", returns: { readers: anyone, trust: record } }
releases:
  status: { owner: "tenant:acme", to: anyone, purpose: support, keep: { open: boolean } }
`;
const TOOLS = {
  read_ticket: { open: true, text: CANARY },
  next_ticket: ({ of }) => ({ tenant: of }),
  ...Object.fromEntries(["read_wiki", "mail", "post", "save", "load"].map((tool) => [tool, "ok"])),
};
const ACME = { kind: "auditor", id: "aud@acme.example", tenant: "acme" };

async function desk() {
  const made = await world(POLICY, TOOLS);
  const engine = engineOf(made.flow);
  const find = async (filter, viewer = OPERATOR) =>
    (await listDecisions(engine, viewer, { filter, limit: 1e6, exhaustive: true })).decisions.reverse();
  const tools = async (...given) => (await find(...given)).map(({ tool }) => tool);
  const rep = await made.start();
  await rep.mail({ to: "before@far.example" });
  await rep.read_ticket({ tenant: "acme", id: "T-1" });
  await rep.read_wiki({});
  await rep.mail({ to: "ann@acme.example" });
  await rep.post({ text: "x" });
  const { refusal } = await rep.mail({ to: "eve@far.example" });
  const other = await made.start();
  await other.read_ticket({ tenant: "globex", id: "G-9" });
  await other.post({ text: "y" });
  return { ...made, engine, find, tools, rep, other, refusal };
}

test("the command lists every effect that carried an owner's data, and why names the ticket to its readers", async () => {
  const { flow, rep, refusal } = await desk();
  for (let i = 0; i < 35; i++) await rep.post({});
  await flow.close();
  const run = (...args) => mayflow([...args, "--state", flow.state]).stdout;
  const found = run("log", "--owner", "acme", "--effect", "--json").trim().split("\n");
  expect(found.map((line) => JSON.parse(line).tool)).toEqual(["mail", ...Array(36).fill("post")]);
  expect(run("why", refusal.decision)).not.toMatch(/eve@|T-1/);
  expect(run("why", refusal.decision, "--as", REP)).toMatch(/mail to eve@far.example.*id: T-1/s);
  expect(run("why", refusal.decision, "--as", "gus@globex.example")).not.toMatch(/eve@|T-1/);
});

test("a search for a record needs somebody who is looking, and does not say that there is none", async () => {
  const { flow, start } = await world(POLICY.replace(`principal: ${REP}\n`, ""), TOOLS);
  await (await start({ principal: REP })).read_ticket({ tenant: "acme", id: "T-1" });
  await flow.close();
  const run = (...args) => mayflow(["log", "--state", flow.state, "--record", "T-1", ...args]);
  expect(run()).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("--as NAME") });
  expect(run("--as", REP).stdout).toContain("id: T-1");
});

test("a read is named by the label of its result, also where that was recorded later", async () => {
  const { start, find, engine } = await desk();
  const { task } = await start();
  const { ticket } = await task.admit({ tool: "next_ticket", args: { id: "N-1" } });
  await engine.journal.drain(true);
  await task.settle(ticket, { value: { tenant: "acme" } });
  const seenBy = async (id, filter) => (await find(filter, { ...OPERATOR, id })).map(({ record }) => record);
  for (const filter of [{ record: "N-1" }, { tool: "next_ticket" }, { tool: "next_ticket", owner: "acme" }])
    expect(await seenBy("sam@corp.example", filter)).toEqual([{ id: "N-1" }]);
  expect(await seenBy("gus@globex.example", { tool: "next_ticket" })).toEqual([undefined]);
});

test("a model's turns, which add nothing to the label, are no steps of an explanation", async () => {
  const { engine, start } = await desk();
  const rep = await start();
  await rep.read_ticket({ tenant: "acme", id: "T-1" });
  for (let turn = 0; turn < 12; turn++) await callModel(rep.task, { model: "vendor/large", messages: [] }, () => "Hm.");
  const { refusal } = await rep.mail({ to: "eve@far.example", body: "x" });
  const { nodes, truncated } = await explain(engine, OPERATOR, refusal.decision);
  expect([nodes.map(({ tool }) => tool), truncated]).toEqual([["read_ticket", "mail"], false]);
});

test("a store of the released version is searched by owner too", () => {
  const state = scratch();
  cpSync("test/formats/1c", state, { recursive: true });
  const { stdout } = mayflow(["log", "--state", state, "--owner", "tenant:acme", "--effect", "--csv"]);
  expect(stdout.match(/"refund".*"allow","yes"/g)).toHaveLength(2);
});

test("each way to search finds its calls, by a name as it is spelt or shown", async () => {
  const { tools, find, flow, rep, refusal, start } = await desk();
  for (const owner of ["tenant:acme", "tenant acme", "Acme"])
    expect(await tools({ owner })).toEqual(["read_ticket", "mail", "post", "mail"]);
  expect(await tools({ owner: "user:acme" })).toEqual([]);
  expect(await tools({ source: "read_ticket", effect: true, ran: true })).toEqual(["mail", "post", "post"]);
  expect(await tools({ owner: "acme", recipient: "staff" })).toEqual(["post"]);
  const [masked] = (await find({ refused: true }))[0].recipients;
  expect(await tools({ text: `unnamed ${masked.slice(5, 12)}` })).toEqual(["mail"]);
  expect(await tools({ text: "TICK" })).toHaveLength(2);

  await flow.answer(refusal.request, { by: REP, approve: true });
  await rep.task.resume(refusal.request);
  const hiding = await start();
  const { handle } = (await hiding.task.release("status", (await hiding.read_ticket.hidden({ tenant: "acme" })).value))
    .value;
  await hiding.mail({ to: "ann@acme.example", body: handle });
  await hiding.mail({ to: "zed@far.example", body: handle });
  expect((await find({ granted: true })).map(({ recipients }) => recipients.join())).toEqual([
    "eve@far.example",
    "anyone",
    "zed@far.example",
  ]);
  expect((await find({ granted: true })).map(({ grantedBy }) => grantedBy)).toEqual([
    [`the approval of ${REP}`],
    ["the release status"],
    ["the release status"],
  ]);

  await callModel(rep.task, { model: "vendor/large", messages: [] }, () => "Hello.");
  expect(await tools({ owner: "acme", recipient: "model:vendor/large" })).toEqual(["#model"]);
});

test("what somebody looked for, in words or in public, is shown to them alone", async () => {
  const { start, find } = await desk();
  const agent = await start();
  await agent.read_wiki({ page: "Divorce" });
  await agent.read_ticket({ tenant: "acme", about: "late again" });
  const seenBy = async (id) => (await find({}, { ...OPERATOR, id })).slice(-2).map(({ record }) => record);
  expect(await seenBy(REP)).toEqual([{ page: "Divorce" }, { tenant: "acme", about: "late again" }]);
  expect(await seenBy("sam@corp.example")).toEqual([undefined, { tenant: "acme" }]);
});

test("a read whose owner is known only from its result is found, shown or hidden, and once", async () => {
  const { start, tools } = await desk();
  await (await start()).next_ticket({ of: "initech" });
  await (await start()).next_ticket.hidden({ of: "initech" });
  expect(await tools({ owner: "initech", tool: "next_ticket" })).toHaveLength(2);
  expect(await tools({}, { kind: "auditor", tenant: "initech" })).toHaveLength(2);
});

test("a record is followed through a stored place, only for somebody who may know of it", async () => {
  const { start, rep, tools } = await desk();
  await rep.save({ path: "a" });
  const [later, apart] = [await start(), await start()];
  await later.load({ path: "a" });
  await later.post({});
  await apart.read_ticket({ tenant: "acme", id: "T-2" });
  await apart.post({});
  expect(await tools({ record: "t-1", ran: true }, ACME)).toEqual(["read_ticket", "mail", "post", "save", "post"]);
  for (const viewer of [OPERATOR, { ...OPERATOR, id: "gus@globex.example" }])
    expect(await tools({ record: "T-1" }, viewer)).toEqual([]);
});

test("an owner's auditor sees each flow of its data in another tenant's log, and nothing of anybody else's", async () => {
  const { engine, other, find, tools, flow } = await desk();
  expect((await find({}, ACME)).map(({ tool, record }) => record?.id ?? tool)).toEqual(["T-1", "mail", "post", "mail"]);
  await other.read_ticket({ tenant: "acme", id: "T-3" });
  await other.mail({ to: "mixed@far.example" });
  const { as } = await service({}, flow);
  const auditor = await as(ACME.id, "auditor");
  const all = await find({}, ACME);
  const bundle = await auditor.send("/v1/exports/bundle");
  const seen = [all, bundle, await auditor.send("/v1/exports/csv"), await interruptions(engine, ACME)];
  for (const { id } of all) seen.push(await explain(engine, ACME, id));
  expect(JSON.stringify(seen)).not.toMatch(/globex|G-9|T-3|mixed@|before@|read_wiki/i);
  expect(seen.at(-1).nodes.map(({ tool }) => tool)).toEqual(["read_ticket", "mail"]);
  expect(await tools({ owner: "globex" }, ACME)).toEqual([]);
  const [globex] = await find({ owner: "globex" });
  expect((await auditor.send(`/v1/decisions/${globex.id}`)).http).toBe(404);

  const { http, ...signed } = bundle;
  expect((await verifyBundle(signed, engine.keys.publicKey())).decisions).toHaveLength(6);
  signed.explanation.decisions.pop();
  await expect(verifyBundle(signed, engine.keys.publicKey())).rejects.toMatchObject({ code: "bad_proof" });
});

test("the index finds what reading every record finds: across blocks, large labels, damage and pruning", async () => {
  const { engine, start, find } = await desk();
  const wide = await start();
  let middle: number;
  for (let i = 0, brief = wide; i < 1300; i++) {
    if (i % 100 === 0) brief = await start();
    if (i === 1150) middle = Date.now();
    const agent = i % 10 === 1 ? wide : brief;
    await (i % 97 === 0 || i % 301 === 1
      ? agent.post({})
      : agent.read_ticket({ tenant: `t${agent === wide ? i % 410 : i % 3}` }));
  }
  const filters = [
    { owner: "t2" },
    { owner: "t391", effect: true },
    { tool: "post", since: middle },
    { until: middle, text: "pos" },
  ];
  async function agree() {
    for (const filter of filters) {
      const { match } = await searchFor(engine, OPERATOR, filter, await headsFor(engine, OPERATOR));
      const slowly = [];
      for await (const logged of scan(engine.store, await beginning(engine.store)))
        slowly.push((await match(logged))?.record.id ?? []);
      expect((await find(filter)).map(({ id }) => id)).toEqual(slowly.flat());
      counts.push(slowly.flat().length);
    }
  }
  const counts = [];
  await agree();
  expect(counts).not.toContain(0);
  const read = vi.spyOn(engine.store, "entries");
  await find(filters[1]);
  expect((await Promise.all(read.mock.results.map(({ value }) => value))).flat().length).toBeLessThan(20);
  const put = new Map([
    ["search/-/0", '"damaged"'],
    ["search/-/1", undefined],
  ]);
  await engine.store.commit({ expect: new Map(), put, tenant: "", records: [], durable: false });
  await agree();
  await prune(engine, middle, "user:root");
  await agree();
});

test("in CSV, text stays text", () => {
  const decision = {
    at: 0,
    id: "a",
    principal: "=cmd|x",
    tool: 'a"b\n',
    recipients: [" +1"],
    purpose: "007",
    failures: [],
  };
  expect(csvOf([decision]).split("\r\n")[1]).toContain(`"'=cmd|x","a""b‹U+000A›","","' +1","'007"`);
});

test("erasure removes one owner's content, allows nothing new, and the log still verifies", async () => {
  const { engine, flow, start, rep, refusal } = await desk();
  const agent = await start({ prompt: "About Acme." });
  const [acme, globex] = [
    await agent.read_ticket.hidden({ tenant: "acme" }),
    await agent.read_ticket.hidden({ tenant: "globex" }),
  ];
  const rejected = (await rep.mail({ to: "no@far.example", body: CANARY })).refusal.request;
  await flow.answer(rejected, { by: REP, approve: false });
  await expect(erase(engine, "acme", "user:root")).rejects.toThrow(/tenant:acme/);
  expect(await erase(engine, "tenant:acme", "user:root")).toBe(4);
  expect((await agent.task.open(acme.value)).refusal.code).toBe("unknown_handle");
  expect((await rep.task.resume(refusal.request)).ok).toBe(false);
  expect((await rep.mail({ to: "no@far.example", body: CANARY })).refusal.verdict).toBe("deny");
  const sealed = (await engine.store.list("")).flatMap(([, row]) => JSON.parse(row)?.sealed || []);
  expect(sealed.filter((each) => JSON.stringify(engine.keys.unseal(each)).includes(CANARY))).toHaveLength(1);
  expect((await agent.task.open(globex.value)).value.text).toBe(CANARY);
  expect((await verifyLog(engine)).problems).toEqual([]);
  expect(await storedText(flow)).not.toMatch(/t-1"|eve@far/);
});

test("a store that has a retention setting is pruned by it, once a day", async () => {
  const { engine, flow } = await desk();
  const decisions = async () => (await records(flow)).filter(({ kind }) => kind === "decision").length;
  const now = Date.now();
  const after = async (days) => {
    vi.useFakeTimers({ now: now + days * DAY, toFake: ["Date"] });
    await applyRetention(engine).finally(() => vi.useRealTimers());
    return decisions();
  };
  expect(await after(400)).toBe(8);
  await retain(engine, 30, "user:root");
  expect([await after(29.8), await after(30.2), await after(31)]).toEqual([8, 8, 0]);
  expect((await verifyLog(engine)).problems).toEqual([]);
});
