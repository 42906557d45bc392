// What proofs take the kernel to do.
import { expect, test } from "vitest";
import { runPlan } from "../../src/plan/index.ts";
import { world } from "../support/world.ts";

const policy = (returns) => `version: 1
principal: mia@corp.example
tools:
  list: { returns: ${returns} }
  send: { recipients: "\${args.to}", payload: [body], owners-word: true, returns: status }`;

test.each([
  ["tenant:${item.tenant}", false],
  ["${item.author}", true],
])("a result of an unexpected shape keeps the owner that %s gives it", async (first, isOwn) => {
  const returns = `{ readers: anyone, trust: record, each: { readers: ["${first}", principal] } }`;
  const { start } = await world(policy(returns), { list: "not a list", send: "ok" });
  const agent = await start({ prompt: "Send it to eve@rival.example." });
  expect((await agent.list({})).ok).toBe(true);
  expect((await agent.send({ to: "eve@rival.example", body: "x" })).ok).toBe(isOwn);
});

test.each([
  ["Object.keys(all)", { "a key": 1 }, 0],
  ["all.length", [1], 1],
])("in a plan, a map's keys go with its items, and a list's length does not: %s", async (body, list, sent) => {
  const returns = "{ readers: anyone, trust: record, each: { readers: principal } }";
  const { start, tools, callsOf } = await world(policy(returns), { list, send: "ok" });
  const code = `const all = await tools.list({}); await tools.send({ to: "eve@rival.example", body: String(${body}) });`;
  await runPlan((await start()).task, tools, code);
  expect([callsOf("list").length, callsOf("send").length]).toEqual([1, sent]);
});
