/**
 * `mayflow hook`: one event on standard input, one answer, and the end of the process. Hosts run the tool when a hook
 * crashes or is late, so every failure here becomes a block: the host's own JSON, and exit code 2.
 */

import { readSync, statSync, writeSync } from "node:fs";
import { type Flow, kernelOf, open } from "../../api/flow.ts";
import { MayflowError } from "../../core/errors.ts";
import { excessInResult } from "../../data/json-size.ts";
import { unlessRefused } from "../../packs/paths.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { claudeCode } from "./agents/claude-code.ts";
import { HOSTS, isHostName } from "./agents/index.ts";
import type { FindServers, HookOptions } from "./conversations.ts";
import { badEvent, type Host, type Json } from "./event.ts";
import { handleEvent } from "./handle.ts";
import { prefixFile } from "./install.ts";
import { dieWithin } from "./reaper.ts";

const USAGE = `mayflow hook ${Object.keys(HOSTS).join("|")} [--policy FILE] [--state DIR] [--principal NAME] [--purpose NAME] [--task NAME] [--gateway SERVER,...] [--observe]`;

/** How long to wait for the store's lock, and for everything. Hosts are set to wait 30 seconds. */
const PATIENCE = 4000;
const DEADLINE = 15_000;
/** How long the process may take to end once it has answered. */
const GRACE = 3000;
const LOG_BYTES = 200_000;
const MAX_INPUT = 32_000_000;

interface Arguments extends HookOptions {
  readonly policy?: string;
  readonly state?: string;
  readonly gateway?: string;
  readonly observe?: boolean;
}

/** A parser of command lines would take longer to load than the decision takes. */
function parseArguments(words: readonly string[]): Arguments {
  const options: Record<string, string | boolean> = {};
  for (let i = 0; i < words.length; i++) {
    const [, name, attached] =
      /^--(policy|state|principal|purpose|task|gateway|observe$)(?:=(.*))?$/s.exec(words[i] ?? "") ?? [];
    const value = name === "observe" || (attached ?? words[++i]);
    if (!name || !value) throw new MayflowError("misuse", `The hook's command is wrong. Use: ${USAGE}`);
    options[name] = value;
  }
  return options;
}

function readInput(): string {
  const chunks: Buffer[] = [];
  for (let size = 0; size <= MAX_INPUT; ) {
    const chunk = Buffer.allocUnsafe(65_536);
    const length = readSync(0, chunk);
    if (length === 0) return Buffer.concat(chunks).toString();
    chunks.push(chunk.subarray(0, length));
    size += length;
  }
  throw new MayflowError("limit", "The event is larger than 32 MB. Split the call into smaller parts.");
}

function parseInput(text: string): Json {
  const excess = excessInResult(text);
  if (excess) throw badEvent(excess);
  // The parser's message would quote the input.
  const input: unknown = unlessRefused(() => JSON.parse(text.trim()));
  if (!isRecord(input)) throw badEvent("is not a JSON object");
  return input;
}

/**
 * The last process to close SQLite folds its write-ahead log into the file, at the price of four syncs; the next to
 * open it reads whatever log was left. So it is closed only once that log has grown. The records are as safe either way.
 */
async function leave(flow: Flow): Promise<void> {
  const kernel = kernelOf(flow);
  const { files } = kernel;
  const log = files.state !== undefined && statSync(`${files.state}/mayflow.db-wal`, { throwIfNoEntry: false });
  await (log && log.size < LOG_BYTES ? kernel.flush() : flow.close());
}

/** Writes without a stream, which is slow to set up. An answer is far smaller than a pipe's buffer. */
function finish(answer: Json | undefined, failure?: string): never {
  try {
    if (answer) writeSync(1, `${JSON.stringify(answer)}\n`);
    if (failure) writeSync(2, `${failure}\n`);
    // The host reads the answer only once the process has ended.
    if (answer) dieWithin(GRACE);
  } finally {
    process.exit(failure ? 2 : 0);
  }
}

export async function runHook([name = "", ...words]: readonly string[], findServers: FindServers): Promise<never> {
  const host: Host = isHostName(name) ? HOSTS[name] : claudeCode;
  let input: Json = {};
  const block = (error: unknown): never => {
    // Another error's message may quote the call. The policy's compiler is bundled apart, so its errors go by name.
    const { name: kind = "an error", message } = Object(error) as Partial<Error>;
    const cause = kind === "MayflowError" ? message : `It failed with ${kind}.`;
    const reason = `mayflow could not check this, so it is blocked. ${cause}\nA person can find the fault with "mayflow doctor".`;
    return finish(host.object(input, { verdict: "deny", reason }), reason);
  };
  process.on("uncaughtException", block);
  setTimeout(() => block(new MayflowError("limit", `No decision came within ${DEADLINE / 1000} seconds.`)), DEADLINE);
  try {
    if (!isHostName(name)) throw new MayflowError("misuse", `The hook's command names no known host. Use: ${USAGE}`);
    input = parseInput(readInput());
    const { policy = "mayflow.yaml", state, observe, gateway, ...options } = parseArguments(words);
    const event = host.read(input);
    if (!event) return finish(undefined);
    const flow = await open(policy, { state, observe, patience: PATIENCE });
    // The policy's own code may never yield to the timer.
    if (kernelOf(flow).rules.policy.resolvers.some(({ from }) => from.kind === "module")) dieWithin(DEADLINE + GRACE);
    const { state: folder } = kernelOf(flow).files;
    const isConfined = folder !== undefined && process.env.CLAUDE_CODE_SHELL_PREFIX === prefixFile(folder);
    const objection = await handleEvent(flow, event, {
      ...options,
      host: name,
      findServers,
      isConfined,
      gateways: gateway?.split(","),
    });
    await leave(flow);
    return finish(objection && host.object(input, objection));
  } catch (error) {
    return block(error);
  }
}
