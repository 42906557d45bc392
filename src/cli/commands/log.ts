/** `mayflow log`: lists, follows and sums up decisions. */

import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import { kernelOf } from "../../api/flow.ts";
import { isPruned } from "../../audit/checkpoints.ts";
import { matcher } from "../../audit/filter.ts";
import { beginning } from "../../audit/log.ts";
import { type Filter, interruptions, listDecisions, newDecisions, OPERATOR } from "../../audit/queries.ts";
import { follow, spreadOf, unknownSource } from "../../audit/spread.ts";
import { type Summary, summaryLine, summaryOf } from "../../audit/summary.ts";
import { parseTime } from "../../audit/time.ts";
import { visibleLine } from "../../evidence/visible.ts";
import { wholeNumber } from "../../hosts/http/options.ts";
import type { Engine } from "../../kernel/state/engine.ts";
import { UNSAFE_openArchive } from "../../kernel/unsafe.ts";
import { readText } from "../../policy/text.ts";
import { print, printableJson, stateOption, withStore } from "../options.ts";

interface Options extends Filter {
  readonly state?: string;
  readonly messageFile?: string;
  readonly from?: string;
  readonly limit: number;
  readonly follow?: boolean;
  readonly summary?: boolean;
  readonly json?: boolean;
}

const POLL = 300;

const show = ({ json }: Options, decisions: readonly Summary[]): void =>
  print(...decisions.map((each) => (json ? printableJson(each) : visibleLine(summaryLine(each)))));

async function list(engine: Engine, filter: Options): Promise<void> {
  const first = await listDecisions(engine, OPERATOR, { filter, limit: filter.limit, exhaustive: true });
  const found = first.decisions;
  for (const decision of found.reverse()) show(filter, [decision]);
  if (found.length === 0 && !filter.json && !filter.follow) print("No such decision.");
  for (let cursor = first.latest; filter.follow; ) {
    const { decisions, latest, more } = await newDecisions(engine, OPERATOR, { filter, limit: 1000, cursor });
    show(filter, decisions);
    cursor = latest;
    if (!more) await sleep(POLL);
  }
}

/** The calls that may have taken a source's data to somebody, and those that were stopped. */
async function trace(engine: Engine, source: string, options: Options): Promise<void> {
  const { spread } = await spreadOf(engine, source);
  const matches = matcher(engine, OPERATOR, options);
  let count = 0;
  for await (const logged of follow(engine, spread, await beginning(engine.store))) {
    if (!matches(logged) || (logged.record.question.recipients.length === 0 && !logged.record.receipt)) continue;
    show(options, [summaryOf(logged)]);
    count++;
  }
  if (await isPruned(engine.store))
    process.stderr.write("The log has been pruned: earlier reads and calls are not shown.\n");
  if (count === 0 && !spread.found) throw unknownSource(engine, source);
  if (!options.json)
    print(`Reads of it: ${spread.reads.size}. Calls that may have carried its data, or tried to: ${count}.`);
}

async function summarise(engine: Engine, filter: Options): Promise<void> {
  const found = await interruptions(engine, OPERATOR, { filter });
  if (filter.json) return print(printableJson(found));
  print(`Of ${found.complete ? "" : "the latest "}${found.decisions} decisions:`, "asked denied");
  for (const { asks, denials, tool, text } of found.rules.slice(0, filter.limit))
    print(`${String(asks).padStart(5)} ${String(denials).padStart(6)}  ${visibleLine(`${tool}: ${text}`)}`);
}

export const command: Command = new Command("log")
  .addOption(stateOption())
  .addOption(new Option("--verdict <verdict>", "only this verdict").choices(["allow", "ask", "deny"]))
  .option("--refused", "only those asked about or denied")
  .option("--effect", "only effects")
  .option("--tool <name>", "only this tool")
  .option("--principal <name>", "only this principal")
  .option("--recipient <name>", "only calls to this recipient")
  .option("--tenant <name>", "only this tenant")
  .option("--context <id>", "only this context, by the start of its id")
  .option("--since <time>", "an age such as 12h, or an ISO time", (text) => parseTime(text))
  .option("--until <time>", "likewise", (text) => parseTime(text))
  .option("--message <text>", "only calls that sent this very text")
  .addOption(new Option("--message-file <file>", "likewise, from a file").conflicts("message"))
  .addOption(new Option("--from <source>", "where the data of this tool, or of this one read, went").conflicts("limit"))
  .option("-n, --limit <count>", "how many", wholeNumber(1, 1e9), 30)
  .addOption(new Option("-f, --follow", "go on as decisions are made").conflicts("from"))
  .addOption(new Option("--summary", "which rules interrupt most").conflicts(["from", "follow"]))
  .option("--json", "one JSON object a line")
  .action((given: Options) =>
    withStore(given, (flow) => {
      const options = given.messageFile ? { ...given, message: readText(given.messageFile, "the message") } : given;
      if (options.from !== undefined) return trace(UNSAFE_openArchive(kernelOf(flow)), options.from, options);
      return (options.summary ? summarise : list)(UNSAFE_openArchive(kernelOf(flow)), options);
    }),
  );
