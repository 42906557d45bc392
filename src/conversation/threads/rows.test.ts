import { expect, onTestFinished, test, vi } from "vitest";
import { emptyDatabase, KEY, POSTGRES } from "../../../test/service/postgres.ts";
import { openFlow, scratch } from "../../../test/support/world.ts";
import { kernelOf } from "../../api/flow.ts";
import { joinAll, label } from "../../core/label.ts";
import { prunedRow } from "./prune.ts";
import { Rows } from "./rows.ts";

const ownedBy = (owner) => label("record", [{ owner, readers: [owner], source: "read" }]);
const ownersOf = (found) => found?.restrictions.map(({ owner }) => owner).sort();
const namesFrom = (start, count) => Array.from({ length: count }, (_, i) => `passage ${start + i}`);

async function setUp(options) {
  const kernel = kernelOf(await openFlow("version: 1\nprincipal: mia", options));
  const [port, rows] = [await kernel.start(undefined, {}), new Rows(kernel, kernel.principalOf())];
  const write = (names, owner) => {
    const request = new Rows(kernel, kernel.principalOf());
    request.raise("passages", () => names, ownedBy(owner));
    return request.commit(port);
  };
  const read = async (names, from = rows) =>
    (
      await from.labels(
        "passages",
        names.map((name) => [name]),
      )
    ).map(ownersOf);
  return { kernel, port, rows, write, read };
}

test("a name keeps every label that it was written under, however far the index has handed it down", async () => {
  const { kernel, rows, write, read } = await setUp();
  const expected = new Map();
  for (const [i, count] of [1, 30, 30, 30, 2500, 1, 200, 2000, 5].entries()) {
    const names = namesFrom((i % 3) * 20, count);
    await write(names, `owner${i}`);
    for (const name of names) expected.set(name, [...(expected.get(name) ?? []), ownedBy(`owner${i}`)]);
  }
  const all = namesFrom(0, 2600);
  expect(await read(all)).toEqual(all.map((name) => expected.get(name) && ownersOf(joinAll(expected.get(name)))));
  expect(await read(all.slice(0, 1), new Rows(kernel, { id: "ann" }))).toEqual([undefined]);
  const keys = [];
  for await (const [key] of rows.table.entries()) keys.push(key.split("/")[2]);
  expect([keys.length < 300, keys.some((key) => key.startsWith("2"))]).toEqual([true, true]);
});

test.each(["SQLite", ...(POSTGRES ? ["PostgreSQL"] : [])])(
  "two nodes that write at once lose no entry on %s",
  async (kind) => {
    const options = kind === "SQLite" ? { state: scratch() } : { state: await emptyDatabase(), key: KEY };
    const nodes = [await setUp(options), await setUp(options)];
    const owners = Array.from({ length: 12 }, (_, i) => `owner${i}`);
    await Promise.all(owners.map((owner, i) => nodes[i % 2].write(["shared", ...namesFrom(i * 40, 40)], owner)));
    const names = namesFrom(0, 480);
    expect(await nodes[0].read(["shared", ...names])).toEqual([
      owners.toSorted(),
      ...names.map((_, i) => [owners[Math.floor(i / 40)]]),
    ]);
  },
);

test("pruning removes the rows that are older than its time, and no label", async () => {
  const { port, rows, write, read } = await setUp();
  const clock = vi.spyOn(Date, "now").mockReturnValue(1e12);
  onTestFinished(() => clock.mockRestore());
  const [older, newer] = [rows.key("seen", "older"), rows.key("seen", "newer")];
  rows.put(older, {});
  await rows.commit(port);
  await write(namesFrom(0, 300), "older");
  clock.mockReturnValue(1e12 + 5000);
  rows.put(newer, {});
  await rows.commit(port);
  await write(namesFrom(299, 2), "newer");
  for await (const [key, row] of rows.table.entries()) await rows.table.put(key, prunedRow(row, 1e12 + 5000));
  expect(await read(namesFrom(298, 3))).toEqual([["older"], ["newer", "older"], ["newer"]]);
  expect((await rows.read([older, newer])).map(Boolean)).toEqual([false, true]);
  for await (const [, row] of rows.table.entries()) expect(prunedRow(row, 1e12 + 5000)).toBe(row);
});
