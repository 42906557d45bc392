import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeBundle } from "../../src/audit/bundle.ts";
import { exportCheckpoints } from "../../src/audit/checkpoints.ts";
import { prune } from "../../src/audit/prune.ts";
import { explain, OPERATOR } from "../../src/audit/queries.ts";
import { verifyLog } from "../../src/audit/verify.ts";
import { LabelStore } from "../../src/store/label-store.ts";
import { recordId } from "../../src/store/records.ts";
import { emptyHead, link } from "../../src/store/store.ts";
import { mayflow, records } from "../support/world.ts";
import { busyDay, COLLEAGUE, company, STRANGER, withDatabase } from "./fixture.ts";

const verify = ({ store, keys }, checkpoints?) =>
  verifyLog({ store, keys, labels: new LabelStore(store) }, checkpoints);
const problems = async (...given) => (await verify(...given)).problems.join("\n");

async function day() {
  const made = await company();
  return { ...made, ...(await busyDay(made)) };
}

/** Makes the hashes fit again, which takes no key. */
function rechain(db) {
  let head = emptyHead("-");
  for (const { seq, id, body } of db.prepare("SELECT * FROM mayflow_log WHERE tenant = '-' ORDER BY seq").all()) {
    head = link(head, id, body);
    db.prepare("UPDATE mayflow_log SET seq = ?, hash = ? WHERE tenant = '-' AND seq = ?").run(head.seq, head.hash, seq);
  }
}

const LAST = "(SELECT MAX(seq) FROM mayflow_log WHERE tenant = '-')";
const ALLOW_IT = `UPDATE mayflow_log SET body = replace(body, '"deny"', '"allow"') WHERE tenant = '-'`;
const TAMPERING = {
  "an edited record": [ALLOW_IT, /has been edited/],
  "an edited id": ["UPDATE mayflow_log SET id = 'x' WHERE tenant = '-' AND seq = 3", /record 3 has been edited/],
  "an edited hash": [`UPDATE mayflow_log SET hash = 'x' WHERE tenant = '-' AND seq = ${LAST}`, /has been edited/],
  "a removed record": ["DELETE FROM mayflow_log WHERE tenant = '-' AND seq = 4", /record 4 has been removed/],
  "a removed start": ["DELETE FROM mayflow_log WHERE seq = 1", /record 1 has been removed/],
  "two swapped records": [
    "UPDATE mayflow_log SET seq = -seq WHERE seq IN (5, 6); UPDATE mayflow_log SET seq = 11 + seq WHERE seq < 0",
    /record 5 has been edited or moved/,
  ],
  "a cut-off end": [`DELETE FROM mayflow_log WHERE tenant = '-' AND seq = ${LAST}`, /has been cut off/],
  "a cut-off end and checkpoint": [
    "DELETE FROM mayflow_log WHERE tenant = '-' AND seq > 5; DELETE FROM mayflow_rows WHERE key = 'checkpoint/-'",
    /checkpoint has been removed/,
  ],
  "an emptied log": ["DELETE FROM mayflow_log", /cut off after record 0/],
  "all logs and checkpoints removed": [
    "DELETE FROM mayflow_log; DELETE FROM mayflow_rows WHERE key LIKE 'checkpoint/%'",
    /stored policy/,
  ],
  "a tenant's log and checkpoint removed": [
    "DELETE FROM mayflow_log WHERE tenant = 'acme'; DELETE FROM mayflow_rows WHERE key = 'checkpoint/acme'",
    /which raised context/,
  ],
  "a record moved to another tenant": [
    "UPDATE mayflow_log SET tenant = 'new' WHERE tenant = 'acme' AND seq = 1",
    /tenant acme: record 1 has been removed/,
  ],
  "a record put in before the start": ["INSERT INTO mayflow_log VALUES ('-', 0, 'x', 'x', '{}')", /put in at 0/],
  "a record put in at no number": ["INSERT INTO mayflow_log VALUES ('-', 'z', 'x', 'x', '{}')", /no whole number/],
  "another tenant's checkpoint": [
    "UPDATE mayflow_rows SET value = (SELECT value FROM mayflow_rows WHERE key = 'checkpoint/acme') WHERE key = 'checkpoint/-'",
    /not signed by this store's key/,
  ],
  "a forged anchor": [
    `DELETE FROM mayflow_log WHERE tenant = 'acme'; INSERT INTO mayflow_rows
       SELECT 'pruned/acme', value FROM mayflow_rows WHERE key = 'checkpoint/acme'`,
    /row pruned.acme has been changed/,
  ],
  "an edited label": [
    "UPDATE mayflow_rows SET value = replace(value, 'group:ops', 'anyone') WHERE key LIKE 'label/%'",
    /row label.* has been changed/,
  ],
  "an edited policy": [
    "UPDATE mayflow_rows SET value = replace(value, 'oli@', 'eve@') WHERE key LIKE 'policy/%'",
    /row policy.* has been changed/,
  ],
  "a removed policy": ["DELETE FROM mayflow_rows WHERE key LIKE 'policy/%'", /row policy.* has been changed/],
};

test.each(Object.entries(TAMPERING))("it finds %s", async (_, [sql, problem]) => {
  const { engine, state } = await day();
  expect(await problems(engine)).toBe("");
  withDatabase(state, (db) => db.exec(sql));
  expect(await problems(engine)).toMatch(problem);
});

test("it finds an edit whose hashes were made to fit, and no bundle or pruning launders it", async () => {
  const { engine, state, denied } = await day();
  withDatabase(state, (db) => {
    db.exec("UPDATE mayflow_log SET body = replace(body, 'oli@', 'eve@')");
    rechain(db);
  });
  expect(await problems(engine)).toMatch(/has been rewritten/);
  await expect(makeBundle(engine, denied)).rejects.toThrow(/has been rewritten/);
  await expect(prune(engine, Date.now(), "user:root")).rejects.toThrow(/Nothing was pruned/);
});

test("a running process does not sign a log that was rewritten under it", async () => {
  const { engine, state, agent, callsOf } = await day();
  withDatabase(state, (db) => {
    db.exec("UPDATE mayflow_log SET body = replace(body, 'oli@', 'eve@')");
    rechain(db);
  });
  await expect(agent.save({ path: "a" })).rejects.toMatchObject({ code: "store_corrupt" });
  expect(callsOf("save")).toEqual([]);
  expect(await problems(engine)).toMatch(/has been rewritten/);
});

test("it decides each record again, so even the key's holder cannot log a wrong verdict", async () => {
  const { engine, flow, denied } = await day();
  const record = (await records(flow)).find(({ id }) => id === denied);
  await engine.journal.transact("-", async (tx) => tx.records.push({ ...record, id: recordId("x"), verdict: "allow" }));
  expect(await problems(engine)).toMatch(/is recorded as allow, and its facts give deny/);
});

test("it finds an approval that was used twice", async () => {
  const { engine, flow } = await day();
  const record = (await records(flow)).find(({ used }) => used?.[0].evidence[0].kind === "approval");
  await engine.journal.transact("-", async (tx) => tx.records.push({ ...record, id: recordId("x") }));
  expect(await problems(engine)).toMatch(/was used twice/);
});

test("only an exported checkpoint shows a store put back to an earlier state", async () => {
  const { engine, state, agent, flow } = await day();
  const earlier = await exportCheckpoints(engine.store);
  const [[row], heads] = [await engine.store.get(["checkpoint/-"]), await engine.store.heads()];
  await agent.send({ to: STRANGER });
  await records(flow);
  const later = await exportCheckpoints(engine.store);
  expect(await problems(engine, [...earlier, ...later])).toBe("");
  withDatabase(state, (db) => {
    db.prepare("DELETE FROM mayflow_log WHERE tenant = '-' AND seq > ?").run(heads[0].seq);
    db.prepare("UPDATE mayflow_rows SET value = ? WHERE key = 'checkpoint/-'").run(row);
  });
  expect(await problems(engine, earlier)).toBe("");
  expect(await problems(engine, later)).toMatch(/has been cut off/);
  expect(await problems((await company()).engine, later)).toMatch(/not signed by this store's key/);
});

test("after pruning the rest verifies, labels still bind, and old content is gone", async () => {
  const { engine, state, agent, start, flow, denied, callsOf } = await day();
  const other = await start({ prompt: "Keep this." });
  const old = await other.read_incident.hidden({});
  const count = (await records(flow)).length;
  const exported = await exportCheckpoints(engine.store);
  await new Promise((resolve) => setTimeout(resolve, 5));
  const before = Date.now();
  const fresh = await agent.read_incident.hidden({});
  const again = await agent.send({ to: STRANGER });

  expect((await prune(engine, before, "user:root")).records).toBe(count);
  expect(await problems(engine, exported)).toBe("");
  await expect(explain(engine, OPERATOR, denied)).rejects.toMatchObject({ code: "unknown_decision" });
  expect((await explain(engine, OPERATOR, again.refusal.decision)).nodes[0].role).toBe("unseen");
  expect(await engine.store.list("prompt/")).toEqual([]);
  expect((await other.task.open(old.value)).refusal.code).toBe("unknown_handle");
  expect((await agent.task.open(fresh.value)).ok).toBe(true);
  expect((await agent.send({ to: STRANGER })).refusal.verdict).toBe("deny");
  expect(callsOf("send").map(({ to }) => to)).not.toContain(STRANGER);

  withDatabase(state, (db) => db.exec("DELETE FROM mayflow_log WHERE rowid = (SELECT MIN(rowid) FROM mayflow_log)"));
  expect(await problems(engine)).toMatch(/has been removed/);
});

test("a process that was idle through a pruning loses no record", async () => {
  const { engine, state, start, flow } = await company();
  const idle = await start();
  await idle.read_wiki({});
  await idle.read_wiki({});
  const other = await company(undefined, { state });
  await (await other.start({ conversation: "other" })).send({ to: COLLEAGUE });
  await new Promise((resolve) => setTimeout(resolve, 5));
  await prune(other.engine, Date.now(), "user:root");
  await idle.read_wiki({});
  expect((await records(flow)).filter(({ tool }) => tool === "read_wiki")).toHaveLength(1);
  expect(await problems(engine)).toBe("");
});

test("the command exits 0 only if the log is intact", async () => {
  const { state, flow } = await day();
  await flow.close();
  const file = join(state, "checkpoints");
  writeFileSync(file, `\ufeff${mayflow(["audit", "checkpoint", "--state", state]).stdout.replaceAll("\n", "\r\n")}`);
  const verified = mayflow(["audit", "verify", "--state", state, "--against", file]);
  expect(verified).toMatchObject({ status: 0, stdout: expect.stringMatching(/tenant acme: \d+ records.*Intact/s) });
  withDatabase(state, (db) => db.exec(ALLOW_IT));
  expect(mayflow(["audit", "verify", "--state", state])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("NOT INTACT"),
  });
  expect(mayflow(["audit", "verify", "--state", join(state, "none")]).status).toBe(1);
});
