// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the policy's own expressions
import fc from "fast-check";
import { expect, test } from "vitest";
import { makeBundle } from "../../src/audit/bundle.ts";
import { beginning, questionOf, scan } from "../../src/audit/log.ts";
import { verifyBundle } from "../../src/audit/proofs.ts";
import { prune } from "../../src/audit/prune.ts";
import { explain, listDecisions, OPERATOR } from "../../src/audit/queries.ts";
import { Spread } from "../../src/audit/spread.ts";
import { Spreads } from "../../src/audit/spreads.ts";
import { tighten } from "../../src/audit/tighten.ts";
import { verifyLog } from "../../src/audit/verify.ts";
import { runPlan } from "../../src/plan/index.ts";
import { emptyDatabase, KEY, POSTGRES, sql } from "../service/postgres.ts";
import { busyDay, COLLEAGUE, CUSTOMER, company, POLICY, STRANGER } from "./fixture.ts";

const RICH = POLICY.replace(
  "groups:",
  "resolvers: { directory: {} }\ngroups:\n  all@corp.example: { resolver: directory }",
).replace(
  "tools:",
  `owners: { "tenant:*": ops }
servers:
  chat:
    cleared: [ops]
    tools:
      post: { recipients: "\${args.to}", owners-word: true, steering: { to: { vouch: [prompt] } }, limit: { max: 2, per: conversation }, returns: status }
tools:
  read_mail: { returns: { readers: ["\${args.to}", principal], trust: external } }
  read_file: { returns: { readers: "\${args.to}", purposes: [support] } }
  forward: { recipients: "\${args.to}", reads: { readers: "tenant:\${args.body}" }, returns: status }`,
);

const TOOLS = [
  "read_incident",
  "read_page",
  "read_mail",
  "read_file",
  "forward",
  "post",
  "send",
  "save",
  "load",
  "unlisted",
];
const step = fc.record({
  tool: fc.constantFrom(...TOOLS),
  to: fc.constantFrom("mia@corp.example", COLLEAGUE, CUSTOMER, STRANGER, "all@corp.example", "not an address@"),
  way: fc.constantFrom("plain", "plain", "hide", "handle", "fork", "approve"),
});

test("whatever an agent does, each record decides as it did and can be explained", async () => {
  const resolvers = { directory: (keys) => keys.map(() => [COLLEAGUE, "mia@corp.example"]) };
  const { flow, engine, start } = await company(RICH, { resolvers });
  for (const steps of fc.sample(fc.array(step, { minLength: 4, maxLength: 8 }), { seed: 1, numRuns: 30 })) {
    const { task } = await start({ prompt: `Write to ${STRANGER}.` });
    let handle = "text";
    for (const { tool, to, way } of steps) {
      const call = { tool, args: { to, path: "a/b", body: way === "handle" ? handle : "acme" }, hide: way === "hide" };
      const result = await (way === "fork"
        ? task.fork((child) => child.call(call, () => "x"))
        : task.call(call, () => "x"));
      if (result.ok) handle = result.hidden[0]?.handle ?? handle;
      else if (way === "approve" && result.refusal.request) {
        await flow.answer(result.refusal.request, { by: "mia@corp.example", approve: true, always: true });
        await task.admit({ resume: result.refusal.request });
      }
    }
  }
  const { decisions } = await listDecisions(engine, OPERATOR, { limit: 1000 });
  expect(new Set(decisions.map(({ verdict }) => verdict)).size).toBe(3);
  expect((await verifyLog(engine)).problems).toEqual([]);
  for (const { id } of decisions.filter(({ effect }) => effect))
    expect((await explain(engine, OPERATOR, id)).nodes.filter(({ role }) => role === "unseen")).toEqual([]);

  // Following all the sources at once finds what following each alone does.
  const [together, alone] = [new Spreads(TOOLS), TOOLS.map((tool) => new Spread(tool))];
  for await (const { record } of scan(engine.store, await beginning(engine.store))) {
    const question = record.kind === "decision" ? await questionOf(engine.labels, record) : undefined;
    const carried = alone.filter((spread) => spread.take(record, question));
    const sources = (found) => found.map(({ source }) => source).sort();
    expect(sources(together.take(record, question))).toEqual(sources(carried));
  }
});

test("a plan's call is traced to its read, and tightening stops a paused plan that holds the old label", async () => {
  const { flow, engine, start, tools, callsOf } = await company(
    POLICY.replace("payload: [body]", "payload: [body], confirm: principal"),
  );
  const { task } = await start();
  const code = `await tools.read_page({}); await tools.send({ to: "${STRANGER}", body: await tools.read_wiki({}) });`;
  const { plan, refusal } = await runPlan(task, tools, code);
  await flow.answer(refusal.request, { by: "mia@corp.example", approve: true });
  expect(await tighten(engine, "read_wiki", { readers: ["ops"] }, "user:root")).toMatchObject({ plans: 1 });
  expect((await runPlan(task, tools, { resume: plan })).status).toBe("failed");
  expect(callsOf("send")).toEqual([]);

  const other = (await start()).task;
  const denied = await runPlan(
    other,
    tools,
    `await tools.send({ to: "${STRANGER}", body: await tools.read_incident({}) });`,
  );
  const { nodes } = await explain(engine, OPERATOR, denied.refusal.decision);
  expect(nodes).toMatchObject([{ tool: "read_incident", blamed: true }, { tool: "send" }]);
  expect((await verifyLog(engine)).problems).toEqual([]);
});

test.runIf(POSTGRES)("on PostgreSQL the log is verified, bundled, tightened and pruned alike", async () => {
  const state = await emptyDatabase();
  const made = await company(POLICY, { state, key: KEY });
  const { engine } = made;
  const { denied } = await busyDay(made);
  expect((await verifyBundle(await makeBundle(engine, denied), engine.keys.publicKey())).decision.id).toBe(denied);
  expect(await tighten(engine, "read_page", { readers: ["principal"] }, "user:root")).toMatchObject({ contexts: 4 });
  expect((await prune(engine, Date.now(), "user:root")).records).toBeGreaterThan(20);
  expect((await verifyLog(engine)).problems).toEqual([]);
  await sql(state, "UPDATE mayflow_log SET body = body || ' ' WHERE tenant = 'acme'");
  expect((await verifyLog(engine)).problems).toEqual([expect.stringMatching(/acme: record \d+ has been edited/)]);
});
