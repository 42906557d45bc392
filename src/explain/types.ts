/** A refusal, as the library's callers meet it. */
import type { Check, Failure, Outcome } from "../core/question.ts";

/** A step that would get a refused call through. `text` says it in words, and the other fields as data. */
export type Remedy = { readonly text: string } & (
  | {
      /** Leave these arguments out, take the handles or the links out of them, or keep them within their bounds. */
      readonly kind: "omit" | "handles" | "links" | "within";
      readonly arguments: readonly string[];
    }
  | {
      /** Leave out some of an argument's items or addresses, which count from 1. */
      readonly kind: "drop";
      readonly items: readonly { readonly argument: string; readonly position: number }[];
    }
  | { readonly kind: "after"; readonly tools: readonly string[] }
  | {
      /** Request the release once for each of `values`, and put the handle that it gives in that value's place. */
      readonly kind: "release";
      readonly release: string;
      readonly values: readonly (string | readonly string[])[];
    }
  | { readonly kind: "ask"; readonly request: string }
  | { readonly kind: "correct" | "name" | "fork" | "fresh" | "wait" | "policy" }
);

/** Why a call did not run, or a result was not delivered. It quotes no data, so a model may be shown all of it. */
export interface Refusal {
  readonly verdict: "ask" | "deny";
  /** That of the first failure. */
  readonly code: Failure["code"];
  readonly tool: string;
  /** The failures and the remedies, in words. */
  readonly message: string;
  readonly checks: Readonly<Record<Check, Outcome>>;
  readonly failures: readonly {
    readonly check: Check;
    readonly code: Failure["code"];
    readonly text: string;
    readonly rule?: string;
    /** The tool whose result is the cause. */
    readonly source?: string;
  }[];
  /** The steps that would work, cheapest first. */
  readonly remedies: readonly Remedy[];
  readonly policy: string;
  /** The id of its record, for `mayflow why`. */
  readonly decision: string;
  /** For `ask`: the id by which a person approves the call, and the agent resumes it. */
  readonly request?: string;
}

export interface Refused {
  readonly ok: false;
  readonly refusal: Refusal;
}
