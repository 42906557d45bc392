// What worked before `init` works after it, or is left as it was.
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { conformanceHandler } from "../mcp/conformance-server.js";
import { listening } from "../mcp/support.ts";
import { NOTES, scratchHome } from "./home.ts";

const url = "none:notes";

test("a Codex entry keeps no key that Codex refuses beside a command, and its login keeps its address", async () => {
  const { extra, write, run, read, text } = scratchHome();
  extra.NO_PROXY = "localhost";
  const helped = { url, http_headers_helper: "tokens" };
  const oauth = { client_id: "me", client_secret: "hush" };
  const far = { url, oauth_resource: "urn:far", scopes: ["read"], auth: "oauth", oauth };
  write({ ".codex/config.toml": stringify({ mcp_oauth_callback_port: 7012, mcp_servers: { far, helped } }) });
  expect((await run("init", "--yes")).stdout).toMatch(/"helped" in .* is left unguarded/);
  const { mcp_servers } = read(".codex/config.toml");
  expect([Object.keys(mcp_servers.far).sort(), mcp_servers.helped]).toEqual([
    ["args", "command", "env", "env_vars"],
    helped,
  ]);
  expect(mcp_servers.far.env_vars).toEqual(["NO_PROXY"]);
  expect(text(".mayflow-config/servers/far.json")).not.toContain("hush");
  expect(read(".mayflow-config/servers/far.json").mcpServers.far.oauth).toMatchObject({
    clientId: "me",
    callbackPort: 7012,
    redirectUri: expect.stringMatching(/^http:\/\/127.0.0.1\/callback\/[\w-]{12}$/),
    scopes: ["read"],
    resource: "urn:far",
  });
});

test("Gemini CLI's settings are found where GEMINI_CLI_HOME says", async () => {
  const { home, extra, write, run, read } = scratchHome();
  extra.GEMINI_CLI_HOME = join(home, "elsewhere");
  write({ "elsewhere/.gemini/settings.json": { mcpServers: { a: { httpUrl: url } } } });
  await run("init", "--yes");
  expect(read("elsewhere/.gemini/settings.json")).toMatchObject({
    hooks: {},
    mcpServers: { a: { command: process.execPath } },
  });
});

test("a server that needs a variable of the shell is left as it was, until its entry names that", async () => {
  const { home, extra, write, run, read } = scratchHome();
  extra.NEEDED = "1";
  const needy = { ...NOTES, args: [join(home, "needy.mjs")] };
  write({
    "needy.mjs": `if (process.env.NEEDED) await import(${JSON.stringify(NOTES.args[0])});`,
    ".claude.json": { mcpServers: { needy } },
  });
  expect(await run("init", "--yes")).toMatchObject({ status: 1, stderr: expect.stringContaining("needs a variable") });
  expect(read(".claude.json").mcpServers.needy).toEqual(needy);
  write({ ".claude.json": { mcpServers: { needy: { ...needy, env: { NEEDED: "${NEEDED}" } } } } });
  expect((await run("init", "--yes")).stdout).toContain("needy: 2 tools");
});

test("a value that only the client fills in is no fault, and contracts are drafted once the server has run", async () => {
  const { write, run, read, text, connect } = scratchHome();
  const { port } = new URL(await listening(conformanceHandler()));
  const file = "project/.vscode/mcp.json";
  write({ [file]: { servers: { wiki: { type: "http", url: "http://127.0.0.1:${input:port}/mcp" } } } });
  expect((await run("init", "--yes")).stdout).toContain("only its client can fill in its values");
  expect((await run("doctor")).stdout).toContain("No faults");
  const call = await connect(JSON.parse(JSON.stringify(read(file).servers.wiki).replace("${input:port}", port)));
  await call.client.listTools();
  await run("init", "--yes");
  expect(parse(text(".mayflow-config/mayflow.yaml")).servers.wiki.tools).toHaveProperty("test_simple_text");
  expect((await run("doctor")).stdout).toMatch(/"wiki", with \d+ tools.*No faults/s);
});

function standIn({ bin }, program, script) {
  writeFileSync(join(bin, program), `#!/bin/sh\n${script}`);
  chmodSync(join(bin, program), 0o755);
}

test("an entry that its client then refuses is put back, and the others stay guarded", async () => {
  const world = scratchHome();
  const { write, run, read, snapshot } = world;
  const novel = { url, some_later_key: true };
  write({ ".codex/config.toml": stringify({ mcp_servers: { novel, other: { url: "none:other" } } }) });
  const before = snapshot();
  standIn(
    world,
    "codex",
    `grep -q '"${url}"' "$HOME/.codex/config.toml" || { echo 'in \`mcp_servers.novel\`'; exit 1; }`,
  );
  expect((await run("init", "--yes")).stderr).toMatch(/"novel" in .* is as it was again/);
  expect(read(".codex/config.toml").mcp_servers).toMatchObject({ novel, other: { command: process.execPath } });
  await run("init", "--undo");
  expect(snapshot()).toEqual(before);
});

test("a server that its client reaches, and the gateway cannot, is left as it was", async () => {
  const world = scratchHome();
  const mcpServers = { far: { type: "http", url } };
  world.write({ ".claude.json": { mcpServers } });
  standIn(world, "claude", `echo 'far: ${url} (HTTP) - ✔ Connected'`);
  expect((await world.run("init", "--yes")).stderr).toContain("works in its client, but not through the gateway");
  expect(world.read(".claude.json")).toEqual({ mcpServers });
});
