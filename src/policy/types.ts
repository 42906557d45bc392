/** A compiled policy: plain JSON, with every name resolved and every default filled in. */
import type { Trust } from "../core/label.ts";
import type { Clearance } from "../core/party.ts";
import type { Ask, Contract, Expression, LabelRule, Name } from "./contract-types.ts";

export type * from "./contract-types.ts";

export type Contact = readonly [id: string, names: readonly string[]];

export interface TaskRule {
  readonly name: string;
  readonly purpose?: string;
  /** Contract keys. Absent means every tool. */
  readonly tools?: readonly string[];
  readonly principals?: readonly string[];
  /** The trust of the principal's own messages. */
  readonly trust: Trust;
  readonly audience?: readonly Name[];
  /** Who else may read the principal's messages and the system prompt, if the policy says. */
  readonly prompt?: Pick<LabelRule, "owner" | "readers" | "purposes">;
  readonly pins: readonly { readonly key: string; readonly argument: string; readonly value: Expression }[];
  readonly cel: boolean;
}

export interface ServerRule {
  readonly name: string;
  readonly pack?: string;
  readonly cleared: Clearance;
  readonly config: Readonly<Record<string, unknown>>;
}

export interface ResolverRule {
  readonly name: string;
  readonly timeout: number;
  readonly server?: string;
  readonly from:
    | { readonly kind: "host" }
    | { readonly kind: "module"; readonly path: string }
    | { readonly kind: "builtin"; readonly name: string }
    | { readonly kind: "tool"; readonly tool: string; readonly args: Expression; readonly value: Expression };
}

export type FieldType = "string" | "number" | "integer" | "boolean" | "date" | readonly (string | number)[];

export type ReleaseMethod =
  | { readonly kind: "redact"; readonly keep: readonly (readonly [string, FieldType])[]; readonly template?: string }
  | {
      readonly kind: "aggregate";
      readonly measure: "count" | "sum" | "mean";
      readonly field?: string;
      /** The field that tells one record's subject from another's. */
      readonly id?: string;
      readonly least: number;
      readonly reuse: boolean;
    }
  | { readonly kind: "disclose" }
  | { readonly kind: "custom"; readonly resolver: string };

export interface ReleaseRule {
  readonly name: string;
  readonly description?: string;
  readonly lifts:
    | { readonly kind: "release"; readonly owner: string; readonly to: readonly Name[]; readonly purpose: string }
    | { readonly kind: "endorsement"; readonly trust: Trust };
  /** The contracts whose data it applies to. Absent means all of the owner's. */
  readonly from?: readonly string[];
  readonly method: ReleaseMethod;
  /** A resolver that sees the exact output and must answer `true`. */
  readonly validator?: string;
  readonly expires: number;
  readonly cel: boolean;
}

export interface Extraction {
  readonly url?: string;
  readonly model?: string;
  /** The environment variable that holds the endpoint's key. */
  readonly keyFrom?: string;
  /** How many bits of extracted booleans and enums may be endorsed in one conversation. */
  readonly bits: number;
}

/** Another service that runs mayflow, and whose signed labels count here. */
export interface Peer {
  readonly name: string;
  readonly role: "callers" | "callees";
  readonly keys: readonly string[];
  readonly cleared: Clearance;
  readonly trust: Trust;
}

export interface Policy {
  /** The hash of the policy's content and its packs. */
  readonly version: string;
  readonly principal?: string;
  readonly purpose?: string;
  readonly task?: string;
  /** Contract keys and tenants whose calls run whatever the verdict. */
  readonly observe?: { readonly tools: readonly string[]; readonly tenants: readonly string[] };
  readonly candidate?: string;
  readonly unlisted: "deny" | "guard";
  readonly ask?: Ask;
  /** Each person's names, the canonical one first. */
  readonly people: readonly (readonly string[])[];
  readonly contacts?: readonly Contact[] | { readonly resolver: string };
  readonly sharedHosts?: readonly string[];
  readonly groups: readonly (readonly [group: string, members: readonly string[]])[];
  /** Groups, or patterns of groups, whose members a resolver lists. */
  readonly directories: readonly (readonly [group: string, resolver: string])[];
  readonly owners: readonly (readonly [owner: string, ask: Ask | "nobody"])[];
  readonly servers: readonly ServerRule[];
  /** Absent means that every model provider is cleared. */
  readonly models?: readonly (readonly [model: string, cleared: Clearance])[];
  readonly envelopes?: { readonly name: string; readonly peers: readonly Peer[] };
  readonly tasks: readonly TaskRule[];
  readonly contracts: readonly Contract[];
  readonly resolvers: readonly ResolverRule[];
  readonly releases: readonly ReleaseRule[];
  readonly extraction?: Extraction;
}

/** A policy with the text that it came from. */
export interface LoadedPolicy {
  readonly policy: Policy;
  readonly text: string;
  readonly packs: readonly (readonly [name: string, text: string])[];
}
