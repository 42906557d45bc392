import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/world.ts";
import { checkedStore } from "./checked-store.ts";
import { deriveKeys } from "./keys.ts";
import { isInTree, RowTree } from "./row-tree.ts";
import { SqliteStore } from "./sqlite.ts";

const keys = deriveKeys("a secret");
const change = (put) => ({ expect: new Map(), put: new Map(put), tenant: "-", records: [], durable: false });

function stores() {
  const raw = new SqliteStore(join(scratch(), "store.db"), { create: true });
  return { raw, process: () => checkedStore(raw, new RowTree(keys)) };
}

test("two processes see just what a map would hold, as the tree grows and shrinks", async () => {
  const run = fc.record({ from: fc.nat(1500), count: fc.nat(700), value: fc.option(fc.string(), { nil: undefined }) });
  const agrees = async (runs) => {
    const { raw, process } = stores();
    const [both, model] = [[process(), process()], new Map()];
    for (const [i, { from, count, value }] of runs.entries()) {
      const put = Array.from({ length: count }, (_, n) => [`${(from + n) % 3}/${from + n}`, value]);
      await both[i % 2].commit(change(put));
      for (const [key] of put) value === undefined ? model.delete(key) : model.set(key, value);
      const [other, key] = [both[1 - (i % 2)], `1/${from}`];
      expect(await other.get([key])).toEqual([model.get(key)]);
      const listed = [...model.keys()].filter((each) => each.startsWith("1/") && each > key).sort();
      expect((await other.list("1/", { after: key, limit: 30 })).map(([each]) => each)).toEqual(listed.slice(0, 30));
    }
    await both[0].commit(change([...model.keys()].map((key) => [key, undefined])));
    expect(await both[1].list("tree/")).toEqual([]);
    await raw.close();
  };
  await fc.assert(fc.asyncProperty(fc.array(run, { minLength: 3, maxLength: 8 }), agrees), { seed: 1, numRuns: 8 });
});

test("a row is not put back unnoticed, however many of the nodes above it are put back with it", async () => {
  const { raw, process } = stores();
  const store = process();
  await store.commit(change(Array.from({ length: 1000 }, (_, i) => [`k/${i}`, "old"])));
  const old = new Map(await raw.list(""));
  await store.commit(change([["k/5", "new"]]));
  const now = (await raw.list("")).filter(([key, value]) => old.get(key) !== value);
  expect(now.filter(([key]) => !isInTree(key))).toHaveLength(3);
  const all = 2 ** now.length - 1;
  for (let chosen = 1; chosen < all; chosen++) {
    await raw.commit(change(now.map(([key, value], i) => [key, chosen & (2 ** i) ? old.get(key) : value])));
    await expect(process().get(["k/5"])).rejects.toMatchObject({ code: "store_corrupt" });
  }
  await raw.commit(change(old));
  await expect(store.get(["k/5"])).rejects.toThrow(/put back/);
});

test("a list misses no row that was deleted, and a commit does not rest on one that was put back", async () => {
  const { raw, process } = stores();
  const store = process();
  await store.commit(change(["a/1", "a/2", "spent"].map((key) => [key, "1"])));
  await raw.commit(change(["a/2", "spent"].map((key) => [key, undefined])));
  await expect(store.list("a/")).rejects.toMatchObject({ code: "store_corrupt" });
  const spend = { ...change([["b", "1"]]), expect: new Map([["spent", undefined]]) };
  await expect(store.commit(spend)).rejects.toMatchObject({ code: "store_corrupt" });
});
