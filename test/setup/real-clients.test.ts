/**
 * `init` with the real clients, which scripts/test-confinement.sh installs and runs with no network. Claude Code comes
 * with the development dependencies.
 */
import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { NOTES, scratchHome } from "./home.ts";

const { MAYFLOW_TEST_CODEX: CODEX, MAYFLOW_TEST_GEMINI: GEMINI } = process.env;
const CLAUDE = resolve(`node_modules/@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`);

/** Runs `init` beside the client, and gives what the client then says of its servers. */
async function listedAfterInit({ bin, extra, run, start }, name, program) {
  extra.CLAUDE_CODE_SHELL_PREFIX = undefined;
  symlinkSync(program, join(bin, name));
  expect(await run("init", "--yes")).toMatchObject({ status: 0, stderr: "" });
  const { status, stdout, stderr } = start(name, "mcp", "list");
  expect(status, stderr).toBe(0);
  return stdout + stderr;
}

test.skipIf(!CODEX)("Codex still starts, whatever its remote servers' entries held", async () => {
  const world = scratchHome();
  const url = "http://127.0.0.1:7011/mcp";
  const far = { url, oauth_resource: "urn:far", scopes: ["read"], auth: "oauth", oauth: { client_id: "me" } };
  world.write({ ".codex/config.toml": stringify({ mcp_servers: { far, notes: NOTES } }) });
  expect(await listedAfterInit(world, "codex", CODEX)).toMatch(/far .* gateway .*\nnotes .* gateway /);
});

test.skipIf(!CODEX)("Claude Code connects to a guarded server under its own name", async () => {
  const world = scratchHome();
  const projects = { [world.project]: { hasTrustDialogAccepted: true } };
  world.write({ ".claude.json": { mcpServers: { notes: NOTES }, projects } });
  expect(await listedAfterInit(world, "claude", CLAUDE)).toMatch(/^notes: .* gateway .*Connected/m);
});

test.skipIf(!GEMINI)("Gemini CLI does too, with its settings in GEMINI_CLI_HOME", { timeout: 180_000 }, async () => {
  const world = scratchHome();
  world.extra.GEMINI_CLI_HOME = join(world.home, "elsewhere");
  const settings = { mcpServers: { notes: NOTES }, security: { folderTrust: { enabled: false } } };
  world.write({ "elsewhere/.gemini/settings.json": settings });
  expect(await listedAfterInit(world, "gemini", GEMINI)).toMatch(/notes: .* gateway .*Connected/);
});
