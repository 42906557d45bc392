/** `mayflow exec` and its supervisor, killed at seeded moments. Only processes with this test's own home folder are touched. */
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect, vi } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { folderOf, SOCKET } from "../../src/hosts/exec/channel.ts";
import { UNSAFE_actForPeople } from "../../src/kernel/unsafe.ts";
import { unlessRefused } from "../../src/packs/paths.ts";
import { before, CLI } from "../hooks/fixture.ts";
import { setUp, test } from "./fixture.ts";

const PATIENCE = { timeout: 20_000, interval: 1 };
const VICTIMS = ["the client", "the supervisor", "both"];
/** Each delay counts from one of these, so that a slow machine does not move every kill to the start. */
const STAGES = ["the client starts", "the sandbox starts", "the file is written", "the command ends"];
const AGAIN = { status: 0, stdout: "again\n", stderr: expect.not.stringContaining("could not") };

function processesOf(home, pattern) {
  const part = (pid, name) => unlessRefused(() => readFileSync(`/proc/${pid}/${name}`, "utf8")) ?? "";
  const matching = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && pattern.test(part(pid, "cmdline")));
  return matching.filter((pid) => part(pid, "environ").includes(`HOME=${home}\0`)).map(Number);
}

test("after a kill at any point, the next command works, no label is lost, nothing runs on, and the log verifies", async () => {
  const { exec, hook, home, root, state, status, read, flow } = await setUp();
  await hook(before("Read", ".env"));
  const supervisors = () => processesOf(home, /exec-supervisor/);
  const sandboxes = () => processesOf(home, /^(\S*nsenter|\S*bwrap\0(?!--unshare-user)|sleep)/);
  const killSupervisor = () => supervisors().map((pid) => unlessRefused(() => process.kill(pid, "SIGKILL")));
  const rounds = VICTIMS.flatMap((victim) => STAGES.map((stage) => ({ victim, stage })));
  const fractions = fc.sample(fc.noBias(fc.nat(100)), { seed: 7, numRuns: rounds.length });
  let written = 0;
  for (const [round, { victim, stage }] of rounds.entries()) {
    const [file, where] = [`out-${round}`, `${victim} killed after ${stage}`];
    const running = exec(`echo x > ${file}; ${stage === "the command ends" ? "" : "sleep 60"}`);
    if (stage === "the sandbox starts") await vi.waitUntil(() => sandboxes().length > 0, PATIENCE);
    else if (stage !== "the client starts") await vi.waitUntil(() => read(file) !== undefined, PATIENCE);
    await setTimeout((fractions[round] / 100) * (stage === "the client starts" ? 200 : 15));
    if (victim !== "the supervisor") running.child.kill("SIGKILL");
    if (victim !== "the client") killSupervisor();
    // A client that finds no supervisor starts another, and its command then runs on.
    await Promise.race([running, setTimeout(300)]);
    running.child.kill("SIGKILL");
    await vi.waitFor(() => expect(sandboxes(), where).toEqual([]), { ...PATIENCE, interval: 20 });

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
  killSupervisor();
  await vi.waitFor(() => expect(processesOf(home, /./)).toEqual([]), { ...PATIENCE, interval: 20 });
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
