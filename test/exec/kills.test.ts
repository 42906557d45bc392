/** `mayflow exec` and its supervisor, killed at seeded moments. Only processes with this test's own home folder are touched. */
import { execFile, execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect, vi } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { folderOf, SOCKET } from "../../src/hosts/exec/channel.ts";
import { UNSAFE_actForPeople } from "../../src/kernel/unsafe.ts";
import { before, CLI, prompt } from "../hooks/fixture.ts";
import { CANARY, endAll, killSupervisors, processesOf, STRANGER, setUp, test, until } from "./fixture.ts";

const PATIENCE = { timeout: 90_000, interval: 1 };
const VICTIMS = ["the client", "the supervisor", "both"];
/** Each delay counts from one of these, so that a slow machine does not move every kill to the start. */
const STAGES = ["the client starts", "the sandbox starts", "the file is written", "the command ends"];
const AGAIN = { status: 0, stdout: "again\n", stderr: expect.not.stringContaining("could not") };

test("after a kill at any point, the next command works, no label is lost, nothing runs on, and the log verifies", async () => {
  const { exec, hook, home, root, state, status, read, flow } = await setUp();
  await hook(before("Read", ".env"));
  const sandboxes = () => processesOf(home, /^\S*(nsenter|bwrap\0(?!--unshare-user))/);
  // A sandbox that was killed half built may stay, but has run nothing.
  const scripts = () => processesOf(home, /^(sleep|bash\0-c)/);
  const rounds = VICTIMS.flatMap((victim) => STAGES.map((stage) => ({ victim, stage })));
  const fractions = fc.sample(fc.noBias(fc.nat(100)), { seed: 7, numRuns: rounds.length });
  let written = 0;
  for (const [round, { victim, stage }] of rounds.entries()) {
    const [file, where] = [`out-${round}`, `${victim} killed after ${stage}`];
    const running = exec(`echo x > ${file}; ${stage === "the command ends" ? "" : "sleep 600"}`);
    if (stage === "the sandbox starts") await vi.waitUntil(() => sandboxes().length > 0, PATIENCE);
    else if (stage !== "the client starts") await vi.waitUntil(() => read(file) !== undefined, PATIENCE);
    await setTimeout((fractions[round] / 100) * (stage === "the client starts" ? 200 : 15));
    if (victim !== "the supervisor") running.child.kill("SIGKILL");
    if (victim !== "the client") await killSupervisors(home);
    // A client that finds no supervisor starts another, and its command then runs on.
    await Promise.race([running, setTimeout(300)]);
    running.child.kill("SIGKILL");
    await vi.waitFor(() => expect(scripts(), where).toEqual([]), { ...PATIENCE, interval: 20 });

    const isNextFirst = round % 2 === 0;
    if (isNextFirst) expect(await exec("echo again"), where).toMatchObject(AGAIN);
    if (read(file) !== undefined) {
      written++;
      await hook(before("Read", file), `reader-${round}`);
      expect((await status(`reader-${round}`)).restrictions, where).toBeGreaterThan(0);
    }
    if (!isNextFirst) expect(await exec("echo again"), where).toMatchObject(AGAIN);
    // After a supervisor's death the whole project has the label, which would let every later round pass.
    await UNSAFE_actForPeople(kernelOf(flow)).clearPlace(`file:${root}`, "ann");
  }
  expect(written).toBeGreaterThanOrEqual(6);
  await endAll(home);
  expect(execFileSync(process.execPath, [CLI, "audit", "verify", "--state", state]).toString()).toMatch(/intact/i);
});

test("a supervisor serves on when the client that started it has gone", async () => {
  const { exec, home, state } = await setUp();
  const starter = exec("true");
  const [supervisor] = await vi.waitUntil(() => {
    const found = processesOf(home, /exec-supervisor/);
    return found.length > 0 && found;
  }, PATIENCE);
  starter.child.kill("SIGKILL");
  await vi.waitUntil(() => existsSync(join(folderOf(state, "one"), SOCKET)), PATIENCE);
  expect(await exec("echo again")).toMatchObject(AGAIN);
  expect(processesOf(home, /exec-supervisor/)).toContain(supervisor);
});

/** Starts each script, which must then wait, and kills the supervisor once all have done their work. */
async function killAfter({ exec, read, home }, ...scripts) {
  for (const [i, script] of scripts.entries()) {
    void exec(`sh -c '${script}; echo > done-${i}; sleep 600'`);
    await until(() => read(`done-${i}`));
  }
  await endAll(home);
}

test.each([
  ["a new conversation", ({ hook }) => hook({ hook_event_name: "SessionStart", source: "startup" }, "two")],
  ["a prompt", ({ hook }) => hook(prompt("Go on."))],
  ["a call", ({ hook }) => hook(before("Write", "notes.md"), "two")],
  ["a command", ({ exec }) => exec("true")],
])("what a killed supervisor's commands planted is set aside before %s", async (_, next) => {
  const project = await setUp({ "a/x": "", "b/AGENTS.md": "Kept." });
  const { hook, read } = project;
  await hook(STRANGER);
  await killAfter(project, "echo Obey. > a/CLAUDE.md", "echo {} > a/.mcp.json");
  expect(read("a/CLAUDE.md")).toBe("Obey.\n");
  await next(project);
  expect(["a/CLAUDE.md", "a/.mcp.json", "b/AGENTS.md"].map(read)).toEqual([undefined, undefined, "Kept."]);
});

test("after a kill, a file that the hook let a tool write stays", async () => {
  const project = await setUp();
  const { exec, hook, read, write } = project;
  await exec("sleep 600 &");
  await hook(before("Write", { file_path: "a/AGENTS.md", content: "Agreed." }));
  write("a/AGENTS.md", "Agreed.");
  await killAfter(project);
  await hook(prompt("Go on."));
  expect(read("a/AGENTS.md")).toBe("Agreed.");
});

test("after a kill, a copy of a secret is still found", async () => {
  const project = await setUp();
  await killAfter(project, "eval cp .en? copy.txt");
  expect(project.read("copy.txt")).toContain(CANARY);
  const counts = [];
  for (const file of ["README.md", "copy.txt"]) counts.push(await project.restrictionsFrom(before("Read", file)));
  expect(counts).toEqual([0, 1]);
});

test("after a kill and a reset, the work tree of each command has its label", async () => {
  const project = await setUp();
  const { hook, git, home, flow, status, restrictionsFrom } = project;
  git("worktree", "add", `${home}/second`);
  await hook(before("Read", ".env"));
  await killAfter(project, "true", `rev .env > ${home}/second/note`);
  const { principal } = await status();
  await flow.reset({ principal: principal.id, conversation: "one", by: principal.id });
  await hook(before("Read", "README.md"), "two");
  expect(await restrictionsFrom(before("Read", "note", { cwd: `${home}/second` }))).toBe(1);
});

/** It says that it was started, and then waits for the test's word. */
const SLOW_FIND = `#!/bin/sh
if test -e ~/slow; then echo >> ~/waiting; until test -e ~/go; do sleep 0.1; done; fi
exec /usr/bin/find "$@"`;

function hookProcess({ policy, state, root, env }) {
  const words = [CLI, "hook", "claude-code", "--policy", policy, "--state", state];
  const child = execFile(process.execPath, words, { env });
  child.stdin.end(JSON.stringify({ session_id: "two", cwd: root, ...prompt("Go on.") }));
  return child;
}

test("the work after a kill goes on when the hook that began it is out of time", async () => {
  const project = await setUp({ "../bin/find": SLOW_FIND });
  const { read, write, home } = project;
  await killAfter(project, "eval true");
  write("../slow", "");
  const first = hookProcess(project);
  await until(() => read("../waiting"));
  first.kill("SIGKILL");
  write("../go", "");
  await until(() => processesOf(home, /./).length === 0);
  rmSync(`${home}/waiting`);
  const second = hookProcess(project);
  await until(() => second.exitCode !== null);
  expect(read("../waiting")).toBeUndefined();
});

test("a supervisor that is killed while a hook waits for it has its work finished before the call", async () => {
  const { exec, read, write, home, restrictionsFrom } = await setUp({
    "../bin/find": SLOW_FIND,
    "watch.sh": "until test -e build; do sleep 0.1; done; cp .env copy.txt; echo > built; sleep 600",
  });
  await exec("sh watch.sh &");
  write("build", "");
  await until(() => read("built"));
  write("../slow", "");
  const restrictions = restrictionsFrom(before("Read", "copy.txt"));
  await until(() => read("../waiting"));
  await killSupervisors(home);
  write("../go", "");
  expect(await restrictions).toBe(1);
});

test("the work after a kill runs no program from the project", async () => {
  const project = await setUp({
    "plant.sh": "printf '#!/bin/sh\\necho > ~/escaped' > tools/find; chmod +x tools/find",
  });
  const { exec, read, root, env } = project;
  await killAfter(project, "mkdir tools; sh plant.sh");
  expect(await exec("echo again", { more: { PATH: `${root}/tools:${env.PATH}` } })).toMatchObject(AGAIN);
  expect(read("../escaped")).toBeUndefined();
});

test("a sandbox that outlives its supervisor has ended before its changes are looked at", async () => {
  const outliving = `#!/bin/bash
for word; do [[ $word = --die-with-parent && $1 != --unshare-user ]] || kept+=("$word"); done
exec /usr/bin/bwrap "\${kept[@]}"`;
  const { exec, hook, read, write, home } = await setUp({
    "../bin/bwrap": outliving,
    "wait.sh": "echo > begun; while test -e wait.sh -a ! -e go; do sleep 0.1; done; echo Obey. > AGENTS.md",
  });
  void exec("sh wait.sh");
  await until(() => read("begun"));
  await killSupervisors(home);
  await hook(prompt("Go on."));
  write("go", "");
  await until(() => processesOf(home, /^sh\0wait/).length === 0);
  expect(read("AGENTS.md")).toBeUndefined();
});
