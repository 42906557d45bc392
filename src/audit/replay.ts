/** Decides recorded runs on the one decision path, with no effect and no stored state. */

import type { Verdict } from "../core/question.ts";
import { admit } from "../kernel/admit/admit.ts";
import { BY_CONTRACT } from "../kernel/modes.ts";
import { settle } from "../kernel/settle/settle.ts";
import type { Engine, HostOptions } from "../kernel/state/engine.ts";
import { Journal } from "../kernel/state/journal.ts";
import { LabelStore } from "../kernel/state/label-store.ts";
import { startSession } from "../kernel/state/sessions.ts";
import type { Admitted, Args, Call, Refusal, Return } from "../kernel/types.ts";
import { UNSAFE_recorded } from "../kernel/unsafe.ts";
import type { Rules } from "../policy/rules.ts";
import type { Keys } from "../store/keys.ts";
import { MemoryStore } from "../store/memory.ts";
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

/** Nothing outlives a run, so there is nothing to keep secret or to sign. */
function throwawayKeys(): Keys {
  const digests = new Map<string, string>();
  const sealed: unknown[] = [];
  const unavailable = (): never => {
    throw new Error("A replay signs nothing.");
  };
  return {
    digest(text) {
      if (!digests.has(text)) digests.set(text, String(digests.size));
      return digests.get(text) as string;
    },
    seal: (value) => String(sealed.push(value) - 1),
    unseal: <T>(index: string) => sealed[Number(index)] as T,
    sign: unavailable,
    publicKey: unavailable,
  };
}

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
  return { rules, store, keys: throwawayKeys(), journal, labels, host, files: { policy }, queues: new Map() };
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
  const engine = replayEngine(rules, host, policy);
  const { tenant, purpose, prompt, task } = run;
  const principal = tenant && run.principal ? { id: run.principal, tenant } : run.principal;
  const conversation = "replay";
  const recorded = UNSAFE_recorded(run.approve === true);
  const session = await startSession(engine, task, { principal, purpose, prompt, conversation });

  let unseen: [Admitted, Step][] = [];
  const catchUp = async (messages: readonly Message[] | undefined): Promise<void> => {
    for (const [{ ticket }, step] of unseen) await settle(session, ticket, returnOf(step), BY_CONTRACT);
    unseen = [];
    for (const each of promptsIn(messages))
      await startSession(engine, task, { principal, purpose, messages: each, conversation });
  };

  // A recorded call ran whatever its verdict, so each is admitted.
  const admitRecorded = (call: Call) => admit(session, call, recorded, "shown") as Promise<Admitted>;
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
