/** Searching, splitting and replacing text. A search counts only the text that it passes over, so a walk stays linear. */
import { CONTAINER, SLOT } from "../limits.ts";
import { number, paid, text } from "../vm/convert.ts";
import { rewrite } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN } from "../vm/taint.ts";
import { UNDEFINED, type Value, Wrapped } from "../vm/values.ts";
import { family, type Native, type Natives } from "./native.ts";
import { Pattern } from "./pattern.ts";

const asPattern = ({ raw }: Value): Pattern | undefined =>
  raw instanceof Wrapped && raw.inner instanceof Pattern ? raw.inner : undefined;

/** A pattern of its own for one search. Text is compiled, as `match` does with it. */
export function patternOf(m: Machine, value: Value, flags?: string): Pattern {
  const given = asPattern(value);
  if (given && flags === undefined) return given.fresh();
  const source = given?.source ?? (value.raw === undefined ? "" : text(m, value));
  // A Unicode property takes the engine far longer to compile than any other atom.
  m.work(100 * source.length + 20_000 * (source.split(/\\p/i).length - 1));
  const pattern = new Pattern(source, flags);
  m.allocate(SLOT * pattern.size);
  return pattern;
}

/** Text that is searched for. A search that keeps almost matching costs the product of the two lengths. */
function needle(m: Machine, value: Value, haystack: string): string {
  const sought = text(m, value);
  m.work((haystack.length >> 4) * (1 + (sought.length >> 7)));
  return sought;
}

function exec(m: Machine, self: Value, subject: string): RegExpExecArray | null {
  const pattern = asPattern(self) as Pattern;
  const [match = null] = pattern.matches(m, subject, pattern.lastIndex, false);
  // `lastIndex` tells how the last search went, so a pattern that has one is changed by searching.
  if (pattern.hasPosition) {
    rewrite(m, self, m.seen);
    pattern.lastIndex = match ? match.index + match[0].length : 0;
  }
  return match;
}

export const PATTERN_METHODS: Natives = family("test exec", (name) => (m, [subject = UNDEFINED], self) => {
  const match = exec(m, self, typeof subject.raw === "string" ? paid(m, subject) : text(m, subject));
  return name === "test" ? match !== null : match;
});

/** What `match` or `replace` finds. Under `g` they rewind the pattern, and under `y` alone they go on from where it is. */
function sweep(m: Machine, sought: Value, pattern: Pattern, subject: string): RegExpExecArray[] {
  if (pattern.sticky && !pattern.global) return [exec(m, sought, subject)].filter((match) => match !== null);
  if (pattern.lastIndex !== 0) {
    rewrite(m, sought, CLEAN);
    pattern.lastIndex = 0;
  }
  return pattern.matches(m, subject, 0, pattern.global);
}

/** What `replace` would replace, or with `all`, `replaceAll`. */
function replaced(m: Machine, [given = UNDEFINED, sought = UNDEFINED, all]: readonly Value[]): RegExpExecArray[] {
  const subject = text(m, given);
  const pattern = asPattern(sought);
  if (pattern && all?.raw && !pattern.global) throw new TypeError("replaceAll must be called with a global RegExp");
  if (pattern) return sweep(m, sought, pattern, subject);
  const found: RegExpExecArray[] = [];
  subject[all?.raw ? "replaceAll" : "replace"](needle(m, sought, subject), (part, index) => {
    m.allocate(CONTAINER);
    found.push(Object.assign([part], { index }) as RegExpExecArray);
    return "";
  });
  return found;
}

const replace: Native = (m, args) => {
  const [subject, by] = [text(m, args[0] as Value), text(m, args[3] as Value)];
  const found = replaced(m, args);
  const covered = found.reduce((length, [whole]) => length + whole.length, 0);
  // Each `$` may stand for a whole match, and some for all the text on one side of it.
  const copied = /\$[`']/.test(by) ? subject.length * found.length : covered;
  const dollars = occurrences(by, "$");
  m.work(found.length * (1 + 2 * dollars));
  m.fits(subject.length - covered + by.length * found.length + dollars * copied);
  // The engine's `replace` fills in `$1` and the like for any object with an `exec`. This one only hands it the matches.
  const rest = found.values();
  const matcher = { flags: "g", global: true, exec: () => rest.next().value ?? null };
  return Reflect.apply(RegExp.prototype[Symbol.replace], matcher, [subject, by]);
};

/** Both take `(subject, sought, all)`, and `$replace` then the replacement. */
export const SEARCH_FUNCTIONS: Natives = { $replace: replace, $matches: replaced };

function searching(name: string): Native {
  return (m, [given = UNDEFINED, position], self) => {
    const [subject, sought, from] = [paid(m, self), text(m, given), position && number(m, position)];
    m.work((subject.length >> 4) * (name === "lastIndexOf" ? sought.length : sought.length >> 7));
    if (name === "lastIndexOf") return subject.lastIndexOf(sought, from);
    const found = subject.indexOf(sought, from);
    m.work(Math.max(0, (found < 0 ? subject.length : found) - Math.max(0, from || 0)) >> 3);
    return name === "includes" ? found >= 0 : found;
  };
}

export function occurrences(subject: string, part: string): number {
  let count = 0;
  for (let at = subject.indexOf(part); at >= 0; at = subject.indexOf(part, at + part.length)) count++;
  return count;
}

/** The text between the matches, with each match's groups. An empty match splits only between characters. */
function splitAt(m: Machine, pattern: Pattern, subject: string): string[] {
  const found = new Pattern(pattern, pattern.flags.replace("y", "")).matches(m, subject, 0, true);
  if (subject === "" && found.length > 0) return [];
  const pieces: string[] = [];
  let from = 0;
  for (const match of found) {
    if (match[0] === "" && (match.index === from || match.index === subject.length)) continue;
    pieces.push(subject.slice(from, match.index), ...match.slice(1));
    from = match.index + match[0].length;
  }
  return [...pieces, subject.slice(from)];
}

export const SEARCH_METHODS: Natives = {
  ...family("includes indexOf lastIndexOf", searching),
  search: (m, [sought = UNDEFINED], self) => patternOf(m, sought).matches(m, paid(m, self), 0, false)[0]?.index ?? -1,
  match: (m, [sought = UNDEFINED], self) => {
    const pattern = asPattern(sought) ?? patternOf(m, sought);
    const found = sweep(m, sought, pattern, paid(m, self));
    return found.length === 0 ? null : pattern.global ? found.map(([whole]) => whole) : found[0];
  },
  matchAll: (m, [sought = UNDEFINED], self) => {
    const pattern = asPattern(sought) ?? patternOf(m, sought, "g");
    if (!pattern.global) throw new TypeError("matchAll must be called with a global RegExp");
    return pattern.matches(m, paid(m, self), pattern.lastIndex, true);
  },
  split: (m, [separator = UNDEFINED, limit = UNDEFINED], self) => {
    const subject = text(m, self);
    const most = limit.raw === undefined ? undefined : number(m, limit) >>> 0;
    const pattern = asPattern(separator);
    if (pattern) return splitAt(m, pattern, subject).slice(0, most);
    if (separator.raw === undefined) return [subject].slice(0, most);
    const by = needle(m, separator, subject);
    // Each piece is a string of its own.
    m.expect(SLOT * (by ? occurrences(subject, by) : subject.length));
    return subject.split(by, most);
  },
};
