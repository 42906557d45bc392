/** `mayflow replay`: what a policy would have decided on recorded runs. It exits 0 whatever the verdicts. */

import { Command } from "commander";
import type { ReplayedRun } from "../../audit/replay.ts";
import { type ReplayOptions, replayFiles } from "../../audit/replay-files.ts";
import { runLines, summaryLines, Tally } from "../../audit/replay-report.ts";
import { replayHostFile } from "../../hosts/hooks/transcripts.ts";
import { UNSAFE_openArchive } from "../../kernel/unsafe.ts";
import { loadRules } from "../../policy/load.ts";
import { misuse, policyOption, print, printableJson, withStore } from "../options.ts";
import { showProgress } from "../progress.ts";

interface Options extends ReplayOptions {
  readonly state?: string;
  readonly json?: boolean;
  readonly summary?: boolean;
}

const jsonLine = ({ id, steps, answer }: ReplayedRun): string =>
  printableJson({ id, steps: steps.map(({ verdict }) => ({ verdict })), answer: { verdict: answer.verdict } });

async function replayStored(options: Options): Promise<void> {
  const rules = await loadRules(options.policy);
  const { replayLogLines } = await import("../../audit/replay-log.ts");
  await withStore(options, async (kernel) => {
    for await (const line of replayLogLines(UNSAFE_openArchive(kernel), rules, options)) print(line);
  });
}

async function replay(files: readonly string[], options: Options): Promise<void> {
  const { json, summary } = options;
  if (files.length === 0 && options.state !== undefined) return replayStored(options);
  if (files.length === 0 && process.stdin.isTTY)
    throw misuse("Name a file of recorded runs, pipe them in, or pass --state for a store's log.");
  const tally = summary || !json ? new Tally() : undefined;
  let runs = 0;
  for await (const [run, replayed] of replayFiles(files.length > 0 ? files : ["-"], options, replayHostFile)) {
    runs++;
    tally?.add(replayed);
    if (summary) showProgress(runs, "runs replayed");
    else print(json ? jsonLine(replayed) : runLines(run, replayed).join("\n"));
  }
  if (runs === 0) process.stderr.write("There are no runs to replay.\n");
  else if (tally) print(...(json ? [printableJson(tally.summary())] : summaryLines(tally.summary())));
}

export const command: Command = new Command("replay")
  .argument("[files...]", "runs, API transcripts, or Claude Code or Codex conversations (default: standard input)")
  .addOption(policyOption())
  .option("--state <dir>", "with no files: decide this store's log again, and print what would change")
  .option("--confined", "for conversations of Claude Code: as if their commands had run in mayflow's sandbox")
  .option("--json", "print one line of JSON a run")
  .option("--summary", "print only the totals, and the rules that interrupt most")
  .option("--approve", "treat each request for approval as granted for the rest of its conversation")
  .option("--principal <name>", "whom the agent acts for, in runs that do not say (default: the policy's)")
  .option("--purpose <name>", "the purpose, in runs that do not say")
  .option("--task <name>", "the policy's task, in runs that do not say")
  .action(replay);
