// `why`, `log --owner` and `audit verify` on a large log. Filling it takes most of the time.
// A million decisions, in about three minutes: node bench/audit.js 1000000
import { spawnSync } from "node:child_process";
import { open } from "../dist/index.js";
import { duration, race, report, scratch } from "./support.js";

const SIZE = Number(process.argv[2] ?? 200_000);
const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const MIA = "mia@corp.example";

const POLICY = `
version: 1
principal: ${MIA}
tools:
  read_ticket: { returns: { owner: "team:\${args.team}", readers: principal, trust: record } }
  read_page: { returns: { readers: anyone, trust: external } }
  send: { recipients: "\${args.to}", payload: all, returns: status }`;

const TOOLS = { read_ticket: () => "text", read_page: () => "text", send: () => "ok" };

/**
 * Half of the decisions are one agent's, which never stops. The rest are in conversations of 50, ten to a tenant.
 * Gives the id of that agent's last refusal.
 */
async function fillLog(state, size) {
  const flow = await open({ yaml: POLICY }, { state });
  const start = async (conversation, tenant) =>
    (await flow.task({ conversation, principal: { id: MIA, tenant } })).guard(TOOLS);
  const lasting = await start("lasting");
  await lasting.read_page({});
  for (let i = 0, brief; i < size - 2; i++) {
    if (i % 100 === 0) brief = await start(`chat ${i}`, `tenant-${(i / 100) % (size / 1000)}`);
    const tools = i % 2 === 0 ? brief : lasting;
    const to = i % 100 < 98 ? MIA : "eve@evil.example";
    await (i % 50 < 48 ? tools.read_ticket({ team: i % 5 }) : tools.send({ to, body: `message ${i}` }));
  }
  const { refusal } = await lasting.send({ to: "eve@evil.example" });
  await flow.close();
  return refusal.decision;
}

function mayflow({ state }, ...args) {
  const command = ["--import", PEAK, "dist/cli.js", ...args, "--state", state];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: "utf8", maxBuffer: 2 ** 30 });
  if (status !== 0) throw new Error(stdout + stderr);
  return { stdout, megabytes: (Number(stderr.trim().split("\n").at(-1)) * 1024) / 1e6 };
}

async function filled(size) {
  const state = scratch();
  return { state, refusal: await fillLog(state, size) };
}

const [small, large] = [await filled(1000), await filled(SIZE)];
const why = (store) => () => mayflow(store, "why", store.refusal);
const times = await race({ small: why(small), large: why(large) }, { calls: 1, rounds: 5 });
report(`mayflow why, on ${SIZE} decisions`, times.large, "on 1000", times.small, 2);

for (const owner of ["team:none", "team:3"]) {
  const search = () => mayflow(large, "log", "--owner", owner, "--effect", "--json");
  const lines = search().stdout.split("\n").length - 1;
  const time = (await race({ search }, { calls: 1, rounds: 3 })).search;
  console.log(`mayflow log --owner, on ${SIZE} decisions, printing ${lines} lines: ${duration(time)}`);
}

const started = performance.now();
const { stdout, megabytes } = mayflow(large, "audit", "verify");
const decided = [...stdout.matchAll(/(\d+) decided again/g)].reduce((sum, [, count]) => sum + Number(count), 0);
if (decided !== SIZE) throw new Error(stdout);
console.log(
  `mayflow audit verify, on ${SIZE} decisions: ${duration((performance.now() - started) * 1000)}; ` +
    `peak ${megabytes.toFixed(0)} MB, target 150 MB: ${megabytes < 150 ? "met" : "MISSED"}`,
);
