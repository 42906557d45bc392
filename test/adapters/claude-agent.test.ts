import { describe, expect, test } from "vitest";
import { guard } from "../../src/hosts/adapters/claude-agent/index.ts";
import { CANARY, openFlow } from "../support/world.ts";
import { calls, contract, IMAGE, POLICY, send, setUp } from "./contract.ts";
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

test.each([
  { type: "tool_use_summary", summary: IMAGE },
  { type: "system", subtype: "task_notification", summary: IMAGE },
  { type: "result", subtype: "error_during_execution", errors: [IMAGE] },
  { type: "stream_event", event: { type: "content_block_start", content_block: { type: "text", text: IMAGE } } },
])("a link in a $type message is made inert once it could carry data out", async (message) => {
  const task = await (await openFlow(POLICY)).task({ prompt: "Go." });
  async function* query() {
    yield message;
    await task.call({ tool: "read_prices" }, () => CANARY);
    yield message;
  }
  const shown = [];
  for await (const each of guard(task, query)({ prompt: "Go." })) shown.push(each);
  expect(shown[0]).toEqual(message);
  expect(JSON.stringify(shown[1])).toContain("https[:]//evil[.]example");
});
