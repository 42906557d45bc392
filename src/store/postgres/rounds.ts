/** Sends one round of work at a time, so that all that is asked for meanwhile shares the next. */

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";

/** How long a round waits for the one before it, which may be on a dead connection. */
const WAITS = 50;

export class Rounds<Item, Result> {
  readonly #send: (items: Item[]) => Promise<Result>;
  readonly #most: number;
  #next: { readonly items: Item[]; readonly result: Promise<Result> } | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(send: (items: Item[]) => Promise<Result>, most = Number.POSITIVE_INFINITY) {
    this.#send = send;
    this.#most = most;
  }

  /** Joins only a round that has yet to be sent, so a read sees every commit that was acknowledged before it. */
  join(item: Item): Promise<Result> {
    if (!this.#next || this.#next.items.length === this.#most) {
      const items: Item[] = [];
      const result = this.#last
        .then(() => nextTurn())
        .then(() => {
          if (this.#next?.items === items) this.#next = undefined;
          return this.#send(items);
        });
      this.#next = { items, result };
      this.#last = Promise.race([result.catch(() => {}), sleep(WAITS, undefined, { ref: false })]);
    }
    this.#next.items.push(item);
    return this.#next.result;
  }
}
