/** What the log holds. No record holds payload: only names, labels by their id, and keyed digests. See also `Names`. */
import { randomBytes } from "node:crypto";
import type { Check, Failure, Grant, Outcome, Question, Verdict } from "../core/question.ts";
import type { Keys } from "./keys.ts";

/** A label in the store: its trust if it is public, else the hash of its node. */
export type LabelId = string;

interface Base {
  /** Starts with the context's id, and sorts by time within it. */
  readonly id: string;
  readonly at: number;
}

export interface CallOutcome {
  readonly status: "ok" | "error" | "chunk" | "withheld";
  /** The label of what was delivered, apart from the arguments' own. */
  readonly label: LabelId;
  readonly withheld?: number;
  /** How many handles stand in for the result or its parts. */
  readonly hidden?: number;
  /** The label of all that they stand for, apart from the arguments' own. */
  readonly behindHandles?: LabelId;
  /** The policy's endorsement of a small extracted type. */
  readonly endorsed?: { readonly bits: number };
}

/** What came from a call's arguments, and so is kept sealed, for those whom the call's label permits. */
export interface Names {
  /** The short arguments of a read, which say what it read. */
  readonly record?: Readonly<Record<string, string>>;
  /** The name behind each digest in the record. */
  readonly masked?: Readonly<Record<string, string>>;
}

export interface DecisionRecord extends Base {
  readonly kind: "decision";
  readonly policy: string;
  readonly principal: string;
  /** How many resets the context had had. */
  readonly epoch: number;
  readonly task: string;
  /** The contract's key. */
  readonly tool: string;
  readonly effect: boolean;
  readonly verdict: Verdict;
  /** The call ran whatever the verdict. */
  readonly observed?: true;
  /** The version of the candidate policy that decided it too, and that one's verdict if it was another. */
  readonly candidate?: { readonly policy: string; readonly differs?: Verdict };
  /** Its caller tracked the labels itself, as a plan does. */
  readonly detached?: true;
  /** Absent when every check passed. */
  readonly checks?: Readonly<Record<Check, Outcome>>;
  /** The first few, with each restriction cut down to its owner and source. */
  readonly failures?: readonly (Pick<Failure, "check" | "code" | "rule" | "argument" | "recipient"> & {
    readonly owner?: string;
    readonly source?: string;
  })[];
  readonly used?: readonly Grant[];
  /** All that `decide` saw. Deciding it again gives the same verdict. */
  readonly question: Question<LabelId>;
  /** The keyed digest of the arguments as canonical JSON. */
  readonly digest: string;
  /** For a call that sends, the keyed digest of each text argument. */
  readonly texts?: readonly string[];
  /** The decisions that yielded its handles, and those that wrote what it recalls. */
  readonly inputs?: readonly string[];
  /** The read that had last lowered the context's trust. A public label has no node to say so. */
  readonly lowered?: string;
  /** The keys of the rows of the places that it wrote to, and of those that it found. */
  readonly kept?: readonly string[];
  readonly recalled?: readonly string[];
  /** For a model's call, whom it went to. `question` names a provider only if it had to be checked. */
  readonly provider?: string;
  /** `Names`, sealed with the record's id. */
  readonly names?: string;
  readonly request?: string;
  /** For a release, its signed receipt. */
  readonly receipt?: string;
  /** Here if the call ended before this record was written; otherwise in an `OutcomeRecord`. */
  outcome?: CallOutcome;
}

/** Its id is the decision's followed by `.end`, or for a chunk by a suffix of its own. */
export interface OutcomeRecord extends Base {
  readonly kind: "outcome";
  readonly decision: string;
  readonly outcome: CallOutcome;
  readonly inputs?: readonly string[];
}

/** Anything else that changes what may flow: a reset, a fork, an approval, a new policy. */
export interface EventRecord extends Base {
  readonly kind: "event";
  readonly event: string;
  readonly by: string;
  readonly details?: Readonly<Record<string, unknown>>;
}

export type LogRecord = DecisionRecord | OutcomeRecord | EventRecord;

/** Stands for the context in the id of an event that belongs to none. */
export const NO_CONTEXT = "system";

const PROCESS = randomBytes(4).readUInt32BE().toString(36).padStart(7, "0").slice(-5);
let clock = 0;

/** Ids from one process never repeat or go back, even when its clock does. */
export function recordId(context: string): string {
  clock = Math.max(clock + 1, Date.now() * 256);
  return `${context}-${clock.toString(36)}${PROCESS}`;
}

/** When the record with this id was made, in milliseconds. */
export const madeAt = (id: string): number => Number.parseInt(id.slice(id.indexOf("-") + 1, -PROCESS.length), 36) / 256;

export const namesIn = (keys: Keys, { id, names }: DecisionRecord): Names => (names ? keys.unseal(names, id) : {});

export const contextOf = (id: string): string => id.slice(0, id.indexOf("-"));
