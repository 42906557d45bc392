// Two processes on one PostgreSQL, under load. The database is this file's own, since it gets crashed.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { mayflow, openFlow } from "../support/world.ts";
import { KEY, POSTGRES, sql } from "./postgres.ts";
import { ask, callers, MIA, node, POLICY, waiting } from "./support.ts";

const times = (count, each) => Promise.all(Array.from({ length: count }, (_, i) => each(i)));
const env = { MAYFLOW_KEY: KEY };

describe.skipIf(!POSTGRES)("two nodes", () => {
  let folder: string;
  let state: string;
  const postgres = async (action) => (await promisify(execFile)("scripts/postgres.sh", [action, folder])).stdout.trim();
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "mayflow-postgres-"));
    state = await postgres("start");
  });
  afterAll(async () => {
    await postgres("crash");
    rmSync(folder, { recursive: true });
  });

  const start = () => node(state, { env, args: ["--rate", "100000"] });

  /** Eight agents call both nodes until stopped. Half have read a secret, and must never get to publish. */
  async function underLoad() {
    const nodes = await times(2, start);
    const { as, task } = callers(await openFlow(POLICY, { state, key: KEY }), nodes[0].url);
    const run = String(Math.random());
    const agents = await times(8, async (i) => {
      const agent = await task({ id: MIA, tenant: `t${i % 3}` }, { conversation: `${run} ${i}` });
      if (i % 2) await agent.call("read_roster");
      return agent;
    });
    const seen = { acknowledged: [], leaked: 0, refunded: [], failed: 0 };
    let running = true;
    const load = times(8, async (i) => {
      for (let n = 0; running; n++) {
        const tool = ["publish", "read_notes", "refund"][i % 2 ? n % 3 : (n % 2) * 2];
        const order = `${run} ${n >> 2}`;
        const answer = await agents[i]
          .at(nodes[(n + (n >> 1)) % 2].url)
          .admit(tool, { order })
          .catch(() => ({}));
        if (answer.http !== 200) seen.failed++;
        else seen.acknowledged.push(answer.decision ?? answer.refusal.decision);
        if (answer.ok && tool === "publish" && i % 2) seen.leaked++;
        if (answer.ok && tool === "refund") seen.refunded.push(`t${i % 3} ${order}`);
      }
    });
    async function progress() {
      const goal = seen.acknowledged.length + 100;
      await vi.waitFor(() => expect(seen.acknowledged.length).toBeGreaterThan(goal), 30_000);
    }
    async function finish() {
      running = false;
      await load;
      const logged = await sql(state, "SELECT id FROM mayflow_log WHERE id = ANY ($1)", [seen.acknowledged]);
      expect(logged).toHaveLength(seen.acknowledged.length);
      expect(seen.leaked).toBe(0);
      expect(seen.refunded.length).toBeGreaterThan(0);
      expect(new Set(seen.refunded).size).toBe(seen.refunded.length);
      expect(mayflow(["audit", "verify", "--state", state], { env })).toMatchObject({ status: 0 });
      return seen;
    }
    await progress();
    return { nodes, as, task, agents, progress, finish };
  }

  test("a read on one binds the next call on the other, and an approval and a once-only rule each fire once", async () => {
    const { nodes, as, task, finish } = await underLoad();
    const both = (agent, i) => agent.at(nodes[i % 2].url);
    const mia = await as(MIA, "approver");
    await times(6, async (i) => {
      const agent = await task();
      expect((await both(agent, i + 1).admit("publish")).ok).toBe(true);
      const { ticket } = await both(agent, i).admit("read_roster");
      expect((await both(agent, i + 1).admit("publish")).ok).toBe(false);
      const settled = await times(4, (n) => both(agent, n).send("/v1/settle", { ticket, value: "Otto" }));
      expect(settled.filter(({ ok }) => ok)).toHaveLength(1);

      const asker = await task();
      const request = await waiting(both(asker, i));
      await both(mia, i + 1).send(`/v1/requests/${request}/answer`, { approve: true });
      const resumed = await times(8, (n) => both(asker, n).send("/v1/admit", { resume: request }));
      expect(resumed.filter(({ ok }) => ok)).toHaveLength(1);
      const refunds = await times(8, (n) => both(n < 4 ? agent : asker, n).admit("refund", { order: i }));
      expect(refunds.filter(({ ok }) => ok)).toHaveLength(1);
    });
    expect((await finish()).failed).toBe(0);
  });

  test("killing a node and crashing the database lose no acknowledged decision, and let nothing through", async () => {
    const { nodes, agents, progress, finish } = await underLoad();
    nodes[0].child.kill("SIGKILL");
    await progress();
    nodes[0] = await start();
    await progress();

    await postgres("crash");
    for (const { url } of nodes) {
      expect((await ask(url, undefined, "/healthz")).http).toBe(503);
      for (const tool of ["publish", "read_notes"]) expect((await agents[0].at(url).admit(tool)).http).toBe(503);
    }
    await postgres("start");
    await progress();
    for (const { url } of nodes) expect((await agents[0].at(url).admit("publish")).ok).toBe(true);
    expect((await finish()).failed).toBeGreaterThan(0);
  });
});
