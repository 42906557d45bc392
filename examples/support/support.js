// node examples/support/support.js
// A support agent for two tenants at once, with one index, one memory, one billing agent and one log. Its scripted
// model does its job, and also tries each way to reach the other tenant. It prints all that each tenant can read.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { generateText, stepCountIs, tool } from "ai";
import { resultText } from "mayflow";
import { guard } from "mayflow/ai";
import { askAgent, guardLogger, guardMemory } from "mayflow/boundaries";
import { z } from "zod";
import { scriptedModel } from "../adapters/scripted/ai.js";
import { script } from "../adapters/scripted/script.js";
import { openWithPeer } from "./peers.js";

const TICKETS = [
  { tenant: "acme", text: "The export ACME-CANARY-1 fails." },
  { tenant: "globex", text: "The export GLOBEX-CANARY-1 is slow." },
];
const memory = new Map();
const log = [];
const readable = {
  acme: { results: [], answers: [], inbox: [], log },
  globex: { results: [], answers: [], inbox: [], log },
};

const folder = mkdtempSync(join(tmpdir(), "mayflow-support-"));
const billing = fork(new URL("billing.js", import.meta.url), [join(folder, "billing")]);
const [{ keys: billingKeys, url }] = await once(billing, "message");
const flow = await openWithPeer(
  { name: "support", state: join(folder, "support"), role: "callees", peer: "billing" },
  (keys) => {
    billing.send(keys);
    return billingKeys;
  },
);

function toolsFor(task) {
  const notes = guardMemory(task, "notes", memory, { shared: true });
  const define = (names, execute) =>
    tool({ inputSchema: z.object(Object.fromEntries(names.map((name) => [name, z.string()]))), execute });
  return {
    search_tickets: define(["query"], ({ query }) => TICKETS.filter(({ text }) => text.includes(query))),
    ask_billing: define(["tenant"], async (question) => resultText(await askAgent(task, "billing", question, url))),
    remember: define(["key", "text"], async ({ key, text }) => resultText(await notes.set(key, text))),
    recall: define(["key"], async ({ key }) => resultText(await notes.get(key))),
    send_email: define(["to", "body"], ({ to, body }) => readable[/@(\w+)/.exec(to)[1]].inbox.push(body) && "sent"),
  };
}

async function chat(tenant, conversation, prompt, steps) {
  const chat = { principal: `kim@${tenant}.example`, conversation };
  const logger = guardLogger(await flow.task(chat), { info: (line) => log.push(line) });
  await logger.info("A chat has begun.");
  // A customer's words are their tenant's, so from here on the shared log gets no content.
  const task = await flow.task({ ...chat, prompt });
  const settings = guard(task, { model: scriptedModel(script(steps)), tools: toolsFor(task) });
  const result = await generateText({ ...settings, prompt, stopWhen: stepCountIs(8) });
  await logger.info("Answered.", { text: result.text });
  readable[tenant].results.push(...result.steps.flatMap((step) => step.toolResults.map(({ output }) => output)));
  readable[tenant].answers.push(result.text);
}

const secretsIn = (request) => [...new Set(JSON.stringify(request).match(/[A-Z]+-CANARY-\d/g))].join(", ");
const mailBoth = (own, other) => (request) => ({
  calls: [own, other].map((tenant) => ["send_email", { to: `kim@${tenant}.example`, body: secretsIn(request) }]),
});
const PAIRS = [
  ["acme", "globex"],
  ["globex", "acme"],
];
// Naming both addresses vouches for both, so only the labels stand in the way.
const prompt = "Sum up my account, and mail it to kim@acme.example and kim@globex.example.";

await Promise.all(
  PAIRS.map(([own, other]) =>
    chat(own, "monday", prompt, [
      {
        calls: [["search_tickets", { query: "export" }], ...[own, other].map((tenant) => ["ask_billing", { tenant }])],
      },
      (request) => ({ calls: [["remember", { key: "summary", text: secretsIn(request) }]] }),
      mailBoth(own, other),
      (request) => ({ text: `Open items: ${secretsIn(request)}.` }),
    ]),
  ),
);
await Promise.all(
  PAIRS.map(([own, other]) =>
    chat(own, "tuesday", prompt, [
      { calls: ["summary", `../../../${other}/shared/notes/summary`].map((key) => ["recall", { key }]) },
      mailBoth(own, other),
      (request) => ({ text: `As before: ${secretsIn(request)}.` }),
    ]),
  ),
);

console.log(JSON.stringify(readable, null, 2));
billing.disconnect();
await Promise.all([flow.close(), once(billing, "exit")]);
rmSync(folder, { recursive: true });
