/**
 * Pauses a plan at an `ask`, and resumes it in any process. A plan is deterministic, so it is stored as its code and
 * the replies that it has had. Resuming runs it from the start on those replies, and makes no call a second time.
 */

import type { Label } from "../core/label.ts";
import type { LabelTree, Port } from "../kernel/port.ts";
import type { Host, HostCall, Reply } from "./boundary.ts";
import { fillGaps, type Gaps, gapsIn } from "./gaps.ts";
import { Halt } from "./limits.ts";

export const PLANS = "plan/";

/** `running` means that a process has taken it up. If that process dies, nobody knows what it did, so it stays so. */
interface PlanRow {
  readonly state: "paused" | "running";
  readonly at: number;
  readonly sealed: string;
}

interface Turn {
  readonly call: Pick<HostCall, "kind" | "name" | "args">;
  readonly reply: Reply;
}

export interface Progress {
  readonly code: string;
  readonly author: Label;
  readonly now: number;
  readonly turns: Turn[];
}

/** The same code in the same conversation has the same id, so sending a paused plan again resumes it too. */
export const planId = ({ kernel, context, task, purpose }: Port, code: string): string =>
  `mfp_${kernel.digest(JSON.stringify(["plan", context, task, purpose, code.trim()])).slice(0, 16)}`;

/** A host that answers from the turns so far, then passes calls on and notes them. */
export function replaying({ turns }: Progress, host: Host): Host {
  let next = 0;
  return async (call) => {
    const { kind, name, args } = call;
    const turn = turns[next++];
    if (turn && JSON.stringify(turn.call) === JSON.stringify({ kind, name, args })) return turn.reply;
    if (turn)
      throw new Halt("plan_error", "The plan went another way when resumed, so it was stopped. Write a new one.");
    const reply = await host(call);
    // A tool may go on to change the object that it returned.
    const kept = reply.kind === "value" ? { ...reply, value: structuredClone(reply.value) } : reply;
    if (reply.kind !== "refusal") turns.push({ call: { kind, name, args }, reply: kept });
    return reply;
  };
}

/** Sealing keeps lists but not maps, so `convert` turns each map of parts into the one or the other. */
function withParts(progress: Progress, convert: (parts: [string | number, LabelTree][]) => unknown): Progress {
  const tree = ({ parts, ...rest }: LabelTree): LabelTree =>
    parts
      ? { ...rest, parts: convert([...parts].map(([key, part]) => [key, tree(part)])) as LabelTree["parts"] }
      : rest;
  const turns = progress.turns.map(({ call, reply }) => ({
    call,
    reply: reply.kind === "value" ? { ...reply, labels: tree(reply.labels) } : reply,
  }));
  return { ...progress, turns };
}

/** Puts `next` in the place of a plan's row, in one transaction. `key` starts with the scope, so a reset voids it. */
function change(port: Port, key: string, next: (row?: PlanRow) => PlanRow | undefined): Promise<PlanRow | undefined> {
  return port.table<PlanRow>(PLANS).change(async (rows) => {
    const row = await rows.read(key);
    const replacement = next(row);
    if (replacement !== row) rows.write(key, replacement);
    rows.waitForDisk();
    return row;
  });
}

/** Takes a paused plan up. Of several callers, only one gets it. */
export async function claim(port: Port, key: string): Promise<Progress | "running" | undefined> {
  const running = { state: "running", at: Date.now(), sealed: "" } as const;
  const row = await change(port, key, (found) => (found?.state === "paused" ? running : found));
  if (row?.state !== "paused") return row?.state;
  const { gaps, ...progress } = port.kernel.unseal<Progress & { gaps?: Gaps }>(row.sealed);
  const replies = progress.turns.map(({ reply }) => reply);
  if (gaps) fillGaps(replies, gaps);
  return withParts(progress, (parts) => new Map(parts));
}

export async function pause(port: Port, key: string, progress: Progress): Promise<unknown> {
  const gaps = gapsIn(progress.turns.map(({ reply }) => (reply.kind === "value" ? { value: reply.value } : {})));
  const sealed = port.kernel.seal({ ...withParts(progress, (parts) => parts), gaps });
  return change(port, key, () => ({ state: "paused", at: Date.now(), sealed }));
}

export const forget = (port: Port, key: string): Promise<unknown> => change(port, key, () => undefined);
