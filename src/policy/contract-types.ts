/** The compiled form of a contract, and of the expressions, names and label rules in it. */
import type { Trust } from "../core/label.ts";

export type Expression =
  | { readonly kind: "literal"; readonly value: unknown }
  /** `args.to`: evaluated without CEL, and absent rather than an error when a key is missing. */
  | { readonly kind: "path"; readonly path: readonly string[] }
  | {
      readonly kind: "cel";
      readonly source: string;
      /** The policy's variables that it reads, as opposed to those that it binds itself. */
      readonly variables: readonly string[];
      /** The arguments that it looks into (`*` for all), and the keys that it takes there. */
      readonly args?: readonly string[];
      readonly keys?: readonly string[];
    }
  | { readonly kind: "text"; readonly parts: readonly Expression[] }
  | { readonly kind: "list"; readonly items: readonly Expression[] }
  | { readonly kind: "map"; readonly entries: readonly (readonly [string, Expression])[] };

/** A name from data. The policy fixes its kind (`tenant`, `host`, or none for a person), so data never picks one. */
export interface ComputedName {
  readonly kind: string;
  readonly value: Expression;
  /** The policy says that this is an access list which the source itself writes, so it may name groups and tenants. */
  readonly acl?: true;
}

/** A canonical name, `principal`, or names computed from data. */
export type Name = string | ComputedName;

export interface Condition {
  readonly test: Expression;
  /** How a refusal words it. */
  readonly rule: string;
}

export interface Lookup {
  readonly resolver: string;
  readonly key: Expression;
}

/** The label of one value. What it leaves out, the value around it decides. */
export interface LabelRule {
  readonly owner?: Name;
  readonly readers?: readonly Name[];
  readonly purposes?: readonly string[];
  readonly trust?: Trust;
  readonly sealed?: boolean;
  readonly hide?: boolean;
  readonly resolve?: Lookup;
  readonly cases?: readonly { readonly test: Expression; readonly rule: LabelRule }[];
  readonly each?: LabelRule;
  readonly fields?: readonly (readonly [string, LabelRule])[];
  /** The name under which a steering rule accepts this field's word. */
  readonly vouches?: string;
  /** A result may lack this field, and its other fields are then not taken for it. */
  readonly optional?: boolean;
  /** An acknowledgement: it holds nothing of what the call read. */
  readonly status?: true;
}

export type Within =
  | { readonly kind: "values"; readonly values: readonly unknown[] }
  | { readonly kind: "range"; readonly min?: number; readonly max?: number }
  | { readonly kind: "folder"; readonly folder: string }
  | { readonly kind: "members"; readonly of: readonly string[]; readonly as: string }
  | { readonly kind: "test"; readonly test: Expression };

export interface Steering {
  readonly name: string;
  readonly trust?: Trust;
  /** `prompt`, or the `vouches` name of a trusted field. */
  readonly vouch: readonly string[];
  readonly within?: Within & { readonly rule: string };
  /** Steering that is derived from the arguments, such as a real path, rather than an argument itself. */
  readonly value?: Expression;
}

export interface Ask {
  readonly by: string;
  readonly count: number;
  readonly others: boolean;
  /** How long a request, and its approval, stay good, in milliseconds. */
  readonly expires: number;
  /** An approval stands for the rest of the conversation, not for one call. */
  readonly lasts: "call" | "conversation";
}

export type HistoryScope = "conversation" | "principal" | "tenant";

/** A confirmed success of one tool that another waits for. Both contracts hold one with the same id. */
export interface Mark {
  readonly id: string;
  readonly tool: string;
  readonly key?: Expression;
  readonly per: HistoryScope;
}

export interface Limit {
  /** The limit as it is spelt, less its bound. */
  readonly id: string;
  readonly rule: string;
  readonly max: number;
  /** What one call adds. Absent means 1. */
  readonly amount?: Expression;
  readonly key?: Expression;
  readonly per: HistoryScope;
  /** Principals who have no tenant each have a count of their own. */
  readonly apart?: true;
  readonly every?: number;
}

/** The names, at any depth, that a contract with recipients from its arguments accounts for. */
export interface KnownArguments {
  /** Those that its recipients are worked out from. */
  readonly read: readonly string[];
  /** The arguments inside which it takes some of those. */
  readonly maps: readonly string[];
  /** Those that name no recipient. */
  readonly others: readonly string[];
}

export interface Grounding {
  readonly argument: string;
  readonly sources: readonly string[];
  readonly check: readonly ("figures" | "names" | "quotes")[];
}

export interface Contract {
  readonly kind: "tool" | "channel" | "release";
  /** `server/tool` or `tool`; a channel's or a release's name starts with `#`. */
  readonly key: string;
  readonly server?: string;
  readonly tool: string;
  readonly effect: boolean;
  readonly irreversible: boolean;
  /** The trust that steering needs. */
  readonly trust: Trust;
  readonly recipients?: readonly Name[];
  /** Absent when no argument could name a recipient besides those. */
  readonly known?: KnownArguments;
  readonly payload: readonly string[] | "all";
  readonly steering: readonly Steering[];
  readonly previews: readonly string[];
  readonly ownersWord: boolean;
  readonly lookup: readonly (readonly [string, Lookup])[];
  readonly reads?: LabelRule;
  readonly returns: LabelRule;
  /** Where its result holds links that a named site or a named sender may vouch for. */
  readonly page?: Expression;
  readonly messages?: { readonly from: Expression; readonly text: Expression; readonly test?: Expression };
  readonly classify?: string;
  /** The label in a verified envelope stands in for the result's base label. */
  readonly attested: boolean;
  readonly when: readonly Condition[];
  /** The most that one call may give each of these arguments, in any context. */
  readonly max?: readonly (readonly [argument: string, most: number])[];
  readonly after: readonly Mark[];
  readonly marks: readonly Mark[];
  readonly limits: readonly Limit[];
  readonly ground: readonly Grounding[];
  /** Some contract grounds an argument in this tool's results, so their text is kept. */
  readonly grounds: boolean;
  readonly ask?: Ask | "nobody";
  readonly confirm?: Ask;
  readonly keeps: readonly ComputedName[];
  readonly recalls: readonly ComputedName[];
  readonly dispatch?: { readonly tool: string; readonly args: string };
  readonly schema?: object;
  /** The names of its properties, at any depth. */
  readonly schemaKeys?: readonly string[];
  readonly cases: readonly { readonly test: Expression; readonly contract: Contract }[];
  /** The arguments whose content some rule reads. */
  readonly inspects: readonly string[] | "all";
  /** Those that its rules read by name, even if one reads them all. A policy that an older version stored has none. */
  readonly named?: readonly string[];
  /** The arguments that hold people's addresses. */
  readonly addresses: readonly string[];
  /** Some expression needs the CEL engine. */
  readonly cel: boolean;
}
