/** Ends the answers of a key that has been revoked. A stream passes the gate once, and may then stay open for days. */

import type { Writable } from "node:stream";
import type { Kernel } from "../../kernel/port.ts";
import { findKey } from "./api-keys.ts";

const EVERY = 1000;

export class Revocations {
  readonly #kernel: Kernel;
  /** Each open answer, with the id of its key. */
  readonly #open = new Map<Writable, string>();
  // While the store is down no key is known to be revoked.
  readonly #timer = setInterval(() => this.#sweep().catch(() => {}), EVERY).unref();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  watch(answer: Writable, key: string): void {
    if (!answer.destroyed)
      this.#open.set(
        answer.once("close", () => this.#open.delete(answer)),
        key,
      );
  }

  async #sweep(): Promise<void> {
    const keys = [...new Set(this.#open.values())];
    const rows = await Promise.all(keys.map((key) => findKey(this.#kernel, key)));
    const gone = new Set(keys.filter((_, i) => !rows[i]));
    for (const [answer, key] of this.#open) if (gone.has(key)) answer.destroy();
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
