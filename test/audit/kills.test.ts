import { expect, test } from "vitest";
import { runKills } from "./kills.js";

test("kills leave no effect without its record, no approval used twice, and a log that verifies", async () => {
  const found = await runKills(20);
  expect(found).toMatchObject({ kills: 20, unrecorded: 0, reused: 0, intact: true });
  expect(found.approvals).toBeGreaterThan(0);
  expect(found.verifications).toBeGreaterThan(0);
}, 180_000);
