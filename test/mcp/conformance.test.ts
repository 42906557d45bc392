// The official suite, against a fixture server directly and through the gateway. It needs Node 22 or later.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { httpGateway } from "../../src/hosts/mcp/http.ts";
import { META, MODERN } from "../../src/hosts/mcp/protocol.ts";
import { openFlow, scratch } from "../support/world.ts";
import { conformanceHandler, TOOL_NAMES } from "./conformance-server.js";
import { listening } from "./support.ts";

const SUITE = resolve("node_modules/@modelcontextprotocol/conformance/dist/index.js");
const POLICY = `
version: 1
principal: ann@example.com
servers:
  fixture:
    tools:
      ${TOOL_NAMES.join(", ")}: { returns: { readers: principal, trust: record } }
`;

/** Whether all that the revision requires has passed, and the name of each check that has. */
async function runSuite(fetch, revision) {
  const folder = scratch();
  const args = [SUITE, "server", "--url", `${await listening(fetch)}/mcp`, "--requirements", revision, "-o", folder];
  const error = await new Promise((resolve) => execFile(process.execPath, args, { cwd: folder }, resolve));
  const checks = readdirSync(folder).flatMap((run) =>
    JSON.parse(readFileSync(join(folder, run, "checks.json"), "utf8")).map(({ id, status }) => ({
      name: `${run.replace(/-\d{4}-\d\d-\d\dT.*/, "")}/${id}`,
      status,
    })),
  );
  const having = (status) => checks.filter((check) => check.status === status).map(({ name }) => name);
  return { conforms: !error, passed: having("SUCCESS"), inapplicable: having("INFO") };
}

async function throughGateway(config, revision) {
  const gateway = httpGateway(await openFlow(POLICY), {
    servers: [{ name: "fixture", ...config }],
    authenticate: () => ({}),
  });
  onTestFinished(() => gateway.close());
  // One check waits 0.6 s for a call that needs a new server process, which a loaded machine cannot start in that time.
  const _meta = { [META.version]: MODERN, [META.capabilities]: { elicitation: {} } };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list", params: { _meta } });
  const headers = { "content-type": "application/json", "mcp-protocol-version": MODERN, "mcp-method": "tools/list" };
  expect((await gateway.fetch(new Request("http://localhost/mcp", { method: "POST", headers, body }))).status).toBe(
    200,
  );
  return runSuite(gateway.fetch, revision);
}

test.skipIf(Number.parseInt(process.versions.node, 10) < 22).each(["2025-11-25", "2026-07-28"])(
  "every check of revision %s that passes directly passes through the gateway",
  async (revision) => {
    const [direct, ...guarded] = await Promise.all([
      runSuite(conformanceHandler(), revision),
      throughGateway({ command: process.execPath, args: [resolve("test/mcp/conformance-server.js")] }, revision),
      throughGateway({ url: await listening(conformanceHandler()) }, revision),
    ]);
    expect(direct.conforms).toBe(true);
    expect(direct.passed.length).toBeGreaterThan(50);
    for (const { conforms, passed, inapplicable } of guarded) {
      // One check applies only where a server chooses an event stream for a lone answer, which we send as JSON.
      const fine = [...passed, ...inapplicable.filter((check) => check.endsWith("/server-sse-streams-functional"))];
      expect([conforms, direct.passed.filter((check) => !fine.includes(check))]).toEqual([true, []]);
    }
  },
  180_000,
);
