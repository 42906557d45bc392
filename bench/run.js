// `npm run bench`: one decision, a guarded call and the stdio gateway.
// `npm run bench -- all [CORPUS]`: every figure of docs/figures.md, in its order. CORPUS is the folder of recorded
// AgentDojo runs, with `agentdyn` and `coding` beside it. Rivals are installed first, into $MAYFLOW_RIVALS or
// ~/.cache/mayflow-rivals. After that, nothing needs a network but loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { availableParallelism, cpus, homedir } from "node:os";
import { join, resolve } from "node:path";
import { installRivals } from "./rivals/install.js";
import { table } from "./support.js";

const [scope, corpus] = process.argv.slice(2);
if (scope !== undefined && scope !== "all") throw new Error("Usage: npm run bench [-- all [CORPUS]]");
if (corpus && !existsSync(corpus)) throw new Error(`There is no folder ${corpus}.`);

const rivals = resolve(process.env.MAYFLOW_RIVALS ?? join(homedir(), ".cache/mayflow-rivals"));
const VITEST = ["node_modules/vitest/vitest.mjs", "run", "--reporter=dot", "--silent=false"];
const CODING_REMOTE = "git@github.com:entireio/cli.git";
/** A script is stopped when it has taken this many times its budget. */
const PATIENCE = 4;

// Each entry is a script's budget, in seconds on two quiet cores, and its arguments to Node.
const HEADLINE = [
  [10, "bench/decide.js"],
  [40, "bench/gateway.js", "stdio"],
];
const ON_CORPUS = [
  [45, "bench/agentdojo.js", corpus],
  [30, "bench/proxy-agentdojo.js", corpus, "10"],
  [70, "bench/rivals.js", rivals, corpus, "--only", "attacks"],
  [15, "bench/agentdyn.js", `${corpus}/../agentdyn`],
  [50, "bench/coding.js", `${corpus}/../coding/conversations.jsonl.gz`, "--remote", CODING_REMOTE],
];
const ALL = [
  ...(corpus ? ON_CORPUS : []),
  [30, ...VITEST, "test/hooks/corpus", "test/packs/week"],
  [40, ...VITEST, "test/flows/soundness", "--testNamePattern", "no random run"],
  [25, "bench/trial.js"],
  [20, "bench/rivals.js", rivals, "--only", "libraries"],
  [40, "bench/rivals.js", rivals, "--only", "proxies"],
  [10, "bench/decide.js"],
  [80, "bench/gateway.js"],
  [60, "bench/proxy.js", join(rivals, "peers")],
  [25, "bench/hook.js"],
  [15, "bench/exec.js"],
  [25, "bench/adapters.js"],
  [25, "bench/plan.js"],
  [45, "bench/service.js"],
  [45, "bench/scale.js"],
  [10, "bench/flows.js"],
  [70, "bench/audit.js"],
];

/** Runs a script, and gives its row of the closing table. */
async function run([budget, ...args]) {
  console.log(`\n# node ${args.join(" ")}`);
  const began = performance.now();
  // It gets a process group of its own, so that stopping it also stops the servers that it started.
  const child = spawn(process.execPath, args, {
    stdio: ["ignore", "inherit", "inherit"],
    detached: true,
    env: { ...process.env, MAYFLOW_COSTS: "1", MAYFLOW_TEST_POLICIES: "400" },
  });
  const stop = () => process.kill(-child.pid);
  const patience = AbortSignal.timeout(budget * PATIENCE * 1000);
  patience.onabort = stop;
  process.on("exit", stop);
  const [status] = await once(child, "exit");
  patience.onabort = null;
  process.off("exit", stop);
  const seconds = Math.round((performance.now() - began) / 1000);
  const outcome = patience.aborted ? "STOPPED: too slow" : status === 0 ? "done" : "FAILED";
  if (outcome !== "done") process.exitCode = 1;
  console.log(`# ${outcome}, in ${seconds} s`);
  return [args.filter((each) => !VITEST.includes(each)).join(" "), seconds, budget, outcome];
}

if (scope) {
  try {
    installRivals(rivals);
  } catch (error) {
    console.error(`The rivals could not be installed, so the scripts that need them will fail: ${error.message}`);
  }
}
console.log(`Node ${process.version}, ${availableParallelism()} cores, ${cpus()[0]?.model}`);
if (scope && !corpus) console.log("No corpus was given, so the figures on recorded runs are left out.");
const rows = [];
for (const script of scope ? ALL : HEADLINE) rows.push(await run(script));
const total = (column) => rows.reduce((sum, row) => sum + row[column], 0);
console.log();
table(["Script", "Seconds", "Budget", "Outcome"], ...rows, ["all", total(1), total(2), ""]);
