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

/** Ends the link over a message that could not safely be parsed, since it is unknown which request that answers. */
export function isTooLarge(message: Buffer, events: LinkEvents): boolean {
  const excess = excessInResult(message);
  if (excess) events.closed(`it sent a message that ${excess}`);
  return excess !== undefined;
}
