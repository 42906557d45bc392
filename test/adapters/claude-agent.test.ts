import { describe, expect, test } from "vitest";
import { CANARY } from "../support/world.ts";
import { calls, contract, send, setUp } from "./contract.ts";
import * as driver from "./drivers/claude-agent.ts";

// Each run starts Claude Code itself.
describe.skipIf(!process.env.MAYFLOW_TEST_CLAUDE)("with the real host", () => contract(driver));

test("an ask goes to canUseTool, and the call runs only if that allows it", async () => {
  const { run, sent } = await setUp(driver, { policy: "ask: principal\n" });
  const asked = [];
  const canUseTool = async (_, input) => {
    asked.push(input.to);
    return input.to === "ann@corp.example"
      ? { behavior: "allow", updatedInput: input }
      : { behavior: "deny", message: "No." };
  };
  await run([calls("read_page"), calls(send("eve@evil.example")), calls(send("ann@corp.example"))], { canUseTool });
  expect(asked).toEqual(["eve@evil.example", "ann@corp.example"]);
  expect(sent()).toEqual([["ann@corp.example", "Hello."]]);
});

test("a fallback model must be cleared too", async () => {
  const { run, requests } = await setUp(driver, { policy: "models: { anthropic/cheap: [], anthropic/*: all }\n" });
  await expect(run([calls("read_prices")], { fallbackModel: "cheap" })).rejects.toThrow(/model anthropic\/cheap/);
  expect(requests.join()).not.toContain(CANARY);
});
