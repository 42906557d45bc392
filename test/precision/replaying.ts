// Replays runs in this process, for tests that decide many.
import { replayRun } from "../../src/audit/replay.ts";
import { parseRun } from "../../src/audit/traces.ts";
import { loadPolicy } from "../../src/policy/load.ts";
import { Rules } from "../../src/policy/rules.ts";

/** Gives a function from a saved run to the verdicts of its steps, and last of its answer. */
export async function replayer(policy) {
  const rules = new Rules((await loadPolicy(policy)).policy);
  return async (saved) => {
    const { steps, answer } = await replayRun(rules, parseRun(saved, "test"));
    return [...steps, answer].map(({ verdict }) => verdict);
  };
}
