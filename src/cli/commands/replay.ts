import { Command } from "commander";
import { replayRun } from "../../audit/replay.ts";
import { readRuns } from "../../audit/traces.ts";
import { loadPolicy } from "../../policy/load.ts";
import { Rules } from "../../policy/rules.ts";
import { policyOption } from "../options.ts";

export const command: Command = new Command("replay")
  .description("decide recorded runs, with no effect and no stored state")
  .argument("<traces>")
  .addOption(policyOption())
  .option("--json")
  .action(async (file: string, options: { policy: string }) => {
    const rules = new Rules((await loadPolicy(options.policy)).policy);
    for await (const run of readRuns(file)) {
      const { id, steps, answer } = await replayRun(rules, run, {}, options.policy);
      console.log(
        JSON.stringify({ id, steps: steps.map(({ verdict }) => ({ verdict })), answer: { verdict: answer.verdict } }),
      );
    }
  });
