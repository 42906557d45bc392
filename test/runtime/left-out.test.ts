// To leave an argument out is a choice, so it has the label of whatever made it.
import { expect, test } from "vitest";
import { runPlan } from "../../src/plan/index.ts";
import { world } from "../support/world.ts";

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  page: { returns: { readers: anyone, trust: external } }
  secret: { returns: { readers: principal, trust: record } }
  purge: { recipients: principal, payload: [note], returns: status }
  wipe: { recipients: principal, payload: [note], effect: irreversible, returns: status }
  post: { payload: all, returns: status }
  run: { dispatch: { tool: name, args: with } }`;

test.each([
  ["a steering argument, by a stranger", 'tools.purge({ keep: page.id ? "starred" : undefined })', "refused"],
  ["a payload, by a stranger", 'tools.purge({ note: page.id ? "why" : undefined })', "done"],
  ["a dispatcher's only argument, by a secret", 'tools.run({ name: "post", with: { a: secret.id } })', "refused"],
  ["a dispatcher's arguments, by a secret", 'tools.run({ name: "post", with: secret.id })', "refused"],
  [
    "a steering argument, through a dispatcher",
    'tools.run({ name: "wipe", with: { note: "", keep: page.id } })',
    "refused",
  ],
  ["a dispatcher's arguments, by the plan", 'tools.run({ name: "post", with: {} })', "done"],
])("leaving out %s", async (_, call, status) => {
  const { tools, calls, start } = await world(POLICY, { page: {}, secret: {}, purge: 1, wipe: 1, post: 1, run: 1 });
  const code = `const page = await tools.page(); const secret = await tools.secret(); await ${call};`;
  const outcome = await runPlan((await start()).task, tools, code);
  expect([outcome.status, calls.length]).toEqual([status, status === "done" ? 3 : 2]);
});
