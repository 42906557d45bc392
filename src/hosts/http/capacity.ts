/** How much a node has in hand. No caller gets more than a share of it, so one that stalls or floods shuts nobody out. */
import { MayflowError } from "../../core/errors.ts";

const MB = 2 ** 20;
export const NODE = { requests: 2000, bytes: 96 * MB };
/** A host holds both shares of its principal, so the two together must leave room for others. */
export const AGENTS = { requests: 1000, bytes: 48 * MB };
export const PERSON = { requests: 500, bytes: 16 * MB };
/** A body up to this size is always taken. */
const SMALL = 32 * 1024;

export const busy = (): MayflowError => new MayflowError("busy", "This node has too much to do. Try again.");

const overShare = (): MayflowError =>
  new MayflowError("rate_limited", "This principal has too many requests, or too large ones, under way. Try again.");

/** One request's part. */
export interface Share {
  /** Makes room for a body of this size in all, or throws. */
  grow(size: number): void;
  release(): void;
}

export class Capacity {
  #bytes = 0;
  readonly #callers = new Map<string, { requests: number; bytes: number }>();

  shareFor(caller: string, most: typeof NODE): Share {
    const held = this.#callers.get(caller) ?? { requests: 0, bytes: 0 };
    if (held.requests >= most.requests) throw overShare();
    held.requests++;
    this.#callers.set(caller, held);
    let own = 0;
    const add = (bytes: number): void => {
      own += bytes;
      held.bytes += bytes;
      this.#bytes += bytes;
    };
    return {
      grow: (size) => {
        const more = size - own;
        if (size <= SMALL || more <= 0) return;
        if (held.bytes + more > most.bytes) throw overShare();
        if (this.#bytes + more > NODE.bytes) throw busy();
        add(more);
      },
      release: () => {
        add(-own);
        if (--held.requests === 0) this.#callers.delete(caller);
      },
    };
  }
}
