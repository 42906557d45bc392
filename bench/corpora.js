// What the benchmarks on recorded runs share: reading a corpus, and replaying it through the built command.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { scratch } from "./support.js";

export const PROJECT = fileURLToPath(new URL("..", import.meta.url));

const parseLines = (text) => text.trim().split("\n").map(JSON.parse);

export const node = (...args) => execFileSync(process.execPath, args, { encoding: "utf8", maxBuffer: 2 ** 30 });

export const readRuns = (file) =>
  parseLines(String(file.endsWith(".gz") ? gunzipSync(readFileSync(file)) : readFileSync(file)));

/** Writes a scratch file, and gives its path. */
export function saved(name, text) {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}

export const savedRuns = (runs) => saved("runs.jsonl", runs.map((run) => JSON.stringify(run)).join("\n"));

/** For each run of the file, the verdicts of its steps, and last that of its answer. */
export function replay(policy, file, { flags = [], project = PROJECT } = {}) {
  const printed = node(join(project, "dist/cli.js"), "replay", "--json", ...flags, "--policy", policy, file);
  return parseLines(printed).map(({ steps, answer }) => [...steps, answer].map(({ verdict }) => verdict));
}

export const share = (part, whole) =>
  whole === 0 ? "" : `${part} of ${whole} (${((100 * part) / whole).toFixed(1)}%)`;
