import { generateText, stepCountIs, streamText, tool } from "ai";
import { scriptedModel } from "../../../examples/adapters/scripted/ai.js";
import { guard } from "../../../src/hosts/adapters/ai/index.ts";

export const modelName = "mock-provider/mock-model-id";

export const runsLongForks = true;

export const providerTool = (task, next) => {
  const web_search = { type: "provider", id: "mock.web_search", args: {}, isProviderExecuted: true };
  const settings = guard(task, { model: scriptedModel(next), tools: { web_search } });
  return () => generateText({ ...settings, prompt: "Go." });
};

export async function run(given) {
  const { task, tools, next, prompt, stream, options, signal, history = [], resume, seen, providerOptions } = given;
  const defined = tools.map(({ name, schema, run, needsApproval }) => [
    name,
    tool({ inputSchema: schema, needsApproval, execute: (args, { abortSignal }) => run(args, abortSignal) }),
  ]);
  const answer = resume && { type: "tool-approval-response", approvalId: resume.paused, approved: resume.approve };
  const messages = [...history, resume ? { role: "tool", content: [answer] } : { role: "user", content: prompt }];
  const settings = {
    ...guard(task, { model: scriptedModel(next), tools: Object.fromEntries(defined) }, options),
    ...{ messages, stopWhen: stepCountIs(10), abortSignal: signal, onError() {} },
    providerOptions: providerOptions && { anthropic: providerOptions },
  };
  const result = stream ? streamText(settings) : await generateText(settings);
  const pieces = [];
  for await (const part of stream ? result.fullStream : []) {
    if (part.type === "error") throw part.error;
    seen.push(part);
    if (part.type === "text-delta") pieces.push(part.text);
  }
  const paused = (await result.content).find(({ type }) => type === "tool-approval-request")?.approvalId;
  return { text: await result.text, pieces, paused, history: [...messages, ...(await result.responseMessages)] };
}
