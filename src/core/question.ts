/** What `decide` takes and gives. All of it is plain data and none of it is payload, so a record can hold it. */
import type { Label, Restriction, Trust } from "./label.ts";
import type { Party, Use } from "./party.ts";

export const CHECKS = ["operation", "destination", "readers", "purpose", "conditions"] as const;
export type Check = (typeof CHECKS)[number];
export type Verdict = "allow" | "ask" | "deny";

/** `unknown` is a check that could not finish. It denies, like a failure that nobody can lift. */
export type Outcome = "pass" | "fail" | "unknown";

export interface Argument<L = Label> {
  readonly name: string;
  /** The label of the handles or tracked values in it. `decide` joins the control label that chose them. */
  readonly label: L;
  /** The least trust that it needs, if it steers. */
  readonly needs?: Trust;
  /** Filled in by the task, so the control label did not choose it. */
  readonly pinned?: true;
}

/** Lifts one thing. No grant both widens readers and raises trust. */
export type Lift =
  | { readonly kind: "release"; readonly owner: string }
  | { readonly kind: "endorsement" }
  | { readonly kind: "confirmation" };

export type Evidence =
  | { readonly kind: "within" }
  | { readonly kind: "prompt"; readonly digest: string }
  | { readonly kind: "field"; readonly field: string; readonly decision: string }
  | { readonly kind: "named-site" | "named-sender"; readonly digest: string; readonly decision: string }
  | { readonly kind: "approval" | "standing"; readonly request: string; readonly by: readonly string[] };

/** An authority's permission, looked up for one call. Its uses are counted where it is stored. */
export interface Grant {
  readonly authority: string;
  readonly lifts: Lift;
  /** What it is narrowed to. An absent key covers the whole call; the argument `""` is the control label. */
  readonly scope: { readonly argument?: string; readonly recipient?: string; readonly restriction?: string };
  readonly evidence: readonly Evidence[];
  readonly expires?: number;
}

/** Who the policy lets lift a failure. */
export interface Authority {
  readonly by: Party;
  /** How many different people must agree. */
  readonly count: number;
  /** The task's own principal does not count as one of them. */
  readonly others: boolean;
}

export interface Authorities {
  readonly endorsement?: Authority;
  readonly confirmation?: Authority;
  /** Who speaks for each owner. */
  readonly owners: readonly (readonly [owner: string, authority: Authority])[];
}

/** A failure that the caller found, because finding it takes the arguments' content or the store. No grant lifts one. */
export interface Fault {
  readonly check: Check;
  readonly code:
    | "unlisted"
    | "not_granted"
    | "protected"
    | "bad_arguments"
    | "unknown_handle"
    | "unknown_request"
    | "pin"
    | "when"
    | "after"
    | "limit"
    | "ungrounded"
    | "rejected"
    | "too_many_requests"
    | "no_evidence"
    | "in_use"
    | "unfinished";
  /** The policy's own words for the rule. */
  readonly rule?: string;
  readonly argument?: string;
}

/** `L` is how a label is held: whole in memory, by its id in a record. */
export interface Question<L = Label> extends Use {
  /** The label of whatever chose to make this call: a context, or a plan's branch. */
  readonly control: L;
  /** The least trust that the control label and `reads` need, for an irreversible effect. */
  readonly controlNeeds?: Trust;
  readonly arguments: readonly Argument<L>[];
  /** What the call itself will read and send on, such as an attachment. */
  readonly reads: L;
  readonly recipients: readonly Party[];
  /** As much of the result's label as is known before the call, and who will receive the result. */
  readonly result: L;
  readonly receivers: readonly Party[];
  /** The contract wants a person's agreement to every call. */
  readonly confirm?: true;
  readonly faults: readonly Fault[];
  readonly grants: readonly Grant[];
  readonly authorities?: Authorities;
}

export interface Failure extends Omit<Fault, "code"> {
  readonly code: Fault["code"] | "untrusted" | "not_a_reader" | "wrong_purpose" | "unreadable_result" | "unconfirmed";
  readonly restriction?: Restriction;
  readonly recipient?: string;
  /** The trust that was found, for `untrusted`. */
  readonly trust?: Trust;
  /** What a grant would have to lift, if one can. */
  readonly lift?: Lift;
}

export interface Need {
  readonly lifts: Lift;
  readonly authority: Authority;
}

export interface Decision {
  readonly verdict: Verdict;
  readonly checks: Readonly<Record<Check, Outcome>>;
  readonly failures: readonly Failure[];
  /** The grants that lifted something. */
  readonly used: readonly Grant[];
  /** For `ask`: the grants that would turn it into `allow`. */
  readonly needs: readonly Need[];
}
