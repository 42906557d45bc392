// A request that waits through an edit of who may answer it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CANARY, openFlow, scratch } from "../support/world.ts";
import { POLICY, service } from "./support.ts";

const [FRAN, FRED] = ["fran@corp.example", "fred@corp.example"];

test("a waiting request passes from the approver whom the policy no longer names to the one whom it does", async () => {
  const file = join(scratch(), "mayflow.yaml");
  const name = (who) => writeFileSync(file, readFileSync(POLICY, "utf8").replace("{ by: finance, count: 2 }", who));
  name(FRAN);
  const { flow, as, task } = await service({}, await openFlow(file));
  const agent = await task();
  const ask = async () => (await agent.admit("pay", { memo: CANARY })).refusal.request;
  const [fran, fred] = [await as(FRAN, "approver"), await as(FRED, "approver")];
  const inbox = async (approver) => (await approver.send("/v1/requests")).requests.map(({ id }) => id);
  const request = await ask();
  expect(await inbox(fran)).toEqual([request]);
  name(FRED);
  await flow.reload();
  expect(await inbox(fran)).toEqual([]);
  const again = await ask();
  expect(await inbox(fred)).toEqual([again]);
  expect((await fran.send(`/v1/requests/${request}/answer`, { approve: false })).http).not.toBe(200);
});
