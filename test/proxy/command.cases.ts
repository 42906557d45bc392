// `mayflow proxy` as a process: how it starts and stops.
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CANARY, mayflow } from "../support/world.ts";
import { agentAt } from "./agent.ts";
import { proxyProcess, WITH_HANDLES } from "./support.ts";

test("it serves once it is ready, logs no key, stops cleanly, and does not start on a broken policy", async () => {
  const { start, file, args, provider } = await proxyProcess(WITH_HANDLES, () => ({ text: "Hello." }));
  const { url, child, exited, output } = await start();
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  expect(await agentAt(url, { apiKey: CANARY }).say("Hi")).toBe("Hello.");
  child.kill("SIGTERM");
  expect([await exited, output().includes(CANARY), provider.requests[0].url]).toEqual([
    0,
    false,
    "/v1/chat/completions",
  ]);
  writeFileSync(file, "version: 1\ntool: {}");
  expect(mayflow(args)).toMatchObject({ status: 1, stderr: expect.stringContaining("mayflow.yaml:2") });
});
