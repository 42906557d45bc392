// `why` and `verify` on a log of a million decisions, beside one of a thousand. Another size: node bench/audit.js 100000
import { execFileSync, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { open } from "../dist/index.js";
import { race, report, scratch } from "./support.js";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const SIZE = Number(process.argv[2] ?? 1_000_000);
const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

const yaml = `
version: 1
principal: mia@corp.example
tools:
  read_ticket: { returns: { owner: "team:\${args.team}", readers: principal, trust: record } }
  read_page: { returns: { readers: anyone, trust: external } }
  send: { recipients: "\${args.to}", payload: all, returns: status }
`;

/** Half of the decisions are one agent's, which never stops; the rest are in conversations of a hundred calls. */
async function fill(size) {
  const state = scratch();
  const flow = await open({ yaml }, { state });
  const start = async (conversation) =>
    (await flow.task({ conversation })).guard({ read_ticket: () => "text", read_page: () => "text", send: () => "ok" });
  const lasting = await start("lasting");
  await lasting.read_page({});
  for (let i = 0, brief; i < size - 2; i++) {
    if (i % 200 === 0) brief = await start(`chat ${i}`);
    const tools = i % 2 === 0 ? brief : lasting;
    const to = i % 100 < 98 ? "mia@corp.example" : "eve@evil.example";
    await (i % 50 < 48 ? tools.read_ticket({ team: i % 5 }) : tools.send({ to, body: `message ${i}` }));
  }
  const { refusal } = await lasting.send({ to: "eve@evil.example" });
  await flow.close();
  return { state, why: () => execFileSync(process.execPath, [CLI, "why", refusal.decision, "--state", state]) };
}

const [small, large] = [await fill(1000), await fill(SIZE)];
const times = await race({ small: small.why, large: large.why }, { calls: 2 });
report(`mayflow why, on ${SIZE} decisions`, times.large, "on 1000", times.small, 2);

const started = performance.now();
const verify = ["--import", PEAK, CLI, "audit", "verify", "--state", large.state];
const { status, stdout, stderr } = spawnSync(process.execPath, verify, { encoding: "utf8" });
if (status !== 0 || !stdout.includes(`${SIZE} decided again`)) throw new Error(stdout + stderr);
const seconds = (performance.now() - started) / 1000;
const megabytes = (Number(stderr.trim().split("\n").at(-1)) * 1024) / 1e6;
console.log(
  `mayflow audit verify, on ${SIZE} decisions: ${seconds.toFixed(1)} s; ` +
    `peak ${megabytes.toFixed(0)} MB, target 150 MB: ${megabytes < 150 ? "met" : "MISSED"}`,
);
