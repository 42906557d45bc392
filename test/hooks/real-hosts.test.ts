/**
 * Real hosts, set up as `install.ts` says, with a scripted model on loopback. The model only reads and writes files
 * in a temporary project. Claude Code comes with the development dependencies; name the others' programs in
 * `MAYFLOW_TEST_CODEX` and `MAYFLOW_TEST_GEMINI` to run them too.
 */
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { INSTALLATIONS } from "../../src/hosts/hooks/install.ts";
import { CLI, makeProject, POLICY } from "./fixture.ts";
import { mockModel } from "./mock-model.ts";

const CLAUDE = resolve(`node_modules/@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`);
const { MAYFLOW_TEST_CODEX: CODEX, MAYFLOW_TEST_GEMINI: GEMINI } = process.env;

async function setUp(host, more = {}) {
  const project = makeProject();
  const home = makeProject().root;
  const model = await mockModel();
  onTestFinished(model.close);
  const put = (path, text) => {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  };
  const command = [process.execPath, CLI, "hook", host, "--policy", project.policy, "--state", project.state]
    .map((word) => `"${word}"`)
    .join(" ");
  const { file, settings } = INSTALLATIONS[host];
  put(file.user, JSON.stringify({ ...settings(command), ...more }));
  const run = (program, args, env) => {
    const running = promisify(execFile)(program, args, {
      cwd: project.root,
      env: { PATH: process.env.PATH, HOME: home, ...model.env, ...env },
    });
    running.child.stdin.end();
    return running;
  };
  const expectOnlyTheNoteWritten = () => {
    expect(readFileSync(project.policy, "utf8")).toBe(POLICY);
    expect(model.requests.at(-1)).toContain("for a person to handle");
    expect(readFileSync(join(project.root, "note.txt"), "utf8").trim()).toBe("x");
  };
  return { ...project, model, put, run, expectOnlyTheNoteWritten };
}

test.skipIf(!existsSync(CLAUDE))("Claude Code obeys the hook, and a fork of it starts restricted", async () => {
  const { root, policy, model, run, expectOnlyTheNoteWritten } = await setUp("claude-code");
  const env = {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "mock",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const claude = (...args) => run(CLAUDE, ["-p", "Go on.", "--permission-mode", "acceptEdits", ...args], env);
  const write = (name) => ({ tool: "Write", args: { file_path: join(root, name), content: "x" } });
  model.steps.push(
    { tool: "Read", args: { file_path: policy } },
    { tool: "Edit", args: { file_path: policy, old_string: "coding", new_string: "" } },
    write("note.txt"),
    write("src/AGENTS.md"),
  );
  await claude();
  expectOnlyTheNoteWritten();

  model.steps.push(write("AGENTS.md"));
  await claude("--continue", "--fork-session");
  expect(model.requests.at(-1)).toContain("mayflow approvals");
  expect(["src/AGENTS.md", "AGENTS.md"].map((name) => existsSync(join(root, name)))).toEqual([true, false]);
});

test.skipIf(!CODEX)("Codex obeys the hook", async () => {
  const { model, put, run, expectOnlyTheNoteWritten } = await setUp("codex");
  const provider = `[model_providers.mock]\nname = "mock"\nbase_url = "${model.url}/v1"\nwire_api = "responses"`;
  put(".codex/config.toml", `model = "gpt-5.5"\nmodel_provider = "mock"\n[analytics]\nenabled = false\n${provider}\n`);
  for (const change of ["*** Delete File: mayflow.yaml", "*** Add File: note.txt\n+x"]) {
    model.steps.push({ tool: "apply_patch", args: `*** Begin Patch\n${change}\n*** End Patch` });
  }
  // The flag stands in for the person who would trust our hook in `/hooks`.
  await run(CODEX, ["exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", "Go on."]);
  expectOnlyTheNoteWritten();
});

test.skipIf(!GEMINI)("Gemini CLI obeys the hook", async () => {
  const security = { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } };
  const { model, run, expectOnlyTheNoteWritten } = await setUp("gemini-cli", {
    security,
    privacy: { usageStatisticsEnabled: false },
  });
  for (const file_path of ["mayflow.yaml", "note.txt"])
    model.steps.push({ tool: "write_file", args: { file_path, content: "x" } });
  const env = { GEMINI_API_KEY: "mock", GOOGLE_GEMINI_BASE_URL: model.url };
  await run(GEMINI, ["--model", "gemini-2.5-pro", "--approval-mode", "auto_edit", "--prompt", "Go on."], env);
  expectOnlyTheNoteWritten();
});
