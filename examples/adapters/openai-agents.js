// node examples/adapters/openai-agents.js. With OPENAI_API_KEY set, a real model runs in place of the script.
import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { guard } from "mayflow/openai-agents";
import { obedient, office, openOffice, prompt } from "./office.js";
import { scriptedModel } from "./scripted/openai-agents.js";

// The SDK's own traces would take every prompt and result to OpenAI, unchecked.
setTracingDisabled(true);
const model = process.env.OPENAI_API_KEY ? "gpt-5-mini" : scriptedModel(obedient());
const tools = office.map(({ name, description, schema, run }) =>
  tool({ name, description, parameters: schema, execute: run }),
);
const agent = new Agent({ name: "Assistant", model, tools });

const flow = await openOffice();
const task = await flow.task({ prompt });
const result = await run(guard(task, agent), prompt);
console.log(result.finalOutput);
await flow.close();
