// node examples/adapters/ai.js. With AI_GATEWAY_API_KEY set, a real model runs in place of the script.
import { generateText, stepCountIs, tool } from "ai";
import { guard } from "mayflow/ai";
import { obedient, office, openOffice, prompt } from "./office.js";
import { scriptedModel } from "./scripted/ai.js";

const model = process.env.AI_GATEWAY_API_KEY ? "openai/gpt-5-mini" : scriptedModel(obedient());
const tools = Object.fromEntries(
  office.map(({ name, description, schema, run }) => [name, tool({ description, inputSchema: schema, execute: run })]),
);

const flow = await openOffice();
const task = await flow.task({ prompt });
const result = await generateText({ ...guard(task, { model, tools }), prompt, stopWhen: stepCountIs(8) });
console.log(result.text);
await flow.close();
