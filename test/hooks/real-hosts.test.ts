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
import { TOOLS as CLAUDE_TOOLS } from "../../src/hosts/hooks/agents/claude-code.ts";
import { TOOLS as CODEX_TOOLS } from "../../src/hosts/hooks/agents/codex.ts";
import { TOOLS as GEMINI_TOOLS } from "../../src/hosts/hooks/agents/gemini-cli.ts";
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
      maxBuffer: 1e8,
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

test.skipIf(!existsSync(CLAUDE))(
  "Claude Code obeys the hook, has no tool that we do not know, and a fork of it starts restricted",
  async () => {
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
    const { stdout } = await claude("--output-format", "stream-json", "--verbose");
    expectOnlyTheNoteWritten();
    const { tools } = JSON.parse(stdout.split("\n").find((line) => line.includes('"subtype":"init"')));
    const types = readFileSync("node_modules/@anthropic-ai/claude-agent-sdk/sdk-tools.d.ts", "utf8");
    const declared = [...types.matchAll(/^export interface (?:File)?(\w+)Input\b/gm)].map(([, name]) => name);
    const isKnown = (name) => name === "Mcp" || name in CLAUDE_TOOLS || `${name}Tool` in CLAUDE_TOOLS;
    expect([tools.length > 10, declared.length > 30, [...tools, ...declared].filter((name) => !isKnown(name))]).toEqual(
      [true, true, []],
    );

    model.steps.push(write("AGENTS.md"));
    await claude("--continue", "--fork-session");
    expect(model.requests.at(-1)).toContain("mayflow approvals");
    expect(["src/AGENTS.md", "AGENTS.md"].map((name) => existsSync(join(root, name)))).toEqual([true, false]);
  },
);

const codexSettings = (model, url) => `model = "${model}"
model_provider = "mock"
[analytics]
enabled = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
`;

test.skipIf(!CODEX)("Codex obeys the hook, and its provider's search counts as a stranger's text", async () => {
  const { root, model, put, run, expectOnlyTheNoteWritten } = await setUp("codex");
  put(".codex/config.toml", codexSettings("gpt-5.5", model.url));
  for (const change of ["*** Delete File: mayflow.yaml", "*** Add File: note.txt\n+x"]) {
    model.steps.push({ tool: "apply_patch", args: `*** Begin Patch\n${change}\n*** End Patch` });
  }
  const instruct = "*** Begin Patch\n*** Add File: AGENTS.md\n+x\n*** End Patch";
  model.steps.push({ tool: "apply_patch", args: instruct, searchesFirst: true });
  // The flag stands in for the person who would trust our hook in `/hooks`.
  await run(CODEX, ["exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", "Go on."]);
  expectOnlyTheNoteWritten();
  expect(existsSync(join(root, "AGENTS.md"))).toBe(false);
});

test.skipIf(!CODEX)("we know each tool that Codex offers its models", async () => {
  const { model, put, run } = await setUp("codex");
  const { models } = JSON.parse((await run(CODEX, ["debug", "models", "--bundled"])).stdout);
  // The newest, the oldest and one between offer every kind.
  for (const { slug } of [models[0], models[models.length >> 1], models.at(-2)]) {
    put(".codex/config.toml", codexSettings(slug, model.url));
    await run(CODEX, ["exec", "Go on."]);
  }
  const offered = model.requests
    .map((body) => JSON.parse(body))
    .flatMap(({ tools = [], input }) => [...tools, ...input.flatMap((item) => item.tools ?? [])]);
  const names = offered.flatMap(
    (each) => each.tools?.map(({ name }) => each.name.replace("functions", "") + name) ?? each.name ?? each.type,
  );
  const inCode = model.requests.flatMap((body) =>
    [...body.matchAll(/### `(\w+)`/g)].map(([, name]) => name.replace("__", "")),
  );
  // The first three reach a hook as the calls that they make. The others never do.
  const hidden = ["exec", "wait", "exec_command", "write_stdin", "web_search"];
  expect(names).toContain("clocksleep");
  expect([...names, ...inCode].filter((name) => !(name in CODEX_TOOLS) && !hidden.includes(name))).toEqual([]);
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
  const offered = JSON.parse(model.requests[0]).tools.flatMap((each) => each.functionDeclarations);
  expect(offered.filter(({ name }) => !(name in GEMINI_TOOLS))).toEqual([]);
});
