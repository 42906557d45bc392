import { Agent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { scriptedModel } from "../../../examples/adapters/scripted/ai.js";
import { guard } from "../../../src/hosts/adapters/mastra/index.ts";

process.env.MASTRA_TELEMETRY_DISABLED = "1";
const storage = new InMemoryStore();

export const modelName = "mock-provider/mock-model-id";

export function agentFor(task, config, options) {
  const agent = new Agent(guard(task, { id: "agent", name: "Agent", instructions: "Help.", ...config }, options));
  return new Mastra({ agents: { agent }, storage, logger: false }).getAgent("agent");
}

export const providerTool = (task, next) => {
  const web_search = { type: "provider", id: "mock.web_search", args: {} };
  const agent = agentFor(task, { model: scriptedModel(next), tools: { web_search } });
  return () => agent.generate("Go.");
};

export async function run(given) {
  const { task, tools, next, prompt, stream, options, signal, history = [], resume, seen, providerOptions } = given;
  const defined = tools.map(({ name: id, schema, run, needsApproval: requireApproval }) => [
    id,
    createTool({
      id,
      description: id,
      inputSchema: schema,
      requireApproval,
      execute: (args, { abortSignal }) => run(args, abortSignal),
    }),
  ]);
  const agent = agentFor(task, { model: scriptedModel(next), tools: Object.fromEntries(defined) }, options);
  const messages = resume ? history : [...history, { role: "user", content: prompt }];
  const settings = {
    maxSteps: 10,
    abortSignal: signal,
    providerOptions: providerOptions && { anthropic: providerOptions },
  };
  const verb = `${resume?.approve ? "approve" : "decline"}ToolCall${stream ? "" : "Generate"}`;
  const started = await (resume
    ? agent[verb]({ ...settings, ...resume.paused })
    : agent[stream ? "stream" : "generate"](messages, settings));
  const pieces = [];
  for await (const chunk of stream ? started.fullStream : []) {
    if (chunk.type === "error") throw chunk.payload.error;
    seen.push(chunk);
    if (chunk.type === "text-delta") pieces.push(chunk.payload.text);
  }
  const result = stream ? await started.getFullOutput() : started;
  if (result.error) throw result.error;
  const paused =
    result.finishReason === "suspended"
      ? { runId: result.runId, toolCallId: result.suspendPayload.toolCallId }
      : undefined;
  return { text: result.text, pieces, paused, history: paused ? messages : [...messages, ...result.response.messages] };
}
