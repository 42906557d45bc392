import { mapChatMessagesToStoredMessages, mapStoredMessagesToChatMessages } from "@langchain/core/messages";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createAgent, tool } from "langchain";
import { scriptedModel } from "../../../examples/adapters/scripted/langchain.js";
import { guard } from "../../../src/hosts/adapters/langchain/index.ts";

const checkpointer = new MemorySaver();
let threads = 0;

export const modelName = "Scripted/";

/** Its own approvals are a middleware's, and no tool's. */
export const lacks = ["own approval"];

export const providerTool = (task, next) => {
  const agent = createAgent(guard(task, { model: scriptedModel(next), tools: [{ type: "web_search" }] }));
  return () => agent.invoke({ messages: "Go." });
};

export async function run(given) {
  const { task, tools, next, prompt, stream, options, signal, history = [], resume, seen, providerOptions } = given;
  const defined = tools.map(({ name, schema, run }) =>
    tool((args, config) => run(args, config.signal), { name, schema }),
  );
  const wrapModelCall = (request, handler) => handler({ ...request, modelSettings: providerOptions });
  const middleware = providerOptions ? [{ name: "settings", wrapModelCall }] : [];
  const agent = createAgent(
    guard(task, { model: scriptedModel(next), tools: defined, checkpointer, middleware }, options),
  );
  const thread_id = resume?.paused ?? `thread-${++threads}`;
  const input = resume
    ? new Command({ resume: { decisions: [{ type: resume.approve ? "approve" : "reject" }] } })
    : { messages: [...mapStoredMessagesToChatMessages(history), { role: "user", content: prompt }] };
  const config = { configurable: { thread_id }, signal };
  const pieces = [];
  if (!stream) await agent.invoke(input, config);
  for await (const [mode, event] of stream
    ? await agent.stream(input, { ...config, streamMode: ["messages", "updates", "tools"] })
    : []) {
    seen.push(event);
    if (mode === "messages" && event[0].type === "ai" && event[0].text) pieces.push(event[0].text);
  }
  const { values, next: waiting } = await agent.graph.getState(config);
  const paused = waiting.length > 0 ? thread_id : undefined;
  return {
    text: values.messages.at(-1).text,
    pieces,
    paused,
    history: mapChatMessagesToStoredMessages(values.messages),
  };
}
