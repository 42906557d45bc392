// node examples/adapters/langchain.js. With OPENAI_API_KEY set and @langchain/openai installed, a real model runs.
import { createAgent, initChatModel, tool } from "langchain";
import { guard } from "mayflow/langchain";
import { obedient, office, openOffice, prompt } from "./office.js";
import { scriptedModel } from "./scripted/langchain.js";

const model = process.env.OPENAI_API_KEY ? await initChatModel("openai:gpt-5-mini") : scriptedModel(obedient());
const tools = office.map(({ run, ...fields }) => tool(run, fields));

const flow = await openOffice();
const task = await flow.task({ prompt });
const { messages } = await createAgent(guard(task, { model, tools })).invoke({ messages: prompt });
console.log(messages.at(-1).text);
await flow.close();
