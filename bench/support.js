// What the benchmarks share. Rivals take turns in one run, so that a busy machine slows them alike.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

// A signal would otherwise skip the clearing up that is done on exit.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const folders = [];
process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** A folder that is removed when the process ends. */
export function scratch(parent = tmpdir()) {
  folders.push(mkdtempSync(join(parent, "mayflow-bench-")));
  return folders.at(-1);
}

/** Starts an empty PostgreSQL that goes when the process ends, and gives its URL. */
export function postgres() {
  // It may run as another user, who cannot enter our scratch folders.
  const data = mkdtempSync(join(tmpdir(), "mayflow-postgres-"));
  const run = (action) => execFileSync("scripts/postgres.sh", [action, data], { encoding: "utf8" }).trim();
  process.on("exit", () => {
    run("crash");
    rmSync(data, { recursive: true });
  });
  return run("start");
}

/** For each rival, the median over the rounds of what `measure` gives for it. One more round warms up. */
export async function inTurns(rivals, rounds, measure) {
  const times = Object.fromEntries(Object.keys(rivals).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, rival] of Object.entries(rivals)) times[name].push(await measure(rival, round));
  }
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values.slice(1))]));
}

/** For each rival, which is a function, the median over the rounds of its mean microseconds a call. */
export const race = (rivals, { calls, rounds = 9 }) =>
  inTurns(rivals, rounds, async (run, round) => {
    const start = performance.now();
    for (let i = 0; i < calls; i++) {
      const result = run(round * calls + i);
      if (result instanceof Promise) await result;
    }
    return ((performance.now() - start) * 1000) / calls;
  });

export const duration = (micros) =>
  Math.abs(micros) < 1000 ? `${micros.toPrecision(3)} µs` : `${Number((micros / 1000).toPrecision(3))} ms`;

/** Prints our time beside a peer's, with their ratio and the ratio aimed at. */
export function report(work, ours, peerName, peers, target) {
  const times = ours / peers;
  const verdict = target === undefined ? "" : `, target ${target}x: ${times <= target ? "met" : "MISSED"}`;
  console.log(`${work}: ${duration(ours)}; ${peerName} ${duration(peers)}; ${times.toFixed(2)}x${verdict}`);
}

/** Our time over a peer's, as a cell of a table. */
export const ratio = (ours, peers, target) =>
  `${Number((ours / peers).toPrecision(2))}, ${ours / peers <= target ? "met" : "**missed**"}`;

/** Prints a Markdown table. */
export function table(head, ...rows) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  console.log([line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line), ""].join("\n"));
}

/** The YAML of `count` tools, ten lines each, to stand under `tools:` in a policy that has the group `staff`. */
export function manyTools(count, least = 1) {
  const tool = (_, i) => `
  tool${i}:
    recipients: ["\${args.to}", staff]
    payload: [body]
    when: args.n < ${i}
    steering:
      to: { vouch: [prompt] }
    limit: { max: ${least + i} }
    returns:
      readers: staff
      trust: record`;
  return Array.from({ length: count }, tool).join("");
}
