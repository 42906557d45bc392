/** The calls of one round. Each goes to the client as it was checked, or mayflow answers it: a refusal, or its own tool. */
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { MayflowError } from "../../core/errors.ts";
import type { Label } from "../../core/label.ts";
import { fromTurn, type Port, type Refusal } from "../../kernel/port.ts";
import type { OwnTool } from "../own-tools.ts";
import { type CallEntry, type Entry, isCall, type ResultEntry, resultFor, withPart } from "./entry.ts";
import type { IssuedCall } from "./results.ts";
import type { Round } from "./round.ts";
import { callOf } from "./tools.ts";

export interface Allowed extends IssuedCall {
  /** With pins and handles filled in. */
  readonly entry: CallEntry;
  /** The label of what filled its handles. */
  readonly filled: Label;
}

/** A result finds its call by the id alone, and some servers give none, or the same one twice. */
function giveOwnIds(round: Round): void {
  const ids = new Set([""]);
  const renamed = new Map<Entry, Entry>();
  for (const call of round.held.filter(isCall)) {
    const { part } = call;
    if (ids.has(part.id)) renamed.set(call, withPart(call, { ...part, id: `call_${randomBytes(12).toString("hex")}` }));
    ids.add(part.id);
  }
  round.held = round.held.map((entry) => renamed.get(entry) ?? entry);
  round.written = round.written.map((entry) => renamed.get(entry) ?? entry);
}

async function runOwn(tool: OwnTool, call: CallEntry): Promise<ResultEntry> {
  try {
    return resultFor(call, await tool.run(call.part.args), false);
  } catch (error) {
    if (!(error instanceof MayflowError) || error.code.startsWith("store_")) throw error;
    return resultFor(call, `mayflow: ${error.message}`, true);
  }
}

/** `allowed` is by the call as the model wrote it. */
export async function admitCalls(port: Port, round: Round, ownTools: readonly OwnTool[]) {
  const judged = { allowed: new Map<Entry, Allowed>(), answers: [] as ResultEntry[], refusals: [] as Refusal[] };
  giveOwnIds(round);
  for (const written of round.held.filter(isCall)) {
    const { part } = written;
    const own = ownTools.find(({ name }) => name === part.tool);
    if (own) {
      judged.answers.push(await runOwn(own, written));
      continue;
    }
    const call = callOf(port.kernel.rules, part);
    const admission = await port.admitAsking(call, fromTurn(round.turn.token), "shown");
    if (!admission.ok) {
      judged.answers.push(resultFor(written, admission.refusal.message, true));
      judged.refusals.push(admission.refusal);
      continue;
    }
    const { args, ticket } = admission;
    const entry = isDeepStrictEqual(args, part.args) ? written : withPart(written, { ...part, args });
    const filled = port.describe(ticket).argumentsLabel;
    judged.allowed.set(written, { entry, filled, call, ticket: await port.sealTicket(ticket) });
  }
  return judged;
}
