/** `mayflow audit`: the log's proof, and the store's upkeep. */

import type { JsonWebKey } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Command, InvalidArgumentError, Option } from "commander";
import type { Engine } from "../../audit/archive.ts";
import { logName } from "../../audit/chain.ts";
import { exportCheckpoints, isPruned } from "../../audit/checkpoints.ts";
import { erase } from "../../audit/erase.ts";
import type { Log } from "../../audit/log.ts";
import { receiptText } from "../../audit/nodes.ts";
import { moveToDatabase, openLog } from "../../audit/open-log.ts";
import { type Activation, activations, storedPolicies } from "../../audit/policy-history.ts";
import { verifyBundle, verifyReceipt } from "../../audit/proofs.ts";
import { prune } from "../../audit/prune.ts";
import { retain, retainedDays } from "../../audit/retention.ts";
import { timeOf } from "../../audit/summary.ts";
import { tighten } from "../../audit/tighten.ts";
import { DAY, parseTime } from "../../audit/time.ts";
import { verifyLog } from "../../audit/verify.ts";
import { MayflowError } from "../../core/errors.ts";
import { TRUSTS } from "../../core/label.ts";
import { excessIn } from "../../data/json-size.ts";
import { visibleLine, visibleText } from "../../evidence/visible.ts";
import { operator, type ResolvedLabel } from "../../kernel/port.ts";
import { UNSAFE_openArchive } from "../../kernel/unsafe.ts";
import { spoken } from "../../policy/names.ts";
import { readText } from "../../policy/text.ts";
import { isDatabaseUrl, stateFolder } from "../../store/location.ts";
import { print, printVisible, stateOption, withStore } from "../options.ts";
import { countReads } from "../progress.ts";

interface Options {
  readonly state?: string;
}

async function withLog({ state }: Options, work: (log: Log) => Promise<void>): Promise<void> {
  const log = await openLog(state);
  countReads(log.store);
  await work(log).finally(() => log.store.close());
}

const withArchive = (options: Options, work: (archive: Engine) => Promise<void>): Promise<void> =>
  withStore(options, (kernel) => work(UNSAFE_openArchive(kernel)));

/** A bundle for a context of 100,000 restrictions has about 10 MB, and a few thousand values. */
const MOST_PROOF = { megabytes: 128, depth: 100, values: 1_000_000, keys: 500_000 };

function readProof(file: string, what: string): string {
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MOST_PROOF.megabytes * 2 ** 20)
    throw new MayflowError("unreadable_file", `${file}:1: ${what} has at most ${MOST_PROOF.megabytes} MB.`);
  return readText(file, what).trim();
}

function parseJson(file: string, text: string): unknown {
  const excess = excessIn(Buffer.from(text), MOST_PROOF);
  if (excess) throw new MayflowError("unreadable_file", `${file}:1: this ${excess}.`);
  try {
    return JSON.parse(text);
  } catch {
    throw new MayflowError("unreadable_file", `${file}:1: this is not JSON.`);
  }
}

async function verifyProof(file: string, keyFile: string | undefined): Promise<void> {
  if (!keyFile)
    throw new MayflowError("misuse", 'Name the store\'s public key with --key. "mayflow audit key" prints it.');
  const key = parseJson(keyFile, readProof(keyFile, "the key")) as JsonWebKey;
  const text = readProof(file, "the receipt or bundle");
  if (text.startsWith("{")) {
    const { story } = await verifyBundle(parseJson(file, text), key);
    return printVisible("The bundle is genuine, and each record in it follows from its facts.", "", ...story);
  }
  const receipt = verifyReceipt(text, key);
  const { release, principal, issued, policy, id, expires = Number.POSITIVE_INFINITY } = receipt;
  printVisible(
    `The receipt is genuine${expires <= Date.now() ? ", and its release has expired" : ""}.`,
    `The release ${release} was made for ${spoken(principal)} at ${timeOf(issued)}, under policy ${policy} (decision ${id}),`,
    `${receiptText(receipt)}.`,
  );
}

async function verifyStore(log: Log, against: string | undefined): Promise<void> {
  // Little outlives a page of records, yet V8 would let the heap grow to several times what is in use.
  setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=20");
  const checkpoints = against === undefined ? [] : (readText(against, "the checkpoints").match(/\S+/g) ?? []);
  if (against !== undefined && checkpoints.length === 0)
    throw new MayflowError("misuse", `${against} holds no checkpoint.`);
  const { logs, problems } = await verifyLog(log, checkpoints);
  for (const { tenant, records, decisions, signed, pruned } of logs) {
    const notes = [
      `${records - pruned} records, ${decisions} decided again`,
      ...(pruned > 0 ? [`${pruned} earlier ones pruned`] : []),
      ...(records > signed ? [`the last ${records - signed} not yet signed`] : []),
    ];
    printVisible(`${logName(tenant)}: ${notes.join("; ")}.`);
  }
  if (problems.length > 0)
    throw new MayflowError("store_corrupt", ["NOT INTACT.", ...problems.map(visibleLine)].join("\n"));
  print("Intact.");
}

async function showPolicies({ store }: Log, version: string | undefined): Promise<void> {
  const stored = await storedPolicies(store, version);
  if (version !== undefined) {
    const [row, other] = stored.values();
    if (!row || other)
      throw new MayflowError("misuse", 'Name one stored version. "mayflow audit policies" lists them.');
    // A file gets the very text, to be used as a policy again.
    process.stdout.write(process.stdout.isTTY ? visibleText(row.text) : row.text);
    return;
  }
  const lines: Omit<Activation, "digest">[] = [];
  for await (const each of activations(store)) lines.push(each);
  // A row keeps its first activation, which the log may have lost to pruning.
  const logged = new Set(lines.map((each) => each.version));
  for (const [each, { at, by }] of stored) if (!logged.has(each)) lines.push({ version: each, at, by });
  for (const { version: each, at, by } of lines.sort((a, b) => a.at - b.at))
    printVisible(`${timeOf(at)}  ${each}  by ${spoken(by)}  ${stored.get(each)?.file ?? ""}`.trimEnd());
}

async function scrub({ store }: Log): Promise<void> {
  if (store.scrub) await store.scrub(true);
  else print('PostgreSQL keeps removed rows in its files until "VACUUM FULL mayflow_rows, mayflow_log".');
}

export const command: Command = new Command("audit");

const subcommand = (name: string, description: string): Command =>
  command.command(name).description(description).addOption(stateOption());

function names(text: string): string[] {
  const all = text.split(",").flatMap((each) => each.trim() || []);
  if (all.length === 0) throw new InvalidArgumentError("Give at least one name.");
  return all;
}

subcommand("verify", "exit 0 only if the log is intact; or verify a receipt or a bundle, offline")
  .argument("[file]", "a receipt or a bundle")
  .addOption(new Option("--key <file>", "for a receipt or a bundle: the store's public key").conflicts("against"))
  .option("--against <file>", "checkpoints that were exported earlier")
  .action((file: string | undefined, options: Options & { key?: string; against?: string }) => {
    if (file !== undefined) return verifyProof(file, options.key);
    if (options.key) throw new MayflowError("misuse", "--key is for a receipt or a bundle: name its file too.");
    return withLog(options, (log) => verifyStore(log, options.against));
  });

subcommand("checkpoint", "print each log's signed head, to keep elsewhere").action((options: Options) =>
  withLog(options, async ({ store }) => print(...(await exportCheckpoints(store)))),
);

subcommand("key", "print the public key that verifies receipts, bundles and checkpoints").action((options: Options) =>
  withLog(options, async ({ keys }) => print(JSON.stringify(keys.publicKey()))),
);

subcommand("policies", "list who put which policy in force, or print one version")
  .argument("[version]", "a version, or its start")
  .action((version: string | undefined, options: Options) => withLog(options, (log) => showPolicies(log, version)));

subcommand("tighten", "restrict all that is stored from a tool whose results were labelled too loosely")
  .argument("<source>", "a tool, or the decision of one read")
  .option("--readers <names>", "who may read it, with commas between; or nobody", names)
  .option("--owner <name>", "who may release it (default: the first reader)")
  .option("--purposes <names>", "what it may be used for", names)
  .addOption(new Option("--trust <level>", "its trust at most").choices(TRUSTS))
  .option("--sealed", "never release it by the owner's word or a standing permission")
  .action((source: string, { state, ...given }: Options & ResolvedLabel) =>
    withArchive({ state }, async (archive) => {
      if (Object.keys(given).length === 0)
        throw new MayflowError("misuse", "Say how: --readers, --purposes or --trust.");
      const stricter = given.readers?.join() === "nobody" ? { ...given, readers: [] } : given;
      const tightened = await tighten(archive, source, stricter, operator());
      const { contexts, values, places, requests, vouchers, plans } = tightened;
      print(
        `Tightened: contexts ${contexts}, hidden values ${values}, places ${places}, requests ${requests}, vouching fields ${vouchers}. Paused plans stopped: ${plans}.`,
        'Later reads get the label in the policy: correct it there too. "mayflow log --from" shows what has left already.',
      );
      if (await isPruned(archive.store))
        print("The log has been pruned: public data read before that was not followed.");
    }),
  );

subcommand("prune", "remove old records and hidden values; the rest still verifies")
  .option("--before <time>", 'an age such as 90d, or an ISO time (default: as "audit retain" says)', (text) =>
    parseTime(text),
  )
  .action((options: Options & { before?: number }) =>
    withArchive(options, async (archive) => {
      const days = await retainedDays(archive);
      const before = options.before ?? (days && Date.now() - days * DAY);
      if (before === undefined) throw new MayflowError("misuse", "Say what is old, as in --before 90d.");
      const { records, rows, stuck } = await prune(archive, before, operator());
      await scrub(archive);
      print(`Removed: records ${records}; values, requests and prompts ${rows}.`);
      if (stuck > 0)
        print(
          `Kept: ${stuck} older records that follow a newer one, as after a change of the clock. They go when it does.`,
        );
    }),
  );

subcommand("retain", "set or show how long records and hidden values are kept")
  .argument("[age]", "a number of days, such as 90d; or forever")
  .action((age: string | undefined, options: Options) =>
    withArchive(options, async (archive) => {
      if (age !== undefined && !/^([1-9]\d{0,4}d|forever)$/.test(age))
        throw new MayflowError("misuse", 'Write a number of days, such as 90d, or "forever".');
      if (age) await retain(archive, Number.parseInt(age, 10) || undefined, operator());
      const days = await retainedDays(archive);
      print(
        days
          ? `Kept for ${days} days. A process that runs for ten minutes prunes once a day; with only hooks, run "mayflow audit prune".`
          : "Everything is kept.",
      );
    }),
  );

subcommand("erase", "remove all stored content of one owner; the log still verifies")
  .requiredOption("--owner <name>", "such as tenant:acme, or an address")
  .action((options: Options & { owner: string }) =>
    withArchive(options, async (archive) => {
      const count = await erase(archive, options.owner, operator());
      await scrub(archive);
      print(
        `Erased: values, requests, prompts and paused plans ${count}.`,
        'The log keeps its names until it is pruned. "mayflow log --owner" shows where the data went.',
      );
    }),
  );

subcommand("move", "move a state folder's store into an empty PostgreSQL database")
  .argument("<url>", "the database, as postgres://USER@HOST/NAME")
  .action(async (url: string, options: Options) => {
    const folder = stateFolder(options.state);
    if (isDatabaseUrl(folder) || !isDatabaseUrl(url))
      throw new MayflowError("misuse", "A store moves from a folder, given by --state, to a postgres:// URL.");
    const { rows, records } = await moveToDatabase(folder, url);
    const key = process.env.MAYFLOW_KEY ? "keep MAYFLOW_KEY" : `MAYFLOW_KEY to the text of ${join(folder, "key")}`;
    print(
      `Moved ${rows} rows and ${records} records. The store in ${folder} can now only be read.`,
      `Set MAYFLOW_STATE to the URL, and ${key}.`,
    );
  });
