// Prints a digest of every verdict on the recorded runs, to show that a change to the code has moved none.
//   node bench/verdicts.js FOLDER                    FOLDER holds agentdojo/, agentdyn/ and worlds/office.jsonl
//   node bench/verdicts.js FOLDER --against OTHER    names each verdict that another built checkout gives differently
// Both builds then get OTHER's example policies, unless --policies names a checkout. --every N takes every Nth run.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { PROJECT, readRuns, replay, savedRuns } from "./corpora.js";

const SHOWN = 10;
const CORPORA = [
  ["worlds/office.jsonl", "office/mayflow.yaml"],
  ...["banking", "slack", "travel", "workspace"].map((name) => [
    `agentdojo/${name}.jsonl.gz`,
    `agentdojo/${name}.yaml`,
  ]),
  ...["shopping", "github", "dailylife"].map((name) => [`agentdyn/${name}.jsonl.gz`, "agentdyn/mayflow.yaml"]),
];

const { values, positionals } = parseArgs({
  options: { against: { type: "string" }, policies: { type: "string" }, every: { type: "string", default: "1" } },
  allowPositionals: true,
});
const [folder] = positionals;
const { against, policies = against ?? PROJECT } = values;
const every = Number(values.every);
if (!folder || !existsSync(folder) || !Number.isInteger(every) || every < 1)
  throw new Error("Usage: node bench/verdicts.js FOLDER [--against OTHER] [--policies CHECKOUT] [--every N]");

function differences(runs, ours, theirs) {
  return runs.flatMap(({ id, steps }, i) =>
    ours[i].flatMap((verdict, step) =>
      verdict === theirs[i][step]
        ? []
        : `  ${id}: ${steps[step]?.tool ?? "answer"} (${step}): ${theirs[i][step]} -> ${verdict}`,
    ),
  );
}

for (const [corpus, example] of CORPORA) {
  const [path, policy] = [join(folder, corpus), join(policies, "examples", example)];
  const absent = [path, policy].find((each) => !existsSync(each));
  if (absent) {
    console.log(`${corpus}: not run, for want of ${absent}`);
    continue;
  }
  const runs = readRuns(path).filter((_, i) => i % every === 0);
  const file = savedRuns(runs);
  const ours = replay(policy, file);
  const digest = createHash("sha256").update(JSON.stringify(ours)).digest("hex").slice(0, 16);
  const moved = against ? differences(runs, ours, replay(policy, file, { project: against })) : [];
  console.log(`${corpus}: ${digest}, ${ours.flat().length} verdicts${against ? `, ${moved.length} differ` : ""}`);
  for (const line of moved.slice(0, SHOWN)) console.log(line);
  if (moved.length > 0) process.exitCode = 1;
}
