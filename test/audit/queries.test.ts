import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { explain, interruptions, listDecisions, newDecisions, OPERATOR } from "../../src/audit/queries.ts";
import { parseTime } from "../../src/audit/time.ts";
import { CANARY, CLI, mayflow, records } from "../support/world.ts";
import { busyDay, COLLEAGUE, CUSTOMER, company, STRANGER } from "./fixture.ts";

async function day() {
  const made = await company();
  const list = async (filter, viewer = OPERATOR) => (await listDecisions(made.engine, viewer, { filter })).decisions;
  return { ...made, ...(await busyDay(made)), list };
}

const steps = ({ nodes }) => nodes.map(({ role, tool }) => `${role} ${tool}`);

test("pages give every decision once, the newest first, across tenants", async () => {
  const { engine, flow } = await day();
  const found = [];
  let cursor: string | undefined;
  do {
    const page = await listDecisions(engine, OPERATOR, { limit: 3, cursor });
    found.push(...page.decisions);
    cursor = page.older;
  } while (cursor);
  const all = (await records(flow)).filter(({ kind }) => kind === "decision");
  expect(found.map(({ id }) => id).sort()).toEqual(all.map(({ id }) => id).sort());
  expect(found.map(({ at }) => at)).toEqual(all.map(({ at }) => at).sort((a, b) => b - a));
  await expect(listDecisions(engine, OPERATOR, { cursor: "x" })).rejects.toMatchObject({ code: "bad_cursor" });
});

test("following gives each new decision once, also of a new tenant", async () => {
  const { engine, start } = await company();
  const { latest } = await listDecisions(engine, OPERATOR);
  await (await start()).read_wiki({});
  await (await start({ principal: CUSTOMER })).read_page({});
  const page = await newDecisions(engine, OPERATOR, { cursor: latest });
  expect(page.decisions.map(({ tool }) => tool)).toEqual(["read_wiki", "read_page"]);
  expect((await newDecisions(engine, OPERATOR, { cursor: page.latest })).decisions).toEqual([]);
});

test("filters find a message however it was copied, and a recipient that was refused", async () => {
  const { list, denied } = await day();
  expect(await list({ message: `It was ${CANARY}.\r\nSorry.\r\n` })).toMatchObject([{ recipients: [COLLEAGUE] }]);
  expect(await list({ message: "It was" })).toEqual([]);
  expect(await list({ recipient: "Eve@evil.example" })).toMatchObject([{ id: denied }]);
  expect(await list({ verdict: "ask" })).toHaveLength(1);
  expect(await list({ tenant: "acme", tool: "read_page" })).toHaveLength(2);
  expect(await list({ since: Date.now() + 1 })).toEqual([]);
});

test("each viewer sees only what they may, with any cursor", async () => {
  const { engine, list, denied } = await day();
  const principals = async (viewer, filter = {}) => [
    ...new Set((await list(filter, viewer)).map((each) => each.principal)),
  ];
  const [auditor, ann] = [
    { kind: "auditor", tenant: "acme" },
    { kind: "person", id: CUSTOMER, tenant: "acme" },
  ];
  expect(await principals(auditor)).toEqual(["bob@acme.example", CUSTOMER]);
  expect(await principals(auditor, { tenant: "globex" })).toEqual([]);
  expect(await principals({ kind: "auditor" })).toEqual(["mia@corp.example"]);
  expect(await principals(ann)).toEqual([CUSTOMER]);
  const { older } = await listDecisions(engine, OPERATOR, { limit: 1 });
  const { decisions } = await listDecisions(engine, ann, { cursor: older });
  expect(decisions.map(({ principal }) => principal)).toEqual([CUSTOMER, CUSTOMER]);
  const [bobs] = await list({ principal: "bob@acme.example" });
  for (const id of [denied, bobs.id, "none"])
    await expect(explain(engine, ann, id)).rejects.toMatchObject({ code: "unknown_decision" });
  expect((await explain(engine, auditor, bobs.id)).decision.id).toBe(bobs.id);
  await expect(list({ message: "a guess" }, auditor)).rejects.toMatchObject({ code: "forbidden" });
  expect((await interruptions(engine, ann)).rules).toMatchObject([{ tool: "read_incident", denials: 1 }]);
});

test("no view holds content, or the name of a recipient that was refused", async () => {
  const { engine, list } = await day();
  const views = await Promise.all((await list()).map(({ id }) => explain(engine, OPERATOR, id)));
  expect(JSON.stringify(views)).not.toMatch(new RegExp(`${CANARY}|evil|Back in`));
});

test("an auditor is not shown the name that a model made up for a tool or its server", async () => {
  const { engine, start } = await company();
  const { refusal } = await (await start()).task.admit({ tool: CANARY, server: CANARY });
  const seenBy = async (viewer) =>
    JSON.stringify([
      await listDecisions(engine, viewer),
      await explain(engine, viewer, refusal.decision),
      await interruptions(engine, viewer),
    ]);
  expect(await seenBy({ kind: "auditor" })).not.toContain(CANARY);
  expect(await seenBy(OPERATOR)).toContain(CANARY);
  const guess = { filter: { recipient: `server:${CANARY}` } };
  expect((await listDecisions(engine, { kind: "auditor" }, guess)).decisions).toEqual([]);
});

test("a lineage leads from the source through the release and the derivation to the sink", async () => {
  const { engine, list } = await day();
  const [sent] = await list({ recipient: CUSTOMER });
  const graph = await explain(engine, OPERATOR, sent.id);
  expect(steps(graph)).toEqual(["source read_incident", "release #release:status", "derivation #derive", "sink send"]);
  expect(graph.edges).toHaveLength(3);
  expect(graph.nodes[1].receipt).toMatchObject({ owners: ["group:ops"], to: ["tenant:*"], purpose: "support" });
});

test("a refusal blames the read behind it, however long ago, and an approval names who gave it", async () => {
  const { engine, start, list } = await day();
  const [approved] = await list({ tool: "send" });
  expect((await explain(engine, OPERATOR, approved.id)).story.join("\n")).toMatch(/mia@corp.example approved request/);
  const agent = await start();
  await agent.read_page({});
  await agent.read_incident({});
  for (let i = 0; i < 120; i++) await agent.read_wiki({});
  const { refusal } = await agent.send({ to: COLLEAGUE });
  const { nodes } = await explain(engine, OPERATOR, refusal.decision);
  expect(nodes.map(({ tool, blamed }) => [tool, blamed])).toEqual([
    ["read_page", true],
    ["read_incident", undefined],
    ["send", undefined],
  ]);
});

test("a lineage crosses a stored place, but shows nothing of another tenant's part in it", async () => {
  const { engine, start } = await company();
  const writer = await start({ principal: "gus@globex.example" });
  await writer.read_page({});
  await writer.save({ path: "a" });
  const reader = await start({ principal: CUSTOMER });
  await reader.load({ path: "a" });
  const { decision } = (await reader.send({ to: STRANGER })).refusal;
  expect(steps(await explain(engine, OPERATOR, decision))).toEqual([
    "source read_page",
    "derivation save",
    "derivation load",
    "sink send",
  ]);
  const graph = await explain(engine, { kind: "auditor", tenant: "acme" }, decision);
  expect(steps(graph)).toEqual(["unseen ", "derivation load", "sink send"]);
  expect(JSON.stringify(graph)).not.toMatch(new RegExp(`globex|${(await writer.task.status()).context}`));
});

test("rules are ranked by how many calls they interrupt", async () => {
  const { rules } = await interruptions((await day()).engine, OPERATOR);
  expect(rules[0]).toMatchObject({ tool: "read_incident", code: "unreadable_result", denials: 3, asks: 0 });
  expect(rules).toContainEqual(expect.objectContaining({ tool: "send", source: "read_page", asks: 1 }));
});

test("a time that could be read two ways is refused", () => {
  expect(parseTime("2h", 1e7)).toBe(1e7 - 7_200_000);
  expect(parseTime("2027-01-31T09:00+01:00")).toBe(Date.UTC(2027, 0, 31, 8));
  for (const text of ["01/02/2027", "2027-02-30", "2027-01-31T09:00", "5"])
    expect(() => parseTime(text)).toThrow(/no time/);
});

test("why tells of the latest refusal, and log follows, with hostile names made visible", async () => {
  const { state, start } = await company();
  const agent = await start({ principal: "user:\u001b[2Jmia" });
  await agent.read_page({});
  await agent.send({ to: STRANGER });
  const { stdout } = mayflow(["why", "--state", state]);
  expect(stdout).toMatch(/^A call of send to an unnamed person .* needed approval.*1\. Read read_page/s);
  const child = spawn(process.execPath, [CLI, "log", "--follow", "--state", state]);
  onTestFinished(() => void child.kill());
  let printed = "";
  child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await once(child.stdout, "data");
  await agent.read_wiki({});
  await vi.waitFor(() => expect(printed).toMatch(/read_page\n.* ask .*\n.*read_wiki\n$/), 30_000);
  expect(stdout + printed).not.toContain("\u001b");
});

test.each(["effect", "ran", "refused", "granted"])("%s: false finds what true does not", async (flag) => {
  const { list } = await day();
  const ids = async (filter) => (await list(filter)).map(({ id }) => id);
  const [all, some] = [await ids({}), await ids({ [flag]: true })];
  expect(some).not.toEqual([]);
  expect(await ids({ [flag]: false })).toEqual(all.filter((id) => !some.includes(id)));
});
