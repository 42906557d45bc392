// Writes a store with one of everything, for later versions to open: node test/formats/write.js test/formats/N
// Run it for each format, and again as Nb once its rows have gained fields. A store that is committed is never written again.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "../../dist/index.js";

const [state] = process.argv.slice(2);
if (!state || existsSync(state)) throw new Error("Name a folder that is not there yet.");
const flow = await open({ yaml: readFileSync("test/formats/mayflow.yaml", "utf8") }, { state });
const raw = {
  read: () => ({ status: "down", cause: "A secret." }),
  page: () => "Text.",
  send: () => "sent",
  once: () => "ok",
  save: () => "ok",
};
const start = async (conversation, prompt) => {
  const task = await flow.task({ conversation, prompt });
  return { task, ...task.guard(raw) };
};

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
await flow.close();
writeFileSync(
  join(state, "facts.json"),
  `${JSON.stringify({ at: Date.now(), request, decision, handle, released }, null, 2)}\n`,
);
