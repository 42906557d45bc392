// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the policy's own expressions

import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { verifyLog } from "../../src/audit/verify.ts";
import { open } from "../../src/index.ts";
import { locksFor } from "../../src/store/postgres/locks.ts";
import { connect } from "../../src/store/sqlite-driver.ts";
import { engineOf, mayflow, records, scratch, world } from "../support/world.ts";
import { emptyDatabase, KEY, POSTGRES, schemaOf, sql } from "./postgres.ts";
import { ask, POLICY as SERVICE_POLICY, service } from "./support.ts";

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  read_secret: { returns: { trust: record } }
  read_news: { returns: { readers: anyone, trust: task } }
  post: { payload: all, returns: status }
  pay: { recipients: principal, limit: { max: 1 }, returns: status }
`;
const TOOLS = { read_secret: "the secret", read_news: "news", post: "ok", pay: "ok" };
const on = (state, key = KEY) => world(POLICY, TOOLS, { state, key });

/** Leaves a raised context, a spent limit and a hidden value. */
async function use({ start }) {
  const chat = await start({ conversation: "used" });
  await chat.read_secret({});
  await chat.pay({});
  return (await chat.read_secret.hidden({})).value;
}

async function expectRemembered({ start, calls }, handle) {
  const chat = await start({ conversation: "used", resume: true });
  expect((await chat.post({ text: "x" })).refusal.code).toBe("not_a_reader");
  expect((await chat.pay({})).refusal.code).toBe("limit");
  expect(calls).toEqual([]);
  expect((await chat.task.open(handle)).value).toBe("the secret");
  expect((await (await start()).post({ text: "x" })).ok).toBe(true);
}

test("a database needs a key, and a URL of another kind is not taken for a folder", async () => {
  await expect(open({ yaml: POLICY }, { state: "postgres://127.0.0.1/x" })).rejects.toMatchObject({
    code: "store_key",
  });
  await expect(open({ yaml: POLICY }, { state: "mysql://u:hunter2@db/x" })).rejects.toThrow(
    /^The state must be a folder/,
  );
});

test("a copy of a running SQLite store and its key restore it", async () => {
  const [state, restored] = [scratch(), scratch()];
  const handle = await use(await world(POLICY, TOOLS, { state }));
  connect(join(state, "mayflow.db")).exec(`VACUUM INTO '${join(restored, "mayflow.db")}'`);
  await expect(world(POLICY, TOOLS, { state: restored })).rejects.toMatchObject({ code: "store_key" });
  copyFileSync(join(state, "key"), join(restored, "key"));
  await expectRemembered(await world(POLICY, TOOLS, { state: restored }), handle);
  expect(readdirSync(restored)).toContain("mayflow.db-wal");
});

describe.skipIf(!POSTGRES)("PostgreSQL", () => {
  test("a flow on the user's own pool shares its state with one on a URL, and leaves the pool open", async () => {
    const url = await emptyDatabase();
    const pool = new pg.Pool({ connectionString: url, max: 1 });
    onTestFinished(() => pool.end());
    const first = await on(pool);
    const handle = await use(first);
    await first.flow.close();
    expect((await pool.query("SELECT 1 AS one")).rows).toEqual([{ one: 1 }]);
    await expectRemembered(await on(url), handle);
  });

  test("goes on when its session forgets the prepared statements, as behind a pooler", async () => {
    const pool = new pg.Pool({ connectionString: await emptyDatabase(), max: 1 });
    onTestFinished(() => pool.end());
    const flow = await on(pool);
    const handle = await use(flow);
    await pool.query("DEALLOCATE ALL");
    flow.calls.length = 0;
    await expectRemembered(flow, handle);
  });

  test("refuses another key, another format and a wrong password, which it does not repeat", async () => {
    const url = await emptyDatabase();
    await on(url);
    await expect(on(url, `another ${KEY}`)).rejects.toMatchObject({ code: "store_key" });
    await sql(url, "UPDATE mayflow_format SET format = 99");
    await expect(on(url)).rejects.toMatchObject({ code: "store_format" });
    const error = await on(Object.assign(new URL(url), { password: "hunter2" }).href).catch((each) => each);
    expect(error.code).toBe("store_unavailable");
    expect(error.message).not.toContain("hunter2");
  });

  test("one tenant's locked log holds up no other tenant", async () => {
    const url = await emptyDatabase();
    const { start, calls } = await on(url);
    const [acme, globex] = await Promise.all(
      ["acme", "globex"].map((tenant) => start({ principal: { id: "user:a", tenant } })),
    );
    // After its first commit, a tenant's writes can share a statement with another's.
    for (const each of [acme, globex]) await each.task.admit({ tool: "post" });
    const holder = new pg.Client(url);
    await holder.connect();
    await holder.query(`BEGIN; SELECT mayflow_lock('{${locksFor(["acme"], [], [])}}')`);
    const held = acme.post({ from: "acme" });
    await globex.post({ from: "globex" });
    expect(calls).toEqual([["post", { from: "globex" }]]);
    await holder.end();
    expect((await held).ok).toBe(true);
  });

  /** A flow whose statements are counted. */
  async function counted(url, policy = POLICY) {
    const pool = new pg.Pool({ connectionString: url });
    onTestFinished(() => pool.end());
    const made = await world(policy, TOOLS, { state: pool, key: KEY });
    return { ...made, statements: vi.spyOn(pool, "query").mock.calls };
  }

  test("the calls of several tenants share one statement, in which a stale one fails alone", async () => {
    const { flow, statements } = await counted(await emptyDatabase());
    const { store } = engineOf(flow);
    const commit = (tenant, expected) =>
      store.commit({ tenant, expect: new Map(expected), put: new Map(), records: [{ id: `${++ids}`, body: "{}" }] });
    let ids = 0;
    expect(await Promise.all(["a", "b", "a"].map((tenant) => commit(tenant)))).toEqual([true, true, true]);
    expect(statements).toHaveLength(1);
    expect(await Promise.all([commit("a", [["absent", "1"]]), commit("b")])).toEqual([false, true]);
    expect((await store.heads()).slice(1)).toMatchObject([
      { tenant: "a", seq: 2 },
      { tenant: "b", seq: 2 },
    ]);
  });

  test("a call over HTTP is bound by what another node has just let in", async () => {
    const url = await emptyDatabase();
    const policy = `${POLICY}servers: { web: { tools: { search: { returns: { readers: anyone, trust: task } } } } }`;
    const agent = await (await service({}, (await counted(url, policy)).flow)).task();
    const search = () => agent.send("/v1/admit", { server: "web", tool: "search" });
    expect((await search()).ok).toBe(true);
    await (await (await counted(url, policy)).start({ conversation: "chat-1" })).read_secret({});
    expect((await search()).refusal.code).toBe("not_a_reader");
  });

  test("a label that grew in many steps is loaded in a few round trips, and each step is checked", async () => {
    const url = await emptyDatabase();
    const policy = POLICY.replace("{ trust: record }", '{ owner: "doc:${args.id}", readers: principal }');
    const chat = await (await counted(url, policy)).start();
    for (let id = 0; id < 70; id++) await chat.read_secret({ id });
    const [[, row]] = await engineOf((await counted(url, policy)).flow).store.list("context/");
    const load = ({ flow }) => engineOf(flow).labels.load(JSON.parse(row).label);
    const cold = await counted(url, policy);
    expect((await load(cold)).restrictions).toHaveLength(70);
    expect(cold.statements.length).toBeLessThan(6);
    await sql(url, `UPDATE mayflow_rows SET value = replace(value, '"doc:30"', '"doc:31"')`);
    await expect(load(await counted(url, policy))).rejects.toMatchObject({ code: "store_corrupt" });
  });

  test("a page of a log that has no statistics yet is read by the index, and not by sorting the log", async () => {
    const url = await emptyDatabase();
    const { flow, statements } = await counted(url);
    await sql(
      url,
      `ALTER TABLE mayflow_log SET (autovacuum_enabled = false);
       INSERT INTO mayflow_log SELECT 'acme', n, n, '', repeat('x', 800) FROM generate_series(1, 30000) AS n`,
    );
    await engineOf(flow).store.entries({ tenant: "acme", limit: 200 });
    const [text, values] = statements.findLast(([, values]) => values?.[0] === "acme");
    expect(JSON.stringify(await sql(url, `EXPLAIN ${text}`, values))).not.toContain("Sort");
  });

  test("a commit whose answer is lost neither stops the log nor is written twice", async () => {
    const pool = new pg.Pool({ connectionString: await emptyDatabase() });
    onTestFinished(() => pool.end());
    const { flow, start } = await on(pool);
    const { task, read_news } = await start();
    await read_news({});
    await records(flow);
    const query = pool.query;
    pool.query = async (text, values) => {
      const result = await query.call(pool, text, values);
      if (!text.text?.includes("mayflow_write")) return result;
      pool.query = query;
      throw new Error("Connection terminated unexpectedly");
    };
    const { ticket } = await task.admit({ tool: "read_news" });
    await expect(engineOf(flow).journal.flush("-")).rejects.toMatchObject({ code: "store_unavailable" });
    expect((await read_news({})).ok).toBe(true);
    expect((await records(flow)).filter(({ id }) => id === ticket.decision)).toHaveLength(1);
  });

  test("a node that finds its own records gone serves no tenant, and says so to its load balancer", async () => {
    const state = await emptyDatabase();
    const flow = await open(SERVICE_POLICY, { state, key: KEY });
    onTestFinished(() => flow.close().catch(() => {}));
    const { url, task } = await service({}, flow);
    const [acme, globex] = [
      await task({ id: "user:a", tenant: "acme" }),
      await task({ id: "user:g", tenant: "globex" }),
    ];
    await acme.call("read_notes");
    await sql(state, "DELETE FROM mayflow_log WHERE tenant = 'acme' AND seq > 1");
    for (const answer of [
      await acme.admit("publish"),
      await globex.admit("publish"),
      await ask(url, undefined, "/healthz"),
    ])
      expect(answer).toMatchObject({ http: 503, error: { code: "store_corrupt" } });
  });

  test("a refusal is signed in its own commit, and an allowed effect soon after", async () => {
    const { flow, start } = await on(await emptyDatabase());
    const unsigned = async () => (await verifyLog(engineOf(flow))).logs.map(({ records, signed }) => records - signed);
    const { task } = await start();
    await task.admit({ tool: "pay" });
    await vi.waitFor(async () => expect(await unsigned()).toEqual([0]), 10_000);
    expect((await task.admit({ tool: "pay" })).ok).toBe(false);
    expect(await unsigned()).toEqual([0]);
  });

  test("a move keeps labels, history, values and the log, and stops the old store even where it is open", async () => {
    const [state, url] = [scratch(), await emptyDatabase()];
    const old = await world(POLICY, TOOLS, { state });
    const handle = await use(old);
    const late = await old.start();
    const before = await records(old.flow);
    expect(mayflow(["audit", "move", url, "--state", state])).toMatchObject({ status: 0, stderr: "" });
    await expect(late.post({})).rejects.toMatchObject({ code: "store_moved" });
    expect(old.callsOf("post")).toEqual([]);

    const moved = await on(url, readFileSync(join(state, "key"), "utf8"));
    expect(await records(moved.flow)).toEqual(before);
    await expectRemembered(moved, handle);
  });

  test("a move into a database in use is refused, and leaves the old store working", async () => {
    const [state, url] = [scratch(), await emptyDatabase()];
    const [old] = [await world(POLICY, TOOLS, { state }), await on(url)];
    expect(mayflow(["audit", "move", url, "--state", state])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("already"),
    });
    expect((await (await old.start()).post({})).ok).toBe(true);
  });

  test("a hook's processes share a conversation through the database", async () => {
    const [cwd, url] = [scratch(), await emptyDatabase()];
    writeFileSync(join(cwd, "mayflow.yaml"), "version: 1\nuse: [coding]\n");
    writeFileSync(join(cwd, ".env"), "TOKEN=1");
    function hook(hook_event_name, more) {
      const input = JSON.stringify({ session_id: "s", cwd, hook_event_name, ...more });
      return mayflow(["hook", "claude-code", "--state", url], {
        cwd,
        input,
        env: { ...process.env, MAYFLOW_KEY: KEY },
      });
    }
    const fetchPage = () => hook("PreToolUse", { tool_name: "WebFetch", tool_input: { url: "https://example.net/" } });
    hook("SessionStart", { source: "startup" });
    expect(fetchPage()).toMatchObject({ status: 0, stdout: "" });
    hook("PreToolUse", { tool_name: "Read", tool_input: { file_path: join(cwd, ".env") } });
    expect(fetchPage().stdout).toMatch(/"permissionDecision":"(ask|deny)"/);
  });

  test("a dump and the key restore a store", async () => {
    const url = await emptyDatabase();
    const original = await on(url);
    const handle = await use(original);
    await original.flow.close();
    const bin = execFileSync("scripts/postgres.sh", ["bin"], { encoding: "utf8" }).trim();
    const dump = join(scratch(), "mayflow.dump");
    execFileSync(join(bin, "pg_dump"), ["--format=custom", "--schema", schemaOf(url), "--file", dump, POSTGRES]);
    await sql(POSTGRES, `DROP SCHEMA ${schemaOf(url)} CASCADE`);
    execFileSync(join(bin, "pg_restore"), ["--single-transaction", "--dbname", POSTGRES, dump]);
    expect(mayflow(["audit", "verify"], { env: { MAYFLOW_STATE: url, MAYFLOW_KEY: KEY } }).status).toBe(0);
    await expectRemembered(await on(url), handle);
  });
});
