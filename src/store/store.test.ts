// The contract that every store keeps.
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { emptyDatabase, POSTGRES, sql } from "../../test/service/postgres.ts";
import { scratch } from "../../test/support/world.ts";
import { MemoryStore } from "./memory.ts";
import { PostgresStore } from "./postgres/store.ts";
import { SqliteStore } from "./sqlite.ts";
import { connect } from "./sqlite-driver.ts";
import { emptyHead, link } from "./store.ts";

const postgres = (settings) => async () => {
  const url = await emptyDatabase(settings);
  return Object.assign(() => PostgresStore.open(url), { tamper: (statement) => sql(url, statement) });
};

/** Each gives a function that opens one more handle on the same empty store, as another process would. */
const STORES = {
  memory: async () => {
    const store = new MemoryStore();
    return () => store;
  },
  SQLite: async () => {
    const file = join(scratch(), "store.db");
    const tamper = (statement) => connect(file).exec(statement);
    return Object.assign(() => new SqliteStore(file, { create: true }), { tamper });
  },
  PostgreSQL: postgres(),
  "PostgreSQL that defaults to repeatable read": postgres("-c default_transaction_isolation=repeatable\\ read"),
};

const change = ({ expect = {}, put = {}, ids = [], ...rest }) => ({
  expect: new Map(Object.entries(expect)),
  put: new Map(Object.entries(put)),
  records: ids.map((id) => ({ id, body: `{"of":"${id} \\n 😀"}` })),
  tenant: "acme",
  durable: false,
  ...rest,
});

const times = (count, each) => Promise.all(Array.from({ length: count }, (_, i) => each(i)));

async function expectChain(store, tenant, length) {
  const entries = await store.entries({ tenant, limit: 1e6 });
  expect(entries).toHaveLength(length);
  let head = emptyHead(tenant);
  for (const entry of entries) {
    head = link(head, entry.id, entry.body);
    expect({ ...entry }).toEqual(head);
  }
}

for (const [name, make] of Object.entries(STORES)) {
  async function handles(count = 1) {
    const stores = await times(count, await make());
    onTestFinished(() => Promise.all(stores.map((store) => store.close())));
    return stores;
  }

  describe.skipIf(name.startsWith("PostgreSQL") && !POSTGRES)(name, () => {
    test("gives back exactly what was put, and deletes", async () => {
      const [store] = await handles();
      const put = { a: JSON.stringify("\0 \ud800 é 😀 \\ ' {,}"), b: "NULL", c: "", d: "x".repeat(2e6) };
      await store.commit(change({ put }));
      expect(await store.get([...Object.keys(put), "absent", "b"])).toEqual([...Object.values(put), undefined, "NULL"]);
      expect(await store.commit(change({ expect: put, put: { a: undefined } }))).toBe(true);
      expect(await store.get(["a", "c"])).toEqual([undefined, ""]);
      expect(await store.get(["no\0key"])).toEqual([undefined]);
    });

    test("changes nothing if a row has moved, appeared or gone", async () => {
      const [store] = await handles();
      await store.commit(change({ put: { a: "1" } }));
      for (const stale of [{ a: "0" }, { a: undefined }, { b: "1" }, { a: "1", b: "" }]) {
        expect(await store.commit(change({ expect: stale, put: { c: "1" }, ids: ["r"] }))).toBe(false);
      }
      expect([await store.get(["c"]), await store.heads()]).toEqual([[undefined], []]);
      expect(await store.commit(change({ expect: { a: "1", b: undefined }, put: { c: "1" } }))).toBe(true);
    });

    test("a stale change does not take down those that arrive with it", async () => {
      const [store] = await handles();
      await store.commit(change({ put: { a: "1" } }));
      const changes = [{ a: "0" }, { a: "1" }, { a: "1" }].map((each) => change({ expect: each, put: { a: "2" } }));
      expect(await Promise.all(changes.map((each) => store.commit(each)))).toEqual([false, true, false]);
    });

    test("lists by prefix in the order of bytes, a page at a time", async () => {
      const [store] = await handles();
      const keys = ["p/-", "p/B", "p/_", "p/a", "p/~"];
      await store.commit(change({ put: Object.fromEntries([...keys, "p", "p0", "P/a"].map((key) => [key, "1"])) }));
      const listed = async (...args) => (await store.list(...args)).map(([key]) => key);
      expect(await listed("p/")).toEqual(keys);
      expect(await listed("p/", { after: "p/B", limit: 2 })).toEqual(["p/_", "p/a"]);
      expect(await listed("p%")).toEqual([]);
    });

    test("loses no update when processes of several tenants count on one row", async () => {
      const stores = await handles(3);
      await times(30, async (i) => {
        for (let done = false; !done; ) {
          const [n] = await stores[i % 3].get(["n"]);
          const next = { expect: { n }, put: { n: String(Number(n ?? 0) + 1) }, tenant: `t${i % 4}` };
          done = await stores[i % 3].commit(change(next));
        }
      });
      expect(await stores[0].get(["n"])).toEqual(["30"]);
    });

    test("of two changes that each rely on the absence of the other's row, one fails", async () => {
      const [left, right] = await handles(2);
      for (let i = 0; i < 20; i++) {
        const outcomes = await Promise.all([
          left.commit(change({ expect: { [`a${i}`]: undefined }, put: { [`b${i}`]: "1" }, tenant: "left" })),
          right.commit(change({ expect: { [`b${i}`]: undefined }, put: { [`a${i}`]: "1" }, tenant: "right" })),
        ]);
        expect(outcomes.sort()).toEqual([false, true]);
      }
    });

    test("takes a change of many rows", async () => {
      const [store] = await handles();
      const rows = (value) => Object.fromEntries(Array.from({ length: 20_000 }, (_, i) => [`k/${i}`, value]));
      expect(await store.commit(change({ expect: rows(undefined), put: rows("1") }))).toBe(true);
      expect(await store.list("k/")).toHaveLength(20_000);
    });

    if (name === "memory") return;

    test("keeps one unbroken chain for each tenant, whoever writes", async () => {
      const stores = await handles(2);
      const checkpoint = ({ tenant, seq }) => [`signed/${tenant}`, String(seq)];
      await times(6, async (i) => {
        const tenant = i < 4 ? "acme" : "Zoë\\";
        for (let n = 0; n < 10; n++)
          await stores[i % 2].commit(change({ ids: [`${i}-${n}`], tenant, ...(n === 9 && { checkpoint }) }));
      });
      await expectChain(stores[0], "acme", 40);
      await expectChain(stores[1], "Zoë\\", 20);
      expect(await stores[0].heads()).toMatchObject([
        { tenant: "Zoë\\", seq: 20 },
        { tenant: "acme", seq: 40 },
      ]);
      expect(await stores[1].get(["signed/acme", "signed/Zoë\\"])).toEqual(["40", "20"]);
    });

    test("one tenant's unstorable change does not fail another's that arrives with it", async () => {
      const [store] = await handles();
      const bad = store.commit(change({ ids: ["twice", "twice"] }));
      const good = store.commit(change({ ids: ["once"], tenant: "globex" }));
      await expect(bad).rejects.toMatchObject({ code: "store_unavailable" });
      expect(await good).toBe(true);
      expect(await store.heads()).toMatchObject([{ tenant: "globex", seq: 1 }]);
    });

    test("gives entries by place or by id, in either order", async () => {
      const [store] = await handles();
      await store.commit(change({ ids: ["c-2", "c-1", "d-1"] }));
      await store.commit(change({ ids: ["c-3"], tenant: "globex" }));
      const ids = async (range) => (await store.entries({ limit: 10, ...range })).map(({ id }) => id);
      expect(await ids({ tenant: "acme", after: 1 })).toEqual(["c-1", "d-1"]);
      expect(await ids({ tenant: "acme", before: 3, descending: true, limit: 1 })).toEqual(["c-1"]);
      expect(await ids({ tenant: "acme", among: [1, 3, 9], descending: true })).toEqual(["d-1", "c-2"]);
      expect(await ids({ prefix: "c-" })).toEqual(["c-1", "c-2", "c-3"]);
      expect(await ids({ prefix: "c-", before: "c-3", descending: true })).toEqual(["c-2", "c-1"]);
    });

    test("prunes one tenant's oldest entries, and never the last", async () => {
      const [store] = await handles();
      await store.commit(change({ ids: ["a", "b", "c"] }));
      await store.commit(change({ ids: ["x", "y"], tenant: "globex" }));
      const left = async () => (await store.entries({ prefix: "", limit: 10 })).map(({ id }) => id).join("");
      await store.commit(change({ ids: ["d"], prune: 2 }));
      expect(await left()).toBe("cdxy");
      await store.commit(change({ prune: 99 }));
      expect(await left()).toBe("dxy");
    });

    test("a process that was idle while another pruned goes on from the true head", async () => {
      const [idle, busy] = await handles(2);
      await idle.commit(change({ ids: ["a"] }));
      await busy.commit(change({ ids: ["b", "c", "d"], prune: 3 }));
      await idle.commit(change({ ids: ["e"] }));
      expect(await idle.entries({ tenant: "acme", limit: 9 })).toMatchObject([{ id: "d" }, { id: "e", seq: 5 }]);
    });

    test.each([
      ["cut", "DELETE FROM mayflow_log WHERE seq = 2"],
      ["rewritten", "UPDATE mayflow_log SET hash = 'forged' WHERE seq = 2"],
    ])("does not add to a log that was %s while it was open", async (_, statement) => {
      const open = await make();
      const store = await open();
      onTestFinished(() => store.close());
      await store.commit(change({ ids: ["a", "b"] }));
      await open.tamper(statement);
      await expect(store.commit(change({ ids: ["c"] }))).rejects.toMatchObject({ code: "store_corrupt" });
      expect(await store.entries({ prefix: "c", limit: 1 })).toEqual([]);
    });

    test("refuses work once it is closed", async () => {
      const [store] = await handles();
      await store.close();
      await expect(store.get(["a"])).rejects.toMatchObject({ code: "misuse" });
      await expect(store.commit(change({ ids: ["a"] }))).rejects.toMatchObject({ code: "misuse" });
    });
  });
}
