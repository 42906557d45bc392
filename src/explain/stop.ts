/**
 * A call that was stopped, as the kernel hands it over to be explained. It is frozen data, with no way to the store, and
 * holds no argument's value and no handle's content. So an explanation can change nothing, and has nothing to quote.
 */
import type { Label, Trust } from "../core/label.ts";
import type { Decision, Question } from "../core/question.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract, ReleaseRule, TaskRule } from "../policy/types.ts";

/** One way in which the call came to have a recipient. */
export interface Route {
  /** The policy itself, a value in the arguments, a link in a text, or an argument that the contract does not cover. */
  readonly through: "policy" | "value" | "link" | "unaccounted";
  readonly argument?: string;
}

export interface Recipient {
  /** Otherwise its name is only what the model wrote, and may be the very secret. */
  readonly mayBeNamed: boolean;
  readonly routes: readonly Route[];
}

export interface HeldHandle {
  readonly handle: string;
  readonly label: Label;
  readonly tool: string;
  /** The trust of whatever chose this value rather than another. */
  readonly chosen: Trust;
}

export interface Stop {
  readonly question: Question;
  readonly decision: Decision;
  readonly rules: Rules;
  readonly contract: Contract;
  readonly task: TaskRule;
  readonly principal: { readonly id: string; readonly tenant?: string };
  /** What the call had to be judged without, if anything. Its other failures are then only noise. */
  readonly lacks?: "arguments" | "lookup";
  /** The arguments that the call was written with. */
  readonly written: readonly string[];
  /** Those of the failures' arguments that the policy or the tool's schema names. */
  readonly declared: readonly string[];
  readonly recipients: ReadonlyMap<string, Recipient>;
  /** By argument. */
  readonly handles: ReadonlyMap<string, readonly HeldHandle[]>;
  /** The conversation's label, and the tool whose result last lowered its trust. */
  readonly seen: Label;
  readonly loweredBy?: string;
}

/** One of the values in an argument that holds several, or that names recipients. */
export interface Item {
  readonly recipient?: string;
  readonly lacksEvidence: boolean;
}

/** A stop, with what the kernel has looked up about the ways past it. */
export interface Prospects extends Stop {
  /** The question as the next attempt will put it: a refusal tells of some handles, and their labels join the context. */
  readonly question: Question;
  /** The call opens its handles. */
  readonly opens: boolean;
  /** The labels that a plan or a turn gave to the arguments, besides those of their handles. */
  readonly givenLabels: ReadonlyMap<string, Label>;
  /** The call would pass without these arguments. Empty if that is not so. */
  readonly passesWithout: readonly string[];
  readonly items: ReadonlyMap<string, readonly Item[]>;
  /** For each release, the label that it would give to each handle that it applies to. */
  readonly releases: ReadonlyMap<ReleaseRule, ReadonlyMap<string, Label>>;
  /** In a fork: the label of its parent. */
  readonly parent?: Label;
  /** The host passes on what the person writes. */
  readonly hasPrompts: boolean;
  /** The id of the request that waits for a person. */
  readonly request?: string;
}
