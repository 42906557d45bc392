/** Replays files of recorded runs, each in a store that is thrown away. */
import { MayflowError } from "../core/errors.ts";
import { Kernel } from "../kernel/port.ts";
import { loadRules } from "../policy/load.ts";
import { kindOf } from "../policy/names.ts";
import { checkResolvers } from "./archive.ts";
import { type ReplayedRun, replayEngine, replayRun } from "./replay.ts";
import type { Run } from "./run.ts";
import { badTrace, readRuns } from "./traces.ts";

export interface ReplayOptions {
  /** The policy's file. */
  readonly policy: string;
  /** For runs that name none. */
  readonly principal?: string;
  readonly purpose?: string;
  readonly task?: string;
  readonly approve?: boolean;
  /** For a coding agent's conversations: as if its commands had been confined. */
  readonly confined?: boolean;
}

/** Stops at the first run that cannot be read or started, and names its line. */
export async function* replayFiles(
  files: readonly string[],
  options: ReplayOptions,
  replayHostFile?: (file: string, kernel: Kernel, options: ReplayOptions) => Promise<[Run, ReplayedRun] | undefined>,
): AsyncGenerator<[Run, ReplayedRun]> {
  const { policy } = options;
  const rules = await loadRules(policy);
  const engine = replayEngine(rules, {}, policy);
  await checkResolvers({ engine, rules });
  /** A coding agent's conversations share one store, as they would on the person's machine. */
  const kernel = new Kernel(engine);
  for (const file of files) {
    const replayed = await replayHostFile?.(file, kernel, options);
    if (replayed) {
      yield replayed;
      continue;
    }
    for await (const { run, place } of readRuns(file)) {
      const { principal: named = options.principal, purpose = options.purpose } = run;
      // Recordings also use "task" for their own ids, so it counts only where the policy has tasks to choose from.
      const task = (rules.tasks.size > 1 ? run.task : undefined) ?? options.task;
      // A trace is the operator's own, so it may name a group as the policy does.
      const principal = named && kindOf(rules.name(named)) === "group" ? rules.name(named) : named;
      try {
        yield [run, await replayRun(rules, { ...run, principal, purpose, task, approve: options.approve }, {}, policy)];
      } catch (error) {
        throw error instanceof MayflowError ? badTrace(place, error.message) : error;
      }
    }
  }
}
