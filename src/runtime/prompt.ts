/** The trusted words of a conversation, and whether they name a value: whole, never as part of a word, address or URL. */
import { addressesIn, urlOf } from "../policy/names.ts";
import type { Context } from "./contexts.ts";
import type { Engine } from "./engine.ts";
import type { Transaction } from "./journal.ts";

export interface PromptRow {
  /** How many tasks have brought a prompt. */
  readonly count: number;
  /** The prompts, the latest first. */
  readonly sealed: string;
}

/** Older prompts stop vouching once this many characters have come since. */
const KEPT = 64 * 1024;
const OPENERS = "([{<'\"`‘“«*";
const CLOSERS = ")]}>'\"`’”».,;:!?*…";

export const promptKey = (scope: string): string => `prompt/${scope}`;

export async function addPrompt({ keys }: Engine, tx: Transaction, { scope }: Context, text: string): Promise<void> {
  const row = await tx.read<PromptRow>(promptKey(scope));
  let room = KEPT - text.length;
  const earlier = (row ? keys.unseal<string[]>(row.sealed) : []).filter((each) => {
    room -= each.length + 1;
    return room >= 0 && each !== text;
  });
  tx.write(promptKey(scope), {
    count: (row?.count ?? 0) + 1,
    sealed: keys.seal([text, ...earlier.slice(0, 50)]),
  } satisfies PromptRow);
}

/** The latest first. A fork has its ancestors'. */
export async function loadPrompts({ keys }: Engine, tx: Transaction, { scopes }: Context): Promise<Prompt[]> {
  const rows = await tx.readAll<PromptRow>(scopes.toReversed().map(promptKey));
  return rows.flatMap((row) => (row ? keys.unseal<string[]>(row.sealed) : [])).map((text) => new Prompt(text));
}

const isWebAddress = (text: string): boolean => /^(https?:\/\/|www\.)/i.test(text);

/** Without a scheme, the person has left it open. */
function sameUrl(named: string, value: string): boolean {
  const [a, b] = [urlOf(named), urlOf(value)];
  if (!a || !b || a.username || a.password) return false;
  if (!named.includes("://") && b.protocol === "http:") a.protocol = "http:";
  return a.href === b.href;
}

export class Prompt {
  readonly text: string;
  #words: { words: Set<string>; starts: Set<number>; ends: Set<number> } | undefined;

  constructor(text: string) {
    this.text = text;
  }

  /** Each word less the punctuation around it, and where a phrase may start and end. */
  #split(): { words: Set<string>; starts: Set<number>; ends: Set<number> } {
    if (this.#words) return this.#words;
    const { text } = this;
    const [words, starts, ends] = [new Set<string>(), new Set<number>(), new Set<number>()];
    const add = (from: number, to: number): void => {
      let [start, end] = [from, to];
      starts.add(start);
      ends.add(end);
      while (start < end && OPENERS.includes(text[start] as string)) starts.add(++start);
      while (start < end && CLOSERS.includes(text[end - 1] as string)) ends.add(--end);
      const word = text.slice(start, end);
      words.add(word);
      if (/^\p{L}+['’]s$/u.test(word)) ends.add(end - 2);
      if (/^[#@]\p{L}[\p{L}\d_-]*$/u.test(word)) starts.add(start + 1);
    };
    for (const { 0: chunk, index } of text.matchAll(/\S+/g)) {
      // A comma divides a list of addresses or words, but is part of a URL or a number.
      const whole = chunk.includes("/") || /\d,\d/.test(chunk);
      for (const piece of chunk.matchAll(whole ? /.+/g : /[^,;]+/g))
        add(index + piece.index, index + piece.index + piece[0].length);
      const target = chunk.indexOf("](");
      if (target >= 0 && !chunk.slice(0, target).includes("/")) add(index + target + 2, index + chunk.length);
    }
    this.#words = { words, starts, ends };
    return this.#words;
  }

  #hasPhrase(phrase: string, text: string): boolean {
    const { starts, ends } = this.#split();
    for (let at = text.indexOf(phrase); at >= 0; at = text.indexOf(phrase, at + 1)) {
      if (starts.has(at) && ends.has(at + phrase.length)) return true;
    }
    return false;
  }

  /** `address` is in canonical form. */
  namesAddress(address: string): boolean {
    return [...this.#split().words].some((word) => word.includes("@") && addressesIn(word)?.join() === address);
  }

  names(value: unknown): boolean {
    const { words } = this.#split();
    if (typeof value === "number") {
      const figure = /^[$€£]?(-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+(?:\.\d+)?)[$€£]?$/;
      return [...words].some((word) => Number(figure.exec(word)?.[1]?.replaceAll(",", "")) === value);
    }
    if (typeof value !== "string" || !/[\p{L}\p{N}]/u.test(value)) return false;
    if (this.#hasPhrase(value, this.text)) return true;
    if (/^[a-z ]+$/.test(value))
      return this.#hasPhrase(
        value,
        this.text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
      );
    return (
      isWebAddress(value) &&
      [...words].some((word) => word.includes(".") && !word.includes("@") && sameUrl(word, value))
    );
  }
}
