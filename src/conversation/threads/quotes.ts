/** Apps paste earlier replies, calls and results into a prompt, as when they summarise. Such a passage brings its label. */
import { BOTTOM, type Label } from "../../core/label.ts";
import { giveWay } from "../../data/give-way.ts";
import type { Port } from "../../kernel/port.ts";
import { contentOf, type Entry } from "./entry.ts";
import { asWhole, everyPassage, passagesToKeep, sampledPassages, wordsOf } from "./passages.ts";
import type { Rows } from "./rows.ts";

/** So many words at the end of a request's new texts are searched for every passage. The rest are sampled. */
const THOROUGH = 100_000;
/** And so many also for a whole reply of a few words, which a long document could well hold by chance. */
const NEAR_END = 2000;
/** Of the system text, and of the latest user text. */
const MOST_OWN_CHARACTERS = 200_000;

export class Quotes {
  /** Whose text, in this conversation, has held a passage of ours. It is then not all their own. */
  readonly quoting: Set<Entry["role"]>;
  readonly #rows: Rows;
  readonly #ofPieces = new Set<string>();
  /** The entries that may be the person's or the operator's own words. */
  #history: readonly Entry[];
  #own: { readonly words: ReadonlySet<string>; readonly text: string } | undefined;

  constructor(rows: Rows, history: readonly Entry[], quoting: readonly Entry["role"][] = []) {
    this.quoting = new Set(quoting);
    this.#rows = rows;
    this.#history = history;
  }

  /** A reply that repeats its prompt must not taint each later chat that has the same prompt. */
  #isInPrompt(passage: string): boolean {
    if (!this.#own) {
      const textsBy = (author: Entry["role"]): string[] =>
        this.#history.flatMap(({ role, part }) =>
          role === author && !this.quoting.has(role) && part.kind === "text" ? [part.text] : [],
        );
      const texts = [textsBy("system"), textsBy("user").slice(-20)].map((each) => each.join("\n"));
      const words = texts.flatMap((text) => wordsOf(text.slice(-MOST_OWN_CHARACTERS)));
      this.#own = { words: new Set(words), text: ` ${words.join(" ")} ` };
    }
    const { words, text } = this.#own;
    return passage.split(" ").every((word) => words.has(word)) && text.includes(` ${passage} `);
  }

  /** Counts a text that quotes nothing as the operator's own, though it stands in no message. */
  addOwn(text: string): void {
    [this.#history, this.#own] = [[{ role: "system", part: { kind: "text", text } }, ...this.#history], undefined];
  }

  /** Commits the passages so far. `unchecked` entries may quote them, so only the others, and `prompts`, are own words. */
  async commitBefore(port: Port, unchecked: ReadonlySet<Entry>): Promise<void> {
    const whole = this.#history;
    // A system text that tells the time is new in each request, but most of it was a prompt before.
    const prompts = this.quoting.size > 0 ? [] : await port.prompts();
    const earlier = prompts.reverse().map((text): Entry => ({ role: "system", part: { kind: "text", text } }));
    [this.#history, this.#own] = [[...earlier, ...whole.filter((entry) => !unchecked.has(entry))], undefined];
    await this.#rows.commit(port);
    [this.#history, this.#own] = [whole, undefined];
  }

  /** Remembers a text's passages with its label. Those that are also in `except` are left out. */
  keep(text: string, label: Label, except = ""): void {
    const passages = () => passagesToKeep(wordsOf(text), wordsOf(except)).filter((each) => !this.#isInPrompt(each));
    if (label !== BOTTOM) this.#rows.raise("passages", passages, label);
  }

  /** For a call's argument, which may be all of a sub-agent's prompt. One without a blank is a name, which people type. */
  keepAsPrompt(text: string, label: Label): void {
    if (label === BOTTOM || !/\s|\P{ASCII}/u.test(text)) return;
    const words = wordsOf(text);
    this.#rows.raise("passages", () => asWhole(words).filter(() => !this.#isInPrompt(words.join(" "))), label);
  }

  /** A piece of a text is never remembered whole: a light one may be an everyday phrase. Gives whether any of it is new. */
  keepPiece(text: string, label: Label): boolean {
    const fresh = sampledPassages(wordsOf(text)).filter((each) => !this.#ofPieces.has(each) && !this.#isInPrompt(each));
    for (const passage of fresh) this.#ofPieces.add(passage);
    if (fresh.length > 0) this.#rows.raise("passages", () => fresh, label);
    return fresh.length > 0;
  }

  async labelOf(text: string, search: typeof everyPassage): Promise<Label> {
    return (await this.labelsOf([{ role: "assistant", part: { kind: "text", text } }], search))[0] as Label;
  }

  /** For each entry, the join of the labels of the passages in it. */
  async labelsOf(entries: readonly Entry[], search = everyPassage): Promise<Label[]> {
    if (entries.length === 0 || !(await this.#rows.hasPassages())) return entries.map(() => BOTTOM);
    const passages: string[][] = [];
    let room = THOROUGH;
    for (const { part } of entries.toReversed()) {
      await giveWay();
      const words = wordsOf(contentOf(part));
      const last = words.slice(Math.max(0, words.length - room));
      const lightFrom = THOROUGH - room + last.length - NEAR_END;
      room -= last.length;
      const sampled = last.length < words.length ? sampledPassages(words) : [];
      passages.push([...search(last, lightFrom), ...sampled, ...asWhole(words)]);
    }
    const labels = (await this.#rows.labels("passages", passages.reverse())).map((label) => label ?? BOTTOM);
    for (const [i, { role }] of entries.entries()) if (labels[i] !== BOTTOM) this.quoting.add(role);
    return labels;
  }
}
