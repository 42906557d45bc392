/** A plan's regular expression. `re2js` does the matching, since the engine's own cannot be stopped once it backtracks. */
import { type Matcher, RE2JS, RE2JSException } from "re2js";
import { CONTAINER, type Meter, SLOT } from "../limits.ts";

const MAX_SOURCE_LENGTH = 5000;
/** The most characters that it may have with every counted repeat written out. */
const MAX_WRITTEN_OUT = 250_000;
/** `re2js` makes at most this many copies of anything, however the repeats are nested. */
const MAX_COPIES = 1000;
/** Steps to start one search. */
const SEARCH_COST = 40;

function compile(expression: RegExp): RE2JS {
  const { source, flags } = expression;
  if (/[vd]/.test(flags)) throw new SyntaxError("The flags v and d are not supported. Use u, or no flag.");
  const counts = [...source.matchAll(/(\d+),?\}/g)].map(([, count]) => Math.max(Number(count), 1));
  const copies = counts.reduce((product, count) => product * count, 1);
  const tooLarge = new SyntaxError("The regular expression is too large. Use smaller counts, or several expressions.");
  if (source.length > MAX_SOURCE_LENGTH || source.length * Math.min(copies, MAX_COPIES) > MAX_WRITTEN_OUT)
    throw tooLarge;
  try {
    return RE2JS.compile(RE2JS.translateRegExp(expression), RE2JS.LOOKBEHINDS);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    if (/repeat count|too large|too deeply/.test(error.message)) throw tooLarge;
    if (!/\(\?[=!]|\\[1-9k]/.test(source)) throw new SyntaxError(`${error.message}. Write a simpler expression.`);
    const cure = "Capture that text in a group and put it back, or use `toLocaleString` to format a number.";
    throw new SyntaxError(`A regular expression can have no lookahead or back-reference here. ${cure}`);
  }
}

/** Text that counts each reading of it. One search takes linear time, but each of many can read on to the end. */
class CountedText extends String {
  readonly #text: string;
  readonly #count: (characters: number) => void;

  constructor(text: string, count: (characters: number) => void) {
    super(text);
    this.#text = text;
    this.#count = count;
  }

  override charCodeAt(index: number): number {
    this.#count(1);
    return this.#text.charCodeAt(index);
  }

  override indexOf(part: string, from = 0): number {
    const found = this.#text.indexOf(part, from);
    this.#count(((found < 0 ? this.#text.length : found) - from) >> 4);
    return found;
  }
}

function matchOf(meter: Meter, matcher: Matcher): RegExpExecArray {
  const size = matcher.groupCount() + 1;
  meter.allocate(CONTAINER + SLOT * size);
  const parts = Array.from({ length: size }, (_, group) => matcher.group(group) ?? undefined);
  const named = Object.entries(matcher.pattern().namedGroups()).map(([name, group]) => [name, parts[group]]);
  const groups = named.length > 0 ? Object.setPrototypeOf(Object.fromEntries(named), null) : undefined;
  return Object.assign(parts, { index: matcher.start(), groups }) as RegExpExecArray;
}

/** As a `RegExp` it only holds the source, the flags and `lastIndex`. Never give one to the engine's own functions. */
export class Pattern extends RegExp {
  readonly #compiled: RE2JS;
  /** It has the flag `g` or `y`, and so a `lastIndex`. Any other pattern never changes, and can be shared. */
  readonly hasPosition = this.global || this.sticky;

  /** With another pattern as its source, only the flags `g` and `y` may differ. */
  constructor(source: string | Pattern, flags?: string) {
    super(source, flags);
    this.#compiled = source instanceof Pattern ? source.#compiled : compile(this);
  }

  get size(): number {
    return this.#compiled.programSize();
  }

  /** The same pattern, for searches that must not move this one's `lastIndex`. */
  fresh(): Pattern {
    return this.hasPosition ? new Pattern(this) : this;
  }

  /** The first match from a position on, or all of them. It leaves `lastIndex` alone. */
  matches(meter: Meter, text: string, from: number, all: boolean): RegExpExecArray[] {
    const stepsEach = 1 + (this.size >> 3);
    const counted = new CountedText(text, (characters) => meter.work(characters * stepsEach));
    const matcher = this.#compiled.matcher(counted as unknown as string);
    const found: RegExpExecArray[] = [];
    for (let at = from; at <= text.length && (all || found.length === 0); ) {
      meter.work(SEARCH_COST);
      if (!matcher.find(at) || (this.sticky && matcher.start() !== at)) break;
      found.push(matchOf(meter, matcher));
      const end = matcher.end();
      at = end > matcher.start() ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
    }
    return found;
  }
}
