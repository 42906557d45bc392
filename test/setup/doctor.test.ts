import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DESKTOP, NOTES, real, scratchHome } from "./home.ts";

const section = (output, title) => output.split("\n\n").find((each) => each.startsWith(title)) ?? "";

test("a fresh set-up has no fault; a later server, a later tool and a dead hook are each one", async () => {
  const { write, run, read, text } = scratchHome();
  write({ ".claude.json": { mcpServers: { notes: NOTES } } });
  await run("init", "--yes");
  const healthy = await run("doctor");
  expect(healthy.status, healthy.stdout).toBe(0);
  expect(section(healthy.stdout, "Working")).toMatch(/The hook in .*settings\.json.*"notes", with 2 tools/s);
  expect(section(healthy.stdout, "Beyond")).toContain("sandbox is off");

  const guarded = { ...read(".claude.json").mcpServers.notes, env: { EXTRA: "1" } };
  write({
    ".claude.json": { mcpServers: { notes: guarded, later: NOTES } },
    ".claude/settings.json": text(".claude/settings.json").replaceAll("dist/cli.js", "moved/cli.js"),
    ".mayflow-config/servers/notes.json": text(".mayflow-config/servers/notes.json").replace(
      '"env": {}',
      '"env": { "EXTRA": "${EXTRA}" }',
    ),
  });
  const { status, stdout } = await run("doctor");
  expect(status).toBe(1);
  expect(section(stdout, "Broken")).toContain("guards nothing");
  expect(section(stdout, "Routes")).toContain('"later"');
  expect(section(stdout, "Tools with no contract")).toContain("notes: export‹U+001B›[2J");
  await run("init", "--yes");
  expect((await run("doctor")).stdout).not.toMatch(/Broken|Routes/);
});

test("rules that match nothing are reported by line, and so are the ways out and in", async () => {
  const { home, write, run } = scratchHome();
  write({
    "project/servers.json": {
      mcpServers: { notes: NOTES, files: real("filesystem", [home]), dead: { command: "no-such" } },
    },
    "project/mayflow.yaml": `version: 1
ask: principal
tools:
  search: {}
servers:
  note: {}
  files:
    use: filesystem
    tools:
      write_file: { when: "size(args.contents) < 9" }
  notes:
    cleared: all
    tools:
      serch: { returns: {} }
      share: { recipients: "\${args.to}", payload: [txt], steering: { to: { within: [a] } } }
`,
  });
  const { status, stdout } = await run("doctor", "--servers", "servers.json");
  expect(status).toBe(1);
  expect(section(stdout, "Broken")).toContain('"dead" could not be listed');
  expect(section(stdout, "Tools with no contract")).toContain("notes: search. Each is denied");
  expect(section(stdout, "Rules").split("\n").slice(1).sort()).toEqual([
    '  mayflow.yaml:10:7: "write_file" has no argument "contents". Did you mean "content"?',
    '  mayflow.yaml:14:7: "notes" has no tool "serch". Did you mean "search"?',
    '  mayflow.yaml:15:7: "share" has no argument "txt". Did you mean "text"?',
    `  mayflow.yaml:4:3: this does not cover notes's "search": move it under servers.notes.tools.`,
    '  mayflow.yaml:6:3: no client here has a server "note". Did you mean "notes"?',
  ]);
  expect(section(stdout, "How private data")).toMatch(
    /notes can send it to outsiders, if a person approves.*: share\./,
  );
  expect(section(stdout, "How an outsider")).toContain("share(to).");
});

test("a write that the policy calls a read is pointed out", async () => {
  const { write, run } = scratchHome();
  write({
    "project/servers.json": { mcpServers: { notes: NOTES } },
    "project/mayflow.yaml": 'version: 1\nservers: { notes: { tools: { "search, share": { returns: {} } } } }',
  });
  expect((await run("doctor", "--servers", "servers.json")).stdout).toMatch(/UNCHECKED.*: share\./);
});

test("commands that came with a project are run only on a person's word", async () => {
  const { project, write, run } = scratchHome();
  const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: "touch ran # mayflow hook claude-code" }] }] };
  write({ [DESKTOP]: {}, ".claude.json": {}, "project/.claude/settings.json": { hooks } });
  expect((await run("doctor")).stdout).toContain("--trust-project");
  expect(existsSync(join(project, "ran"))).toBe(false);
  expect((await run("doctor", "--trust-project")).stdout).toContain("guards nothing");
  expect(existsSync(join(project, "ran"))).toBe(true);
});

test("the call with which a hook is tried is in the log, and is not taken for the person's own", async () => {
  const { write, run } = scratchHome();
  write({ ".claude.json": {} });
  await run("init", "--yes");
  expect((await run("doctor")).stdout).toContain("No faults");
  expect((await run("log")).stdout).toContain("deny");
  expect((await run("status")).stdout).toBe("No conversation yet.\n");
  expect((await run("why")).stderr).toContain("Nothing has been refused");
});

test("a servers file that cannot be read is one fault", async () => {
  const { write, run } = scratchHome();
  write({ "project/servers.json": "{ oops", "project/mayflow.yaml": "version: 1\nservers: { notes: {} }" });
  expect((await run("doctor", "--servers", "servers.json")).stdout).toMatch(/servers\.json:1: .*\n\n1 fault\./);
});

test("the contracts that init drafted in one project are no fault in another", async () => {
  const { home, project, write, run } = scratchHome();
  write({ [DESKTOP]: { mcpServers: { notes: NOTES } }, "project/.vscode/mcp.json": { servers: { own: NOTES } } });
  await run("init", "--yes");
  renameSync(project, join(home, "earlier"));
  mkdirSync(project);
  expect(await run("doctor")).toMatchObject({ status: 0, stdout: expect.stringContaining("No faults.") });
});
