/** The types that the library's callers meet. */

import type { Trust } from "../core/label.ts";
import type { RequestState, RequestView } from "../explain/request.ts";
import type { Refusal, Refused, Remedy } from "../explain/types.ts";

export type { Refusal, Refused, Remedy, RequestState, RequestView };

declare const hidden: unique symbol;

/** The id of a stored value that the model has not seen. It is text, so it can stand anywhere in an argument. */
export type Handle<T = unknown> = string & { readonly [hidden]: T };

export type Args = Readonly<Record<string, unknown>>;

interface CallOptions {
  readonly server?: string;
  readonly args?: Args;
  /** A JSON Schema that the arguments must fit. */
  readonly schema?: object;
  /** Facts from the trusted host, such as the working folder. Expressions read them as `env`. */
  readonly env?: Args;
}

/** A tool, or a channel: a way in or out that is not a tool, such as the answer. */
export type Call = CallOptions & ({ readonly tool: string } | { readonly channel: string });

/** The library and the HTTP API say how a result is delivered with these two keys, and a stored request keeps them. */
export interface DeliveryOptions {
  /** Keep the result out of the context, and give a handle for it. */
  readonly hide?: boolean;
  /** The result will reach the model without passing `settle`, so its strictest possible label counts at once. */
  readonly blind?: boolean;
}

/** Takes up a request by its id. Its frozen call is decided again. */
export interface Resume {
  readonly resume: string;
}

/** Proof that a call was admitted, to be given to `settle`. */
export interface Ticket {
  readonly decision: string;
}

export interface Admitted {
  readonly ok: true;
  readonly ticket: Ticket;
  /** The call as it was written. On resuming, this says which tool to run. */
  readonly call: Call & DeliveryOptions;
  /** The copy that was checked, with pins and handles filled in. Run the tool on this and nothing else. */
  readonly args: Record<string, unknown>;
  /** When only observing: what would have stopped the call. */
  readonly observed?: Refusal;
  /** A release has no tool to run: admitting it makes the new value. */
  readonly released?: Released;
}

export type Admission = Admitted | Refused;

/** What came back from a tool. `meta` is whatever its server said about it, which only a policy's rule can use. */
export type Return = ({ readonly value: unknown } | { readonly error: unknown } | { readonly chunk: unknown }) & {
  readonly meta?: unknown;
};

/** A harmless description of what a handle stands for. */
export interface Hidden {
  readonly handle: Handle;
  readonly tool: string;
  /** As the policy names it. Absent for a whole result. */
  readonly field?: string;
  /** It is a tool's acknowledgement, and `"done"` stands in its place. */
  readonly acknowledgement?: true;
}

export interface Delivered<T = unknown> {
  readonly ok: true;
  readonly value: T;
  /** Parts were withheld or hidden, so any other rendering of the result must be dropped. */
  readonly rebuilt: boolean;
  /** How many items or fields were left out, because the principal or the audience may not read them. */
  readonly withheld: number;
  /** Each different reason for that. None quotes the data. */
  readonly whyWithheld?: readonly string[];
  readonly hidden: readonly Hidden[];
}

export type Result<T = unknown> = Delivered<T> | Refused;

export interface Released {
  readonly handle: Handle;
  /** A compact JWS that anyone with the store's public key can verify. */
  readonly receipt: string;
}

/** A label as a resolver states it. Names are read as in a policy. */
export interface ResolvedLabel {
  readonly owner?: string;
  readonly readers?: readonly string[];
  readonly purposes?: readonly string[];
  readonly trust?: Trust;
  readonly sealed?: boolean;
}

export interface ResolverContext {
  /** Aborted at the resolver's timeout. */
  readonly signal: AbortSignal;
  readonly principal: Principal;
  /** The settings of the pack that declared it. */
  readonly config: Args;
  /** mayflow's own files, which no tool should touch. */
  readonly files: { readonly policy?: string; readonly state?: string; readonly protect?: readonly string[] };
  /** The server whose pack declared it, and every server's pack and settings. */
  readonly server?: string;
  readonly servers: readonly { readonly name: string; readonly pack?: string; readonly config: Args }[];
  /** Whether a call was ever admitted to store something at each of these places. The write itself may have failed. */
  readonly isKept: (places: readonly string[]) => Promise<boolean[]>;
  /** Calls a read tool of that server. Throws unless the server is cleared for the call's data. */
  readonly callTool: (tool: string, args: Args) => Promise<unknown>;
}

/**
 * Answers a batch of keys, in their order. Keys may come from arguments that nothing has checked yet, so treat them
 * as hostile. A throw or a timeout denies the call.
 */
// biome-ignore lint/suspicious/noExplicitAny: the policy decides the keys' type, so the function may declare it
export type Resolver = (keys: any[], context: ResolverContext) => readonly unknown[] | Promise<readonly unknown[]>;

export interface Principal {
  readonly id: string;
  readonly tenant?: string;
}

export interface TaskOptions {
  readonly principal?: string | Principal;
  /** With the principal, names the context. Default: one for the policy's folder. */
  readonly conversation?: string;
  readonly purpose?: string;
  /** The principal's own words. Never pass text that a model wrote, or an attachment. */
  readonly prompt?: string;
  /** More of the conversation. `author` is `operator`, `principal`, or the name of whoever else wrote it. */
  readonly messages?: readonly { readonly author: string; readonly text: string }[];
  /** The label of the data that the host puts into the system prompt. It is joined with the prompt's own. */
  readonly system?: ResolvedLabel;
  /** Where the answer goes, besides the task's own audience. */
  readonly audience?: readonly string[];
  /** Fail if the conversation is unknown, rather than start it clean. */
  readonly resume?: boolean;
  /** A conversation of the same principal whose history this one starts with, and so its label. */
  readonly from?: string;
}

export interface ExtractRequest {
  readonly data: unknown;
  readonly instruction: string;
  readonly schema: object;
}

/** A model that has no tools and keeps no memory. It sees the hidden data, which may be hostile. */
export type Extractor = (request: ExtractRequest) => unknown;

export interface Answer {
  /** The person who answers, as the host has authenticated them. */
  readonly by: string;
  readonly approve: boolean;
  /** What they signed in with. Two approvals never count if they share one. */
  readonly credential?: string;
  /** Also let this source go to this recipient, or this value steer, for thirty days. */
  readonly always?: boolean;
  /** The same for the rest of this conversation only, where a link stands for its whole site. */
  readonly forConversation?: boolean;
}
