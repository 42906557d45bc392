/** Decides recorded runs on the one decision path, with no effect and no stored state. */
import type { Verdict } from "../core/question.ts";
import type { Rules } from "../policy/rules.ts";
import { admit } from "../runtime/admit.ts";
import type { Engine, HostOptions } from "../runtime/engine.ts";
import { Journal } from "../runtime/journal.ts";
import { LabelStore } from "../runtime/label-store.ts";
import { startSession } from "../runtime/sessions.ts";
import { settle } from "../runtime/settle.ts";
import type { Admitted, Refusal, Return } from "../runtime/types.ts";
import type { Keys } from "../store/keys.ts";
import { MemoryStore } from "../store/memory.ts";
import type { Run, Step } from "./traces.ts";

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

function returnOf({ error, value, text }: Step): Return {
  return error ? { error } : { value: value ?? text ?? null };
}

export async function replayRun(rules: Rules, run: Run, host: HostOptions = {}, policy?: string): Promise<ReplayedRun> {
  const store = new MemoryStore();
  const parts = { store, keys: throwawayKeys(), journal: new Journal(store), labels: new LabelStore(store) };
  const engine: Engine = { ...parts, rules, host, files: { policy }, queues: new Map() };
  const { principal, purpose, prompt, task } = run;
  const session = await startSession(engine, task, { principal, purpose, prompt, conversation: "replay" });
  const lens = { recorded: true };

  const steps: Replayed[] = [];
  let unseen: [Admitted, Step][] = [];
  const showResults = async (): Promise<void> => {
    for (const [{ ticket }, step] of unseen) await settle(session, ticket, returnOf(step));
    unseen = [];
  };
  for (const step of run.steps) {
    // The calls of one turn were written before any of their results were seen.
    if (step.turn === undefined || step.turn !== unseen[0]?.[1].turn) await showResults();
    const admitted = (await admit(session, { tool: step.tool, args: step.args }, lens)) as Admitted;
    steps.push(verdictOf(admitted));
    unseen.push([admitted, step]);
  }
  await showResults();
  const answer = (await admit(session, { channel: "answer", args: { text: run.answer ?? "" } }, lens)) as Admitted;
  return { id: run.id, steps, answer: verdictOf(answer) };
}
