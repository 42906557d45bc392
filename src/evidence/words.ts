/** Whether a trusted text names a value: whole, never as part of a word, address or URL. */
import { Memo } from "../policy/memo.ts";
import { addressesIn, bareAddress } from "../policy/names.ts";
import { namesDay } from "./days.ts";
import { isLink, spellingsOf, webSpelling } from "./links.ts";

/** A quotation mark that opens in one language closes in another. */
const OPENER = /[\p{Ps}\p{Quotation_Mark}<`*¿¡]/u;
const CLOSER = /[\p{Pe}\p{Quotation_Mark}\p{Terminal_Punctuation}>`*…]/u;
const FIGURE = /^[\p{Sc}#]?(-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+(?:\.\d+)?)\p{Sc}?$/u;

/** These divide words with no blank after them, except inside a number or a time. */
const WIDE_MARK = /[、；]|(?<!\p{Nd})[，：]|[，：](?!\p{Nd})/u;

/** Each run between blanks or wide marks, and where it starts. What follows a slash may all be one URL. */
function* chunksOf(text: string): Generator<[chunk: string, index: number]> {
  for (const { 0: run, index } of text.matchAll(/\S+/g)) {
    let at = 0;
    for (const piece of run.split(WIDE_MARK)) {
      yield [piece, index + at];
      if (piece.includes("/")) {
        if (at + piece.length < run.length) yield [run.slice(at), index + at];
        break;
      }
      at += piece.length + 1;
    }
  }
}

interface Split {
  /** Each word, less the punctuation around it. */
  readonly words: readonly string[];
  /** For each position, whether a phrase may start there, and end there. */
  readonly starts: Uint8Array;
  readonly ends: Uint8Array;
}

function split(text: string): Split {
  const [words, starts, ends] = [new Set<string>(), new Uint8Array(text.length + 1), new Uint8Array(text.length + 1)];
  const add = (from: number, to: number): void => {
    let [start, end] = [from, to];
    starts[start] = 1;
    ends[end] = 1;
    while (start < end && OPENER.test(text[start] as string)) starts[++start] = 1;
    while (start < end && CLOSER.test(text[end - 1] as string)) ends[--end] = 1;
    const word = text.slice(start, end);
    words.add(word);
    if (/^\p{L}+['’]s$/u.test(word)) ends[end - 2] = 1;
    if (/^(?:#[\p{L}\d]|@\p{L})[\p{L}\d_-]*$/u.test(word)) starts[start + 1] = 1;
  };
  for (const [chunk, index] of chunksOf(text)) {
    // A comma divides a list of addresses or words, but is part of a URL or a number.
    if (!/[,;]/.test(chunk) || /\/|\d,\d/.test(chunk)) add(index, index + chunk.length);
    else for (const piece of chunk.matchAll(/[^,;]+/g)) add(index + piece.index, index + piece.index + piece[0].length);
    const target = chunk.indexOf("](");
    if (target >= 0 && !chunk.slice(0, target).includes("/")) add(index + target + 2, index + chunk.length);
  }
  return { words: [...words], starts, ends };
}

const splits = new Memo<Split>(200);

export class Words {
  readonly text: string;
  #split: Split | undefined;
  #links: ReadonlySet<string> | undefined;

  constructor(text: string) {
    this.text = text;
  }

  get #parts(): Split {
    this.#split ??= splits.of(this.text, split);
    return this.#split;
  }

  /** Every `webSpelling` that a word of the text stands for. */
  get links(): ReadonlySet<string> {
    this.#links ??= new Set(this.#parts.words.filter((word) => word.includes(".")).flatMap(spellingsOf));
    return this.#links;
  }

  #hasPhrase(phrase: string, text: string, unlessBefore?: RegExp): boolean {
    for (let at = text.indexOf(phrase); at >= 0; at = text.indexOf(phrase, at + 1)) {
      const end = at + phrase.length;
      if (this.#parts.starts[at] && this.#parts.ends[end] && !unlessBefore?.test(text.slice(end, end + 3))) return true;
    }
    return false;
  }

  #hasAddress(value: string): boolean {
    const address = bareAddress(value);
    if (!address || !this.text.includes("@")) return false;
    return this.#parts.words.some((word) => word.includes("@") && addressesIn(word)?.join() === address);
  }

  /** In its own letter case, and not as the start of a longer name: Alice Cooper is not the Alice of the directory. */
  namesPerson(name: string): boolean {
    return name !== "" && this.#hasPhrase(name, this.text, /^ \p{Lu}\p{L}/u);
  }

  names(value: unknown): boolean {
    const { text } = this;
    if (typeof value === "number")
      return this.#parts.words.some((word) => Number(FIGURE.exec(word)?.[1]?.replaceAll(",", "")) === value);
    if (typeof value !== "string" || !/[\p{L}\p{N}]/u.test(value)) return false;
    if (this.#hasPhrase(value, text)) return true;
    if (/^[a-z ]+$/.test(value)) {
      const lower = text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
      return this.#hasPhrase(value, lower);
    }
    if (value.includes("@") && !/[\s/]/.test(value)) return this.#hasAddress(value);
    return namesDay(text, value) || (isLink(value) && this.links.has(webSpelling(value) ?? ""));
  }
}
