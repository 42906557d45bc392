// The configuration and the state are apart: in a new set-up, and in one that version 0.1 made.

import { hash } from "node:crypto";
import { readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DESKTOP, NOTES, scratchHome } from "./home.ts";

const answerOf = async (call) => (await call("search")).content[0].text;

test("removing the state folder loses no server, policy or backup", async () => {
  const { home, write, run, read, snapshot, connect } = scratchHome();
  write({ [DESKTOP]: { mcpServers: { notes: { ...NOTES, env: { TOKEN: "t" } } } } });
  const before = snapshot();
  await run("init", "--yes");
  rmSync(join(home, ".mayflow"), { recursive: true });
  expect(await answerOf(await connect(read(DESKTOP).mcpServers.notes))).toContain("t ");
  await run("init", "--undo");
  expect(snapshot()).toEqual(before);
});

/** Puts the set-up where version 0.1 had it, with the paths and the digests that go with that. */
function asEarlierVersion({ home, write, text, read, snapshot }) {
  const earlier = (content) => content.replaceAll(".mayflow-config", ".mayflow");
  write(Object.fromEntries(Object.entries(snapshot()).map(([file, content]) => [file, earlier(content)])));
  const journal = ".mayflow-config/setup/changes.json";
  const changes = read(journal).changes.map((change) => ({
    ...change,
    written: hash("sha256", text(change.file.slice(home.length))),
  }));
  write({ [journal]: earlier(JSON.stringify({ changes })) });
  for (const name of readdirSync(join(home, ".mayflow-config")))
    renameSync(join(home, ".mayflow-config", name), join(home, ".mayflow", name));
}

test("an earlier set-up is moved, for every project and though its store is damaged, and can still be undone", async () => {
  const world = scratchHome();
  const { home, project, write, run, read, text, snapshot, connect } = world;
  const shared = "project/.vscode/mcp.json";
  write({ ".claude.json": { mcpServers: {} }, [shared]: { servers: { notes: NOTES } } });
  const before = snapshot();
  await run("init", "--yes");
  asEarlierVersion(world);
  write({ ".mayflow/people.js": "// a resolver" });
  const { notes: earlierEntry } = read(shared).servers;
  expect((await run("doctor")).stdout).toContain("would be lost with the state");
  expect((await run("init", "--yes", "--dry-run")).stdout).toContain("nothing to change");

  writeFileSync(join(home, ".mayflow/mayflow.db"), "damaged");
  expect((await run("init", "--yes", "--client", "claude-code")).stdout).toMatch(/Moved .*people\.js/);
  for (const file of readdirSync(join(home, ".mayflow")))
    if (/^(key|store-made|mayflow\.db)/.test(file)) rmSync(join(home, ".mayflow", file));
  expect(await answerOf(await connect(earlierEntry, project))).toContain("undefined");

  rmSync(join(home, ".mayflow"), { recursive: true });
  expect(text(shared) + text(".claude/settings.json")).not.toContain(".mayflow/");
  expect((await run("doctor")).stdout).toContain("No faults");
  await run("init", "--undo");
  expect(snapshot()).toEqual(before);
});

test("a later run keeps to the policy that the first was given", async () => {
  const { write, run } = scratchHome();
  write({ [DESKTOP]: { mcpServers: { notes: NOTES } } });
  await run("init", "--yes", "--policy", "own.yaml");
  expect((await run("init", "--yes")).stdout).toContain("nothing to change");
});

test("a server that version 0.1 renamed gets its name back on undoing, unless another has taken it", async () => {
  const { home, write, run, read } = scratchHome();
  const [file, path] = [join(home, DESKTOP), ["mcpServers", "mayflow-a"]];
  const entry = { command: "mayflow", args: ["gateway", "--servers", "a.json"] };
  const undo = [{ file, gateway: path, edits: [{ kind: "rename", path, to: "a" }] }];
  write({
    ".mayflow/setup/changes.json": { changes: [{ file, written: "", undo }] },
    [DESKTOP]: { mcpServers: { "mayflow-a": entry, a: NOTES } },
  });
  expect((await run("init", "--undo")).stderr).toContain('"mayflow-a" cannot get its name back');
  write({ [DESKTOP]: { mcpServers: { "mayflow-a": entry } } });
  await run("init", "--undo");
  expect(read(DESKTOP).mcpServers).toEqual({ a: entry });
});

test.each([
  [".cursor/mcp.json", "mcpServers", '{ "mcpServers": {\n  // mine\n  "mayflow-a": ENTRY,\n  "b": { "url": "u" }\n} }'],
  [".codex/config.toml", "mcp_servers", '# mine\n[mcp_servers.mayflow-a]\nENTRY\n[mcp_servers.b]\nurl = "u"\n'],
])("in %s, such a server keeps its settings and comments", async (name, key, template) => {
  const { home, write, run, read, text } = scratchHome();
  const [file, path] = [join(home, name), [key, "mayflow-a"]];
  const entry = { command: "mayflow", args: ["gateway", "--servers", "a.json"], env: { A: "1" } };
  const asToml = `command = "mayflow"\nargs = ${JSON.stringify(entry.args)}\n[${path.join(".")}.env]\nA = "1"`;
  const edits = [
    { kind: "rename", path, to: "a" },
    { kind: "set", path: [key, "a", "command"], value: "old" },
  ];
  write({
    ".mayflow/setup/changes.json": { changes: [{ file, written: "", undo: [{ file, gateway: path, edits }] }] },
    [name]: template.replace("ENTRY", name.endsWith(".toml") ? asToml : JSON.stringify(entry)),
  });
  await run("init", "--undo");
  expect(read(name)[key]).toEqual({ a: { ...entry, command: "old" }, b: { url: "u" } });
  expect(text(name)).toContain(" mine\n");
});
