/**
 * Makes Markdown unable to load, or link to, anything that was not allowed. A renderer's parser is not ours, and the
 * text arrives in pieces, so nothing here rests on parsing it. Each word is held until it is whole; then a link that may
 * not stay is defanged, and any syntax that could hide a destination is broken by a space, which does code no harm.
 */

import { MayflowError } from "../core/errors.ts";
import { Fences } from "./fences.ts";
import { linksIn, rendered } from "./links.ts";

export interface Judge {
  /** Whether all the text so far is public, so that even an image could carry nothing out. */
  isPublic(): boolean;
  allows(link: string): Promise<boolean>;
}

const MOST_AT_ONCE = 4_000_000;

/** Markdown's own blanks. Another, such as a no-break space, does not end a destination. */
const BLANKS = /([ \t\r\n]+)/;
const MAY_LINK = /\.[^.]|[:&]/;
/** An inline link whose whole destination is in this word, and has a host that every parser reads alike. */
const INLINE = /\]\((https?:\/\/[a-z\d.-]+(?::\d+)?(?:[/?#][^()\\]*)?\))?/gi;
/** What ends a definition's label. In `list[1:]:` it ends an index. */
const DEFINITION = /\]:(?<!\w\[[^[\]\\]*\]:)/g;
/** A tag that may have attributes, or that runs its content. */
const TAG = /<(?=[a-z])(?:(?=script|style)|(?![\w.+@-]+>))/gi;
/** Scripts that are written without blanks are cut after their own punctuation, where no link has begun. */
const clauseOf = (text: string): string => /^[^!-/:-@[-`{-~]*(?=\P{ASCII})\p{P}/u.exec(text)?.[0] ?? "";

const unescaped = (text: string): string =>
  text.replace(/%(?:25)*([2-7][\da-f])/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

/** Links inside a link: where its host might forward the request, or where a linker might start anew. */
const innerLinks = (word: string): string[] =>
  linksIn(
    unescaped(word)
      .replace(/[?#]/g, "/ ")
      .replace(/[!$%&*+=\\^~_][.-]*|(?=\P{ASCII})[\p{P}\p{Z}]|(?=https?:)/giu, " "),
  );

/** A bare name of two parts, such as `user.name`, has no room for data. */
const hasRoom = (link: string): boolean => /[/?#]|\..*\./.test(link);

function linksOf(word: string): string[] {
  const direct = linksIn(word);
  const inner = [...new Set([word, rendered(word)])]
    .flatMap(innerLinks)
    .filter((each) => !direct.some((link) => link.startsWith(each)));
  return [...new Set([...direct, ...inner])].filter(hasRoom);
}

/** Linkers disagree on where a host ends if it holds odd punctuation, as `a.example'.b.example` does. */
function hasUnclearHost(word: string): boolean {
  const hosts = rendered(word).match(/(?<=\/\/|www\.)[^/?#]+/gi) ?? [];
  return hosts.some((host) => /[\p{L}\p{N}]/u.test(host.replace(/^[\w.:-]*/, "").replace(/^\]\(https?:$/, "")));
}

function defanged(word: string, links: readonly string[]): string {
  const literal = word.replace(/&(?=#|\w+;)/g, "& ");
  // A bare name may as well be code, such as `this.user.id`.
  if (!links.some((link) => /[/?#]|^www\./i.test(link))) return literal.replace(/\\?\.(?=[^.])/g, " .");
  return literal.replace(/:(?=[/\\])|\.(?=[^.)])/g, "[$&]");
}

export class Inert {
  readonly #fences = new Fences();
  #held = "";
  /** `![` has occurred in this paragraph, so a link may be an image. */
  #image = false;
  #newlines = 0;
  /** The last word given out, if no blank has followed it. */
  #last = "";
  #paused = false;

  /** Gives as much as is safe to show so far. */
  async push(text: string, judge: Judge): Promise<string> {
    if (this.#held.length + text.length > MOST_AT_ONCE) {
      const cure = "Stream it, or pass rendered: false if nothing will follow its links.";
      throw new MayflowError("limit", `An answer has at most 4,000,000 characters in one piece or word. ${cure}`);
    }
    const pieces = text.split(BLANKS);
    const tail = pieces.pop() as string;
    let shown = "";
    for (const [i, piece] of pieces.entries()) {
      if (i % 2 === 1) shown += this.#blank(piece);
      else {
        const word = this.#held + piece;
        this.#held = "";
        shown += await this.#word(word, judge);
      }
    }
    this.#held += tail;
    const clause = /(?=\P{ASCII})\p{P}/u.test(tail) ? clauseOf(this.#held) : "";
    if (clause === "") return shown;
    this.#held = this.#held.slice(clause.length);
    return shown + (await this.#word(clause, judge));
  }

  /** Gives the rest. More text may follow, and a reader may show it joined to this. */
  async end(judge: Judge): Promise<string> {
    const word = this.#held;
    this.#held = "";
    const shown = await this.#word(word, judge);
    this.#fences.pause();
    this.#paused = true;
    return shown;
  }

  #blank(text: string): string {
    this.#fences.blank(text);
    this.#newlines += text.split("\n").length - 1;
    if (this.#newlines > 1) this.#image = false;
    this.#last = "";
    return text;
  }

  /** Whether this word, joined to the last one of the text before, would make what neither was checked for. */
  #continues(word: string): boolean {
    if (!this.#paused || this.#last === "") return false;
    return /[<\]&\\]|!\[$/.test(this.#last + word[0]) || linksOf(this.#last + word).length > 0;
  }

  async #word(word: string, judge: Judge): Promise<string> {
    if (word === "") return "";
    const gap = this.#continues(word) ? " " : "";
    this.#paused = false;
    this.#newlines = 0;
    this.#fences.word(word);
    const isCode = this.#fences.inside;
    // A command that a person copies can carry data out too, so an address is checked even in code.
    const links = (isCode ? word.includes("://") : MAY_LINK.test(word)) ? linksOf(word) : [];
    let live = links.length === 0 || judge.isPublic() || !hasUnclearHost(word);
    for (const link of links) live &&= await judge.allows(link);
    let shown = live ? word : defanged(word, links);
    if (!isCode) {
      this.#image ||= shown.includes("![");
      // Even an allowed host may forward a request, and an image makes one without a click.
      const keeps = judge.isPublic() || !this.#image;
      shown = shown
        .replace(INLINE, (whole, destination) =>
          destination && keeps && links.length > 0 ? whole : `] ${whole.slice(1)}`,
        )
        .replace(DEFINITION, "] :")
        .replace(TAG, "< ");
    }
    this.#last = shown;
    return gap + shown;
  }
}
