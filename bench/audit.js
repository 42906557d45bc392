// A store of a million decisions, beside one a thousandth of its size: `why` and `verify` on the log, and then, with
// everything else as large, each HTTP route, each view of the console and each command.
// Another size: node bench/audit.js 100000
import { execFileSync, spawnSync } from "node:child_process";
import { timeCommands } from "./audit/commands.js";
import { timeRoutes } from "./audit/routes.js";
import { CLI, serving } from "./audit/serve.js";
import { crowd, fillLog } from "./audit/stores.js";
import { timeViews } from "./audit/views.js";
import { duration, race, report, scratch } from "./support.js";

const SIZE = Number(process.argv[2] ?? 1_000_000);
const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

async function filled(size) {
  const state = scratch();
  return { state, size, lasting: await fillLog(state, size) };
}

function timeVerify({ state }) {
  const started = performance.now();
  const verify = ["--import", PEAK, CLI, "audit", "verify", "--state", state];
  const { status, stdout, stderr } = spawnSync(process.execPath, verify, { encoding: "utf8" });
  const decided = [...stdout.matchAll(/(\d+) decided again/g)].reduce((sum, [, count]) => sum + Number(count), 0);
  if (status !== 0 || decided !== SIZE) throw new Error(stdout + stderr);
  const seconds = (performance.now() - started) / 1000;
  const megabytes = (Number(stderr.trim().split("\n").at(-1)) * 1024) / 1e6;
  console.log(
    `mayflow audit verify, on ${SIZE} decisions: ${seconds.toFixed(1)} s; ` +
      `peak ${megabytes.toFixed(0)} MB, target 150 MB: ${megabytes < 150 ? "met" : "MISSED"}`,
  );
}

async function timeCrowded(plain) {
  const store = { ...plain, ...(await crowd(plain.state, plain.size)) };
  const served = await serving(store, async (service) => ({
    routes: await timeRoutes(service),
    views: await timeViews(service),
  }));
  return { ...served, commands: timeCommands(store) };
}

const stores = [await filled(1000), await filled(SIZE)];
const why = ({ state, lasting }) => execFileSync(process.execPath, [CLI, "why", lasting, "--state", state]);
const times = await race({ small: () => why(stores[0]), large: () => why(stores[1]) }, { calls: 2 });
report(`mayflow why, on ${SIZE} decisions`, times.large, "on 1000", times.small, 2);
timeVerify(stores[1]);

const [small, large] = [await timeCrowded(stores[0]), await timeCrowded(stores[1])];
for (const [route, { first, usual, waited }] of large.routes) {
  const work = `${route} (at first ${duration(first)}; another tenant waited ${duration(waited)})`;
  report(work, usual, "on the small store", small.routes.get(route).usual);
}
if (!large.views) console.log("The console was not timed: there is no chromium on the PATH.");
for (const [view, time] of large.views ?? [])
  report(`Console, ${view}`, time, "on the small store", small.views.get(view));
for (const [command, time] of large.commands)
  report(`mayflow ${command}`, time, "on the small store", small.commands.get(command));
