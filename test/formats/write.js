// Writes a store with one of everything, for later versions to open: node test/formats/write.js test/formats/N [DIST]
// Run it for each format, and again as Nb once its rows have gained fields. A store that is committed is never written again.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const [state, dist = "dist"] = process.argv.slice(2);
const { open } = await import(resolve(dist, "index.js"));
const mayflow = (...args) =>
  execFileSync("node", [join(dist, "cli.js"), ...args, "--state", state])
    .toString()
    .trim();
if (!state || existsSync(state)) throw new Error("Name a folder that is not there yet.");
const flow = await open({ yaml: readFileSync("test/formats/mayflow.yaml", "utf8") }, { state });
const raw = {
  read: () => ({ status: "down", cause: "A secret." }),
  page: () => "Text.",
  send: () => "sent",
  once: () => "ok",
  save: () => "ok",
  refund: () => "ok",
  order: () => "An order.",
  tickets: () => [{ open: true }, { open: false, author: "mia@corp.example" }],
};
const start = async (conversation, prompt) => {
  const task = await flow.task({ conversation, prompt });
  return { task, ...task.guard(raw) };
};

await (await start("pruned")).page();
await new Promise((done) => setTimeout(done, 5));
mayflow("audit", "prune", "--before", new Date().toISOString());

const informed = await start("informed");
await informed.read();
await informed.save({ path: "note" });
await informed.once({});
const always = (await informed.send({ to: "bob@else.example" })).refusal.request;
await flow.answer(always, { by: "mia@corp.example", approve: true, always: true });
const { request, decision } = (await informed.send({ to: "eve@else.example", body: "Hello." })).refusal;

const hiding = await start("hiding");
const handle = (await hiding.read.hidden()).value;
const released = (await hiding.task.release("status", handle)).value;

await (await start("vouched", "Write to cy@else.example.")).page();

const desk = await start("desk");
await desk.order({ order: "A1", customer: "acme" });
await desk.tickets({});
for (const amount of [10, 20, 500]) await desk.refund({ order: "A1", amount, reason: "late" });
const refused = await start("refused");
await refused.read();
const rejected = (await refused.send({ to: "rex@else.example" })).refusal.request;
await flow.answer(rejected, { by: "mia@corp.example", approve: false });

await (await start("reset")).read();
await flow.reset({ conversation: "reset", by: "mia@corp.example" });
const customer = await flow.task({ conversation: "customer", principal: { id: "user:ann", tenant: "acme" } });
await customer.guard(raw).page();
await flow.close();
const key = mayflow("keys", "create", "mia@corp.example", "--role", "approver");
const checkpoints = mayflow("audit", "checkpoint").split("\n");
writeFileSync(
  join(state, "facts.json"),
  `${JSON.stringify({ at: Date.now(), request, decision, handle, released, key, checkpoints }, null, 2)}\n`,
);
