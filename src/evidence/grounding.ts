/** The figures, names and quotations of a text. That they occur in another proves occurrence, not truth. */
import type { Grounding } from "../policy/types.ts";

const tidy = (text: string): string => text.normalize("NFKC").replace(/\s+/g, " ");

/** `1,200.50` and `1200.5` are one figure. */
function figuresIn(text: string): string[] {
  return (text.match(/\p{Nd}+(?:[.,]\p{Nd}+)*/gu) ?? []).map((figure) => {
    const plain = /^\d{1,3}(,\d{3})+(\.\d+)?$/.test(figure) ? figure.replaceAll(",", "") : figure;
    return /^\d{1,15}(\.\d{1,15})?$/.test(plain) ? String(Number(plain)) : plain;
  });
}

const wordsIn = (text: string): string[] => text.match(/[\p{L}\p{M}]+/gu) ?? [];

/** Capitalised words, but for those that open a sentence. */
const namesIn = (text: string): string[] =>
  text.split(/[.!?:\n]/).flatMap((sentence) =>
    wordsIn(sentence)
      .slice(1)
      .filter((word) => /^\p{Lu}./u.test(word)),
  );

/**
 * A mark that opens in English or French closes only a German quotation, so that a stray one cannot hide the next.
 * A closing single mark before a letter is an apostrophe. Straight single marks cannot be told from those at all.
 */
const QUOTE = /"[^"]+"|“[^“”]+”|„[^“„”]+[“”]|«[^«»]+»|»(?! )[^«»]+(?<! )«|[「『][^「『」』]+[」』]|‘[^‘]+?’(?!\p{L})/gu;

const quotesIn = (text: string): string[] =>
  (text.match(QUOTE) ?? []).map((quote) => quote.slice(1, -1).trim().replace(/[.,]$/, ""));

const straight = (text: string): string => text.replace(/[‘’]/g, "'");

/** Whether all of the claim's figures, names or quotations occur in the texts. */
export function occursIn(texts: readonly string[], kind: Grounding["check"][number], claim: string): boolean {
  const inputs = texts.map(tidy).join("\n");
  if (kind === "quotes") {
    const source = straight(inputs);
    return [...new Set(quotesIn(tidy(claim)))].every((quote) => source.includes(straight(quote)));
  }
  const known = new Set(kind === "figures" ? figuresIn(inputs) : wordsIn(inputs.toLowerCase()));
  const claimed =
    kind === "figures" ? figuresIn(tidy(claim)) : namesIn(claim.normalize("NFKC")).map((name) => name.toLowerCase());
  return claimed.every((each) => known.has(each));
}
