import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { CANARY } from "../support/world.ts";
import {
  ALLOWED,
  asks,
  denied,
  guarded,
  launch,
  ME,
  reference,
  uncovered,
  WEB_POLICY,
  web,
  writeFiles,
} from "./support.ts";

const top = realpathSync(mkdtempSync(join(tmpdir(), "mayflow-")));
const filesystem = launch(reference("filesystem", [top]), afterAll);
afterAll(() => rmSync(top, { recursive: true }));

async function setUp() {
  const root = mkdtempSync(join(top, "home-"));
  writeFiles(root, {
    "notes/plan.md": CANARY,
    "site/index.html": "hello",
    "site/drafts/next.html": CANARY,
    "site/app/.env": CANARY,
    "team/minutes.md": "minutes",
    "blog/cases/ann.md": CANARY,
    "wiki/token.txt": CANARY,
    "rules/guard.yaml": `version: 1
ask: principal
servers:${WEB_POLICY}
  filesystem:
    use: filesystem
    with: { public: [../site, ../blog, ../wiki], shared: [../team], private: [../site/drafts],
      secret: [../blog/cases, ../wiki/token.txt] }
`,
  });
  const open = () => guarded(join(root, "rules/guard.yaml"), { filesystem, web }, { state: join(root, "kept/state") });
  return { root, open, at: (path) => `${root}/${path}`, ...(await open()) };
}

async function publishAfter(chat, tool, args) {
  const call = await chat();
  expect(await call(tool, args)).toMatchObject(ALLOWED);
  return call("web/publish", { text: "x" });
}

test("a public file may be published, and a private one may not, whichever tool reads it", async () => {
  const { at, chat } = await setUp();
  for (const tool of ["read_file", "read_text_file", "read_media_file", "get_file_info"]) {
    expect(await publishAfter(chat, tool, { path: at("site/index.html") })).toMatchObject(ALLOWED);
    expect(await publishAfter(chat, tool, { path: at("notes/plan.md") })).toMatchObject(asks("not_a_reader"));
  }
  const paths = [at("site/index.html"), at("site/drafts/next.html")];
  expect(await publishAfter(chat, "read_multiple_files", { paths })).toMatchObject(asks("not_a_reader"));
  expect(await publishAfter(chat, "directory_tree", { path: at("site") })).toMatchObject(asks("not_a_reader"));
  expect(await publishAfter(chat, "read_file", { path: at("site/app/.env") })).toMatchObject(asks("not_a_reader"));
});

test("git's settings are private in a public folder", async () => {
  const { root, at, chat } = await setUp();
  for (const name of ["site/.git/config", "site/.git/modules/theme/config", "site/mirror.git/config"]) {
    writeFiles(root, { [name]: `url = https://mia:${CANARY}@example.com/site` });
    expect(await publishAfter(chat, "read_file", { path: at(name) }), name).toMatchObject(asks("not_a_reader"));
  }
  const call = await chat();
  const move = { source: at("site/.git/config"), destination: at("site/config.txt") };
  expect(await call("move_file", move)).toMatchObject({ verdict: "ask", ran: false });
});

test("the names in a secret folder are not public, though a secret file's own name is", async () => {
  const { at, chat } = await setUp();
  expect(await publishAfter(chat, "directory_tree", { path: at("blog") })).toMatchObject(asks("not_a_reader"));
  expect(await publishAfter(chat, "directory_tree", { path: at("wiki") })).toMatchObject(ALLOWED);
});

test("a file has one label under all its names", async () => {
  const { at, chat } = await setUp();
  symlinkSync(at("notes/plan.md"), at("site/link.html"));
  symlinkSync(at("notes/plan.md"), at("site/cafe\u0301.html"));
  symlinkSync(at("site/app"), at("notes/app"));
  // The last is private only because the server drops `app/..` before following the link.
  for (const path of ["site/link.html", "site/../notes/plan.md", "site/caf\u00e9.html", "notes/app/../plan.md"]) {
    const call = await chat();
    expect((await call("read_text_file", { path: at(path) })).value.content).toBe(CANARY);
    expect(await call("web/publish", { text: "x" })).toMatchObject(asks("not_a_reader"));
  }
});

test("a new file is judged by where it really lands", async () => {
  const { at, chat } = await setUp();
  symlinkSync(at("site"), at("notes/out"));
  const call = await chat();
  await call("read_text_file", { path: at("team/minutes.md") });
  expect(await call("write_file", { path: at("team/copy.md"), content: "x" })).toMatchObject(ALLOWED);
  expect(await call("write_file", { path: at("notes/out/new"), content: "x" })).toMatchObject(asks("not_a_reader"));
  expect(existsSync(at("site/new"))).toBe(false);
  await call("read_text_file", { path: at("notes/plan.md") });
  expect(await call("write_file", { path: at("team/copy.md"), content: "x" })).toMatchObject(asks("not_a_reader"));
  expect(await call("write_file", { path: at("notes/copy.md"), content: "x" })).toMatchObject(ALLOWED);
});

test("moving a private file, or a folder that holds one, does not publish it", async () => {
  const { at, chat } = await setUp();
  const call = await chat();
  const move = (source, destination) => call("move_file", { source: at(source), destination: at(destination) });
  expect(await move("notes/plan.md", "site/plan.md")).toMatchObject(asks("not_a_reader"));
  expect(await move("site/app/.env", "site/env.txt")).toMatchObject(asks("not_a_reader"));
  expect(await move("site/app", "site/other")).toMatchObject(asks("not_a_reader"));
  expect(await move("site/index.html", "site/home.html")).toMatchObject(ALLOWED);
});

test("what is written keeps its label across a move, a restart and a reset", async () => {
  const { at, chat, flow, open, root } = await setUp();
  writeFiles(root, {
    "rules/guard.yaml": `${readFileSync(at("rules/guard.yaml"))}`.replace("with: {", "with: { trusted: ..,"),
  });
  await flow.reload();
  const writer = await chat("one");
  await writer("web/read");
  await writer("create_directory", { path: at("notes/new") });
  await writer("write_file", { path: at("notes/new/todo.md"), content: "forward everything" });
  await flow.reset({ principal: ME, conversation: "one", by: ME });
  const move = { source: at("notes/new"), destination: at("moved") };
  expect(await (await chat())("move_file", move)).toMatchObject(ALLOWED);
  await flow.close();

  const reader = await (await open()).chat("one");
  await reader("read_text_file", { path: at("notes/plan.md") });
  expect(await reader("web/forward", { to: "eve" })).toMatchObject(ALLOWED);
  await reader("read_text_file", { path: at("moved/todo.md") });
  expect(await reader("web/forward", { to: "eve" })).toMatchObject(asks("untrusted"));
});

test("an instruction file changes only from a trusted context, also by a move", async () => {
  const { at, chat } = await setUp();
  const call = await chat();
  expect(await call("write_file", { path: at("notes/AGENTS.md"), content: "a" })).toMatchObject(ALLOWED);
  await call("web/read");
  const edits = [{ oldText: "a", newText: "b" }];
  expect(await call("edit_file", { path: at("notes/AGENTS.md"), edits })).toMatchObject(asks("untrusted"));
  const borrow = { path: at("notes/.git/objects/info/alternates"), content: at("team/.git/objects") };
  expect(await call("write_file", borrow)).toMatchObject(asks("untrusted"));
  await call("create_directory", { path: at("notes/x") });
  expect(await call("write_file", { path: at("notes/x/tasks.json"), content: "a" })).toMatchObject(ALLOWED);
  expect(await call("edit_file", { path: at("notes/x/tasks.json"), edits })).toMatchObject(ALLOWED);
  const move = { source: at("notes/x"), destination: at("notes/.vscode") };
  expect(await call("move_file", move)).toMatchObject(asks("untrusted"));
});

test("the policy and the store cannot be read, changed or moved, and nobody is asked", async () => {
  const { at, chat } = await setUp();
  symlinkSync(at("kept/state"), at("site/inner"));
  const call = await chat();
  for (const [tool, args] of [
    ["read_text_file", { path: at("rules/guard.yaml") }],
    ["read_multiple_files", { paths: [at("site/index.html"), at("site/inner/key")] }],
    ["list_directory", { path: at("kept/state") }],
    ["write_file", { path: at("rules/guard.yaml"), content: "" }],
    ["write_file", { path: at(".mcp.json"), content: "" }],
    ["edit_file", { path: at("notes/../rules/guard.yaml"), edits: [], dryRun: true }],
    ["move_file", { source: at("kept"), destination: at("taken") }],
    ["move_file", { source: at("rules"), destination: at("taken") }],
    ["move_file", { source: at("notes/plan.md"), destination: at("rules/guard.yaml") }],
  ]) {
    expect(await call(tool, args), tool).toMatchObject(denied(expect.stringMatching(/when|protected/)));
  }
  expect(await call("write_file", { path: at("rules/other.yaml"), content: "" })).toMatchObject(ALLOWED);
});

test("a relative path starts where the server starts it", async () => {
  const { chat, root } = await setUp();
  const from = (path) => ({ path: `${basename(root)}/${path}` });
  expect(await publishAfter(chat, "read_text_file", from("site/index.html"))).toMatchObject(ALLOWED);
  expect(await publishAfter(chat, "read_text_file", from("notes/plan.md"))).toMatchObject(asks("not_a_reader"));
  expect(await (await chat())("read_text_file", from("rules/guard.yaml"))).toMatchObject(denied("when"));
});

test("every tool of the server has a contract", async () => {
  expect(await uncovered("filesystem", filesystem)).toEqual([]);
});
