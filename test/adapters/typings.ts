// Compiled, never run: what `guard` gives keeps the types of what it was given.
import { query } from "@anthropic-ai/claude-agent-sdk";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Agent as MastraAgent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { Agent, run } from "@openai/agents";
import { generateText, ToolLoopAgent, tool } from "ai";
import { createAgent, tool as langchainTool } from "langchain";
import { z } from "zod";
import { guard as ai } from "../../src/hosts/adapters/ai/index.ts";
import { guard as claude } from "../../src/hosts/adapters/claude-agent/index.ts";
import { guard as langchain } from "../../src/hosts/adapters/langchain/index.ts";
import { guard as mastra } from "../../src/hosts/adapters/mastra/index.ts";
import { guard as openai } from "../../src/hosts/adapters/openai-agents/index.ts";
import type { Task } from "../../src/index.ts";

declare const task: Task;
declare const chatModel: BaseChatModel;
const schema = z.object({ id: z.number() });
const read = async ({ id }: { id: number }) => ({ total: id });

const settings = ai(task, {
  model: "a/b",
  tools: { read: tool({ inputSchema: schema, execute: read }) },
  instructions: "Help.",
});
const [result] = (await generateText({ ...settings, prompt: "" })).staticToolResults;
result?.output.total satisfies number | undefined;
// @ts-expect-error: the tool has no such argument
result?.input.name;
new ToolLoopAgent(settings);

const { finalOutput } = await run(openai(task, new Agent({ name: "a", outputType: schema })), "");
finalOutput?.id satisfies number | undefined;
// @ts-expect-error: the output has no such field
finalOutput?.name;

const tools = [langchainTool(read, { name: "read", schema })];
const state = await createAgent(langchain(task, { model: chatModel, tools, responseFormat: schema })).invoke({
  messages: "",
});
state.structuredResponse.id satisfies number;
const parts = langchain(task, { model: chatModel, tools });
parts.model.bindTools(parts.tools);
new ToolNode(parts.tools);

const mastraTools = { read: createTool({ id: "read", description: "", inputSchema: schema, execute: read }) };
new MastraAgent(mastra(task, { id: "a", name: "a", instructions: "", model: "openai/gpt-5-mini", tools: mastraTools }));

await claude(task, query)({ prompt: "" }).interrupt();
