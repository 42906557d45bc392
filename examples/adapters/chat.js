// One turn of a chat, as a serverless function would run it: the client keeps the history, and mayflow the labels.
//   node examples/adapters/chat.js FOLDER "What does the rival charge?"
//   node examples/adapters/chat.js FOLDER "Tell the head of sales."
//   node examples/adapters/chat.js FOLDER --approve
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateText, stepCountIs, tool } from "ai";
import { open } from "mayflow";
import { guard } from "mayflow/ai";
import { office, POLICY } from "./office.js";
import { scriptedModel } from "./scripted/ai.js";
import { script } from "./scripted/script.js";

const [folder, words] = process.argv.slice(2);
if (!words) throw new Error("Give a folder, and then a message or --approve. The top of this file has an example.");
mkdirSync(folder, { recursive: true });
const file = join(folder, "history.json");
const messages = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
const prompt = words === "--approve" ? undefined : words;

const TURNS = [
  [{ calls: [["read_page", {}]] }, { text: "They charge 15 euros." }],
  [{ calls: [["send_email", { to: "sam@corp.example", body: "They charge 15 euros." }]] }],
  [{ text: "I have told Sam." }],
];
const turn = messages.filter(({ role }) => role === "user").length;
const model = process.env.AI_GATEWAY_API_KEY ? "openai/gpt-5-mini" : scriptedModel(script(TURNS[turn] ?? []));
const tools = Object.fromEntries(
  office.map(({ name, description, schema, run }) => [name, tool({ description, inputSchema: schema, execute: run })]),
);

if (prompt) messages.push({ role: "user", content: prompt });
else {
  const requests = messages.at(-1).content.filter(({ type }) => type === "tool-approval-request");
  messages.push({
    role: "tool",
    content: requests.map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true })),
  });
}

const flow = await open(POLICY, { state: join(folder, "state") });
const task = await flow.task({ conversation: "chat", prompt });
const result = await generateText({ ...guard(task, { model, tools }), messages, stopWhen: stepCountIs(8) });
writeFileSync(file, JSON.stringify([...messages, ...result.responseMessages]));
const requests = await flow.requests(task.principal.id);
console.log([result.text, ...requests.map(({ text }) => text)].filter(Boolean).join("\n"));
await flow.close();
