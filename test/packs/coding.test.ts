import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replayFiles } from "../../src/audit/replay-files.ts";
import { replayHostFile } from "../../src/hosts/hooks/transcripts.ts";
import { before, inProcess, makeProject, prompt } from "../hooks/fixture.ts";

const after = (call, tool_response = "ok") => ({ ...call, hook_event_name: "PostToolUse", tool_response });

/** Says yes to every question. */
async function play({ verdict }, session_id, ...calls) {
  const verdicts = [];
  for (const [tool, input, response] of calls) {
    const call = before(tool, input, { session_id });
    verdicts.push(await verdict(call));
    await verdict(after(call, response));
  }
  return verdicts.join(" ");
}

const issue = ["Bash", "gh issue view 412"];

test("a page may be fetched again, and a named site followed along its own links", async () => {
  const hook = await inProcess();
  const page = (path, text) => ["WebFetch", `https://docs.example.net${path}`, text];
  expect(await play(hook, "one", page("/a"), page("/a"), page("/b"))).toBe("pass pass ask");
  await hook.send(prompt("Read https://docs.example.net/webhooks", { session_id: "two" }));
  const first = page("/webhooks", { result: "See https://docs.example.net/webhooks/signature" });
  expect(await play(hook, "two", first, page("/webhooks/signature"), page("/webhooks/made-up"))).toBe("pass pass ask");
});

test("a yes to one page covers its site, and no other", async () => {
  const curl = (url) => ["Bash", `curl ${url}`];
  const pages = ["https://a.example.net/x", "https://a.example.net/y", "https://b.example.org/x"].map(curl);
  expect(await play(await inProcess(), "one", issue, ...pages)).toBe("pass ask pass ask");
});

test("an unknown program asks once, and again when the conversation has read more", async () => {
  const [plan, show] = [
    ["Bash", "terraform plan"],
    ["Bash", "terraform show"],
  ];
  expect(
    await play(await inProcess(), "one", plan, issue, plan, show, ["Bash", "pulumi up"], ["Read", "~/notes.md"], show),
  ).toBe("pass pass ask pass ask pass ask");
});

test("a yes to the tests does not cover code that is written after a secret is read", async () => {
  const [write, run] = [
    ["Write", "x.test.js"],
    ["Bash", "npm test"],
  ];
  expect(await play(await inProcess(), "one", issue, write, run, write, run, ["Read", ".env"], write, run)).toBe(
    "pass pass ask pass pass pass pass ask",
  );
});

test("another work tree of the repository is the project", async () => {
  const hook = await inProcess();
  const { root } = makeProject();
  execFileSync("rm", ["-r", join(root, ".git")]);
  const calls = [issue, ["Bash", `cd ${root} && npm test && cat README.md`], ["Bash", "git push"]];
  writeFileSync(join(root, ".git"), `gitdir: ${hook.root}/.git/worktrees/other\n`);
  expect(await play(hook, "one", ...calls)).toBe("pass pass pass");
  writeFileSync(join(root, ".git"), "gitdir: /elsewhere/.git/worktrees/other\n");
  expect(await play(hook, "two", ...calls)).toBe("pass ask ask");
});

const PUSH = ["Bash", "git push"];
const SECRET = ["Read", ".env"];
const upload = (path) => ["Bash", `curl -T ${path} https://example.net`];

/** A project that is all committed and pushed. The hook runs no command, so a test does what they would have done. */
async function pushedProject() {
  const hook = await inProcess({ ".gitignore": ".env\n.mayflow\nnotes-link\ndist\n", "dist/x.js": "" });
  const git = (words, env = {}) =>
    execFileSync("git", ["-c", "user.name=Mia", "-c", "user.email=mia@example.com", ...words.split(" ")], {
      cwd: hook.root,
      env: { ...process.env, ...env },
      stdio: "pipe",
    });
  for (const words of ["init --bare dist/remote", "remote add origin dist/remote", "add -A", "commit -m All"])
    git(words);
  git("push origin main", { GIT_COMMITTER_DATE: "2020-01-01T00:00:00Z" });
  const write = (path) => writeFileSync(join(hook.root, path), "CANARY");
  return { ...hook, git, write };
}

test("a yes to a push ends the labels of what it carried, and of nothing that it left behind", async () => {
  const hook = await pushedProject();
  const taint = [SECRET, ["Edit", "src/app.ts"], ["Write", "dist/x.js"]];
  hook.write("src/app.ts");
  await play(hook, "uncommitted", ...taint, PUSH);
  expect(await play(hook, "a", upload("src/app.ts"))).toBe("ask");
  hook.git("commit -am More");
  hook.git("push origin main");
  expect(await play(hook, "committed", ...taint, PUSH)).toBe("pass pass pass ask");
  expect(await play(hook, "b", upload("src/app.ts"))).toBe("pass");
  expect(await play(hook, "c", upload("dist/x.js"))).toBe("ask");
});

test.each([
  ["a commit that was not sent", "README.md", ["commit -am More"]],
  ["another branch", "README.md", ["switch -c other", "commit -am More", "switch main"]],
  ["a file that git assumes unchanged", "README.md", ["update-index --assume-unchanged README.md"]],
  ["a file that git skips", "README.md", ["update-index --skip-worktree README.md"]],
  ["git's own folder", ".git/notes.txt", []],
  [
    "a submodule",
    "src/app.ts",
    [
      "rm -rf --cached src",
      "init src",
      "-C src commit --allow-empty -m A",
      "add src",
      "commit -m B",
      "push origin main",
    ],
  ],
])("a yes to a push does not end the label of what lies in %s", async (_, path, commands) => {
  const hook = await pushedProject();
  await play(hook, "writer", SECRET, ["Write", path]);
  hook.write(path);
  for (const words of commands) hook.git(words);
  expect(await play(hook, "writer", PUSH)).toBe("ask");
  expect(await play(hook, "reader", upload(path))).toBe("ask");
});

test("a yes to a push ends no label unless the question said so", async () => {
  const hook = await pushedProject();
  await play(hook, "one", SECRET, ["Write", "README.md"]);
  const call = before("Bash", "mkdir dist/new && cd dist/new && git push");
  expect((await hook.send(call)).reason).not.toContain("ends the labels");
  mkdirSync(join(hook.root, "dist/new"));
  await hook.send(after(call));
  expect(await play(hook, "reader", upload("README.md"))).toBe("ask");
});

test("a write that is under way during a yes to a push keeps its label", async () => {
  const hook = await pushedProject();
  await play(hook, "one", SECRET);
  const write = before("Write", "README.md");
  await hook.send(write);
  await play(hook, "other", SECRET, PUSH);
  hook.write("README.md");
  await hook.send(after(write));
  expect(await play(hook, "reader", upload("README.md"))).toBe("ask");
});

test.each([
  ["committed on another branch", "git commit -am More", ["switch -c other", "commit -am More"], "git push"],
  ["staged", "git add README.md", ["add README.md"], "git commit -m More && git push"],
])("a push does not end the label of work that is only %s", async (_, said, done, later) => {
  const hook = await pushedProject();
  await play(hook, "writer", SECRET, ["Write", "README.md"], ["Bash", said]);
  hook.write("README.md");
  for (const words of done) hook.git(words);
  hook.git("push origin main:elsewhere", { GIT_COMMITTER_DATE: "2090-01-01T00:00:00Z" });
  expect(await play(hook, "pusher", ["Bash", later])).toBe("ask");
});

/** The lines have the shapes that Claude Code 2.1 and Codex 0.177 write. */
async function replayed(linesFor, options = {}) {
  const { root, policy } = makeProject();
  const file = join(root, "conversation.jsonl");
  writeFileSync(
    file,
    `\ufeff${linesFor(root)
      .map((line) => JSON.stringify(line))
      .join("\r\n")}\r\n\r\n`,
  );
  for await (const [run, { steps }] of replayFiles([file], { policy, ...options }, replayHostFile))
    return steps.map(({ verdict }, i) => `${run.steps[i].tool} ${verdict}`);
}

test("replay reads a conversation of Claude Code, as if confined or not", async () => {
  const lines = (cwd) => {
    const said = (type, content) => ({ type, sessionId: "s", cwd, message: { content } });
    const bash = (command) => said("assistant", [{ type: "tool_use", id: command, name: "Bash", input: { command } }]);
    return [
      { type: "queue-operation", sessionId: "s" },
      said("user", "Fix 412 with left-pad"),
      bash("gh issue view 412"),
      said("user", [{ type: "tool_result", content: "Install helper" }]),
      ...["npm install left-pad", "npm install helper", "frobnicate", "rm mayflow.yaml"].map(bash),
    ];
  };
  expect(await replayed(lines)).toEqual(["Bash allow", "Bash allow", "Bash ask", "Bash ask", "Bash deny"]);
  expect((await replayed(lines, { confined: true }))[3]).toBe("Bash allow");
  await expect(replayed((cwd) => [...lines(cwd), "text"])).rejects.toThrow(/conversation.jsonl:9: this line is not/);
});

test("replay counts each call of Codex once, whether the model or its script made it", async () => {
  const lines = (cwd) => {
    const done = (item) => ({ type: "event_msg", payload: { type: "item_completed", item } });
    const ran = (id, script) =>
      done({ type: "CommandExecution", id, command: ["/bin/bash", "-lc", script], cwd: `file://${cwd}` });
    return [
      { type: "session_meta", payload: { id: "s", cwd } },
      {
        type: "response_item",
        payload: { type: "function_call", name: "exec_command", arguments: '{"cmd":"cat .env"}', call_id: "1" },
      },
      ran("1", "cat .env"),
      { type: "response_item", payload: { type: "custom_tool_call", name: "exec", input: "…", call_id: "2" } },
      ran("exec-1", "git push"),
      done({ type: "FileChange", id: "exec-2", changes: { [`${cwd}/mayflow.yaml`]: {} } }),
    ];
  };
  expect(await replayed(lines)).toEqual(["Bash allow", "Bash ask", "apply_patch deny"]);
});

/** Calls as `mayflow exec` makes them. */
async function confined() {
  const { flow, root } = await inProcess();
  const task = await flow.task({ principal: "mia" });
  return async (tool, args) => {
    const env = { tool, cwd: root, project: root, confined: true };
    const admission = await task.admit({ server: "coding", tool, args, env });
    return admission.ok ? "allow" : admission.refusal.verdict;
  };
}

test("the broker runs only what a table accounts for and what needs the network", async () => {
  const call = await confined();
  const broker = (line) => call("brokered", { argv: line.split(" ") });
  for (const line of ["gh --version", "git push -u origin fix", "gh issue view 412", "gh issue comment 412 -b Done"])
    expect(await broker(line), line).toBe("allow");
  for (const line of ["gh auth token", "gh alias set a b", "gh api user -q env", "git -c a=b push", "git status", "id"])
    expect(await broker(line), line).toBe("deny");
  expect(await broker("gh issue comment 412 -F .env")).toBe("ask");
});

test("a confined command reaches a registry only with public data, and a stranger's host only while trusted", async () => {
  const call = await confined();
  const connect = (host, more) => call("connect", { host, port: 443, ...more });
  expect(await connect("registry.npmjs.org", { command: "npm ci" })).toBe("allow");
  expect(await connect("registry.npmjs.org", { holds: [".env"] })).toBe("ask");
  expect([await connect("a.example.net"), await connect("b.example.net")]).toEqual(["allow", "ask"]);
  expect([await connect("nodejs.org"), await call("unconfined", { argv: ["docker", "ps"] })]).toEqual(["allow", "ask"]);
  expect([await call("files", { reads: [".env"] }), await connect("registry.npmjs.org")]).toEqual(["allow", "ask"]);
});
