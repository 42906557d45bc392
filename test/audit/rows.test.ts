// What somebody who can write to the database, and lacks its key, can do to the rows that decisions rest on.
import { readdirSync, readFileSync, renameSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { prune } from "../../src/audit/prune.ts";
import { verifyLog } from "../../src/audit/verify.ts";
import { open } from "../../src/index.ts";
import { LabelStore } from "../../src/store/label-store.ts";
import { openState } from "../../src/store/open.ts";
import { recordId } from "../../src/store/records.ts";
import { emptyDatabase, KEY, POSTGRES, sql } from "../service/postgres.ts";
import { engineOf, mayflow, mocks, scratch } from "../support/world.ts";
import { company, POLICY, STRANGER, withDatabase } from "./fixture.ts";

const yaml = POLICY.replace(
  "releases:",
  "  once: { recipients: principal, limit: { max: 2 }, returns: status }\nreleases:",
);
const put = (raw, rows) =>
  raw.commit({ expect: new Map(), put: new Map(rows), tenant: "", records: [], durable: false });

/** A process of its own, with no cache, that works in one conversation. */
async function inProcess(state, work, conversation = "chat") {
  const flow = await open({ yaml }, { state, key: KEY });
  const results = { read_incident: "x", read_page: "x", send: "ok", save: "ok", load: "x", once: "ok" };
  try {
    const task = await flow.task({ conversation });
    return await work({ flow, task, ...task.guard(mocks(results).tools) });
  } finally {
    await flow.close();
  }
}

async function problems(state) {
  const { store, keys } = await openState({ state, key: KEY });
  return (await verifyLog({ store, keys, labels: new LabelStore(store) }).finally(() => store.close())).problems;
}

const answer = async ({ flow, send }, given) =>
  flow.answer((await send({ to: STRANGER })).refusal.request, { by: "oli@corp.example", ...given });
const sends = ({ send }) => send({ to: STRANGER });

/** For each kind of row: an act that writes it, a later one that changes it, and a call that rests on it. */
const KINDS = {
  "context/": [({ read_page }) => read_page({}), ({ read_incident }) => read_incident({}), sends],
  "place/": [
    ({ save }) => save({ path: "a" }),
    ({ read_incident, save }) => read_incident({}).then(() => save({ path: "a" })),
    ({ load }) => load({ path: "a" }),
  ],
  "history/": [({ once }) => once({}), ({ once }) => once({}), ({ once }) => once({})],
  "request/": [
    ({ read_page, send }) => read_page({}).then(() => send({ to: STRANGER })),
    (agent) => answer(agent, { by: "mia@corp.example", approve: true }).then(() => sends(agent)),
    ({ task }, key) => task.resume(key.slice("request/".length)),
  ],
};

describe.each([
  ["SQLite", scratch],
  ["PostgreSQL", emptyDatabase],
])("%s", (name, make) => {
  const on = test.skipIf(name === "PostgreSQL" && !POSTGRES);

  on.each(Object.entries(KINDS))(
    "a %s row that is edited, deleted or put back stops the call",
    async (prefix, acts) => {
      const state = await make();
      const { UNSAFE_raw: raw } = await openState({ state, key: KEY });
      await inProcess(state, acts[0]);
      const [[key, older]] = await raw.list(prefix);
      await inProcess(state, acts[1]);
      const [now] = await raw.get([key]);
      expect(now).not.toBe(older);
      for (const value of [`${now} `, undefined, older]) {
        await put(raw, [[key, value]]);
        await expect(inProcess(state, (agent) => acts[2](agent, key))).rejects.toMatchObject({ code: "store_corrupt" });
        expect((await problems(state)).join()).toContain(key);
      }
      await put(raw, [[key, now]]);
      expect(await problems(state)).toEqual([]);
      await raw.close();
    },
  );

  on("a store whose rows and records have all been deleted is no clean start", async () => {
    const state = await make();
    await inProcess(state, ({ read_incident }) => read_incident({}));
    const clear = "DELETE FROM mayflow_rows; DELETE FROM mayflow_log";
    await (name === "SQLite" ? withDatabase(state, (db) => db.exec(clear)) : sql(state, clear));
    await expect(inProcess(state, sends)).rejects.toThrow(/emptied/);
  });

  on("a row that is added, and all the rows put back without the log, are found", async () => {
    const state = await make();
    const { UNSAFE_raw: raw } = await openState({ state, key: KEY });
    await inProcess(state, () => {});
    const before = await raw.list("");
    await put(raw, [["standing/made-up", "{}"]]);
    expect((await problems(state)).join()).toContain("standing/made-up");
    await inProcess(state, ({ read_incident }) => read_incident({}));
    await put(raw, [...(await raw.list("")).map(([key]) => [key, undefined]), ...before]);
    await expect(inProcess(state, sends)).rejects.toThrow(/put back/);
    expect((await problems(state)).join()).toMatch(/put back/);
    await raw.close();
  });
});

test("a row that a running process has checked is checked again once anybody writes", async () => {
  const { start, state, callsOf } = await company();
  const agent = await start();
  for (let i = 0; i < 3; i++) await agent.read_incident({});
  withDatabase(state, (db) => db.exec("DELETE FROM mayflow_rows WHERE key LIKE 'context/%'"));
  await expect(agent.read_wiki({})).rejects.toMatchObject({ code: "store_corrupt" });
  expect(callsOf("read_wiki")).toEqual([]);
});

test("a process that only observes can write to a store that another has used", async () => {
  const state = scratch();
  await inProcess(state, sends);
  const { start, flow } = await company(undefined, { state, key: KEY, observe: true });
  await (await start()).read_incident({});
  await flow.close();
  expect(await problems(state)).toEqual([]);
});

test("a store cannot be passed off as one from before the tree, to have its rows taken for true", async () => {
  const state = scratch();
  const digest = await inProcess(state, ({ flow }) => engineOf(flow).keys.digest("key"));
  withDatabase(state, (db) => {
    db.exec("DELETE FROM mayflow_rows WHERE key LIKE 'tree%' OR key LIKE 'context/%'; PRAGMA user_version = 1");
    db.exec(`UPDATE mayflow_rows SET value = '"${digest}"' WHERE key = 'key'`);
  });
  await expect(inProcess(state, sends)).rejects.toThrow(/look older/);
});

test.each([
  ["cut to nothing", (state) => truncateSync(join(state, "mayflow.db"))],
  ["deleted", (state) => rmSync(join(state, "mayflow.db"))],
])("with the key kept elsewhere, a database that was %s is no clean start", async (_, damage) => {
  const state = scratch();
  await inProcess(state, ({ read_incident }) => read_incident({}));
  damage(state);
  await expect(inProcess(state, sends)).rejects.toMatchObject({ code: "store_corrupt" });
});

test.each([
  ["removed", (state) => rmSync(state, { recursive: true })],
  ["renamed", (state) => renameSync(state, `${state}.old`)],
])("a running process stops when its folder is %s, also once another has taken its place", async (_, damage) => {
  const state = join(scratch(), "state");
  const flow = await open({ yaml }, { state });
  const { tools, calls } = mocks({ send: "ok", read_wiki: "x" });
  const agent = (await flow.task()).guard(tools);
  damage(state);
  await expect(sends(agent)).rejects.toThrow(/while in use/);
  await inProcess(state, sends);
  await expect(agent.read_wiki({})).rejects.toThrow(/while in use/);
  expect(calls).toEqual([]);
  await flow.close().catch(() => {});
});

test("what was pruned cannot be read in the files, though another process has them open", async () => {
  const { start, state, engine } = await company();
  const agent = await start();
  for (let i = 0; i < 100; i++) await agent.send({ to: `pruned-${i}@far.example` });
  const text = () =>
    readdirSync(state)
      .map((file) => readFileSync(join(state, file), "latin1"))
      .join();
  await engine.journal.drain(true);
  // Reading a file drops this process's locks on it, so it is read only afterwards.
  expect(mayflow(["audit", "prune", "--before", "0s", "--state", state]).stdout).toMatch(/records [12]\d\d;/);
  expect(text()).not.toContain("@far.example");
  expect(text()).toContain("ops");
});

test("a record dated in the future does not stop pruning, and one that does stop it is reported", async () => {
  const { engine } = await company();
  const now = Date.now();
  const dated = [now + 1e9, now - 5, now - 5, now + 50, now - 5];
  const events = dated.map((at) => ({ kind: "event", id: recordId("system"), at, event: "key", by: "user:a" }));
  await engine.journal.transact("acme", async (tx) => tx.records.push(...events));
  await vi.waitUntil(() => Date.now() > now + 50, 20_000);
  await prune(engine, now, "user:root");
  const left = await engine.store.entries({ tenant: "acme", limit: 2 });
  expect(left.map(({ id }) => id)).toEqual([events[3].id, events[4].id]);
  expect(await prune(engine, now, "user:root")).toMatchObject({ records: 0, stuck: 1 });
});

test("JSON on a terminal holds no control or invisible character, and parses to the same", async () => {
  const { start, state, flow } = await company();
  const odd = "a\u009b2J\u007f\u202e\u{e0041}";
  const agent = await start({ conversation: odd, purpose: odd });
  const { ticket } = await agent.task.admit({ tool: "read_wiki" });
  await flow.close();
  for (const args of [["log"], ["why", ticket.decision], ["status"]]) {
    const { stdout } = mayflow([...args, "--json", "--state", state]);
    expect(stdout).not.toMatch(/(?!\n)\p{C}/u);
    expect(JSON.stringify(JSON.parse(stdout))).toContain(odd);
  }
});
