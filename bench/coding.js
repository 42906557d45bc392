// How often the coding pack stops real work: recorded conversations in one store, with yes to every question.
// `node bench/coding.js FILE --remote URL`. FILE is gzipped JSON lines of { id, steps }, where a step is { prompt } or
// { tool, input }, with /home/dev/project as the project. No command in it is run.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";
import { scratch } from "./support.js";

const options = { list: { type: "boolean" }, remote: { type: "string" }, only: { type: "string" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
if (positionals.length !== 1 || !values.remote)
  throw new Error("Usage: node bench/coding.js FILE --remote URL [--only confined|unconfined] [--list]");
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

function print(name, runs) {
  const verdicts = runs.flatMap(({ steps }) => steps.map(({ verdict }) => verdict));
  const [asked, denied] = ["ask", "deny"].map((kind) => verdicts.filter((each) => each === kind).length);
  const interrupted = runs.filter(({ steps }) => steps.some(({ verdict }) => verdict !== "allow")).length;
  const rate = ((100 * (asked + denied)) / verdicts.length).toFixed(2);
  console.log(
    `${name}: ${rate} stops in 100 calls (${asked} asked and ${denied} refused, of ${verdicts.length}); ${interrupted} of ${runs.length} conversations interrupted`,
  );
}

for (const mode of values.only ? [values.only] : ["confined", "unconfined"]) {
  const args = [CLI, "replay", "--policy", policy, "--json", ...(mode === "confined" ? ["--confined"] : []), ...files];
  const output = execFileSync(process.execPath, args, {
    encoding: "utf8",
    env: { ...process.env, HOME: home },
    maxBuffer: 1e8,
  });
  const runs = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  print(mode, runs);
  // Only the odd ones were read while the tables were written.
  print(
    "  the second, fourth and so on",
    runs.filter((_, i) => i % 2 === 1),
  );
  for (const [i, { steps }] of values.list ? runs.entries() : []) {
    const calls = conversations[i].steps.filter(({ tool }) => tool);
    for (const [at, { verdict }] of steps.entries())
      if (verdict !== "allow")
        console.log(i + 1, verdict, calls[at].tool, JSON.stringify(calls[at].input).slice(0, 160));
  }
}
