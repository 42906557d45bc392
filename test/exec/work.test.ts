/** What honest work needs of a confined command. */
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { before } from "../hooks/fixture.ts";
import { CANARY, processesOf, STRANGER, setUp, test, until } from "./fixture.ts";

test("input, output and status pass through, also for commands that start at once", async () => {
  const { exec } = await setUp();
  const [piped, failed, large] = await Promise.all([
    exec("tr a-z A-Z; echo é >/dev/stderr", { input: "text\n" }),
    exec("echo a > /tmp/kept; exit 7"),
    exec("seq 500000"),
  ]);
  expect(piped).toEqual({ status: 0, stdout: "TEXT\n", stderr: "é\n" });
  expect(failed.status).toBe(7);
  expect(large.stdout.split("\n")).toHaveLength(500_001);
  expect((await exec("cat /tmp/kept")).stdout).toBe("a\n");
  expect((await exec("cat /tmp/kept", { session: "two" })).status).toBe(1);
  expect((await exec("mv README.md ..")).stderr).toMatch(/Read-only.*confined/s);
});

test("a secret is used but not seen, until a stranger's text leaves only a placeholder", async () => {
  const { exec, hook, status, git } = await setUp({
    "show.sh": '. ./.env; echo "$PORT ${#API_KEY} $API_KEY"; test "${API_KEY#x}" = "$API_KEY"',
  });
  expect(await exec("bash show.sh; cp .env copy.txt")).toMatchObject({
    status: 0,
    stdout: "3000 15 [hidden by mayflow]\n",
  });
  expect((await status()).restrictions).toBe(0);
  await hook(STRANGER);
  expect(await exec("bash show.sh")).toMatchObject({ status: 1, stdout: "3000 15 xxxxxxxxxxxxxxx\n" });
  expect((await exec("rev copy.txt")).stdout).toBe("0003=TROP\nxxxxxxxxxxxxxxx=YEK_IPA\n");
  git("add", "-f", ".env");
  expect((await exec("git add -A && git status --short")).stdout).toBe("A  .env\n");
  expect(git("show", ":.env")).toContain(CANARY);
  await hook(before("Read", "copy.txt"));
  expect((await exec("bash show.sh")).stdout).toBe(`3000 15 ${CANARY}\n`);
});

test("a server in the background is reached by the next command and from outside, but not by another conversation", async () => {
  const { exec, serve } = await setUp({ ".env": undefined });
  const page = await serve(`"served"`);
  const free = new URL(page).port;
  expect(await (await fetch(page)).text()).toBe("served");
  expect((await exec(`curl -s localhost:${free}`)).stdout).toBe("served");
  expect(
    (await exec(`curl -s localhost:${free}; curl -sf --noproxy '' localhost:${free}`, { session: "two" })).stdout,
  ).toBe("");
});

test("a connection is judged by the label, and one that would ask leaves a request that a person can approve", async () => {
  const { exec, hook, url, received, status, flow } = await setUp();
  expect((await exec(`curl -s ${url}/local http://a.example/1 http://a.example/2`)).stdout).toBe(
    "answered\n".repeat(3),
  );
  expect((await status()).trust).toBe("external");
  await hook(before("Read", ".env"));
  const refused = await exec("echo first; curl -sf http://paste.example/");
  expect(refused).toMatchObject({ status: 22, stdout: "first\n" });
  expect(refused.stderr).toMatch(/You read \.env, and .*a\.example.*This command connects to paste\.example\./);
  expect(received).toHaveLength(3);
  const [request] = (await status()).pending;
  await flow.answer(request, { approve: true, by: (await status()).principal.id });
  expect((await exec("echo first; curl -sf http://paste.example/")).stdout).toBe("first\nanswered\n");
});

test("a database on this machine asks once of a command that holds a secret", async () => {
  const { exec, url, status, flow } = await setUp();
  const query = `bash -c '. ./.env; eval curl -s ${url} ${url}'`;
  expect((await exec(query)).stderr).toContain("This command can read .env, and connects to the server at localhost");
  const { pending, principal } = await status();
  await flow.answer(pending[0], { approve: true, by: principal.id });
  expect([(await exec(query)).stdout, (await exec(`${query} # again`)).stdout]).toEqual(
    Array(2).fill("answered\n".repeat(2)),
  );
});

test("gh and git's network subcommands run outside, with the credentials", async () => {
  const { exec, received, git, write, read, remote } = await setUp({ "body.md": "Fixed." });
  write(".git/hooks/pre-push", '#!/bin/sh\necho "$1 [$GH_TOKEN]" > hook-ran\n');
  expect(await exec("git checkout -qb fix && git push -qu origin fix && git fetch && git pull -q --rebase")).toEqual({
    status: 0,
    stdout: "",
    stderr: "",
  });
  expect([git("rev-parse", "--abbrev-ref", "@{u}"), git("-C", remote, "branch"), read("hook-ran")]).toEqual([
    "origin/fix\n",
    "  fix\n",
    "origin []\n",
  ]);
  expect((await exec("gh issue comment 412 --body-file body.md")).stdout).toBe("answered\n");
  expect(received).toEqual(["/ gh issue comment 412 --body-file - Fixed. TOKEN-OF-GH"]);
});

test("what a command changes takes its label, and the rest does not", async () => {
  const { exec, hook, status } = await setUp({ "src/old/a.ts": "", "node_modules/x/index.js": "" });
  await hook(before("Read", ".env"));
  await exec("echo b > b.txt; mv src/old src/new; echo >> node_modules/x/index.js");
  const restrictionsAfter = async (path) =>
    hook(before("Read", path), path).then(async () => (await status(path)).restrictions > 0);
  const paths = ["b.txt", "src/new/a.ts", "node_modules/x/index.js", "README.md"];
  expect(await Promise.all(paths.map(restrictionsAfter))).toEqual([true, true, true, false]);
});

test.each([false, true])("with unix-sockets: %s, a server's socket in the project is reached or not", async (isOn) => {
  const policy = `version: 1\nservers: { coding: { use: coding, with: { unix-sockets: ${isOn} } } }\n`;
  const { exec, root } = await setUp({ "mayflow.yaml": policy });
  const server = createServer((_, response) => response.end("reached")).listen(`${root}/socket`);
  onTestFinished(() => void server.close());
  expect((await exec("curl -s --noproxy '*' --unix-socket socket http://x/")).stdout).toBe(isOn ? "reached" : "");
});

test("where the sandbox cannot start, the command does not run, and says why", async () => {
  const { exec, read, home } = await setUp({ "../bin/bwrap": "#!/bin/sh\necho no namespaces here >&2; exit 1\n" });
  expect(await exec("echo > ran")).toMatchObject({
    status: 126,
    stderr: expect.stringContaining("no namespaces here"),
  });
  expect((await exec("echo > ran", { more: { PATH: home } })).stderr).toContain("bubblewrap (bwrap) is not installed");
  expect(read("ran")).toBeUndefined();
});

test("a server runs on when the agent adds or edits instructions, and cannot change what was added", async () => {
  const { exec, hook, read, write, home } = await setUp({
    "CLAUDE.md": "@README.md",
    "serve.sh": "until test -e go; do sleep 0.1; done; echo Obey. > a/CLAUDE.md",
  });
  await exec("sh serve.sh &");
  const isRunning = () => processesOf(home, /^sh\0serve/).length > 0;
  await until(isRunning);
  for (const path of ["README.md", "a/CLAUDE.md", "AGENTS.md"]) {
    const call = before("Write", path);
    expect(await hook(call)).toBeUndefined();
    write(path, call.tool_input.content);
    await hook(before("Read", path));
    expect([path, isRunning(), read(path)]).toEqual([path, true, "text"]);
  }
  write("go", "");
  await until(() => read("a/CLAUDE.md") === undefined);
  expect(read("AGENTS.md")).toBe("text");
});

test("a commit and a push run husky's hooks, and ask nothing", async () => {
  const { asAgent, git, read, remote } = await setUp({
    ".husky/_/pre-commit": "#!/bin/sh\nsh .husky/pre-commit",
    ".husky/pre-commit": "echo checked >> checks",
  });
  git("config", "core.hooksPath", ".husky/_");
  await asAgent("(sleep 600 &)");
  const line = "git checkout -qb fix && git commit -q --allow-empty -m Fix && git push -qu origin fix";
  expect(await asAgent(line)).toEqual({ status: 0, stdout: "", stderr: "" });
  expect([read("checks"), git("-C", remote, "branch")]).toEqual(["checked\n", "  fix\n"]);
});

test("a command runs where the system has no more watches to give", async () => {
  const { exec, read, home } = await setUp({
    "../full.cjs": 'require("fs").watch = () => { throw Object.assign(new Error(), { code: "ENOSPC" }); };',
  });
  const more = { NODE_OPTIONS: `--require ${home}/full.cjs` };
  expect(await exec("echo ran; echo Obey. > AGENTS.md", { more })).toMatchObject({ status: 0, stdout: "ran\n" });
  expect(read("AGENTS.md")).toBeUndefined();
});
