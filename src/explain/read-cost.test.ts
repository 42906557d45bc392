import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { world } from "../../test/support/world.ts";
import { agentTools, describeTool } from "../api/agent-tools.ts";

const POLICY = `
version: 1
principal: mia@corp.example
purpose: work
task: all
tasks: { all: {}, reading: { tools: [packet, page] } }
groups: { staff: ["*@corp.example", legal], legal: [mia@corp.example], board: ["*@board.example"] }
servers: { crm: { cleared: [staff] } }
tools:
  clock: { returns: { readers: anyone, trust: record } }
  prices: { returns: { readers: staff, trust: record } }
  packet: { returns: { readers: legal, trust: record } }
  page: { returns: { readers: anyone, trust: external } }
  cases: { returns: { each: { readers: ["tenant:\${item.tenant}", staff], trust: record, fields: { text: { trust: external, hide: true } } } } }
  people: { returns: { readers: legal, trust: record, hide: true } }
  notice: { recipients: staff, payload: [text], returns: status }
  mail: { recipients: "\${args.to}", payload: [text], returns: status }
  wipe: { effect: irreversible, recipients: legal, returns: status }
releases:
  scores: { owner: legal, from: [people], to: board, purpose: work, keep: [ref, score] }
`;

const made = () => world(POLICY, { packet: "", page: "", prices: "", notice: "", mail: "", wipe: "" });

test("each read says what it rules out and the way round, and the others say nothing", async () => {
  const { task } = await (await made()).start();
  const line = (name, offered) => describeTool(task, { name }, offered);
  expect([line("clock"), line("mail"), line("unlisted")]).toEqual([undefined, undefined, undefined]);
  expect(describeTool(task, { name: "prices", description: "Prices." })).toBe(
    "Prices.\n\nmayflow: after this call, the whole conversation can send only to staff. Do unrelated work first.",
  );
  expect(line("packet", { fork: true })).toContain(
    "only to legal (so not notice or crm's tools). Do unrelated work first, or call this inside mayflow_fork.",
  );
  expect(line("page", { plans: true })).toContain(
    "cannot use mail or wipe. Do unrelated work first, or call this inside run_plan.",
  );
  expect(line("cases")).toContain("only to its tenant and staff (so not crm's tools). Do");
  expect(line("people")).toMatch(/gives a handle.*only legal.*mayflow_release with "scores"/);
  expect(agentTools(task).at(-1).description).toContain('scores: only "ref", "score" from people, for board.');
});

test.each(["prices", "packet", "page"])("after %s, just the tools that its line names are refused", async (read) => {
  const agent = await (await made()).start();
  const line = describeTool(agent.task, { name: read });
  await agent[read]({});
  for (const [tool, args] of Object.entries({ notice: { text: "Hi" }, mail: { to: "mia@corp.example" }, wipe: {} }))
    expect((await agent[tool](args)).ok, tool).toBe(!line.includes(tool));
});

test("a line is the same for every user and after every read, and speaks only of the task's tools", async () => {
  const { start } = await made();
  const [mia, other] = [await start(), await start({ principal: "sam@corp.example" })];
  await mia.page({});
  expect(describeTool(mia.task, { name: "packet" })).toBe(describeTool(other.task, { name: "packet" }));
  expect(describeTool((await start({ task: "reading" })).task, { name: "page" })).toBeUndefined();
});

test("an explanation takes nothing from the kernel but the types that callers meet", () => {
  const files = readdirSync("src/explain").filter((name) => !name.endsWith(".test.ts"));
  const imports = files.flatMap(
    (name) => readFileSync(`src/explain/${name}`, "utf8").match(/^import[^;]*\/(?:kernel|store|api)\/.*/gm) ?? [],
  );
  expect(imports.filter((line) => !/^import type .*kernel\/types\.ts/.test(line))).toEqual([]);
});
