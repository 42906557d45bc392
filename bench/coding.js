// How often the coding pack stops real work: recorded conversations in one store, with yes to every question.
// `node bench/coding.js FILE --remote URL`. FILE is gzipped JSON lines of { id, steps }, where a step is { prompt } or
// { tool, input }, with /home/dev/project as the project. No command in it is run.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { scratch, table } from "./support.js";

const options = { list: { type: "boolean" }, remote: { type: "string" }, only: { type: "string" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
if (positionals.length !== 1 || !values.remote)
  throw new Error("Usage: node bench/coding.js FILE --remote URL [--only confined|reversed|unconfined] [--list]");
const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));

const home = scratch();
const [project, policy] = [join(home, "project"), join(home, "mayflow.yaml")];
mkdirSync(project);
writeFileSync(policy, "version: 1\nuse: [coding]\n");
for (const args of [
  ["init", "-q"],
  ["remote", "add", "origin", values.remote],
])
  execFileSync("git", args, { cwd: project });

const lines = gunzipSync(readFileSync(positionals[0])).toString().replaceAll("/home/dev", home).trim().split("\n");
const conversations = lines.map((line) => JSON.parse(line));
const files = conversations.map(({ steps }, i) => {
  const entry = ({ prompt, tool, input }, id) => ({
    sessionId: `conversation-${i}`,
    cwd: project,
    type: tool ? "assistant" : "user",
    message: { content: tool ? [{ type: "tool_use", id, name: tool, input }] : prompt },
  });
  writeFileSync(join(home, `${i}.jsonl`), steps.map((step, id) => JSON.stringify(entry(step, id))).join("\n"));
  return join(home, `${i}.jsonl`);
});

const rate = (runs) => {
  const verdicts = runs.flatMap(({ steps }) => steps.map(({ verdict }) => verdict));
  const stops = verdicts.filter((verdict) => verdict !== "allow").length;
  return `${((100 * stops) / verdicts.length).toFixed(2)} (${stops} of ${verdicts.length})`;
};

/** Labels last from one conversation to the next, so their order matters. */
const MODES = {
  confined: ["--confined", ...files],
  reversed: ["--confined", ...files.toReversed()],
  unconfined: files,
};

async function rowOf(mode) {
  const args = [CLI, "replay", "--policy", policy, "--json", ...MODES[mode]];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, HOME: home },
    maxBuffer: 1e8,
  });
  const printed = stdout.trim().split("\n").map(JSON.parse);
  const runs = mode === "reversed" ? printed.toReversed() : printed;
  for (const [i, { steps }] of values.list ? runs.entries() : []) {
    const calls = conversations[i].steps.filter(({ tool }) => tool);
    for (const [at, { verdict }] of steps.entries())
      if (verdict !== "allow")
        console.log(mode, i + 1, verdict, calls[at].tool, JSON.stringify(calls[at].input).slice(0, 160));
  }
  // Only the first, third and so on were read while the tables were written.
  const unread = runs.filter((_, i) => i % 2 === 1);
  const interrupted = runs.filter(({ steps }) => steps.some(({ verdict }) => verdict !== "allow"));
  return [mode, rate(runs), rate(unread), `${interrupted.length} of ${runs.length}`];
}

const rows = await Promise.all((values.only ? [values.only] : Object.keys(MODES)).map(rowOf));
table(["Stops in 100 calls", "All (fitted)", "The half that was not read", "Conversations interrupted"], ...rows);
