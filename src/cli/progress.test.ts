import { expect, onTestFinished, test, vi } from "vitest";
import { clearProgress, countReads } from "./progress.ts";

test.each([
  [true, ["\r\x1b[K2,500 records read…", "\r\x1b[K"]],
  [false, []],
])("a long walk of the log shows its count only on a terminal (%s)", async (isTTY, expected) => {
  const written = [];
  let now = performance.now();
  const spies = [
    vi.spyOn(process, "stderr", "get").mockReturnValue({ isTTY, write: (text) => written.push(text) }),
    vi.spyOn(performance, "now").mockImplementation(() => now),
  ];
  onTestFinished(() => spies.map((spy) => spy.mockRestore()));
  const store = { entries: async () => Array(2000).fill({}), list: async () => Array(500).fill([]) };
  countReads(store);
  await store.list();
  now += 1000;
  await store.entries();
  await store.entries();
  clearProgress();
  expect(written).toEqual(expected);
});
