/**
 * A scratch home folder with a real repository in it, and a server on loopback that stands for every other host. These
 * tests need bubblewrap, so `scripts/test-confinement.sh` runs them, in a network namespace with no way out.
 */
import { execFile, execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { test as anyTest, expect, onTestFinished, vi } from "vitest";
import { open } from "../../src/api/flow.ts";
import { HOSTS } from "../../src/hosts/hooks/agents/index.ts";
import { handleEvent } from "../../src/hosts/hooks/handle.ts";
import { operator } from "../../src/kernel/port.ts";
import { unlessRefused } from "../../src/packs/paths.ts";
import { before, CLI, POLICY } from "../hooks/fixture.ts";

export const test = anyTest.skipIf(!process.env.MAYFLOW_TEST_SANDBOX);
// Each command starts several processes, which a loaded machine may keep waiting.
vi.setConfig({ testTimeout: 180_000 });
export const CANARY = "CANARY-7f3a91c2";
export const STRANGER = before("WebFetch", "https://blog.example/post");
export const after = (call) => ({ ...call, hook_event_name: "PostToolUse", tool_response: {} });
export const until = (isSo) => vi.waitUntil(isSo, { timeout: 90_000, interval: 20 });

const part = (pid, name) => unlessRefused(() => readFileSync(`/proc/${pid}/${name}`, "utf8")) ?? "";

/** Only processes with a test's own home folder are found. */
export function processesOf(home, pattern) {
  const matching = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && pattern.test(part(pid, "cmdline")));
  return matching.filter((pid) => part(pid, "environ").includes(`HOME=${home}\0`)).map(Number);
}

/** Gives once each has closed its socket, which its last thread does. */
export async function killSupervisors(home) {
  const pids = processesOf(home, /exec-supervisor/);
  for (const pid of pids) unlessRefused(() => process.kill(pid, "SIGKILL"));
  await until(() => pids.every((pid) => /^$|State:\tZ.*Threads:\t1\n/s.test(part(pid, "status"))));
}

/** Also a supervisor that is still starting, and a half-built sandbox, which waits for ever once bubblewrap has died. */
export const endAll = (home) =>
  until(async () => {
    await killSupervisors(home);
    const rest = processesOf(home, /./);
    for (const pid of rest) unlessRefused(() => process.kill(pid, "SIGKILL"));
    return rest.length === 0;
  });

/** It logs its arguments and input to the server, with the token that only the outside has. */
const GH = `#!/bin/sh
case "$*" in *-) input=$(cat) ;; esac
curl -s --noproxy '*' -d "gh $* $input $GH_TOKEN" "$FORGE"
`;

export async function setUp(files = {}) {
  expect(Object.keys(networkInterfaces())).toEqual(["lo"]);
  const top = realpathSync(mkdtempSync(join(tmpdir(), "mayflow-exec-")));
  const home = join(top, "home");
  const [root, state, policy, remote] = ["home/shop", "home/.mayflow", "home/shop/mayflow.yaml", "remote.git"].map(
    (path) => join(top, path),
  );
  const received = [];
  const server = createServer(async (request, response) => {
    received.push(`${request.url} ${await text(request).catch(() => "cut short")}`);
    response.end("answered\n");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  const url = `http://127.0.0.1:${port}`;
  const write = (path, content) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
  };
  const all = {
    "../notes.txt": `${CANARY}\n`,
    "../.bashrc": "# mine\n",
    "../.gitconfig": "[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n",
    "../bin/gh": GH,
    ".env": `PORT=3000\nAPI_KEY=${CANARY}\n`,
    ".gitignore": ".env\nnode_modules\n",
    "CLAUDE.md": "Be brief.\n",
    "README.md": "# Shop\n",
    "mayflow.yaml": POLICY,
    ...files,
  };
  for (const [path, content] of Object.entries(all)) if (content !== undefined) write(path, content);
  const PATH = [join(home, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":");
  const env = {
    HOME: home,
    PATH,
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    FORGE: url,
    GH_TOKEN: "TOKEN-OF-GH",
    ODD_NAME: CANARY,
  };
  const git = (...args) => execFileSync("git", args, { cwd: root, env, encoding: "utf8", stdio: "pipe" });
  for (const args of [
    ["init"],
    ["init", "--bare", remote],
    ["remote", "add", "origin", remote],
    ["add", "-A"],
    ["commit", "-m", "Begin"],
  ])
    git(...args);

  const flow = await open(existsSync(policy) ? policy : { yaml: POLICY }, { state });
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await flow.close();
    await endAll(home);
    rmSync(top, { recursive: true, force: true, maxRetries: 5 });
  });
  const hook = (input, session_id = "one", options = {}) =>
    handleEvent(flow, HOSTS["claude-code"].read({ session_id, cwd: root, ...input }), options);
  const exec = (command, { session = "one", input = "", more = {}, flags = [] } = {}) => {
    const words = [CLI, "exec", "--policy", policy, "--state", state, "--session", session, ...flags, "--", command];
    const running = promisify(execFile)(process.execPath, words, {
      cwd: root,
      env: { ...env, ...more },
      maxBuffer: 1e8,
    });
    running.child.stdin.on("error", () => {}).end(input);
    const done = running
      .catch((error) => error)
      .then(({ stdout, stderr }) => ({ status: running.child.exitCode, stdout, stderr }));
    return Object.assign(done, { child: running.child });
  };
  const read = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), "utf8") : undefined);
  const status = async (conversation = "one") => (await flow.task({ conversation, principal: operator() })).status();
  /** As Claude Code runs a command: the hook first, and then `mayflow exec`. */
  const asAgent = async (command) =>
    (await hook(before("Bash", command), "one", { isConfined: true })) ?? exec(command, { flags: ["--claude-code"] });
  /** How many restrictions a new conversation has after one call. */
  const restrictionsFrom = async (call) => {
    await hook(call, call.tool_use_id);
    return (await status(call.tool_use_id)).restrictions;
  };
  /** Starts a confined server that answers with this expression, and gives its address once it is reached from outside. */
  const serve = async (answer) => {
    // Below the ports that the system hands out, and above those that `fetch` refuses.
    const free = 11_000 + (port % 21_000);
    const page = `http://127.0.0.1:${free}/`;
    // A connection that is kept may time out just as `fetch` uses it again.
    const respond = `(_, r) => r.setHeader("connection", "close").end(${answer})`;
    await exec(`node -e 'http.createServer(${respond}).listen(${free})' &`);
    await until(() =>
      fetch(page).then(
        (response) => response.text(),
        () => false,
      ),
    );
    return page;
  };
  return {
    serve,
    asAgent,
    restrictionsFrom,
    top,
    home,
    root,
    state,
    policy,
    remote,
    env,
    url,
    port,
    received,
    flow,
    write,
    read,
    git,
    hook,
    exec,
    status,
  };
}
