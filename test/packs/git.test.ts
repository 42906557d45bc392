// Real repositories and git's real patches, given as mcp-server-git's source gives them.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CANARY, scratch } from "../support/world.ts";
import { ALLOWED, asks, denied, guarded, WEB_POLICY, web, writeFiles } from "./support.ts";

async function setUp() {
  const repo_path = scratch();
  const run = (...args) =>
    execFileSync("git", args, { cwd: repo_path, encoding: "utf8", env: { PATH: process.env.PATH } });
  run("init", "-q");
  const rules = `version: 1\nask: principal\nservers:${WEB_POLICY}\n  git: { use: git, with: { public: .. } }\n# ${CANARY}`;
  writeFiles(repo_path, { "règles/rules.yaml": rules, "a.txt": "a", "my app/.env": CANARY });
  const git = (tool, { files, target }) => {
    if (tool === "git_diff") return `Diff with ${target}:\n${run("diff", target)}`;
    return tool === "git_add" ? run("add", ...files) : `Staged changes:\n${run("diff", "--cached")}`;
  };
  const call = await (await guarded(join(repo_path, "règles/rules.yaml"), { git, web })).chat();
  return { repo_path, run, call: (tool, args) => call(tool, tool.includes("/") ? args : { repo_path, ...args }) };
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
