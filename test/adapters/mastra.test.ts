import { createTool } from "@mastra/core/tools";
import { expect, test } from "vitest";
import { z } from "zod";
import { scriptedModel } from "../../examples/adapters/scripted/ai.js";
import { script } from "../../examples/adapters/scripted/script.js";
import { listening } from "../mcp/support.ts";
import { CANARY, openFlow } from "../support/world.ts";
import { calls, contract, IMAGE, POLICY } from "./contract.ts";
import * as driver from "./drivers/mastra.ts";

contract(driver);

const start = async (policy = "") => (await openFlow(POLICY + policy)).task({ prompt: "Go." });

test("a tool's input is transformed once, and a run's own demand for approval still holds", async () => {
  const received = [];
  const inputSchema = z.object({ n: z.number().transform((n) => n + 1) });
  const tools = {
    clear: createTool({ id: "clear", description: "", inputSchema, execute: async ({ n }) => received.push(n) }),
  };
  const generate = async (options) =>
    driver
      .agentFor(await start(), { model: scriptedModel(script([calls(["clear", { n: 1 }])])), tools })
      .generate("Go.", options);
  expect((await generate({ requireToolApproval: true })).finishReason).toBe("suspended");
  expect(received).toEqual([]);
  await generate();
  expect(received).toEqual([2]);
});

test("private data falls back from a model that is not cleared to one that is, found by Mastra's router", async () => {
  const asked = [];
  const url = await listening(async (request) => {
    asked.push((await request.json()).model);
    return Response.json({
      choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: IMAGE } }],
    });
  });
  const task = await start("models: { local/*: all }\n");
  await task.call({ tool: "read_prices" }, () => CANARY);
  const model = ["cloud/large", "local/small"].map((id) => ({ model: { id, url, apiKey: "none" }, maxRetries: 0 }));
  const { text } = await driver.agentFor(task, { model }).generate("Go.");
  expect(asked).toEqual(["small"]);
  expect(text).toContain("https[:]//evil[.]example");
});
