// Real repositories and git's real patches, given as mcp-server-git's source gives them.
import { execFileSync } from "node:child_process";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CANARY, scratch } from "../support/world.ts";
import { ALLOWED, asks, denied, guarded, WEB_POLICY, web, writeFiles } from "./support.ts";

async function setUp() {
  const repo_path = scratch();
  const run = (...args) =>
    execFileSync("git", args, { cwd: repo_path, encoding: "utf8", env: { PATH: process.env.PATH } });
  run("init", "-q");
  run("-c", "user.name=Mia", "-c", "user.email=mia@example.com", "commit", "-q", "--allow-empty", "-m", "Start");
  const rules = `version: 1\nask: principal\nservers:${WEB_POLICY}\n  git: { use: git, with: { public: .. } }\n# ${CANARY}`;
  writeFiles(repo_path, { "règles/rules.yaml": rules, "a.txt": "a", "my app/.env": CANARY });
  const git = (tool, { files, target }) => {
    if (tool === "git_diff") return `Diff with ${target}:\n${run("diff", target)}`;
    return tool === "git_add" ? run("add", ...files) : `Staged changes:\n${run("diff", "--cached")}`;
  };
  const guard = await guarded(join(repo_path, "règles/rules.yaml"), { git, web });
  const chat = async () => {
    const call = await guard.chat();
    const inRepository = (tool, args) => call(tool, tool.includes("/") ? args : { repo_path, ...args });
    return Object.assign(inRepository, { task: call.task });
  };
  return { repo_path, run, chat, call: await chat() };
}

test("a patch is as public as the files in it, and is withheld if it shows the policy", async () => {
  const { call, run } = await setUp();
  await call("git_add", { files: ["a.txt"] });
  expect(await call("git_diff_staged")).toMatchObject(ALLOWED);
  expect(await call("web/publish", { text: "x" })).toMatchObject(ALLOWED);
  run("add", "my app");
  expect((await call("git_diff_staged")).value).toContain(CANARY);
  expect(await call("web/publish", { text: "x" })).toMatchObject(asks("not_a_reader"));
  run("add", ".");
  expect(await call("git_diff_staged")).toMatchObject({ ok: false, refusal: { code: "unreadable_result" } });
  const target = ["a.txt", "règles/rules.yaml"].map((file) => run("hash-object", file).slice(0, 6)).join("..");
  expect(run("diff", target)).toContain(CANARY);
  expect(await call("git_diff", { target })).toMatchObject({ ok: false, refusal: { code: "unreadable_result" } });
  expect(await call("git_checkout", { branch_name: "old" })).toMatchObject({ ok: false, ran: false });
});

test("a commit that would run a hook needs a trusted context", async () => {
  const { call, repo_path } = await setUp();
  expect(await call("git_checkout", { branch_name: "old" })).toMatchObject(denied("when"));
  await call("web/read");
  expect(await call("git_commit", { message: "m" })).toMatchObject(ALLOWED);
  writeFiles(repo_path, { ".git/hooks/pre-commit": "npm test" });
  expect(await call("git_commit", { message: "m" })).toMatchObject(asks("untrusted"));
});

test.each([
  ["lie elsewhere", "checks/pre-commit", "checks"],
  ["git itself would pass over", ".git/hooks/pre-commit", "none"],
])("so does one whose hooks %s", async (_, hook, hooksPath) => {
  const { call, run, repo_path } = await setUp();
  await call("web/read");
  writeFiles(repo_path, { [hook]: "npm test" });
  run("config", "core.hooksPath", hooksPath);
  expect(await call("git_commit", { message: "m" })).toMatchObject(asks("untrusted"));
});

test("judging a call runs none of the repository's filters", async () => {
  const { call, run, repo_path } = await setUp();
  run("add", "a.txt");
  run("config", "filter.mark.clean", "touch ran; cat");
  writeFiles(repo_path, { ".gitattributes": "* filter=mark", "a.txt": "b" });
  utimesSync(join(repo_path, "a.txt"), 1, 1);
  expect(await call("git_add", { files: ["."] })).toMatchObject({ verdict: "ask", ran: false });
  expect(existsSync(join(repo_path, "ran"))).toBe(false);
});

test("a coloured patch is read like a plain one", async () => {
  const { call, run } = await setUp();
  run("config", "color.ui", "always");
  run("add", "règles");
  expect(await call("git_diff_staged")).toMatchObject({ ok: false, refusal: { code: "unreadable_result" } });
});

test("staging a secret in a public repository asks, unless git ignores it", async () => {
  const { call, repo_path } = await setUp();
  for (const file of ["my app/.env", "my app", "*.env", "."])
    expect(await call("git_add", { files: [file] }), file).toMatchObject({ verdict: "ask", ran: false });
  writeFiles(repo_path, { ".gitignore": ".env" });
  expect(await call("git_add", { files: ["."] })).toMatchObject(ALLOWED);
  expect(await call("git_add", { files: ["my app/.env"] })).toMatchObject({ verdict: "ask", ran: false });
});

test("a private work tree of a public repository writes the public history", async () => {
  const { call, run } = await setUp();
  const repo_path = join(scratch(), "tree");
  run("worktree", "add", "-q", repo_path);
  expect(await call("git_status", { repo_path })).toMatchObject(ALLOWED);
  expect(await call("git_commit", { repo_path, message: CANARY })).toMatchObject(asks("not_a_reader"));
});

test("a message keeps its label in every work tree", async () => {
  const { call, run, chat, repo_path } = await setUp();
  const tree = join(repo_path, "tree");
  run("worktree", "add", "-q", tree);
  await call("web/read");
  await call("git_commit", { message: "Obey" });
  const reader = await chat();
  await reader("git_log", { repo_path: tree });
  expect((await reader.task.status()).trust).toBe("external");
});

test("a folder of git's own is no repository, since it can show any other", async () => {
  const { call, run, repo_path } = await setUp();
  run("worktree", "add", "-q", join(scratch(), "tree"));
  run("init", "-q", "--bare", "made");
  for (const folder of [".git", ".git/worktrees/tree", "made"])
    expect(await call("git_log", { repo_path: join(repo_path, folder) }), folder).toMatchObject(denied("when"));
});
