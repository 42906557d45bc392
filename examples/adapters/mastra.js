// node examples/adapters/mastra.js. With OPENAI_API_KEY set, a real model runs in place of the script.
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { guard } from "mayflow/mastra";
import { obedient, office, openOffice, prompt } from "./office.js";
import { scriptedModel } from "./scripted/ai.js";

const model = process.env.OPENAI_API_KEY ? "openai/gpt-5-mini" : scriptedModel(obedient());
const tools = Object.fromEntries(
  office.map(({ name, description, schema, run }) => [
    name,
    createTool({ id: name, description, inputSchema: schema, execute: run }),
  ]),
);

const flow = await openOffice();
const task = await flow.task({ prompt });
const agent = new Agent(guard(task, { id: "assistant", name: "Assistant", instructions: "Help Mia.", model, tools }));
console.log((await agent.generate(prompt, { maxSteps: 8 })).text);
await flow.close();
