/** What carries frames to one server and back: a child process, or HTTP. */
import { excessInResult } from "../../../data/json-size.ts";
import { type Frame, type Id, LIMITS } from "../protocol.ts";

export const TOO_LONG = `it sent a message of more than ${LIMITS.frameBytes / 2 ** 20} MB`;

export interface Link {
  send(frame: Frame, headers?: Record<string, string>): void;
  /** Drops the request's own stream, where it has one. True if that alone tells the server to stop. */
  abandon?(id: Id): boolean;
  useVersion?(version: string): void;
  close(): Promise<void>;
}

/** Every reason is the gateway's own wording: what a server wrote has no label here, and goes no further. */
export interface LinkEvents {
  frame(frame: Frame, raw?: Buffer): void;
  /** Something that is not a frame arrived. `id` is the request that it seems to answer. */
  garbage(id?: unknown): void;
  /** One request will get no answer. */
  lost(id: Id, reason: string): void;
  /** `needsLogin` comes with a rejected login, and holds until a person has logged in again. */
  closed(reason: string, needsLogin?: () => boolean): void;
}

const VERSION = String.raw`"jsonrpc"\s*:\s*"2\.0"`;
const ID = String.raw`"id"\s*:\s*"?(\d{1,15})"?`;

/** Where an answer's own id stands, in each order of its three keys. An `id` in its data stands in none of these. */
const OWN_ID = [
  String.raw`${VERSION}\s*,\s*${ID}`,
  String.raw`${ID}\s*,\s*${VERSION}`,
  String.raw`\{\s*${ID}\s*,\s*"(?:result|error)"`,
  String.raw`,\s*${ID}\s*\}[^{}]*$`,
].map((source) => new RegExp(source));

/**
 * The request that a message seems to answer, where it cannot be parsed: it follows other output on its line, is cut
 * off, or holds what JSON lacks, such as Python's `NaN`. Nothing else is taken from such a message.
 */
export function idAnsweredBy(message: Buffer): string | undefined {
  const text = message.toString("latin1");
  const kind = /"(method|result|error)"\s*:/.exec(text)?.[1];
  if (kind === undefined || kind === "method") return undefined;
  return OWN_ID.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
}

export const withoutByteOrderMark = (message: Buffer): Buffer =>
  message[0] === 0xef && message[1] === 0xbb && message[2] === 0xbf ? message.subarray(3) : message;

/** Refuses a message that could not safely be parsed. If it is not known who waits for it, that ends the link. */
export function isTooLarge(message: Buffer, events: LinkEvents): boolean {
  const excess = excessInResult(message);
  if (!excess) return false;
  const [id, reason] = [idAnsweredBy(message), `it sent a message that ${excess}`];
  if (id !== undefined) events.lost(id, reason);
  else if (/"method"\s*:\s*"notifications\//.test(message.toString("latin1", 0, 100))) events.garbage();
  else events.closed(reason);
  return true;
}
