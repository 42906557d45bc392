// One gateway behind another. The inner one is the built command, in front of the reference `everything` server.
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { envelopeKeys } from "../../src/boundaries/index.ts";
import { command, gatewayFor, project, textIn } from "../mcp/support.ts";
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

test("one gateway behind another keeps labels in both directions, and takes no call without one", async () => {
  const bare = await openFlow(COMMON);
  const files = project(inner(await envelopeKeys(bare)), { s: { command: process.execPath, args: [EVERYTHING] } });
  const policy = outer(await envelopeKeys(await openFlow(COMMON, { state: files.state })));
  const servers = { inner: { command: process.execPath, args: [CLI, ...files.args] } };
  const { call, task, flow } = await gatewayFor(policy, servers, { state: bare.state });
  const mail = async (to) => (await task.call({ tool: "send_email", args: { to, body: "x" } }, () => "")).ok;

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
