import { expect, test } from "vitest";
import { explain, listDecisions, OPERATOR } from "../../src/audit/queries.ts";
import { tighten } from "../../src/audit/tighten.ts";
import { verifyLog } from "../../src/audit/verify.ts";
import { mayflow } from "../support/world.ts";
import { COLLEAGUE, company, POLICY, STRANGER } from "./fixture.ts";

const OPS_ONLY = { readers: ["ops"] };
const mayLeave = async (agent, body = "text") => (await agent.send({ to: STRANGER, body })).ok;

test("a source that was labelled public is tightened wherever its data is, and nowhere else", async () => {
  const { engine, start, flow, callsOf } = await company();
  const [reader, holder, bystander, appender, forgetful, parent] = await Promise.all(
    [1, 2, 3, 4, 5, 6].map(() => start()),
  );
  await reader.read_wiki({});
  await reader.save({ path: "team/wiki" });
  await appender.save({ path: "team/wiki" });
  await appender.save({ path: "own" });
  const second = await start();
  await second.load({ path: "team" });
  await second.save({ path: "copy" });
  const handle = (await holder.read_wiki.hidden({})).value;
  const derived = (await holder.task.derive([handle], (text) => text.toUpperCase())).value;
  const forked = await start({ from: reader.task.conversation });
  await parent.task.fork(async (child) => (await child.call({ tool: "read_wiki" }, () => "text")).value);
  await forgetful.read_wiki({});
  await flow.reset({ conversation: forgetful.task.conversation, by: "mia@corp.example" });

  await tighten(engine, "read_wiki", OPS_ONLY, "user:root");

  const loader = async (path) => {
    const agent = await start();
    await agent.load({ path });
    return agent;
  };
  for (const agent of [reader, second, forked, parent, await loader("team/wiki"), await loader("copy")])
    expect(await mayLeave(agent)).toBe(false);
  for (const each of [handle, derived]) expect(await mayLeave(holder, each)).toBe(false);
  expect(callsOf("send")).toEqual([]);
  for (const agent of [holder, bystander, appender, forgetful, await loader("own")])
    expect(await mayLeave(agent)).toBe(true);
  expect((await reader.send({ to: COLLEAGUE })).ok).toBe(true);

  const { decision } = (await reader.send({ to: STRANGER })).refusal;
  expect((await explain(engine, OPERATOR, decision)).story.join("\n")).toMatch(/read_wiki, tightened by root/);
  const { id } = (await explain(engine, OPERATOR, decision)).nodes.find(({ title }) => title.includes("tightened"));
  await expect(explain(engine, OPERATOR, id)).rejects.toThrow(/a "tighten" by root/);
  await expect(explain(engine, { kind: "auditor", tenant: "acme" }, id)).rejects.toThrow(/no such decision/);
  expect((await verifyLog(engine)).problems).toEqual([]);
  expect(await tighten(engine, "read_wiki", OPS_ONLY, "user:root")).toMatchObject({ values: 0, places: 0 });
});

test("one read can be tightened by its id", async () => {
  const { engine, start } = await company();
  const [first, second] = [await start(), await start()];
  await first.read_wiki({});
  const [{ id }] = (await listDecisions(engine, OPERATOR)).decisions;
  await second.read_wiki({});
  await tighten(engine, id, OPS_ONLY, "user:root");
  expect([await mayLeave(first), await mayLeave(second)]).toEqual([false, true]);
});

test("a field that is no longer trusted no longer vouches", async () => {
  const { engine, start, callsOf } = await company();
  const agent = await start();
  await agent.list_payees({});
  await agent.read_page({});
  expect((await agent.pay({ account: "GB1" })).ok).toBe(true);
  await tighten(engine, "list_payees", { trust: "external" }, "user:root");
  expect((await agent.pay({ account: "GB1" })).ok).toBe(false);
  expect(callsOf("pay")).toHaveLength(1);
});

test("an open request no longer shows the data to an approver who may not read it", async () => {
  const confirmed = "tools:\n  post: { recipients: principal, payload: all, confirm: { by: ops }, returns: status }";
  const { engine, start, flow } = await company(POLICY.replace("tools:", confirmed));
  const [reader, holder, bystander] = [await start(), await start(), await start()];
  const post = async ({ task }, text) => (await task.admit({ tool: "post", args: { text } })).refusal.request;
  await post(reader, (await reader.read_wiki({})).value);
  await post(holder, (await holder.read_wiki.hidden({})).value);
  const unrelated = await post(bystander, "hello");
  expect(await flow.requests(COLLEAGUE)).toHaveLength(3);
  expect(await tighten(engine, "read_wiki", { readers: ["principal"] }, "user:root")).toMatchObject({ requests: 2 });
  expect((await flow.requests(COLLEAGUE)).map(({ id }) => id)).toEqual([unrelated]);
  expect(await flow.requests("mia@corp.example")).toHaveLength(3);
});

test("a trace says that the log has been pruned, and does not take the source for a typo", async () => {
  const { start, state } = await company();
  await (await start()).read_incident({});
  mayflow(["audit", "prune", "--before", "0s", "--state", state]);
  const { stderr } = mayflow(["log", "--from", "read_incident", "--state", state]);
  expect(stderr).toMatch(/^The log has been pruned.*\nThe log has no read of "read_incident"\.\n$/);
});

test("a mistyped source or group changes nothing", async () => {
  const { engine, start } = await company();
  const agent = await start();
  await agent.read_wiki({});
  await expect(tighten(engine, "read_wik", OPS_ONLY, "user:root")).rejects.toThrow(/Did you mean "read_wiki"/);
  await expect(tighten(engine, "read_wiki", { readers: ["opps"] }, "user:root")).rejects.toThrow(/no group "opps"/);
  await expect(tighten(engine, "read_wiki", { owner: "group:opps" }, "user:root")).rejects.toThrow(/no group "opps"/);
  expect(await mayLeave(agent)).toBe(true);
});

test("the commands say where the data went, and bind an agent that is running", async () => {
  const { state, start } = await company();
  const agent = await start();
  await agent.send({ to: "early@a.example" });
  await agent.read_wiki({});
  await agent.send({ to: "late@a.example" });
  const { stdout } = mayflow(["log", "--from", "read_wiki", "--state", state]);
  expect(stdout).toMatch(/^[^\n]*send -> late@a.example\nReads of it: 1\./);
  expect(mayflow(["audit", "tighten", "read_wiki", "--readers", "ops", "--state", state]).stdout).toMatch(
    /contexts 1,/,
  );
  expect(await mayLeave(agent)).toBe(false);
});
