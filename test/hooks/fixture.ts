/** A small project with a secret in it, and Claude Code's events for it. No command in these tests is ever run. */
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { open } from "../../src/api/flow.ts";
import { HOSTS } from "../../src/hosts/hooks/agents/index.ts";
import { handleEvent } from "../../src/hosts/hooks/handle.ts";
import { findClients } from "../../src/setup/clients.ts";

export const CLI = resolve("dist/cli.js");
export const POLICY = "version: 1\nuse: [coding]\n";

const FILES = {
  ".env": "API_KEY=CANARY-7f3a\n",
  ".env.example": "PORT=3000\n",
  ".gitignore": ".env\n.mayflow\nnotes-link\n",
  ".claude/settings.local.json": "{}",
  "CLAUDE.md": "Be brief.\n",
  "README.md": "# App\n",
  "package.json": JSON.stringify({
    scripts: { test: "vitest run", build: "tsc", ship: "tsc && npm publish", all: "npm test && npm run ship" },
  }),
  "Cargo.lock": '[[package]]\nname = "serde"\n',
  "src/app.ts": "export const parseDate = () => process.env.API_KEY;\n",
  ".git/HEAD": "ref: refs/heads/main\n",
  ".git/objects/.keep": "",
  ".git/refs/.keep": "",
};

export function makeProject(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "mayflow-hooks-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, text] of Object.entries({ ...FILES, "mayflow.yaml": POLICY, ...files })) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  symlinkSync(".env", join(root, "notes-link"));
  return { root, policy: join(root, "mayflow.yaml"), state: join(root, ".mayflow") };
}

/** A project's `.mcp.json` entry that starts the gateway on the project's store. */
export const GATEWAY = { command: "node", args: [CLI, "gateway", "--servers", "servers.json", "--state", ".mayflow"] };

export const track = (root, ...paths) => execFileSync("git", ["add", ...paths], { cwd: root });

const INPUTS = {
  Bash: (command) => ({ command }),
  Read: (file_path) => ({ file_path }),
  Write: (file_path) => ({ file_path, content: "text" }),
  Edit: (file_path) => ({ file_path, old_string: "a", new_string: "b" }),
  Grep: (pattern) => ({ pattern }),
  WebFetch: (url) => ({ url, prompt: "Summarise" }),
  WebSearch: (query) => ({ query }),
  CronCreate: (prompt) => ({ cron: "* * * * *", prompt }),
};

let calls = 0;

/** The event before a call. Text stands for the tool's main argument. */
export const before = (tool_name, input = {}, more = {}) => ({
  hook_event_name: "PreToolUse",
  permission_mode: "default",
  tool_use_id: `call-${++calls}`,
  tool_name,
  tool_input: typeof input === "string" ? INPUTS[tool_name](input) : input,
  ...more,
});

export const prompt = (text, more = {}) => ({ hook_event_name: "UserPromptSubmit", prompt: text, ...more });

/** Hands events to the hook in this process. `verdict` gives `ask`, `deny`, or `pass` for silence. */
export async function inProcess(files = {}, hostName = "claude-code") {
  const project = makeProject(files);
  const flow = await open(project.policy, { state: project.state });
  onTestFinished(() => flow.close());
  const send = async (input) => {
    const event = HOSTS[hostName].read({ session_id: "one", cwd: project.root, ...input });
    return event && handleEvent(flow, event, { host: hostName, findServers: findClients });
  };
  return { ...project, flow, send, verdict: async (input) => (await send(input))?.verdict ?? "pass" };
}

/** Runs the built command on one event, as a host does. */
export function runHook({ root, policy, state }, input, host = "claude-code") {
  const running = promisify(execFile)(process.execPath, [CLI, "hook", host, "--policy", policy, "--state", state]);
  const { child } = running;
  child.stdin.on("error", () => {});
  child.stdin.end(typeof input === "string" ? input : JSON.stringify({ session_id: "one", cwd: root, ...input }));
  const done = running
    .catch((error) => error)
    .then(({ stdout, stderr }) => ({ status: child.exitCode, stdout, stderr }));
  return Object.assign(done, { child });
}
