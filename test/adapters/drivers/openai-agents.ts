import { Agent, Runner, RunState, setTracingDisabled, tool, webSearchTool } from "@openai/agents";
import { scriptedModel } from "../../../examples/adapters/scripted/openai-agents.js";
import { guard } from "../../../src/hosts/adapters/openai-agents/index.ts";

setTracingDisabled(true);
const runner = new Runner({ tracingDisabled: true });

export const modelName = "ScriptedModel/";

export const providerTool = (task, next) => {
  const agent = guard(task, new Agent({ name: "Agent", model: scriptedModel(next), tools: [webSearchTool()] }));
  return () => runner.run(agent, "Go.");
};

export async function run(given) {
  const { task, tools, next, prompt, stream, options, signal, history = [], resume, seen, providerOptions } = given;
  const defined = tools.map(({ name, schema, run, needsApproval }) =>
    tool({
      name,
      description: name,
      parameters: schema,
      needsApproval,
      execute: (args, _, details) => run(args, details.signal),
    }),
  );
  const agent = guard(
    task,
    new Agent({
      name: "Agent",
      model: scriptedModel(next, { stream }),
      tools: defined,
      modelSettings: { providerData: providerOptions },
    }),
    options,
  );
  const state = resume && (await RunState.fromString(agent, resume.paused));
  state?.[resume.approve ? "approve" : "reject"](state.getInterruptions()[0]);
  const result = await runner.run(agent, state ?? [...history, { role: "user", content: prompt }], { stream, signal });
  const pieces = [];
  for await (const event of stream ? result : []) {
    seen.push(event);
    if (event.data?.type === "output_text_delta") pieces.push(event.data.delta);
  }
  await result.completed;
  const paused = result.interruptions.length > 0 ? result.state.toString() : undefined;
  return { text: paused ? "" : result.finalOutput, pieces, paused, history: result.history };
}
