// What checking rows against the tree costs as a store grows: a read, which checks one row, and a hidden read, which
// writes one. Another size: node bench/audit-rows.js 200000
import { open } from "../dist/index.js";
import { race, report, scratch } from "./support.js";

const SIZE = Number(process.argv[2] ?? 20_000);
const yaml = "version: 1\nprincipal: mia@corp.example\ntools:\n  read: { returns: { trust: record } }";

async function storeOf(rows) {
  const flow = await open({ yaml }, { state: scratch() });
  const { read } = (await flow.task()).guard({ read: () => "text" });
  for (let i = 0; i < rows; i++) await read.hidden({ id: i });
  return { flow, read };
}

const [small, large] = [await storeOf(100), await storeOf(SIZE)];
for (const [work, call] of [
  ["A read", ({ read }) => read({ id: 1 })],
  ["A hidden read", ({ read }) => read.hidden({ id: 1 })],
]) {
  const times = await race({ small: () => call(small), large: () => call(large) }, { calls: 100 });
  report(`${work}, beside ${SIZE} rows`, times.large, "in a new store", times.small);
}
await Promise.all([small.flow.close(), large.flow.close()]);
