/** A token bucket for each caller, which holds one second's requests. */

const MOST_BUCKETS = 10_000;

export class RateLimit {
  readonly #perSecond: number;
  /** When each bucket will be full again. */
  readonly #fullAt = new Map<string, number>();
  #sweepAt = MOST_BUCKETS;

  constructor(perSecond: number) {
    this.#perSecond = perSecond;
  }

  allows(caller: string, now = performance.now()): boolean {
    const fullAt = Math.max(this.#fullAt.get(caller) ?? now, now);
    const cost = 1000 / this.#perSecond;
    if (fullAt - now > 1000 - cost / 2) return false;
    this.#fullAt.set(caller, fullAt + cost);
    if (this.#fullAt.size > this.#sweepAt) {
      for (const [each, at] of this.#fullAt) if (at <= now) this.#fullAt.delete(each);
      this.#sweepAt = this.#fullAt.size + MOST_BUCKETS;
    }
    return true;
  }
}
