// Each command that reads a store or a policy, as a process. Those that change the store run last, and once.
import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { median, postgres, scratch } from "../support.js";
import { CLI } from "./serve.js";
import { MIA } from "./stores.js";

const FLOWS =
  "flows: [{ name: a read, steps: [{ tool: read_note }, { tool: send, args: { to: x@y.example }, expect: deny }] }]";

/** For each command, its microseconds. */
export function timeCommands({ state, policy, wide, listed }) {
  const times = new Map();
  function time(name, args, rounds = 3) {
    const run = () => {
      const start = performance.now();
      execFileSync(process.execPath, [CLI, ...args], {
        env: { ...process.env, MAYFLOW_STATE: state },
        maxBuffer: 2 ** 30,
        stdio: "pipe",
      });
      return (performance.now() - start) * 1000;
    };
    times.set(name, median(Array.from({ length: rounds }, run)));
  }
  const plain = (line, rounds) => time(line, line.split(" "), rounds);

  const flows = join(state, "mayflow.test.yaml");
  writeFileSync(flows, FLOWS);
  time("check", ["check", "--policy", policy]);
  time("test", ["test", flows]);
  for (const line of ["status", "approvals", "approvals standing", "log", "log --refused", "log --tool none"])
    plain(line);
  for (const line of ["log --summary", "log --from read_page", "keys list", "audit checkpoint", "audit policies"])
    plain(line);
  for (const line of ["log --owner team:3 --effect --json", "log --owner team:none", "log --granted"]) plain(line);
  time("why, wide context", ["why", wide]);
  time("why, after the large result", ["why", listed]);
  time("why --bundle", ["why", wide, "--bundle"]);
  time("keys create", ["keys", "create", MIA, "--role", "auditor"]);
  time("replay --state", ["replay", "--policy", policy, "--state", state], 1);
  plain("audit tighten read_page --trust external --readers nobody", 1);
  plain("reset --all", 1);
  const copy = scratch();
  cpSync(state, copy, { recursive: true });
  time("audit prune", ["audit", "prune", "--before", new Date().toISOString(), "--state", copy], 1);
  time("audit move", ["audit", "move", postgres()], 1);
  return times;
}
