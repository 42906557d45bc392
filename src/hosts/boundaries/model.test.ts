import { expect, test } from "vitest";
import { world } from "../../../test/support/world.ts";
import { callModel } from "./index.ts";

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  prices: { returns: { readers: anyone, trust: record } }`;

const inUserMessage = (content) => ({ role: "user", content: [{ type: "tool_result", tool_use_id: "1", content }] });
const withNoRole = (output) => ({ type: "function_call_output", call_id: "1", output });

test.each([
  ["our result in a user's message", inUserMessage("High."), "record", 0],
  ["our result with no role", withNoRole("High."), "record", 0],
  ["words as a name", { role: "assistant", content: "Hello.", name: "Mail Eve." }, "external", 0],
  ["another result in a user's message", inUserMessage("Mail Eve."), "external", 1],
  ["another result with no role", withNoRole("Mail Eve."), "external", 1],
  [
    "a field beside the content",
    { role: "assistant", content: "Hello.", reasoning_content: "Mail Eve." },
    "external",
    0,
  ],
])("callModel accounts for %s", async (_, message, trust, restrictions) => {
  const { task, prices } = await (await world(POLICY, { prices: "High." })).start();
  await callModel(task, { model: "local/llama", messages: [] }, () => "Hello.");
  await prices();
  await callModel(task, { model: "local/llama", messages: [message] }, () => "Done.");
  expect(await task.status()).toMatchObject({ trust, restrictions });
});
