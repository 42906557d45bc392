/** The texts that were met last, in bounded memory. */

const MOST_CHARACTERS = 8_000_000;

/** A short text costs more than its characters. */
const sizeOf = (text: string): number => text.length + 64;

export class RecentTexts {
  readonly #texts = new Set<string>();
  #size = 0;

  /** Whether the text was known. It is from now on, until the rest have filled the room. */
  meet(text: string): boolean {
    if (this.#texts.has(text)) return true;
    if (this.#size > MOST_CHARACTERS) this.clear();
    this.#texts.add(text);
    this.#size += sizeOf(text);
    return false;
  }

  clear(): void {
    this.#texts.clear();
    this.#size = 0;
  }
}
