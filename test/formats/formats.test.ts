// Each numbered folder is a store as a version with that format wrote it, under a key made for this test.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { attach } from "../../src/api/flow.ts";
import { verifyLog } from "../../src/audit/verify.ts";
import { verifyReceipt } from "../../src/index.ts";
import { moveStore } from "../../src/store/postgres/move.ts";
import { SqliteStore } from "../../src/store/sqlite.ts";
import { connect } from "../../src/store/sqlite-driver.ts";
import { FORMAT } from "../../src/store/store.ts";
import { emptyDatabase, POSTGRES, sql } from "../service/postgres.ts";
import { ask, service } from "../service/support.ts";
import { engineOf, mayflow, scratch, world } from "../support/world.ts";

const FORMATS = readdirSync("test/formats").filter((name) => /^\d+[a-z]?$/.test(name));

function copyOf(format) {
  const state = scratch();
  cpSync(`test/formats/${format}`, state, { recursive: true });
  return { state, ...JSON.parse(readFileSync(`${state}/facts.json`, "utf8")) };
}

test("there is a store of the current format", () => {
  expect(FORMATS).toContain(String(FORMAT));
});

test.each(FORMATS)("a store of format %s opens whole", async (format) => {
  const { state, at, request, decision, handle, released, key, checkpoints } = copyOf(format);
  expect(mayflow(["audit", "verify", "--state", state]).status).toBe(0);
  expect(mayflow(["why", decision, "--state", state]).stdout).toContain("read");
  expect(verifyReceipt(released.receipt, JSON.parse(mayflow(["audit", "key", "--state", state]).stdout)).release).toBe(
    "status",
  );

  vi.useFakeTimers({ now: at, toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const { flow, start, callsOf } = await world(
    "test/formats/mayflow.yaml",
    { send: "sent", once: "ok", load: "text", refund: "ok" },
    { state },
  );
  const sends = async (agent, to, body) => (await agent.send({ to, body })).ok;

  const informed = await start({ conversation: "informed", resume: true });
  expect([await sends(informed, "bob@else.example"), await sends(informed, "zed@else.example")]).toEqual([true, false]);
  expect((await informed.once({})).refusal.code).toBe("limit");
  await flow.answer(request, { by: "mia@corp.example", approve: true });
  await informed.task.resume(request);
  expect(callsOf("send").at(-1)).toEqual({ to: "eve@else.example", body: "Hello." });

  const hiding = await start({ conversation: "hiding", resume: true });
  expect([
    await sends(hiding, "al@acme.example", released.handle),
    await sends(hiding, "al@acme.example", handle),
  ]).toEqual([true, false]);
  expect((await hiding.task.open(handle)).value).toEqual({ status: "down", cause: "A secret." });

  const vouched = await start({ conversation: "vouched", resume: true });
  expect([await sends(vouched, "cy@else.example"), await sends(vouched, "zed@else.example")]).toEqual([true, false]);

  const later = await start();
  await later.load({ path: "note" });
  expect(await sends(later, "zed@else.example")).toBe(false);
  if (!key) return;

  const desk = await start({ conversation: "desk", resume: true });
  const refusals = async (order, amount) =>
    (await desk.refund({ order, amount, reason: "late" })).refusal.failures.map(({ code }) => code);
  expect([await refusals("A1", 5), await refusals("B2", 500)]).toEqual([["limit"], ["when", "after"]]);
  const refused = await start({ conversation: "refused", resume: true });
  expect((await refused.send({ to: "rex@else.example" })).refusal.verdict).toBe("deny");
  expect(await sends(await start({ conversation: "reset", resume: true }), "zed@else.example")).toBe(true);
  const customer = await start({
    conversation: "customer",
    principal: { id: "user:ann", tenant: "acme" },
    resume: true,
  });
  expect((await customer.task.status()).trust).toBe("external");
  expect((await ask((await service({}, flow)).url, key, "/v1/me")).roles).toEqual(["approver"]);
  expect((await verifyLog(engineOf(flow), checkpoints)).problems).toEqual([]);
});

test("a process of the older version can no longer write to a store that has been upgraded", async () => {
  const { state } = copyOf("1c");
  const older = connect(`${state}/mayflow.db`);
  onTestFinished(() => older.close());
  await (await attach({ state })).close();
  const upsert = "INSERT INTO mayflow_rows VALUES ('active-policy', '1') ON CONFLICT (key) DO UPDATE SET value = '1'";
  for (const write of [upsert, "DELETE FROM mayflow_rows"]) expect(() => older.exec(write)).toThrow(/restart/);
});

test.skipIf(!POSTGRES)("a store of format 1 in PostgreSQL is upgraded, also by two nodes at once", async () => {
  const { state, checkpoints } = copyOf("1c");
  const url = await emptyDatabase();
  await moveStore(new SqliteStore(`${state}/mayflow.db`, { create: false }), url);
  await sql(url, "UPDATE mayflow_format SET format = 1; ALTER FUNCTION mayflow_write RENAME TO mayflow_commit");
  const key = readFileSync(`${state}/key`, "utf8");
  for (const flow of await Promise.all([attach({ state: url, key }), attach({ state: url, key })])) {
    expect((await verifyLog(engineOf(flow), checkpoints)).problems).toEqual([]);
    await flow.close();
  }
  await expect(sql(url, "SELECT 'mayflow_commit'::regproc")).rejects.toThrow(/does not exist/);
});
