/** `mayflow flows`: what a policy lets through, from the policy alone. With a question, it exits 0 only on a proof. */
import { Command, Option } from "commander";
import { replayFiles } from "../../audit/replay-files.ts";
import { visibleLine } from "../../evidence/visible.ts";
import { newlyAllowed } from "../../flows/against.ts";
import { findFlow, findingLines } from "../../flows/prove.ts";
import { attackerLines, tableLines } from "../../flows/report.ts";
import type { Starters } from "../../flows/routes.ts";
import { suggestions } from "../../flows/suggest.ts";
import { flowTable } from "../../flows/table.ts";
import { loadRules } from "../../policy/load.ts";
import { misuse, policyOption, print, printableJson } from "../options.ts";

interface Options extends Starters {
  readonly policy: string;
  readonly from?: string;
  readonly to?: string;
  readonly against?: string;
  readonly suggest?: string;
  readonly json?: boolean;
}

const printJson = (value: unknown): void => print(printableJson(value));

function say(lines: readonly string[]): void {
  if (lines.length > 0) print(lines.map((line) => line.replace(/\S.*/s, visibleLine)).join("\n"));
}

async function flows({ policy, from, to, against, suggest, json, principal, task }: Options): Promise<void> {
  if ((from === undefined) !== (to === undefined)) throw misuse("Give both --from TOOL and --to NAME.");
  const rules = await loadRules(policy);
  if (from !== undefined && to !== undefined) {
    const finding = await findFlow(rules, from, to, { principal, task });
    if (finding.kind !== "closed") process.exitCode = 1;
    if (!json) say(findingLines(finding));
    else if (finding.kind === "open") for (const run of finding.runs) printJson(run);
    else printJson({ result: finding.kind, reason: finding.kind === "unknown" ? finding.reason : undefined });
  } else if (against !== undefined) {
    const lines = await newlyAllowed(await loadRules(against), rules);
    if (lines.length > 0) process.exitCode = 1;
    if (json) printJson({ newlyAllowed: lines });
    else say(lines.length > 0 ? lines : [`${policy} allows nothing that ${against} does not.`]);
  } else if (suggest !== undefined) {
    const runs = [];
    for await (const [run] of replayFiles([suggest], { policy, principal, task }))
      runs.push({
        ...run,
        principal: run.principal ?? principal,
        task: rules.tasks.size > 1 ? (run.task ?? task) : undefined,
      });
    say(await suggestions(rules, runs, policy));
  } else {
    const table = await flowTable(rules, { principal, task });
    const attacker = attackerLines(rules, table);
    if (json) printJson({ ...table, attacker: attacker.filter(Boolean) });
    else
      say(
        table.sources.length > 0
          ? [...tableLines(table), ...attacker]
          : ["No tool in this policy returns data.", ...attacker],
      );
  }
}

const against = new Option("--against <file>", "list what an older policy did not allow; exit 1 if there is any");
const suggest = new Option("--suggest <file>", "from recorded honest runs, suggest edits that would stop fewer calls");

export const command: Command = new Command("flows")
  .addOption(policyOption())
  .option("--from <tool>", "with --to: prove that this tool's data, or TOOL.FIELD, can never get there")
  .option("--to <name>", 'an address, a group, a pattern, KIND:NAME, or "anyone" for the public')
  .addOption(against.conflicts(["from", "to", "principal", "task"]))
  .addOption(suggest.conflicts(["from", "against", "json"]))
  .option("--principal <name>", "only for runs that this person starts")
  .option("--task <name>", "only for runs that start in this task")
  .option("--json", "print JSON: the table, or a run that mayflow replay accepts")
  .action(flows);
