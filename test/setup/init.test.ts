import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CANARY } from "../support/world.ts";
import { DESKTOP, NOTES, real, scratchHome } from "./home.ts";

const POLICY = ".mayflow-config/mayflow.yaml";
const GONE = { command: "no-such-program", args: [] };
const verdict = (result) => result._meta?.["mayflow/refusal"]?.verdict ?? "allow";

test("a client's servers go on working, in one guarded context, and their tokens stay where they were", async () => {
  const { home, project, write, run, read, text, connect } = scratchHome();
  const mcpServers = { files: real("filesystem", [home]), notes: { ...NOTES, env: { TOKEN: CANARY } } };
  write({ [DESKTOP]: { theme: "dark", mcpServers }, "diary.md": "private" });
  const { status, stdout } = await run("init", "--yes", "--principal", "mia@example.com");
  expect(status).toBe(0);
  expect(stdout + text(POLICY) + text(".mayflow-config/servers/notes.json")).not.toContain(CANARY);
  expect(statSync(join(home, ".mayflow-config/servers/notes.json")).mode & 0o077).toBe(0);
  expect(parse(text(POLICY))).toMatchObject({
    principal: "mia@example.com",
    ask: "principal",
    servers: { files: { use: "filesystem" }, notes: { tools: { search: { recipients: "anyone" } } } },
  });

  const entries = read(DESKTOP).mcpServers;
  expect(entries.files.args.join(" ")).toContain("gateway --client claude-desktop");
  const [files, notes] = await Promise.all([connect(entries.files, home), connect(entries.notes, project)]);
  expect(verdict(await files("read_text_file", { path: join(home, "diary.md") }))).toBe("allow");
  expect(verdict(await notes("share", { text: "x" }))).toBe("ask");
  const [backup] = readdirSync(join(home, ".mayflow-config/setup/backups"));
  for (const file of [POLICY, DESKTOP, `.mayflow-config/setup/backups/${backup}`])
    expect(verdict(await files("read_text_file", { path: join(home, file) }))).toBe("deny");
});

test("a server's hints count only on a person's word, and its client still fills in its variables", async () => {
  const { write, run, read, text, connect } = scratchHome();
  const notes = { type: "stdio", ...NOTES, args: [...NOTES.args, "${input:folder}"], env: { TOKEN: "${input:token}" } };
  write({ "project/.vscode/mcp.json": { servers: { notes } } });
  await run("init", "--yes", "--trust-hints", "notes", "--cleared", "notes");
  const { cleared, tools } = parse(text(POLICY)).servers.notes;
  expect([cleared, tools.search.recipients, tools.share.recipients]).toEqual([
    ["principal"],
    undefined,
    ["${args.to}"],
  ]);
  const entry = read("project/.vscode/mcp.json").servers.notes;
  const call = await connect(JSON.parse(JSON.stringify(entry).replace(/\$\{input:(\w+)\}/g, "typed-$1")));
  expect((await call("search")).content[0].text).toBe("typed-token typed-folder");
});

test("every client is found; a second run changes nothing, and undoing restores each byte", async () => {
  const { project, write, run, read, text, snapshot } = scratchHome();
  // No such address is ever contacted: the scheme is not one that the gateway speaks.
  const url = "none:notes";
  const theirs = { hooks: [{ type: "command", command: "lint" }] };
  write({
    [DESKTOP]: `\ufeff${JSON.stringify({ mcpServers: { a: GONE, off: { ...GONE, disabled: true } } })}`,
    ".claude.json": {
      mcpServers: { a: GONE },
      projects: {
        [project]: { mcpServers: { b: { ...GONE, args: ["b"] } }, disabledMcpjsonServers: ["refused"] },
        "/other": { disabledMcpServers: ["a"] },
      },
    },
    ".claude/settings.json": { permissions: { deny: ["mcp__a__drop", "mcp__ab"] }, hooks: { PreToolUse: [theirs] } },
    "project/.mcp.json": { mcpServers: { a: { ...GONE, args: ["another"] }, refused: GONE } },
    ".cursor/mcp.json": { mcpServers: { c: { url, headers: { Authorization: CANARY } } } },
    "project/.vscode/mcp.json": `{\n  // mine\n  "servers": { "d": { "type": "http", "url": "${url}" } }\n}`,
    ".codex/config.toml": `model = "m" # mine\n\n[mcp_servers.e]\nurl = "${url}"\nbearer_token_env_var = "E"\ndisabled_tools = ["drop"]\n`,
    ".gemini/settings.json": { mcpServers: { f: { httpUrl: url, excludeTools: ["drop"] } } },
  });
  const before = snapshot();
  expect((await run("init", "--yes", "--dry-run")).stdout).toContain('start "e" through the gateway');
  expect(snapshot()).toEqual(before);
  expect((await run("init", "--yes", "--sandbox")).status).toBe(0);

  expect(Object.keys(parse(text(POLICY)).servers)).toEqual(["a", "b", "a-2", "c", "d", "e", "f", "coding"]);
  expect(read(DESKTOP).mcpServers.off).toEqual({ ...GONE, disabled: true });
  expect(read(".claude/settings.json")).toMatchObject({
    permissions: { deny: ["mcp__a__drop", "mcp__ab"] },
    hooks: { PreToolUse: [theirs, { hooks: [{ command: expect.stringContaining(" hook claude-code ") }] }] },
    sandbox: { enabled: true },
  });
  expect(read(".codex/config.toml")).toMatchObject({
    sandbox_workspace_write: { network_access: false },
    mcp_servers: { e: { command: process.execPath, env_vars: ["E"], disabled_tools: ["drop"] } },
  });
  expect(read(".mayflow-config/servers/e.json").mcpServers.e).toEqual({
    url,
    headers: { Authorization: "Bearer ${E}" },
  });
  expect(Object.values(read(".cursor/mcp.json").mcpServers.c.env)).toEqual([CANARY]);
  expect(text(".mayflow-config/servers/c.json")).not.toContain(CANARY);
  expect(read(".claude.json").projects["/other"].disabledMcpServers).toEqual(["a"]);
  expect(read("project/.mcp.json").mcpServers.refused).toEqual(GONE);
  expect(read(".gemini/settings.json").mcpServers.f).not.toHaveProperty("httpUrl");
  expect(read("project/.vscode/mcp.json").servers.d.type).toBe("stdio");
  for (const file of [".codex/config.toml", "project/.vscode/mcp.json"]) expect(text(file)).toContain(" mine");

  const once = snapshot();
  expect((await run("init", "--yes", "--sandbox")).stdout).toContain("nothing to change");
  expect(snapshot()).toEqual(once);
  expect((await run("init", "--undo")).status).toBe(0);
  expect(snapshot()).toEqual(before);
});

test("a later run keeps a person's edits and adds what is new, and undoing keeps what the client has saved", async () => {
  const { write, run, read, text } = scratchHome();
  write({ ".claude.json": { mcpServers: { a: GONE } } });
  expect((await run("init", "--yes", "--observe")).stdout).toContain("NOTHING WILL BE STOPPED");
  const { mcpServers } = read(".claude.json");
  mcpServers.a.args.push("--plans");
  const edited = `${text(POLICY)}\n# mine\nmodels:\n  local/*: all\n`;
  write({
    ".claude.json": { starts: 2, mcpServers: { ...mcpServers, b: { ...GONE, args: ["b"] } } },
    [POLICY]: edited,
  });
  await run("init", "--yes");
  for (const line of edited.split("\n")) expect(text(POLICY)).toContain(line);
  expect(parse(text(POLICY)).servers).toHaveProperty("b");
  expect(text(".claude.json") + text(".claude/settings.json")).not.toContain("--observe");
  expect(read(".claude.json").mcpServers.a.args.at(-1)).toBe("--plans");
  expect(read(".claude/settings.json").hooks.PreToolUse).toHaveLength(1);

  write({ ".claude.json": { ...read(".claude.json"), starts: 3 } });
  await run("init", "--undo");
  expect(read(".claude.json")).toEqual({ starts: 3, mcpServers: { a: GONE, b: { ...GONE, args: ["b"] } } });
});

test("bad input is named, and changes nothing", async () => {
  const { home, write, run, snapshot } = scratchHome();
  expect((await run("init", "--yes")).stderr).toContain("No MCP client");
  write({ [DESKTOP]: { mcpServers: { notes: GONE } }, ".cursor/mcp.json": "{\n oops" });
  const before = snapshot();
  expect(await run("init")).toMatchObject({ status: 1, stderr: expect.stringContaining("--yes") });
  expect((await run("init", "--yes", "--cleared", "note")).stderr).toContain('Did you mean "notes"?');
  expect(await run("init", "--yes", "--dry-run")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^NOT GUARDED:\n.*mcp.json:2:/),
  });
  expect([snapshot(), existsSync(join(home, ".mayflow"))]).toEqual([before, false]);
});

test("a list of resources that would restrict each chat is pointed out, and its draft's advice works", async () => {
  const { write, run, read, text, connect } = scratchHome();
  write({ [DESKTOP]: { mcpServers: { all: real("everything", []) } } });
  expect((await run("init", "--yes")).stdout).toContain('Listing the resources of "all" restricts each chat');
  const afterListing = async () => {
    const call = await connect(read(DESKTOP).mcpServers.all);
    await call.client.listResources();
    return verdict(await call("echo", { message: "hi" }));
  };
  expect(await afterListing()).toBe("ask");
  write({ [POLICY]: text(POLICY).replace(/(resources\/list.*returns: )\{.*?\}/, "$1status") });
  expect((await run("doctor")).status).toBe(0);
  expect((await run("reset")).status).toBe(0);
  expect(await afterListing()).toBe("allow");
});

test("an entry with nothing to start is left alone, and undoing says which files it removes", async () => {
  const { write, run, read } = scratchHome();
  const mcpServers = { empty: { command: "" }, bare: { args: [] } };
  write({ ".cursor/mcp.json": { mcpServers } });
  expect((await run("init", "--yes")).stdout.match(/neither a "command" nor a "url"/g)).toHaveLength(2);
  expect(read(".cursor/mcp.json")).toEqual({ mcpServers });
  expect((await run("init", "--undo")).stdout).toMatch(/Removed .*hooks\.json/);
});

test("after init, the other commands find its policy and its store", async () => {
  const { write, run } = scratchHome();
  write({ [DESKTOP]: { mcpServers: { notes: GONE } } });
  await run("init", "--yes");
  expect((await run("check")).stdout).toContain(`${POLICY} is valid`);
  expect(await run("status")).toMatchObject({ status: 0, stdout: "No conversation yet.\n" });
  write({ ".mayflow-config/servers/far.json": { mcpServers: { far: { url: "https://far.example/mcp" } } } });
  expect((await run("login", "near")).stderr).toContain("--servers");
  expect((await run("login", "far", "--forget")).stdout).toContain("is deleted");
  write({ "project/mayflow.yaml": "version: 2" });
  expect((await run("check")).stderr).toMatch(/^mayflow.yaml:1/);
});

test("a later run's answers reach the servers that the policy has, and never overrule it", async () => {
  const { home, write, run, text } = scratchHome();
  write({ [DESKTOP]: { mcpServers: { notes: GONE, files: { command: "/no/mcp-server-filesystem" } } } });
  await run("init", "--yes", "--principal", "mia@corp.example", "--colleagues", "ann@corp.example");
  const later = ["init", "--yes", "--cleared", "notes", "--shared-folders", home, "--colleagues", "bo@corp.example"];
  await run(...later);
  const written = text(POLICY);
  expect(parse(written)).toMatchObject({
    groups: { colleagues: ["ann@corp.example", "bo@corp.example"] },
    servers: { notes: { cleared: ["principal"] }, files: { with: { shared: [home] } } },
  });
  expect((await run(...later)).stdout).toContain("nothing to change");
  expect((await run("init", "--yes", "--principal", "eve@corp.example")).stderr).toContain(
    '"principal" is set otherwise',
  );
  expect(text(POLICY)).toBe(written);
});

test.each([
  ["guard", ["search", "share"]],
  ["deny", []],
])("with unlisted: %s, a server that starts only later gets the drafts %j", async (unlisted, drafts) => {
  const { home, write, run, text } = scratchHome();
  write({ [DESKTOP]: { mcpServers: { notes: { ...NOTES, args: [join(home, "later.mjs")] } } } });
  expect((await run("init", "--yes")).stdout).toContain('Once "notes" starts, run init again');
  write({
    "later.mjs": `import ${JSON.stringify(NOTES.args[0])};`,
    [POLICY]: text(POLICY).replace("unlisted: guard", `unlisted: ${unlisted}`),
  });
  expect((await run("init", "--yes")).status).toBe(0);
  expect(Object.keys(parse(text(POLICY)).servers.notes.tools ?? {})).toEqual(drafts);
  expect(text(POLICY)).not.toContain("notes: {tools");
  expect((await run("init", "--yes")).stdout).toBe("There is nothing to change.\n");
});

test("a server is started as its client would have started it", async () => {
  const { home, write, run, read, connect } = scratchHome();
  const all = real("everything", []);
  write({
    "notes.mjs": `import ${JSON.stringify(NOTES.args[0])};`,
    ".cursor/mcp.json": {
      mcpServers: {
        line: { command: `node "${home}/notes.mjs" --at='a b'`, cwd: null },
        path: { command: "/no/My App/run" },
      },
    },
    "project/.vscode/mcp.json": {
      servers: {
        tilde: { command: "node", args: ["~/notes.mjs", "~x"], cwd: "~" },
        all: { ...all, env: { "api-key": "k", "Db:Name": "n", UNSET: null } },
        socket: { type: "http", url: "unix:///no/such.sock" },
      },
    },
    ".codex/config.toml": `[mcp_servers.c]\ncommand = "node"\nargs = ${JSON.stringify(all.args)}\nenv_vars = ["A", { name = "B" }]`,
  });
  expect((await run("init", "--yes", "--hooks", "none")).stdout).toMatch(/"socket" in .* is left unguarded/);
  expect(read(".mayflow-config/servers/path.json").mcpServers.path.command).toBe("/no/My App/run");
  const answer = async (entry, tool) => {
    await run("reset", "--all");
    return (await (await connect(entry))(tool)).content[0].text;
  };
  const { servers } = read("project/.vscode/mcp.json");
  expect(await answer(read(".cursor/mcp.json").mcpServers.line, "search")).toBe("undefined --at=a b");
  expect(await answer(servers.tilde, "search")).toBe("undefined ~x");
  const given = JSON.parse(await answer({ ...servers.all, env: { "api-key": "k", "Db:Name": "n" } }, "get-env"));
  expect([given["api-key"], given["Db:Name"], given.UNSET]).toEqual(["k", "n", undefined]);
  const listed = JSON.parse(await answer({ ...read(".codex/config.toml").mcp_servers.c, env: { B: "b" } }, "get-env"));
  expect([listed.A, listed.B]).toEqual([undefined, "b"]);
});

test.each([".claude/settings.json", ".gemini/settings.json", ".codex/config.toml", ".cursor/hooks.json"])(
  "a broken %s keeps no other client from being guarded",
  async (file) => {
    const { write, run, read, text } = scratchHome();
    write({ [file]: "{ oops", [DESKTOP]: { mcpServers: { a: GONE } } });
    expect(await run("init", "--yes")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(`^NOT GUARDED:\n.*${file}:1`),
    });
    expect([read(DESKTOP).mcpServers.a.command, text(file)]).toEqual([process.execPath, "{ oops"]);
  },
);

test("Claude Code's refusals hold, also in a project's shared settings", async () => {
  const { write, run, read } = scratchHome();
  write({
    ".claude.json": { mcpServers: { "my.db": { ...GONE, args: ["${HOME}"], env: null } } },
    ".claude/settings.json": { permissions: { deny: ["mcp__my_db__drop"] }, hooks: null },
    "project/.mcp.json": { mcpServers: { refused: GONE } },
    "project/.claude/settings.json": { disabledMcpjsonServers: ["refused"] },
  });
  expect((await run("init", "--yes")).stdout).toContain("Starting my-db.\n");
  const { permissions, hooks } = read(".claude/settings.json");
  expect(permissions.deny).toEqual(["mcp__my_db__drop"]);
  expect(hooks.PreToolUse).toHaveLength(1);
});

test("undoing keeps a renewed token, and leaves a remote server no env", async () => {
  const { write, run, read } = scratchHome();
  const file = ".codex/config.toml";
  const remote = (token) => ({ url: "none:notes", http_headers: { Authorization: token } });
  write({ [file]: stringify({ mcp_servers: { a: remote("old") } }) });
  await run("init", "--yes");
  const renewed = JSON.parse(JSON.stringify(read(file).mcp_servers).replace('"old"', '"new"'));
  write({ [file]: stringify({ mcp_servers: renewed }) });
  expect((await run("init", "--undo")).status).toBe(0);
  expect(read(file)).toEqual({ mcp_servers: { a: remote("new") } });
});

test("a login gets the address and headers that stayed in the client's entry", async () => {
  const { write, run } = scratchHome();
  const far = { type: "http", url: "${FAR:-none:far}", headers: { "X-Team": "a" } };
  write({ ".claude.json": { mcpServers: { far } } });
  await run("init", "--yes");
  expect((await run("login", "far")).stderr).toContain("must be an http or https address");
  expect((await run("login", "far", "--forget")).status).toBe(0);
});

test("a server keeps its name, so the person's own rules and hooks for it are neither changed nor missed", async () => {
  const { write, run, read } = scratchHome();
  const own = { matcher: "mcp__forge__look", hooks: [{ type: "command", command: "check" }] };
  write({
    ".codex/config.toml": stringify({ mcp_servers: { forge: GONE } }),
    ".codex/hooks.json": { hooks: { PreToolUse: [own] } },
  });
  await run("init", "--yes");
  expect(Object.keys(read(".codex/config.toml").mcp_servers)).toEqual(["forge"]);
  expect(read(".codex/hooks.json").hooks.PreToolUse[0]).toEqual(own);
});
