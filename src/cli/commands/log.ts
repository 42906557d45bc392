/** `mayflow log`: lists, follows, exports and sums up decisions. */
import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import type { Engine } from "../../audit/archive.ts";
import { bundleSearch } from "../../audit/bundle.ts";
import { isPruned } from "../../audit/checkpoints.ts";
import { csvOf } from "../../audit/export.ts";
import { searchFor } from "../../audit/filter.ts";
import { beginning } from "../../audit/log.ts";
import {
  allDecisions,
  type Filter,
  headsFor,
  interruptions,
  listDecisions,
  MOST_EXPORTED,
  newDecisions,
  OPERATOR,
  type Viewer,
} from "../../audit/queries.ts";
import { decisionsCarrying, spreadOf, unknownSource } from "../../audit/spread.ts";
import { isMasked, type Summary, summaryLine, summaryOf } from "../../audit/summary.ts";
import { parseTime } from "../../audit/time.ts";
import { MayflowError } from "../../core/errors.ts";
import { visibleLine } from "../../evidence/visible.ts";
import { wholeNumber } from "../../hosts/http/options.ts";
import { UNSAFE_openArchive } from "../../kernel/unsafe.ts";
import { readText } from "../../policy/text.ts";
import { asOption, print, printableJson, printVisible, stateOption, viewerAs, withStore } from "../options.ts";

interface Options extends Filter {
  readonly state?: string;
  readonly as?: string;
  readonly messageFile?: string;
  readonly from?: string;
  readonly limit?: number;
  readonly follow?: boolean;
  readonly summary?: boolean;
  readonly json?: boolean;
  readonly csv?: boolean;
  readonly bundle?: boolean;
}

interface Asked {
  readonly archive: Engine;
  readonly viewer: Viewer;
  readonly filter: Filter;
  readonly options: Options;
}

const POLL = 300;
const SHOWN = 30;

const isByData = ({ owner, source, record, granted }: Filter): boolean => !!(owner || source || record || granted);

function filterOf(options: Options): Filter {
  const { state, as, messageFile, from, limit, follow, summary, json, csv, bundle, ...filter } = options;
  return {
    ...filter,
    message: messageFile ? readText(messageFile, "the message") : filter.message,
    // Where data went is a matter of the calls that ran.
    ran: (isByData(filter) && !filter.refused && !filter.verdict && !summary) || undefined,
  };
}

function show({ json }: Options, decisions: readonly Summary[]): void {
  const lines = decisions.map((each) => (json ? printableJson(each) : visibleLine(summaryLine(each))));
  for (let start = 0; start < lines.length; start += 1000) print(...lines.slice(start, start + 1000));
}

async function warnIfPruned({ store }: Engine): Promise<void> {
  if (await isPruned(store)) process.stderr.write("The log has been pruned: earlier reads and calls are not shown.\n");
}

async function list({ archive, viewer, filter, options }: Asked): Promise<void> {
  const limit = options.limit ?? (isByData(filter) ? Number.POSITIVE_INFINITY : SHOWN);
  const first = await listDecisions(archive, viewer, { filter, limit, exhaustive: true });
  show(options, first.decisions.reverse());
  if (first.decisions.length === 0 && !options.json && !options.follow)
    printVisible(
      filter.record
        ? `No such decision that ${viewer.id} may see. Name another with --as.`
        : "No decision matches. If the records are kept elsewhere, name the place with --state or MAYFLOW_STATE.",
    );
  if (viewer.id === undefined && !options.json && first.decisions.some(({ recipients }) => recipients.some(isMasked)))
    process.stderr.write("To name the unnamed, a person who may read the call's data adds --as NAME.\n");
  if (isByData(filter)) await warnIfPruned(archive);
  for (let cursor = first.latest; options.follow; ) {
    const { decisions, latest, more } = await newDecisions(archive, viewer, { filter, limit: 1000, cursor });
    show(options, decisions);
    cursor = latest;
    if (!more) await sleep(POLL);
  }
}

async function save({ archive, viewer, filter, options }: Asked): Promise<void> {
  const decisions = await allDecisions(archive, viewer, filter, MOST_EXPORTED[options.csv ? "csv" : "bundle"]);
  if (options.csv) print(csvOf(decisions).slice(0, -1));
  else print(printableJson(await bundleSearch(archive, viewer, filter, decisions)));
  await warnIfPruned(archive);
}

/** The calls that may have taken a source's data to somebody, and those that were stopped. */
async function trace({ archive, viewer, filter, options }: Asked): Promise<void> {
  const source = options.from as string;
  const { spread } = await spreadOf(archive, source);
  const { match, sight } = await searchFor(archive, viewer, filter, await headsFor(archive, viewer));
  let count = 0;
  for await (const logged of decisionsCarrying(archive, spread, await beginning(archive.store))) {
    const summary = (await match(logged)) && summaryOf(logged, await sight.names(logged));
    const { question, receipt, provider } = logged.record;
    if (!summary || (question.recipients.length === 0 && !receipt && !provider)) continue;
    show(options, [summary]);
    count++;
  }
  await warnIfPruned(archive);
  if (count === 0 && spread.scopes.size === 0) throw unknownSource(archive, source);
  if (!options.json)
    print(`Reads of it: ${spread.reads.size}. Calls that may have carried its data, or tried to: ${count}.`);
}

async function summarise({ archive, viewer, filter, options }: Asked): Promise<void> {
  const found = await interruptions(archive, viewer, { filter });
  if (options.json) return print(printableJson(found));
  print(`Of ${found.complete ? "" : "the latest "}${found.decisions} decisions:`, "asked denied observed");
  for (const { asks, denials, observed, tool, text } of found.rules.slice(0, options.limit ?? SHOWN)) {
    const counts = [`${asks}`.padStart(5), `${denials}`.padStart(6), `${observed}`.padStart(8)];
    print(`${counts.join(" ")}  ${visibleLine(`${tool}: ${text}`)}`);
  }
}

const WHOLE = ["from", "follow", "summary", "json", "limit"];

export const command: Command = new Command("log")
  .addOption(stateOption())
  .option("--owner <name>", "the calls that read or carried this owner's data, whoever made them")
  .option("--source <tool>", "the calls that read or carried private data from this tool")
  .option("--record <name>", "the calls that read or carried this record, by the id that a read was given")
  .option("--granted", "the calls that passed only by an approval or a release")
  .addOption(new Option("--verdict <verdict>", "only this verdict").choices(["allow", "ask", "deny"]))
  .option("--refused", "only those asked about or denied")
  .option("--effect", "only calls that send or change something")
  .option("--tool <name>", "only this tool")
  .option("--principal <name>", "only calls made for this person")
  .option("--recipient <name>", "only calls to this recipient, server or model")
  .option("--tenant <name>", "only this tenant's own people; for its data, use --owner")
  .option("--context <id>", "only the conversation whose id starts with this")
  .option("--since <time>", "only from then on: an age such as 12h, or an ISO time", (text) => parseTime(text))
  .option("--until <time>", "only up to then", (text) => parseTime(text))
  .option("--message <text>", "only calls that sent this very text")
  .addOption(new Option("--message-file <file>", "only calls that sent this file's text").conflicts("message"))
  .addOption(new Option("--from <source>", "where the data of this tool, or of this one read, went").conflicts("limit"))
  .option("-n, --limit <count>", `how many (default: ${SHOWN}; in a search by data, all)`, wholeNumber(1, 1e9))
  .addOption(new Option("-f, --follow", "keep printing new decisions").conflicts("from"))
  .addOption(new Option("--summary", "show which rules stop the most calls").conflicts(["from", "follow"]))
  .addOption(asOption("nobody; with --record, the policy's principal"))
  .option("--json", "one JSON object a line")
  .addOption(new Option("--csv", "all that match, for a spreadsheet").conflicts([...WHOLE, "bundle"]))
  .addOption(new Option("--bundle", "all that match, signed, to verify offline").conflicts(WHOLE))
  .action((options: Options) =>
    withStore(options, (kernel) => {
      const viewer = options.as || options.record ? viewerAs(kernel, options.as) : OPERATOR;
      if (options.record && viewer.id === undefined)
        throw new MayflowError(
          "misuse",
          "Only somebody who may read a record can search for it. Name who is looking, with --as NAME.",
        );
      const work =
        options.from !== undefined ? trace : options.summary ? summarise : options.csv || options.bundle ? save : list;
      return work({ archive: UNSAFE_openArchive(kernel), viewer, filter: filterOf(options), options });
    }),
  );
