// `npm run bench`: one decision, a guarded read, and the stdio gateway, each beside its peers.
// `npm run bench -- all [CORPUS]`: all benchmarks but the trial. CORPUS is the folder of recorded AgentDojo runs,
// with those of AgentDyn beside it in `agentdyn`.
import { spawnSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";

const [scope, corpus] = process.argv.slice(2);
const CODING_REMOTE = "git@github.com:entireio/cli.git";
const HEADLINE = [["bench/decide.js"], ["bench/gateway.js", "stdio"]];
const tests = (...paths) => ["node_modules/vitest/vitest.mjs", "run", "--reporter=dot", "--silent=false", ...paths];
const REST = [
  ["bench/gateway.js", "http", "memory", "large", "large-http"],
  ...["hook", "exec", "scale", "adapters", "plan", "flows", "audit", "audit-rows", "service", "setup"].map((name) => [
    `bench/${name}.js`,
  ]),
  ["bench/agentdojo.js", ...(corpus ? [corpus] : [])],
  ...(corpus ? [["bench/coding.js", `${corpus}/../coding/conversations.jsonl.gz`, "--remote", CODING_REMOTE]] : []),
  ["bench/agentdyn.js", ...(corpus ? [`${corpus}/../agentdyn`] : [])],
  ["bench/proxy.js", ...(process.env.MAYFLOW_PROXY_PEERS ? [process.env.MAYFLOW_PROXY_PEERS] : [])],
  ...(corpus ? [["bench/proxy-agentdojo.js", corpus]] : []),
  ["test/audit/kills.js", "1000"],
  ["bench/mutation.js"],
  tests("test/hooks/corpus", "test/packs/week", "test/precision/company"),
];

if (scope !== undefined && scope !== "all") throw new Error("Usage: npm run bench [-- all [CORPUS]]");
console.log(`Node ${process.version}, ${availableParallelism()} cores, ${cpus()[0]?.model}`);
for (const args of scope ? [...HEADLINE, ...REST] : HEADLINE) {
  console.log(`\n# node ${args.join(" ")}`);
  const { status } = spawnSync(process.execPath, args, {
    stdio: "inherit",
    env: { ...process.env, MAYFLOW_COSTS: "1" },
  });
  if (status !== 0) process.exitCode = 1;
}
