// Kills agents at seeded random points, two at a time on one store, and then holds the log against what they did.
// For a long run: node test/audit/kills.js 1000
import { execFile, fork } from "node:child_process";
import { hash } from "node:crypto";
import { on, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { scratch } from "../../bench/support.js";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  read: { returns: { owner: "team:\${args.owner}", readers: principal, trust: record } }
  send: { recipients: principal, returns: status }
  pay: { recipients: principal, confirm: principal, returns: status }
`;

/** A number below 1 that depends only on its name. */
const random = (name) => hash("sha256", name, "buffer").readUInt32BE() / 2 ** 32;

async function killOne(folder, name) {
  const child = fork(path("worker.js"), [folder, name], { execArgv: [] });
  const exited = once(child, "exit");
  // A first round is slow, so most wait until it is over. One in ten dies in it, and one in ten while opening the store.
  const stage = ["starting", "opened"][Math.floor(random(`stage ${name}`) * 10)] ?? "working";
  for await (const [message] of on(child, "message", { close: ["exit"] })) if (message === stage) break;
  await sleep(random(`delay ${name}`) * 50);
  child.kill("SIGKILL");
  const [code] = await exited;
  if (code !== null) throw new Error(`A worker failed by itself, with exit code ${code}.`);
}

export async function runKills(count, seed = "1") {
  const folder = scratch();
  for (const [file, text] of Object.entries({ "mayflow.yaml": POLICY, effects: "", requests: "" }))
    writeFileSync(join(folder, file), text);
  const mayflow = async (...args) => {
    const command = [path("../../dist/cli.js"), ...args, "--state", join(folder, "state")];
    return (await promisify(execFile)(process.execPath, command, { maxBuffer: 2 ** 30 })).stdout;
  };
  let [kills, verifications] = [0, 0];
  const killer = async () => {
    while (kills < count) await killOne(folder, `${seed}.${kills++}`);
  };
  // An intact log must also verify while others write to it.
  const verifier = async () => {
    for (; kills < count; await sleep(count * 10)) {
      if (kills <= 4) continue;
      await mayflow("audit", "verify");
      verifications++;
    }
  };
  await Promise.all([killer(), killer(), verifier()]);

  const logged = await mayflow("log", "--effect", "--verdict", "allow", "--json", "--limit", "1000000000");
  const recorded = new Set(logged.match(/.+/g)?.map((line) => JSON.parse(line).id));
  const effects = readFileSync(join(folder, "effects"), "utf8").match(/.+/g) ?? [];
  const approvals = effects.map((line) => line.split(" ")[1]).filter(Boolean);
  return {
    kills,
    effects: effects.length,
    approvals: approvals.length,
    verifications,
    killedBetweenRecordAndEffect: recorded.size - effects.length,
    unrecorded: effects.filter((line) => !recorded.has(line.split(" ")[0])).length,
    reused: approvals.length - new Set(approvals).size,
    intact: (await mayflow("audit", "verify")).endsWith("Intact.\n"),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const found = await runKills(Number(process.argv[2] ?? 1000), process.argv[3]);
  console.log(found);
  if (found.unrecorded + found.reused > 0 || !found.intact) process.exitCode = 1;
}
