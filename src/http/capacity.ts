/** How much a node has in hand. No caller gets more than a share of it, so one that stalls or floods shuts nobody out. */
import { MayflowError } from "../core/errors.ts";

const MB = 2 ** 20;
export const NODE = { requests: 2000, bytes: 96 * MB };
export const CALLER = { requests: 1000, bytes: 48 * MB };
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

  shareFor(caller: string): Share {
    const held = this.#callers.get(caller) ?? { requests: 0, bytes: 0 };
    if (held.requests >= CALLER.requests) throw overShare();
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
        if (held.bytes + more > CALLER.bytes) throw overShare();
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
