// Times mayflow flows on a policy in which hardly two tools are alike: node bench/flows.js [TOOLS...]
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

function policyOf(count) {
  const teams = Math.ceil(count / 10);
  const team = (i) => `team${i % teams}`;
  const source = (i) => ({
    returns: { readers: [team(i), team(Math.floor(i / 7))], trust: i % 3 ? "record" : "external" },
  });
  const sink = (i) => ({
    recipients: i % 4 === 1 ? team(Math.floor(i / 4)) : "${args.to}",
    payload: ["body"],
    steering: { to: { vouch: ["prompt"] } },
    "owners-word": i % 5 === 0,
    returns: "status",
  });
  const listOf = (length, entry) => Object.fromEntries(Array.from({ length }, (_, i) => entry(i)));
  const groups = listOf(teams, (i) => [team(i), [`person${i}@corp.example`]]);
  return {
    version: 1,
    ask: "principal",
    groups,
    tools: listOf(count, (i) => [`tool${i}`, i % 2 ? sink(i) : source(i)]),
  };
}

const folder = mkdtempSync(join(tmpdir(), "mayflow-flows-"));
const [now, old] = [join(folder, "now.yaml"), join(folder, "old.yaml")];
const QUESTIONS = {
  table: [],
  proof: ["--from", "tool0", "--to", "anyone"],
  run: ["--from", "tool0", "--to", "team0"],
  against: ["--against", old],
};
for (const count of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [100, 1000]) {
  const policy = policyOf(count);
  writeFileSync(old, JSON.stringify(policy, null, 1));
  policy.groups.team0.push("new@corp.example");
  writeFileSync(now, JSON.stringify(policy, null, 1));
  for (const [name, words] of Object.entries(QUESTIONS)) {
    const start = performance.now();
    const { stderr } = spawnSync(process.execPath, ["dist/cli.js", "flows", "--policy", now, ...words], {
      stdio: ["ignore", "ignore", "pipe"],
    });
    if (stderr.length > 0) throw new Error(String(stderr));
    console.log(`${count} tools, ${name}: ${((performance.now() - start) / 1000).toFixed(2)} s`);
  }
}
rmSync(folder, { recursive: true });
