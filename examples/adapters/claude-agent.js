// node examples/adapters/claude-agent.js. With ANTHROPIC_API_KEY set, a real model runs in place of the script.
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { guard } from "mayflow/claude-agent";
import { obedient, office, openOffice, prompt } from "./office.js";
import { scriptedModel } from "./scripted/claude-agent.js";

const scripted = process.env.ANTHROPIC_API_KEY ? undefined : await scriptedModel(obedient("mcp__office__"));
const tools = office.map(({ name, description, schema, run }) =>
  tool(name, description, schema.shape, async (args) => ({ content: [{ type: "text", text: await run(args) }] })),
);
const mcpServers = { office: createSdkMcpServer({ name: "office", tools }) };
const options = {
  ...scripted?.options,
  mcpServers,
  tools: [],
  allowedTools: ["mcp__office"],
  permissionMode: "default",
};

const flow = await openOffice();
const task = await flow.task({ prompt });
for await (const message of guard(task, query)({ prompt, options })) {
  if (message.type === "result") console.log(message.result);
}
await flow.close();
scripted?.close();
