/** Remembers what a pure function gave for the texts in recent use, in bounded memory. */

/** Past this, a text is unlikely to come again, and would take more than its share. */
const LONGEST = 2000;

export class Memo<T> {
  readonly #known = new Map<string, T>();
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  of(text: string, work: (text: string) => T): T {
    if (text.length > LONGEST) return work(text);
    let value = this.#known.get(text);
    if (value !== undefined || this.#known.has(text)) return value as T;
    value = work(text);
    if (this.#known.size >= this.#most) this.#known.clear();
    this.#known.set(text, value);
    return value;
  }
}
