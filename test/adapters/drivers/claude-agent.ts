import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { scriptedModel } from "../../../examples/adapters/scripted/claude-agent.js";
import { guard } from "../../../src/hosts/adapters/claude-agent/index.ts";

export const modelName = "anthropic/*";

/** Its loop runs in another process, which shows the model each result as it is, and keeps the history itself. */
export const lacks = ["rewriting", "history", "pause", "own approval", "provider tools", "turns", "signals"];

export async function run({ task, tools, next, prompt, stream, options, seen, canUseTool, fallbackModel }) {
  const model = await scriptedModel((request) => {
    const step = next(request);
    return { ...step, calls: step.calls.map((call) => ({ ...call, name: `mcp__app__${call.name}` })) };
  });
  const defined = tools.map(({ name, schema, run }) =>
    tool(name, name, schema.shape, async (args) => ({
      content: [{ type: "text", text: JSON.stringify(await run(args)) }],
    })),
  );
  const mcpServers = { app: createSdkMcpServer({ name: "app", tools: defined }) };
  const settings = {
    ...model.options,
    mcpServers,
    tools: [],
    allowedTools: ["mcp__app"],
    includePartialMessages: stream,
    canUseTool,
    fallbackModel,
  };
  const pieces = [];
  let text: string;
  try {
    for await (const message of guard(
      task,
      query,
      options,
    )({ prompt, options: { ...settings, permissionMode: "default" } })) {
      seen.push(message);
      if (message.event?.delta?.text) pieces.push(message.event.delta.text);
      if (message.type === "result") text = message.result;
    }
  } finally {
    model.close();
  }
  return { text, pieces };
}
