// One gateway behind another. The inner one is the built command, in front of the reference `everything` server.
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { envelopeKeys } from "../../src/hosts/boundaries/index.ts";
import { command, gatewayFor, listening, project, textIn } from "../mcp/support.ts";
import { CANARY, CLI, openFlow } from "../support/world.ts";

const COMMON = `
version: 1
principal: ann@example.com
groups: { finance: [ann@example.com, fran@example.com] }
`;
const EVERYTHING = resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");

const inner = (keys) => `${COMMON}
envelopes: { name: inner, callers: { outer: { keys: ${JSON.stringify(keys)}, cleared: all } } }
servers:
  s:
    cleared: all
    tools:
      get-sum: { returns: { readers: finance, trust: record } }
      echo: { recipients: anyone, payload: all, returns: status }
`;

const outer = (keys) => `${COMMON}
envelopes: { name: outer, callees: { inner: { keys: ${JSON.stringify(keys)} } } }
tools:
  read_ledger: { returns: { readers: finance, trust: record } }
  send_email: { recipients: "\${args.to}", payload: [body], returns: status }
servers:
  inner:
    cleared: all
    tools:
      get-sum, echo: { attested: true, effect: false }
`;

async function setUp(top = "") {
  const bare = await openFlow(COMMON);
  const files = project(inner(await envelopeKeys(bare)), { s: { command: process.execPath, args: [EVERYTHING] } });
  const policy = outer(await envelopeKeys(await openFlow(COMMON, { state: files.state })));
  const servers = { inner: { command: process.execPath, args: [CLI, ...files.args] } };
  const { call, task, flow } = await gatewayFor(policy + top, servers, { state: bare.state, plans: true });
  const mail = async (to) => (await task.call({ tool: "send_email", args: { to, body: "x" } }, () => "")).ok;
  return { call, task, flow, files, mail };
}

test("one gateway behind another keeps labels in both directions, and takes no call without one", async () => {
  const { call, task, flow, files, mail } = await setUp();
  expect(textIn(await call("echo", { message: "hello" }))).toContain("Echo: hello");
  expect(await mail("eve@example.net")).toBe(true);
  const sum = await call("get-sum", { a: 1, b: 2 });
  expect(textIn(sum)).toContain("3");
  expect(JSON.stringify(sum)).not.toContain("mayflow/envelope");
  expect([await mail("eve@example.net"), await mail("fran@example.com")]).toEqual([false, true]);

  await flow.reset({ conversation: "c", by: "ann@example.com" });
  expect(textIn(await call("echo", { message: "again" }))).toContain("Echo: again");
  await task.call({ tool: "read_ledger" }, () => CANARY);
  const leak = await call("echo", { message: CANARY });
  expect(leak.isError).toBe(true);
  expect(textIn(leak)).toMatch(/finance's data .* cannot go to the public/);

  const direct = await (await command(files.args)).call("echo", { message: "hello" });
  expect(direct.isError).toBe(true);
  expect(textIn(direct)).toContain("envelope is missing");
});

test("a plan's calls travel in envelopes, each with its own label", async () => {
  const { call, mail } = await setUp();
  const plan = async (code) => textIn(await call("run_plan", { code }));
  const sum = 'await tools["get-sum"]({ a: 1, b: 2 })';
  expect(await plan('return await tools.echo({ message: "hello" });')).toBe("Echo: hello");
  expect(await plan(`return ${sum};`)).toMatch(/^mfh_/);
  expect(await mail("eve@example.net")).toBe(true);
  expect(await plan(`return await tools.echo({ message: ${sum} });`)).not.toContain("Echo");
});

test("a call that a secret decided, and that the callee remembers, restricts the plan's caller", async () => {
  const { call, mail } = await setUp();
  const sum = 'await tools["get-sum"]({ a: 1, b: 2 })';
  await call("run_plan", { code: `if (${sum}) ${sum};` });
  expect([await mail("eve@example.net"), await mail("fran@example.com")]).toEqual([false, true]);
});

test("a sub-agent's calls travel in envelopes", async () => {
  const told = [];
  const calling = (name, args) => ({ tool_calls: [{ id: name, function: { name, arguments: JSON.stringify(args) } }] });
  const echo = calling("echo", { message: "hello" });
  const turns = [echo, calling("get-sum", { a: 1, b: 2 }), echo, { content: "Done." }];
  const url = await listening(async (request) => {
    told.push((await request.json()).messages.at(-1).content);
    return Response.json({ choices: [{ message: { role: "assistant", ...turns.shift() } }] });
  });
  const { call, mail } = await setUp(`extraction: { url: "${url}", model: m }`);
  await call("mayflow_fork", { instruction: "Add." });
  expect(told.slice(1)).toEqual(["Echo: hello", expect.stringContaining("3"), expect.stringContaining("was refused")]);
  expect(await mail("eve@example.net")).toBe(true);
});
