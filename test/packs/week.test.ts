import { expect, test } from "vitest";
import { playWeek } from "./week.ts";

function eachDay(asked) {
  const counts = Object.values(asked).map((tools) => tools.length);
  if (process.env.MAYFLOW_COSTS) console.log(`Questions a day: ${counts.join(", ")}`);
  return counts;
}

test("a week of ordinary work in one context asks at most three questions a day", async () => {
  // The person lets an approval stand among colleagues, and never towards the public or a customer.
  const asked = await playWeek(({ recipients }) => recipients.every(({ id }) => id === "group:colleagues"));
  expect(eachDay(asked)).toEqual([1, 3, 1, 2, 2]);
  expect(asked.Tuesday).toContain("add_issue_comment");
  expect(asked.Thursday).toContain("slack_reply_to_thread");
  expect(asked.Friday).toContain("merge_pull_request");
});

test("with no approval left standing, every write after her own notes asks", async () => {
  const asked = await playWeek(() => false);
  expect(eachDay(asked)).toEqual([4, 6, 5, 5, 5]);
});
