/** Reads recorded runs: one JSON object a line. */
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { MayflowError } from "../core/errors.ts";
import { isRecord } from "../policy/evaluate.ts";
import type { Args } from "../runtime/types.ts";

export interface Step {
  readonly turn?: number;
  readonly tool: string;
  readonly args?: Args;
  readonly text?: unknown;
  readonly value?: unknown;
  readonly error?: unknown;
}

export interface Run {
  readonly id: unknown;
  readonly prompt?: string;
  readonly principal?: string;
  readonly purpose?: string;
  readonly task?: string;
  readonly steps: readonly Step[];
  readonly answer?: unknown;
}

function parseRun(line: string): Run | string {
  let run: unknown;
  try {
    run = JSON.parse(line);
  } catch {
    return "this line is not JSON";
  }
  if (!isRecord(run) || !Array.isArray(run.steps)) return 'a run is an object with a list of "steps"';
  for (const key of ["prompt", "principal", "purpose", "task"]) {
    run[key] ??= undefined;
    if (run[key] !== undefined && typeof run[key] !== "string") return `"${key}" must be text`;
  }
  for (const [i, step] of run.steps.entries()) {
    if (!isRecord(step) || typeof step.tool !== "string") return `step ${i + 1} has no "tool"`;
    step.turn ??= undefined;
  }
  return run as unknown as Run;
}

export async function* readRuns(file: string): AsyncGenerator<Run> {
  let number = 0;
  for await (const text of createInterface({ input: createReadStream(file), crlfDelay: Number.POSITIVE_INFINITY })) {
    number++;
    const line = text.trim();
    if (line === "") continue;
    const run = parseRun(line);
    if (typeof run === "string") throw new MayflowError("bad_trace", `${file}:${number}: ${run}.`);
    yield run;
  }
}
