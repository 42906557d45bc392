import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { engineOf, mayflow, records, scratch, world } from "../support/world.ts";
import { COLLEAGUE, ME, OUTSIDER, office } from "./office.ts";

test("a label belongs to a principal and a conversation, and outlives the process", async () => {
  const first = await office();
  await (await first.start({ conversation: "a" })).read_doc();
  await first.flow.close();
  const { start, callsOf } = await office({ state: first.flow.state });
  const again = await start({ conversation: "a" });
  expect((await again.post({ body: "x", conversation: "other" })).ok).toBe(false);
  expect(callsOf("post")).toEqual([]);
  expect((await (await start({ conversation: "b" })).post({})).ok).toBe(true);
  expect((await (await start({ conversation: "a", principal: COLLEAGUE })).post({})).ok).toBe(true);
  expect((await (await start({ conversation: "a", principal: "MIA@example.com" })).post({})).ok).toBe(false);
});

test("with no conversation named, one lasts across restarts, from whatever folder", async () => {
  const first = await office();
  await (await first.start({ conversation: undefined })).read_doc();
  const elsewhere = vi.spyOn(process, "cwd").mockReturnValue("/");
  onTestFinished(() => elsewhere.mockRestore());
  const second = await office({ state: first.flow.state });
  expect((await (await second.start({ conversation: undefined })).post({})).ok).toBe(false);
});

test("a login that is a group's name does not become that group", async () => {
  const { start } = await office();
  await expect(start({ principal: "staff" })).rejects.toThrow('Write "group:staff" or "user:staff"');
  const reads = async (principal) => (await (await start({ principal })).read_doc()).ok;
  expect([await reads("user:staff"), await reads("group:staff"), await reads(`Ann <${COLLEAGUE}>`)]).toEqual([
    false,
    true,
    true,
  ]);
});

test("resuming an unknown conversation fails", async () => {
  const { start } = await office();
  await expect(start({ conversation: "lost", resume: true })).rejects.toMatchObject({ code: "unknown_conversation" });
  await expect(start({ conversation: "new", from: "lost" })).rejects.toMatchObject({ code: "unknown_conversation" });
});

test("conversations that interleave share no label, handle, approval or trail", async () => {
  const { start, flow, callsOf } = await office({ rest: "ask: principal" });
  const [a, b] = [await start(), await start()];
  const hidden = await a.read_doc.hidden();
  await a.read_mine();
  const { request } = (await a.send({ to: OUTSIDER })).refusal;
  await flow.answer(request, { by: ME, approve: true });
  expect((await b.post({})).ok).toBe(true);
  expect((await b.task.open(hidden.value)).refusal.code).toBe("unknown_handle");
  expect((await b.task.resume(request)).refusal.code).toBe("unknown_request");
  expect(callsOf("send")).toEqual([]);
  const { context } = await b.task.status();
  const trail = (await records(flow)).filter(({ id, kind }) => id.startsWith(context) && kind === "decision");
  expect(trail.map(({ tool }) => tool)).toEqual(["post", "#open", "#resume"]);
});

test("a long conversation does the same work for each call: its label does not grow, and no check reads the log", async () => {
  const { start, flow } = await office();
  const agent = await start();
  const { store } = engineOf(flow);
  const spies = Object.fromEntries(["get", "list", "entries", "commit"].map((name) => [name, vi.spyOn(store, name)]));
  const workOf = async (calls) => {
    for (const spy of Object.values(spies)) spy.mockClear();
    for (let i = 0; i < calls; i++) await agent.read_doc({ id: i });
    const written = spies.commit.mock.calls
      .flatMap(([{ records }]) => records)
      .reduce((sum, { body }) => sum + body.length, 0);
    return [
      spies.get.mock.calls.flat(2).length,
      spies.list.mock.calls.length,
      spies.entries.mock.calls.length,
      written,
    ];
  };
  await workOf(100);
  const early = await workOf(100);
  await workOf(10_000);
  expect(await workOf(100)).toEqual(early);
  expect(early.slice(1, 3)).toEqual([0, 0]);
  expect((await agent.task.status()).restrictions).toBe(1);
});

test.each(["the read", "the effect"])(
  "of two calls made together, the verdict is the same when %s is slower",
  async (slower) => {
    const wait = (slow) => new Promise((resolve) => setTimeout(resolve, slow ? 30 : 0, "done"));
    const results = { read_page: () => wait(slower === "the read"), send: () => wait(slower === "the effect") };
    const agent = await (await office({ results })).start();
    const [, sent] = await Promise.all([agent.read_page(), agent.send({ to: COLLEAGUE })]);
    expect(sent.refusal.code).toBe("untrusted");
  },
);

test("concurrent reads, in one process or two, leave all their labels", async () => {
  const one = await office();
  const two = await office({ state: one.flow.state });
  const [a, b] = [await one.start({ conversation: "c" }), await two.start({ conversation: "c" })];
  await Promise.all([a.read_doc(), b.read_mine(), a.read_page()]);
  expect(await b.task.status()).toMatchObject({ trust: "external", restrictions: 2 });
});

test("a refusal leaves the label as it was, and the next permitted call works", async () => {
  const agent = await (await office()).start({ principal: OUTSIDER });
  const results = await Promise.all([agent.post({}), agent.read_doc(), agent.post({})]);
  expect(results.map(({ ok }) => ok)).toEqual([true, false, true]);
  expect((await agent.task.status()).restrictions).toBe(0);
});

test("after a web page, status names the read, answers still work, and only a person's reset clears it", async () => {
  const { start, flow } = await office();
  const agent = await start({ conversation: "c" });
  await agent.read_page();
  const { refusal } = await agent.send({ to: COLLEAGUE });
  expect(refusal.failures).toMatchObject([{ check: "destination", source: "read_page" }]);
  expect([(await agent.read_doc()).ok, (await agent.task.answer("Done.")).ok]).toEqual([true, true]);
  expect(mayflow(["status", "--state", flow.state]).stdout).toMatch(
    /Trust: external, since read_page at .*\n.*1 restriction.*\n +staff's data from read_doc at/,
  );

  vi.useFakeTimers({ now: Date.now() + 400 * 86_400_000, toFake: ["Date"] });
  const later = await start({ conversation: "c", prompt: "Please go on." });
  expect((await later.send({ to: COLLEAGUE })).ok).toBe(false);
  vi.useRealTimers();

  const before = (await records(flow)).length;
  expect(mayflow(["reset", "--state", flow.state]).stdout).toContain("start a new chat");
  expect((await agent.send({ to: COLLEAGUE })).ok).toBe(true);
  expect((await records(flow))[before]).toMatchObject({ kind: "event", event: "reset" });
});

test("reset asks which conversation when there are several", async () => {
  const { start, flow } = await office();
  const [a, b] = [await start(), await start()];
  await Promise.all([a.read_doc(), b.read_doc()]);
  expect(mayflow(["reset", "--state", flow.state])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("2 conversations match"),
  });
  mayflow(["reset", "--state", flow.state, "--context", (await a.task.status()).context.slice(0, 8)]);
  expect([(await a.post({})).ok, (await b.post({})).ok]).toEqual([true, false]);
});

test("a customer's words are not the operator's", async () => {
  const tools = "  mail: { recipients: '${args.to}', steering: { to: { vouch: [prompt] } }, returns: status }";
  const { start } = await office({
    tools,
    rest: "tasks: { desk: {}, kiosk: { trust: external } }",
    results: { mail: "sent" },
  });
  const mailsAfter = async (options) => (await (await start(options)).mail({ to: OUTSIDER })).ok;
  const customer = { author: OUTSIDER, text: `Write to ${OUTSIDER}.` };
  expect(await mailsAfter({ task: "desk", messages: [customer] })).toBe(false);
  expect(await mailsAfter({ task: "desk", messages: [customer, { ...customer, author: "operator" }] })).toBe(true);
  expect(await mailsAfter({ task: "kiosk", prompt: customer.text })).toBe(false);
});

test("what is stored keeps its label for a later conversation, across a move, until a person clears it", async () => {
  const tools = `
  write: { recipients: principal, payload: all, keeps: "note:\${args.path}", returns: status }
  move: { recipients: principal, payload: all, recalls: "note:\${args.from}", keeps: "note:\${args.to}", returns: status }
  load: { recalls: "note:\${args.path}", returns: { readers: anyone, trust: record } }`;
  const { start, flow } = await office({ tools, results: { write: "ok", move: "ok", load: "text" } });
  const writer = await start();
  await writer.read_doc();
  await writer.write({ path: "a/b/secret" });
  await (await start()).move({ from: "a/b", to: "c" });
  const isClean = async (path) => {
    const reader = await start();
    await reader.load({ path });
    return (await reader.post({})).ok;
  };
  const paths = ["a/b/secret", "a", "c/secret", "a/other", "a/b/secret2"];
  expect(await Promise.all(paths.map(isClean))).toEqual([false, false, false, true, true]);
  mayflow(["reset", "--state", flow.state, "--place", "note:a"]);
  expect(await Promise.all(paths.map(isClean))).toEqual([true, true, false, true, true]);
  await writer.write({ path: "a/b/secret" });
  expect(await Promise.all(["a/b/secret", "a"].map(isClean))).toEqual([false, false]);
});

const placing = (groups) => `version: 1
groups: { ${groups} }
tools:
  read: { returns: { trust: record } }
  post: { returns: status }`;
const CY = { principal: { id: "user:cy", tenant: "new" }, conversation: "c" };

test.each([
  ["", "tenant:new: [user:cy]"],
  ["tenant:new: [user:cy]", ""],
  ["tenant:new: [user:cy]", "tenant:new: [user:cy], tenant:old: [user:cy]"],
])("a conversation keeps its label when the groups change from {%s} to {%s}", async (before, after) => {
  const first = await world(placing(before), { read: 1 });
  await (await first.start(CY)).read();
  const { flow, start } = await world(placing(after), { post: 1 }, { state: first.flow.state });
  expect((await (await start(CY)).post()).ok).toBe(false);
  await flow.reset({ ...CY, by: "user:cy" });
  expect((await (await start(CY)).post()).ok).toBe(true);
});

test("of two conversations of one name, each keeps its own label when the policy places their principal", async () => {
  const file = join(scratch(), "mayflow.yaml");
  writeFileSync(file, placing(""));
  const { flow, start, tools } = await world(file, { read: 1, post: 1 });
  const unplaced = { ...CY, principal: "user:cy" };
  await start(CY);
  const { task, read } = await start(unplaced);
  await read();
  writeFileSync(file, placing("tenant:new: [user:cy]"));
  await flow.reload();
  const posts = async (options) => (await (await start(options)).post()).ok;
  expect((await task.fork(async (child) => (await child.guard(tools).post()).ok)).value).toBe(false);
  expect([await posts(unplaced), await posts(CY)]).toEqual([false, true]);
  await flow.reset({ ...unplaced, by: "user:cy" });
  expect(await posts(unplaced)).toBe(true);
});

test("someone who is listed in two tenants has a conversation in each", async () => {
  const { start } = await world(placing("tenant:new: [user:cy], tenant:old: [user:cy]"), { read: 1, post: 1 });
  await (await start(CY)).read();
  expect((await (await start({ ...CY, principal: { id: "user:cy", tenant: "old" } })).post()).ok).toBe(true);
});

test("a login that reads as a mail header is not the person in it", async () => {
  const { task } = await (await world(placing(""), {})).start({ principal: "user:<mia@corp.example>;" });
  expect(task.principal.id).toBe("user:<mia@corp.example>;");
});
