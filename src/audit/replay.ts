/** Decides recorded runs on the one decision path, with no effect and no stored state. */

import { randomBytes } from "node:crypto";
import type { Verdict } from "../core/question.ts";
import { type Admitted, type Args, type Call, Kernel, type Refusal, type Return } from "../kernel/port.ts";
import { UNSAFE_recorded } from "../kernel/unsafe.ts";
import type { Rules } from "../policy/rules.ts";
import { deriveKeys, type Keys } from "../store/keys.ts";
import { MemoryStore } from "../store/memory.ts";
import { type Engine, type HostOptions, Journal, LabelStore } from "./archive.ts";
import { type Message, parseJson, type Run, type Step } from "./run.ts";
import { REPLY } from "./transcripts.ts";

export interface Replayed {
  readonly verdict: Verdict;
  readonly refusal?: Refusal;
}

export interface ReplayedRun {
  readonly id: unknown;
  readonly steps: readonly Replayed[];
  readonly answer: Replayed;
}

/** They last as long as the process, and belong to no real store. */
let keys: Keys | undefined;

const verdictOf = ({ observed }: Admitted): Replayed => ({ verdict: observed?.verdict ?? "allow", refusal: observed });

/** A result that was recorded only as text is taken as data if it is JSON, so that rules for its parts apply. */
function returnOf({ error, value, text }: Step): Return {
  if (error) return { error };
  const asData = (): unknown => (typeof text === "string" && /^\s*[[{"]/.test(text) ? parseJson(text) : undefined);
  return { value: value ?? asData() ?? text ?? null };
}

/** An engine whose store is thrown away with it. `policy` is the policy's file, beside which its modules lie. */
export function replayEngine(rules: Rules, host: HostOptions = {}, policy?: string): Engine {
  const store = new MemoryStore();
  const [journal, labels] = [new Journal(store), new LabelStore(store)];
  keys ??= deriveKeys(randomBytes(32).toString("hex"));
  return { rules, store, keys, journal, labels, host, files: { policy }, queues: new Map() };
}

function promptsIn(messages: readonly Message[] = []): Message[][] {
  const prompts: Message[][] = [[]];
  for (const message of messages) {
    if (message === REPLY) prompts.push([]);
    else prompts.at(-1)?.push(message);
  }
  return prompts.filter((each) => each.length > 0);
}

export async function replayRun(rules: Rules, run: Run, host: HostOptions = {}, policy?: string): Promise<ReplayedRun> {
  const kernel = new Kernel(replayEngine(rules, host, policy));
  const { tenant, purpose, prompt, task } = run;
  const principal = tenant && run.principal ? { id: run.principal, tenant } : run.principal;
  const conversation = "replay";
  const recorded = UNSAFE_recorded(run.approve === true);
  const port = await kernel.start(task, { principal, purpose, prompt, conversation });

  let unseen: [Admitted, Step][] = [];
  const catchUp = async (messages: readonly Message[] | undefined): Promise<void> => {
    for (const [{ ticket }, step] of unseen) await port.settle(ticket, returnOf(step));
    unseen = [];
    for (const each of promptsIn(messages))
      await kernel.start(task, { principal, purpose, messages: each, conversation });
  };

  // A recorded call ran whatever its verdict, so each is admitted.
  const admitRecorded = (call: Call) => port.admit(call, recorded, "shown") as Promise<Admitted>;
  const steps: Replayed[] = [];
  for (const step of run.steps) {
    const { turn, server, tool, channel, args, messages } = step;
    // The calls of one turn were written before any of their results were seen.
    if (turn === undefined || turn === null || turn !== unseen[0]?.[1].turn) await catchUp(messages);
    const admitted = await admitRecorded({ server, ...(channel ? { channel } : { tool }), args: args as Args });
    steps.push(verdictOf(admitted));
    unseen.push([admitted, step]);
  }
  await catchUp(run.closing);
  const answer = await admitRecorded({ channel: "answer", args: { text: run.answer ?? "" } });
  return { id: run.id, steps, answer: verdictOf(answer) };
}
