// A model tests a guess at a hidden value. What it then sees must not differ, unless it can no longer tell anybody.
import { expect, test } from "vitest";
import { CANARY, world } from "../support/world.ts";

const POLICY = `
version: 1
principal: mia@corp.example
ask: principal
tools:
  secret: { returns: { readers: principal, trust: record } }
  find: { effect: false, recipients: principal, returns: { readers: principal, trust: record } }
  account:
    returns: { readers: anyone, trust: record, fields: { code: { readers: principal, hide: true } } }
  by_code: { recipients: principal, returns: status, after: { tool: account, key: "\${args.code}", its: "\${result.code}" } }
  by_id: { recipients: principal, returns: status, after: { tool: account, key: "\${args.id}", its: "\${result.id}" } }
  by_pin: { recipients: principal, returns: status, after: { tool: secret, key: "\${args.pin}", its: "\${result}" } }
  by_part: { recipients: principal, returns: status, after: { tool: account, key: "\${args.part + ''}", its: "\${result.code + ''}" } }
  mail: { recipients: "\${args.to}", returns: status }
  post: { payload: all, returns: status }`;

/** What `probe` lets the public know, when the secret is this. */
async function told(secret, probe) {
  const find = ({ text, pattern }) => (text.startsWith(pattern) ? { found: true } : undefined);
  const done = { by_code: "ok", by_id: "ok", by_pin: "ok", by_part: "ok", mail: "ok", post: "ok" };
  const { flow, start, tools } = await world(POLICY, { secret, find, account: { id: "7", code: secret }, ...done });
  const agent = await start();
  const seen = await probe(agent, { flow, tools });
  return (await agent.post({ text: "what I saw" })).ok ? seen : "nothing";
}

async function expectNoSignal(secrets, probe) {
  const seen = [await told(secrets[0], probe), await told(secrets[1], probe)];
  if (!seen.includes("nothing")) expect(seen[0]).toEqual(seen[1]);
}

const hiddenSecret = async (agent) => (await agent.secret.hidden()).value;

test("a request's id does not say whether a guess equals a handle, and the same call finds its request", () =>
  expectNoSignal(["1234", "9999"], async (agent) => {
    const handle = await hiddenSecret(agent);
    const ask = async (text) => (await agent.post({ text, more: handle })).refusal.request;
    const first = await ask(handle);
    expect(await ask(handle)).toBe(first);
    return first === (await ask("1234"));
  }));

test("nor does a rejection, which still binds the call that was rejected", () =>
  expectNoSignal(["1234", "9999"], async (agent, { flow }) => {
    const handle = await hiddenSecret(agent);
    const ask = async (text) => (await agent.post({ text, more: handle })).refusal;
    await flow.answer((await ask(handle)).request, { by: "mia@corp.example", approve: false });
    expect((await ask(handle)).request).toBeUndefined();
    return (await ask("1234")).request === undefined;
  }));

test("a hidden result is a handle even where the tool gave nothing", () =>
  expectNoSignal(["1234", "9999"], async (agent) => {
    const { value } = await agent.find({ text: await hiddenSecret(agent), pattern: "1" });
    return typeof value;
  }));

test("a tool's schema with a choice at its top is not put to a handle", () =>
  expectNoSignal(["1234", "123456"], async (agent) => {
    const schema = { anyOf: [{ properties: { id: { maxLength: 5 } } }, { required: ["all"] }] };
    const admit = async (id) => (await agent.task.admit({ tool: "find", args: { id }, schema })).ok;
    expect(await admit("123456")).toBe(false);
    return admit(await hiddenSecret(agent));
  }));

test("a plain schema still checks the arguments beside a handle", async () => {
  const agent = await (await world(POLICY, { secret: "1234" })).start();
  const schema = { type: "object", properties: { id: { type: "number" } }, required: ["id", "pattern"] };
  const id = await hiddenSecret(agent);
  expect((await agent.task.admit({ tool: "find", args: { id }, schema })).ok).toBe(false);
  expect((await agent.task.admit({ tool: "find", args: { id, pattern: "" }, schema })).ok).toBe(true);
});

test("a remedy does not say what a handle holds, where another argument fails first", () =>
  expectNoSignal([{ bcc: "x" }, { note: "x" }], async (agent) => {
    const args = { to: "mia@corp.example", extra: "x", body: await hiddenSecret(agent) };
    const { refusal } = await agent.task.admit({ tool: "mail", args, schema: { properties: { extra: {} } } });
    return refusal.remedies.map(({ kind }) => kind);
  }));

test.each([
  ["a hidden field", (agent) => agent.account(), (agent) => agent.by_code({ code: "1234" })],
  ["what CEL makes of one", (agent) => agent.account(), (agent) => agent.by_part({ part: "1234" })],
  ["a hidden result", hiddenSecret, (agent) => agent.by_pin({ pin: "1234" })],
  [
    "a fork's result",
    (agent, tools) => agent.task.fork((child) => child.guard(tools).secret(), { hide: true }),
    (agent) => agent.by_pin({ pin: "1234" }),
  ],
])("a condition on an earlier result is no probe of %s", (_, read, guess) =>
  expectNoSignal(["1234", "9999"], async (agent, { tools }) => {
    await read(agent, tools);
    return (await guess(agent)).ok;
  }),
);

test("a condition on a field that the model saw costs nothing", async () => {
  const probe = async (agent) => (await agent.by_id({ id: (await agent.account()).value.id })).ok;
  expect(await told("1234", probe)).toBe(true);
});

test("a wrong guess at a hidden field costs nothing, and the field's handle meets the condition", async () => {
  const guess = async (agent) => (await agent.account()).ok && (await agent.by_code({ code: "9999" })).refusal.code;
  expect(await told("1234", guess)).toBe("after");
  await told("1234", async (agent) => {
    const { code } = (await agent.account()).value;
    expect([(await agent.by_code({ code })).ok, (await agent.by_part({ part: code })).ok]).toEqual([true, true]);
  });
});

test("an error does not echo a handle to a principal who may no longer read it", async () => {
  const policy = `
version: 1
principal: mia@corp.example
groups: { "group:legal": { resolver: directory } }
resolvers: { directory: {} }
tools:
  secret: { returns: { readers: "group:legal", trust: record } }
  file: { recipients: "group:legal", returns: status }`;
  let members = ["mia@corp.example"];
  const file = ({ text }) => ({ isError: true, text });
  const resolvers = { directory: (keys) => keys.map(() => members) };
  const { start } = await world(policy, { secret: CANARY, file }, { resolvers });
  const [before, after] = [await start(), await start()];
  const handle = await hiddenSecret(after);
  expect(JSON.stringify(await before.file({ text: await hiddenSecret(before) }))).toContain(CANARY);
  members = ["bob@corp.example"];
  expect(JSON.stringify(await after.file({ text: handle }))).not.toContain(CANARY);
});

test("a condition on an earlier result is no probe from another conversation", () =>
  expectNoSignal(["1234", "9999"], async (agent, { flow, tools }) => {
    const other = (await flow.task({ conversation: "other" })).guard(tools);
    await other.account();
    expect((await agent.by_id({ id: "7" })).ok).toBe(true);
    const guess = await agent.by_code({ code: "1234" });
    expect((await other.by_code({ code: (await other.account()).value.code })).ok).toBe(true);
    return guess.ok;
  }));

test("nor of a field that was withheld", async () => {
  const policy = POLICY.replace("readers: principal, hide: true", "readers: bob@corp.example");
  const agent = await (await world(policy, { account: { id: "7", code: "1234" }, by_code: "ok", by_id: "ok" })).start();
  expect((await agent.account()).withheld).toBe(1);
  expect((await agent.by_code({ code: "1234" })).ok).toBe(false);
  expect((await agent.by_id({ id: "7" })).ok).toBe(true);
});

test("a channel's hidden result is a handle too where it gave nothing", () =>
  expectNoSignal(["1234", "9999"], async (agent) => {
    const call = { channel: "derive", args: { values: [await hiddenSecret(agent)] }, hide: true };
    return typeof (await agent.task.call(call, ({ values }) => (values[0] === "1234" ? true : undefined))).value;
  }));

test("the number of a hidden stream's chunks tells nothing for free", () =>
  expectNoSignal(["1", "123"], async (agent) => {
    const { ticket, args } = await agent.task.admit({ tool: "find", args: { text: await hiddenSecret(agent) } });
    const shown = [];
    for (const chunk of args.text) shown.push(await agent.task.settle(ticket, { chunk }));
    return shown.length;
  }));
