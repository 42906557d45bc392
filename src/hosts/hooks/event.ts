/** What the hosts' hook events have in common, and what each host must supply to be guarded. */

import { MayflowError } from "../../core/errors.ts";
import type { Builtin } from "../../packs/shell/builtin.ts";
import { isRecord } from "../../policy/evaluate.ts";

export type Json = Readonly<Record<string, unknown>>;

export type Meaning =
  | Builtin
  /** A read of an MCP resource, or of their list. */
  | { readonly server: string; readonly channel: "resources"; readonly args: Json }
  /** What only the model and the person ever see. */
  | "inward"
  /** A sub-agent shares its parent's conversation, so a message to it stays inside. Any other name may be another's. */
  | { readonly startsAgent: string | undefined }
  | { readonly toAgent: string; readonly otherwise: Builtin };

/** How each of a host's own tools is said in the coding pack's words. */
export type Tools = Readonly<Record<string, (args: Json) => Meaning>>;

export interface HostCall {
  /** As the host names them. `server` is set for an MCP tool. */
  readonly server?: string;
  /** Where the host says that the server's entry comes from. */
  readonly source?: string | undefined;
  readonly tool: string;
  readonly args: Json;
  /** For one of the host's own tools. */
  readonly builtin?: () => Meaning;
}

export type HookEvent = {
  readonly conversation: string;
  readonly cwd: string;
  /** The instruction files and folders that the host loads by itself. */
  readonly loaded?: readonly string[];
  /** The host's record of the conversation, if a provider's searches show only there. */
  readonly transcript?: string | undefined;
} & (
  | { readonly kind: "start"; readonly hasHistory: boolean }
  | {
      readonly kind: "prompt";
      /** Present only if a person wrote it. */
      readonly words: string | undefined;
      /** A read of each file that the host attaches without a tool call. */
      readonly attached: readonly HostCall[];
    }
  | {
      readonly kind: "call";
      readonly call: HostCall;
      /** Pairs the call with its result. */
      readonly id: string | undefined;
      /** The host is known to put a hook's question before a person. */
      readonly canAsk: boolean;
      /** The hosts that the host's own sandbox lets this command reach. Nothing if it may reach any. */
      readonly sandbox?: (project: string) => readonly string[] | undefined;
      /** A command that the host runs through its shell prefix, if it has one. */
      readonly isConfinable?: boolean;
    }
  | {
      readonly kind: "result";
      readonly id: string;
      readonly call?: HostCall;
      readonly outcome: { value: unknown } | { error: unknown };
    }
);

export interface Objection {
  readonly verdict: "ask" | "deny";
  readonly reason: string;
}

export interface Host {
  /** Nothing for an event that moves no data. Throws for one that cannot be read. */
  read(input: Json): HookEvent | undefined;
  /** The JSON that stops this event in this host. */
  object(input: Json, objection: Objection): Json;
}

export const badEvent = (fault: string): MayflowError =>
  new MayflowError(
    "bad_event",
    `The hook's input ${fault}. Check that the command names the right host, with "mayflow doctor".`,
  );

export function text(from: Json, key: string): string {
  const value = from[key];
  if (typeof value !== "string") throw badEvent(`has no text under "${key}"`);
  return value;
}

export const optionalText = (from: Json, key: string): string | undefined =>
  (from[key] ?? "") === "" ? undefined : text(from, key);

export function object(from: Json, key: string): Json {
  const value = from[key];
  if (!isRecord(value)) throw badEvent(`has no object under "${key}"`);
  return value;
}

/** Pairs a result with its call by what was called, where the host gives calls no id. */
export const idOf = (input: Json): string => JSON.stringify([input.tool_name, input.tool_input]);

/** A missing or empty id must not become one conversation that all such events share. */
export function conversationOf(input: Json, key: string): string {
  const id = optionalText(input, key);
  if (id === undefined) throw badEvent(`has no text under "${key}"`);
  return id;
}
