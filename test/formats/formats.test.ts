// Each numbered folder is a store as a version with that format wrote it, under a key made for this test.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { verifyReceipt } from "../../src/index.ts";
import { FORMAT } from "../../src/store/store.ts";
import { mayflow, scratch, world } from "../support/world.ts";

const FORMATS = readdirSync("test/formats").filter((name) => /^\d+[a-z]?$/.test(name));

test("there is a store of the current format", () => {
  expect(FORMATS).toContain(String(FORMAT));
});

test.each(FORMATS)("a store of format %s opens whole", async (format) => {
  const state = scratch();
  cpSync(`test/formats/${format}`, state, { recursive: true });
  const { at, request, decision, handle, released } = JSON.parse(readFileSync(`${state}/facts.json`, "utf8"));
  expect(mayflow(["audit", "verify", "--state", state]).status).toBe(0);
  expect(mayflow(["why", decision, "--state", state]).stdout).toContain("read");
  expect(verifyReceipt(released.receipt, JSON.parse(mayflow(["audit", "key", "--state", state]).stdout)).release).toBe(
    "status",
  );

  vi.useFakeTimers({ now: at, toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const { flow, start, callsOf } = await world(
    "test/formats/mayflow.yaml",
    { send: "sent", once: "ok", load: "text" },
    { state },
  );
  const sends = async (agent, to, body) => (await agent.send({ to, body })).ok;

  const informed = await start({ conversation: "informed", resume: true });
  expect([await sends(informed, "bob@else.example"), await sends(informed, "zed@else.example")]).toEqual([true, false]);
  expect((await informed.once({})).refusal.code).toBe("limit");
  await flow.answer(request, { by: "mia@corp.example", approve: true });
  await informed.task.resume(request);
  expect(callsOf("send").at(-1)).toEqual({ to: "eve@else.example", body: "Hello." });

  const hiding = await start({ conversation: "hiding", resume: true });
  expect([
    await sends(hiding, "al@acme.example", released.handle),
    await sends(hiding, "al@acme.example", handle),
  ]).toEqual([true, false]);
  expect((await hiding.task.open(handle)).value).toEqual({ status: "down", cause: "A secret." });

  const vouched = await start({ conversation: "vouched", resume: true });
  expect([await sends(vouched, "cy@else.example"), await sends(vouched, "zed@else.example")]).toEqual([true, false]);

  const later = await start();
  await later.load({ path: "note" });
  expect(await sends(later, "zed@else.example")).toBe(false);
});
