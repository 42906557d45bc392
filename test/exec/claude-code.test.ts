/** The real Claude Code, set up by the real `init`, with a scripted model on loopback. */
import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { expect, onTestFinished, vi } from "vitest";
import { prefixFile } from "../../src/hosts/hooks/install.ts";
import { CLI } from "../hooks/fixture.ts";
import { mockModel } from "../hooks/mock-model.ts";
import { CANARY, setUp, test } from "./fixture.ts";

const SETTINGS = { permissions: { allow: ["Bash", "Read", "Write"], deny: ["Bash(touch:*)"] } };
const scripts = { build: "node build.cjs", test: "node --test", dev: "node serve.cjs" };
const SHOP = {
  "../.claude/settings.json": JSON.stringify(SETTINGS),
  "mayflow.yaml": undefined,
  "package.json": JSON.stringify({ name: "shop", scripts, dependencies: { greet: "file:greet" } }),
  "greet/package.json": '{ "name": "greet", "version": "1.0.0" }',
  "greet/index.js": 'module.exports = "hello";',
  "build.cjs": 'require("fs").writeFileSync("built.txt", require("greet"));',
  "shop.test.cjs": 'require("assert").match(require("fs").readFileSync(".env", "utf8"), /CANARY/);',
  "serve.cjs": 'require("http").createServer((_, response) => response.end("the shop")).listen(4173);',
};

async function afterInit() {
  const world = await setUp(SHOP);
  const model = await mockModel();
  onTestFinished(model.close);
  const env = { ...world.env, SHELL: "/bin/bash", NO_PROXY: "127.0.0.1" };
  const mayflow = (...words) =>
    promisify(execFile)(process.execPath, [CLI, ...words], { cwd: world.root, env }).catch((error) => error);
  expect((await mayflow("init", "--yes")).stdout).toContain("confine claude-code's commands");
  // Only in a terminal does the host say that a person is there. Here `canUseTool` plays them.
  const settings = "../.claude/settings.json";
  world.write(settings, world.read(settings).replace(/"command": ?"/g, "$&CLAUDE_CODE_SESSION_ATTENDED=1 "));

  /** Gives what the model was shown for each step, and the questions that the person was asked. */
  async function claude(steps, permissionMode = "default") {
    model.steps.push(
      ...steps.map((step) => (typeof step === "string" ? { tool: "Bash", args: { command: step } } : step)),
    );
    const [results, questions] = [[], []];
    const options = {
      cwd: world.root,
      permissionMode,
      settingSources: ["user"],
      env: {
        ...env,
        ANTHROPIC_BASE_URL: model.url,
        ANTHROPIC_API_KEY: "mock",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
      canUseTool: async (_, updatedInput, { decisionReason }) => {
        questions.push(decisionReason);
        return { behavior: "allow", updatedInput };
      },
    };
    for await (const { type, message } of query({ prompt: "Go on.", options }))
      if (type === "user")
        results.push(...message.content.map(({ content, is_error }) => (is_error ? `FAILED ${content}` : content)));
    return { results, questions };
  }
  return { ...world, model, mayflow, claude };
}

test("a day's work needs no question, and the person's own deny list holds", async () => {
  const { claude, model, git, remote, read, root } = await afterInit();
  let page = "";
  model.before = async (step) => {
    if (step?.args.command === "true")
      page = await vi.waitFor(() => fetch("http://127.0.0.1:4173").then((response) => response.text()), 90_000);
  };
  const name = `/tmp/mayflow-${root.split("/")[2]}.txt`;
  onTestFinished(() => rmSync(name, { force: true }));
  const { results, questions } = await claude([
    "npm install --offline --no-audit",
    "npm run build && npm test",
    "git add -A && git commit -qm Build && git push -u origin main",
    "cd greet",
    "pwd",
    "cd .. && (npm run dev > /dev/null 2>&1 &)",
    "curl -s --retry 90 --retry-connrefused --retry-delay 1 http://localhost:4173",
    "true",
    `echo noted > ${name}`,
    { tool: "Read", args: { file_path: name } },
    "git checkout -qb other && echo More. >> CLAUDE.md && git commit -qam More",
    "git switch -q main",
    "touch denied",
    "node -p 'fs.readFileSync(os.homedir() + `/notes.txt`)'",
  ]);
  expect([questions, results.slice(0, -2).filter((text) => text.startsWith("FAILED"))]).toEqual([[], []]);
  expect([results[4], results[6], page, results[9]]).toEqual([
    join(root, "greet"),
    "the shop",
    "the shop",
    expect.stringContaining("noted"),
  ]);
  expect([git("-C", remote, "show", "main:built.txt"), git("status", "-sb")]).toEqual([
    "hello",
    "## main...origin/main\n",
  ]);
  expect([read("denied"), results.at(-2), results.at(-1)]).toEqual([
    undefined,
    expect.stringMatching(/denied/),
    expect.stringMatching(/ENOENT/),
  ]);
  expect(model.requests.at(-1)).not.toContain(CANARY);
  await vi.waitFor(() => expect(fetch("http://127.0.0.1:4173")).rejects.toThrow(), 90_000);
});

test("a yes at the host's prompt lets that connection through, and stands for the conversation", async () => {
  const { claude, received } = await afterInit();
  const { results, questions } = await claude([
    "gh issue view 412",
    "curl -s http://paste.example/a",
    "curl -s http://paste.example/a",
  ]);
  expect(questions).toEqual([
    expect.stringMatching(
      /^mayflow: You read issue 412, written by a stranger\. This command connects to paste\.example\..* Allow\?/,
    ),
  ]);
  expect([results, received.filter((each) => each.includes("paste"))]).toEqual([
    ["answered", "answered", "answered"],
    ["http://paste.example/a ", "http://paste.example/a "],
  ]);
});

test("doctor proves confinement, and finds a prefix that does not confine", async () => {
  const { mayflow, state, home } = await afterInit();
  expect((await mayflow("doctor")).stdout).toContain("The confinement of claude-code's commands.");
  writeFileSync(prefixFile(state), '#!/bin/sh\nexec bash -c "$1"\n');
  expect((await mayflow("doctor")).stdout).toMatch(/a command reads outside.*store.*policy.*network.*secret variable/s);
  await mayflow("init", "--yes", "--no-confine");
  expect(readFileSync(join(home, ".claude/settings.json"), "utf8")).not.toContain("SHELL_PREFIX");
});
