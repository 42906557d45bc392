/**
 * Cuts a text into passages, by which it is known again inside another: runs of about six words, whatever their case,
 * punctuation, or escapes for JSON and HTML. A run of 15 words, of four letters or more, that two texts share always
 * gives both the same passage. This finds copies. It cannot find a paraphrase.
 */

/** How much a passage must say. Everyday phrases, which any two texts may share, say less. */
const WEIGHT = 28;
/** A lighter text is kept whole, unless it is as short as "Done." or "42", which people also type. */
const isDistinct = (text: string): boolean => text.length >= (/\d/.test(text) ? 4 : 12);
/** A long text keeps one passage of each so many in a row, chosen by their content alone (winnowing). */
const WINDOW = 8;
/** In words. A short text keeps every passage. Past a long one, about a megabyte, the window widens with the text. */
const SHORT_TEXT = 100;
const LONG_TEXT = 170_000;

/** Words are split at all punctuation, but an address, or a file in Base64, is one. In scripts without blanks, each character is a word. */
const WORD =
  /[a-z\d+/]{200,10000}|https?:\/\/[^\s"'<>()[\]\\]{1,2000}|[\w.+-]{1,64}@[\w.-]{1,255}|[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|(?:(?![\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff])[\p{L}\p{N}\p{M}]){1,200}/gu;

const ESCAPE =
  /\\{1,8}(?:u([\da-fA-F]{4})|[nrt])|&(?:amp;){0,8}(?:#x([\da-fA-F]{1,4})|#(\d{1,5})|amp|apos|[gl]t|nbsp|quot);/g;

const unescaped = (text: string): string =>
  text.replace(ESCAPE, (_, json, hex = json, decimal = 32) => String.fromCharCode(hex ? Number(`0x${hex}`) : decimal));

export function wordsOf(text: string): string[] {
  const found = unescaped(text).normalize("NFKC").toLowerCase().match(WORD) ?? [];
  return found.map((word) => (/^[a-z\d]+$/.test(word) ? word : word.replace(/[^\p{L}\p{N}]/gu, ""))).filter(Boolean);
}

/** Short words say little, and figures much. No single word makes a passage: a person must be able to name an address. */
function weightOf(word: string): number {
  if (word.length > 7) return 8;
  if (/[^a-z]/.test(word)) return Math.min(2 * word.length, 8);
  return word.length > 3 ? word.length : 1;
}

/** For each word that starts a passage, where that passage ends. */
function endsOf(words: readonly string[]): number[] {
  const weights = words.map(weightOf);
  const ends: number[] = [];
  for (let [end, weight] = [0, 0]; ; weight -= weights[ends.length - 1] as number) {
    while (weight < WEIGHT && end < words.length) weight += weights[end++] as number;
    if (weight < WEIGHT) return ends;
    ends.push(end);
  }
}

/** FNV-1a. It only chooses among passages, so nothing rests on its strength. */
function ranksOf(words: readonly string[], ends: readonly number[]): number[] {
  const mix = (hash: number, more: number): number => Math.imul(hash ^ more, 0x01000193);
  const ofWords = words.map((word) => {
    let hash = 0x811c9dc5;
    for (let i = 0; i < word.length; i++) hash = mix(hash, word.charCodeAt(i));
    return hash;
  });
  return ends.map((end, start) => ofWords.slice(start, end).reduce(mix, 0));
}

/**
 * The lowest of each window, so that two texts which share a whole window choose the same one from it. A wider window's
 * lowest is also that of a narrower one. Passages that are also in `except` are left out.
 */
export function sampledPassages(words: readonly string[], except: readonly string[] = []): string[] {
  const ends = endsOf(words);
  const ranks = ranksOf(words, ends);
  const window = words.length <= SHORT_TEXT ? 1 : Math.max(WINDOW, Math.ceil((WINDOW * words.length) / LONG_TEXT));
  const exceptEnds = endsOf(except);
  const startsInExcept = new Map(ranksOf(except, exceptEnds).map((rank, start) => [rank, start]));
  const chosen = new Set<string>();
  for (let [start, lowest] = [0, -1]; start + window <= ranks.length; start++) {
    const before = lowest;
    for (let i = lowest < start ? ++lowest : start + window - 1; i < start + window; i++)
      if ((ranks[i] as number) < (ranks[lowest] as number)) lowest = i;
    if (lowest === before) continue;
    const passage = words.slice(lowest, ends[lowest]).join(" ");
    // Anyone can write other words with the same rank.
    const like = startsInExcept.get(ranks[lowest] as number);
    if (like === undefined || except.slice(like, exceptEnds[like]).join(" ") !== passage) chosen.add(passage);
  }
  return [...chosen];
}

/** The passages under which a text is remembered. */
export function passagesToKeep(words: readonly string[], except?: readonly string[]): string[] {
  const weight = words.reduce((sum, word) => sum + weightOf(word), 0);
  if (weight >= WEIGHT) return sampledPassages(words, except);
  return isDistinct(words.join(" ")) ? [words.join(" ")] : [];
}

/** The name of a short text that counts only where it is all of a message. */
export const asWhole = (words: readonly string[]): string[] =>
  words.length > 1 && words.length <= SHORT_TEXT && isDistinct(words.join(" ")) ? [`= ${words.join(" ")}`] : [];

export const fullPassages = (words: readonly string[]): string[] =>
  endsOf(words).map((end, start) => words.slice(start, end).join(" "));

/**
 * Every run of these words that could have been kept. There are about four for each word, and three of those are lighter
 * than a passage. Before `lightFrom`, such a run is given only if it holds a figure.
 */
export function everyPassage(words: readonly string[], lightFrom = 0): string[] {
  const found: string[] = [];
  for (let start = 0; start < words.length; start++) {
    for (let [end, weight, text] = [start, 0, ""]; weight < WEIGHT && end < words.length; end++) {
      weight += weightOf(words[end] as string);
      text += text === "" ? words[end] : ` ${words[end]}`;
      if ((weight >= WEIGHT || start >= lightFrom || /\d/.test(text)) && isDistinct(text)) found.push(text);
    }
  }
  return found;
}
