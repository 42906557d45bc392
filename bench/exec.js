// What confinement adds to one command, beside what the sandbox library's own command adds. It needs bubblewrap, and
// for `srt` also socat and ripgrep. `node bench/exec.js 3` runs fewer rounds.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { race, report, scratch } from "./support.js";

const rounds = Number(process.argv[2] ?? 9);
const [CLI, SRT] = [resolve("dist/cli.js"), resolve("node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js")];

for (const files of [10, 5000]) {
  const home = scratch();
  const [project, policy, state, settings] = ["project", "mayflow.yaml", "state", "srt.json"].map((name) =>
    join(home, name),
  );
  for (let i = 0; i < files; i++) {
    mkdirSync(join(project, `${i % 250}`), { recursive: true });
    writeFileSync(join(project, `${i % 250}`, `${i}.ts`), "");
  }
  writeFileSync(join(project, ".env"), "API_KEY=not-a-real-key\n");
  writeFileSync(policy, "version: 1\nuse: [coding]\n");
  const filesystem = { denyRead: [home], allowRead: [project], allowWrite: [project], denyWrite: [] };
  writeFileSync(settings, JSON.stringify({ network: { allowedDomains: [], deniedDomains: [] }, filesystem }));
  const run = (program, ...words) =>
    execFileSync(program, words, { cwd: project, env: { PATH: process.env.PATH, HOME: home } });
  const exec = (session) =>
    run(process.execPath, CLI, "exec", "--policy", policy, "--state", state, "--session", session, "--", "true");
  run("git", "init", "--quiet");
  const rivals = {
    bare: () => run("bash", "-c", "true"),
    srt: () => run(process.execPath, SRT, "--settings", settings, "-c", "true"),
    later: () => exec("one"),
    first: (round) => exec(`new-${round}`),
  };
  const { bare, srt, later, first } = await race(rivals, { calls: 1, rounds });
  report(`added to a confined command, ${files} files`, later - bare, "srt", srt - bare, 0.5);
  report(`added to a conversation's first command, ${files} files`, first - bare, "srt", srt - bare);
}
