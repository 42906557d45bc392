/**
 * All that a model is sent, and all that it writes, as plain data. A host decodes its own format into these parts. What
 * it does not recognise it calls `unknown`, and that gets the strict treatment.
 */

export interface ToolCall {
  readonly id: string;
  readonly tool: string;
  readonly args: unknown;
}

export type Part =
  /** Words that a client may render: an answer, a refusal, a transcript. */
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "reasoning"; readonly text: string }
  /** `byProvider` says that the provider has run it already. */
  | ({ readonly kind: "call"; readonly byProvider?: boolean } & ToolCall)
  | { readonly kind: "result"; readonly id: string; readonly value: unknown; readonly failed?: boolean }
  /** In a reply, an address that a client may show or load: a citation, or a file that is given by its URL. */
  | { readonly kind: "link"; readonly url: string }
  /** An image, a sound or a file. */
  | { readonly kind: "media"; readonly data: unknown }
  /** Known to hold nothing that a client renders, but sent back to the model: a signature, encrypted reasoning. */
  | { readonly kind: "opaque"; readonly data: unknown }
  | { readonly kind: "unknown"; readonly data: unknown };

/** What only a reply has. A `block` is any name that tells its texts apart. */
export type StreamPart =
  | { readonly kind: "delta"; readonly of: "text" | "reasoning"; readonly block: string; readonly text: string }
  /** Without a `block`, every block ends. */
  | { readonly kind: "end"; readonly block?: string }
  /** Known to hold nothing that is rendered or sent back: usage, a keep-alive, a piece of a call that will come whole. */
  | { readonly kind: "signal" };

export interface Message {
  readonly role: "system" | "user" | "assistant" | "tool";
  readonly parts: readonly Part[];
}

/** How a host reads and rewrites the pieces of a reply, in its own format `P`. */
export interface Codec<P> {
  decode(piece: P): Part | StreamPart;
  /** A copy of a text, a reasoning or a delta, with this text in place of its own. */
  withText(piece: P, text: string): P;
  /** A further delta for the block that `previous` was a delta of. Default: `withText`. */
  nextDelta?(previous: P, text: string): P;
  /** A provider signs its reasoning. Where that was made inert, its last piece keeps the original for the way back. */
  withOriginal?(piece: P, original: string): P;
}

/** A model's arguments as data. Text that is not JSON stays text, which `admit` refuses. */
export function parseArgs(text: string): unknown {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch {
    return text;
  }
}
