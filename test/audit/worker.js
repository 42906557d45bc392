// An agent that works until it is killed. Its tools note each effect in a file, and it spends any approval it can find.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "../../dist/index.js";

const [folder, name] = process.argv.slice(2);
const note = (file, line) => appendFileSync(join(folder, file), `${line}\n`);
const principal = "mia@corp.example";

process.send("starting");
const flow = await open(join(folder, "mayflow.yaml"), { state: join(folder, "state") });
// Every worker shares the conversation in which payments wait for approval.
const [shared, own] = [await flow.task({ conversation: "shared" }), await flow.task({ conversation: name })];
process.send("opened");

async function run(task, call, request = "") {
  const admission = await task.admit(call);
  if (!admission.ok) return admission.refusal;
  if (admission.call.tool !== "read") note("effects", `${admission.ticket.decision} ${request}`);
  await new Promise(setImmediate);
  await task.settle(admission.ticket, { value: "done" });
}

for (let i = 0; ; i++) {
  for (const request of readFileSync(join(folder, "requests"), "utf8").trim().split("\n").slice(-2)) {
    await flow.answer(request, { by: principal, approve: true }).catch((error) => {
      if (error.code !== "unknown_request") throw error;
    });
    await run(shared, { resume: request }, request);
  }
  await run(own, { tool: "read", args: { owner: i } });
  await run(own, { tool: "send" });
  note("requests", (await run(shared, { tool: "pay", args: { invoice: `${name} ${i}` } })).request);
  if (i === 0) process.send("working");
}
