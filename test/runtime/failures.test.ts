import { spawnSync } from "node:child_process";
import { readdirSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { CANARY, engineOf, records, scratch } from "../support/world.ts";
import { office, policy } from "./office.ts";

async function usedStore() {
  const { start, flow } = await office({ state: join(scratch(), "new") });
  await (await start({ conversation: "c" })).read_doc();
  return flow;
}

async function setRow(flow, prefix, change) {
  const { store } = engineOf(flow);
  const [[key, value]] = await store.list(prefix);
  await store.commit({
    expect: new Map(),
    put: new Map([[key, change(value)]]),
    tenant: "-",
    records: [],
    durable: false,
  });
}

test("the store is private to its user", async () => {
  const { state } = await usedStore();
  const modes = [state, ...readdirSync(state).map((file) => join(state, file))].map(
    (path) => statSync(path).mode & 0o077,
  );
  expect(modes).toEqual([0, 0, 0, 0, 0, 0]);
});

test.each([
  ["overwritten", (state) => writeFileSync(join(state, "mayflow.db"), "garbage ".repeat(1000)), "store_corrupt"],
  ["emptied", (state) => truncateSync(join(state, "mayflow.db")), "store_corrupt"],
  ["cut short", (state) => truncateSync(join(state, "mayflow.db"), 5000), "store_corrupt"],
  ["deleted", (state) => rmSync(join(state, "mayflow.db")), "store_corrupt"],
  ["parted from its key", (state) => rmSync(join(state, "key")), "store_key"],
  ["given another key", (state) => writeFileSync(join(state, "key"), CANARY.repeat(3)), "store_key"],
  ["given half a key", (state) => writeFileSync(join(state, "key"), CANARY), "store_key"],
])("a store that was %s is an error, never a clean start", async (_, damage, code) => {
  const flow = await usedStore();
  await flow.close();
  damage(flow.state);
  const error = await office({ state: flow.state }).catch((thrown) => thrown);
  expect(error.code).toBe(code);
  expect(error.message).not.toContain(CANARY);
});

test.each([
  ["context/", () => "{"],
  ["context/", () => "null"],
  ["context/", () => "{}"],
  ["label/", (value) => value.replace("group:staff", "anyone")],
  ["label/", () => undefined],
])("a damaged %s row is an error, never a clean start (%#)", async (prefix, change) => {
  const flow = await usedStore();
  const { label } = JSON.parse((await engineOf(flow).store.list("context/"))[0][1]);
  await setRow(flow, prefix === "label/" ? prefix + label : prefix, change);
  const { start } = await office({ state: flow.state });
  await expect(start({ conversation: "c" })).rejects.toMatchObject({ code: "store_corrupt" });
});

test("while the store cannot be written, no effect runs and no result is handed over; afterwards nothing is lost", async () => {
  const { start, flow, calls } = await office();
  const agent = await start();
  await agent.read_doc();
  const commit = vi.spyOn(engineOf(flow).store, "commit").mockRejectedValue(new Error("disk full"));
  for (const tool of ["read_doc", "read_doc", "read_page", "send"])
    await expect(agent[tool]({ to: "ann@example.com" })).rejects.toThrow("disk full");
  // The one read that was under way when the store failed.
  expect(calls.map(([name]) => name)).toEqual(["read_doc", "read_doc"]);
  commit.mockRestore();
  expect((await agent.post({})).ok).toBe(false);
  expect((await records(flow)).filter(({ tool }) => tool === "read_doc")).toHaveLength(2);
});

test.skipIf(process.platform === "win32")(
  "when the file really cannot grow, every effect that ran has its record",
  async () => {
    const state = scratch();
    const script = `
    process.on("SIGXFSZ", () => {});
    const flow = await (await import("./dist/index.js")).open({ yaml: process.argv[1] }, { state: process.argv[2] });
    let ran = 0;
    const { post } = (await flow.task()).guard({ post: () => ran++ });
    try { for (let i = 0; i < 10000; i++) await post({}); } catch ({ code }) { console.log(JSON.stringify({ code, ran })); }
    process.exit();`;
    const limited = [
      "-c",
      'ulimit -f 1000; exec "$@"',
      "sh",
      process.execPath,
      "--input-type=module",
      "-e",
      script,
      policy(),
      state,
    ];
    const { code, ran } = JSON.parse(spawnSync("sh", limited, { encoding: "utf8" }).stdout);
    expect([code, ran > 0]).toEqual(["store_unavailable", true]);
    const { flow } = await office({ state });
    expect((await records(flow)).filter(({ tool }) => tool === "post").length).toBeGreaterThanOrEqual(ran);
  },
);
