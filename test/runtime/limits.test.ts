import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { scratch, world } from "../support/world.ts";

test("in 400 MB of memory, a call far past each limit is refused with its cause, and does not run", () => {
  const args = ["--max-old-space-size=400", "test/runtime/past-limits.js", scratch()];
  const { status, stdout } = spawnSync(process.execPath, args, { encoding: "utf8" });
  const causes = [
    "more than 10,000 recipients",
    "more than 4,000,000 values",
    "more than 4,000,000 values",
    "behind a handle: its parts hold more than 4,000,000 values",
    "more than 100,000 handles",
    "more than 10,000 items",
    "more than 100,000 places",
    "at most 4,000,000 characters",
    "too many recipients fail too many restrictions",
  ];
  expect([status, ...stdout.trim().split("\n")]).toEqual([0, ...causes.map((each) => expect.stringContaining(each))]);
});

test("an answer's links past the limit are made inert", async () => {
  const { task } = await (await world("version: 1\nprincipal: mia@corp.example", {})).start();
  const { value } = await task.answer(Array.from({ length: 5001 }, (_, i) => `https://a.example/${i}`).join(" "));
  expect(value.split(" ").slice(-2)).toEqual(["https://a.example/4999", "https[:]//a[.]example/5000"]);
});
