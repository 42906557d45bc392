/** The methods of text, numbers, dates and regular expressions. Each bounds its result before the engine makes it. */
import { CONTAINER, SLOT } from "../limits.ts";
import { number, paid, plain, text, wrap } from "../vm/convert.ts";
import { rewrite } from "../vm/heap.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN } from "../vm/taint.ts";
import { type Native, UNDEFINED, type Value, Wrapped } from "../vm/values.ts";
import { CHANGES } from "./kinds.ts";
import { argument, engine, family, LOCALE_COST, type Natives, primitives } from "./native.ts";
import { Pattern } from "./pattern.ts";

const asPattern = ({ raw }: Value): Pattern | undefined =>
  raw instanceof Wrapped && raw.inner instanceof Pattern ? raw.inner : undefined;

/** A pattern of its own for one search. Text is compiled, as `match` does with it. */
export function patternOf(m: Machine, value: Value, flags?: string): Pattern {
  const given = asPattern(value);
  if (given && flags === undefined) return given.fresh();
  const source = given?.source ?? (value.raw === undefined ? "" : text(m, value));
  // A Unicode property takes the engine far longer to compile than any other atom.
  m.work(100 * source.length);
  m.work(20_000 * (source.split(/\\p/i).length - 1));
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
  const pattern = inner(m, self) as Pattern;
  const [match = null] = pattern.matches(m, subject, pattern.lastIndex, false);
  // `lastIndex` tells how the last search went, so a pattern that has one is changed by searching.
  if (pattern.hasPosition) {
    rewrite(m, self, m.seen);
    pattern.lastIndex = match ? match.index + match[0].length : 0;
  }
  return match;
}

/** What `match` or `replace` finds. Under `g` they rewind the pattern, and under `y` alone they go on from where it is. */
function sweep(m: Machine, sought: Value, pattern: Pattern, subject: string): RegExpExecArray[] {
  if (pattern.sticky && !pattern.global) return [exec(m, sought, subject)].filter((match) => match !== null);
  if (pattern.lastIndex !== 0) {
    rewrite(m, sought, CLEAN);
    pattern.lastIndex = 0;
  }
  return pattern.matches(m, subject, 0, pattern.global);
}

/** What `replace` or `replaceAll` would replace. */
function matches(m: Machine, subject: string, sought: Value, all: boolean): RegExpExecArray[] {
  const pattern = asPattern(sought);
  if (pattern) {
    if (all && !pattern.global) throw new TypeError("replaceAll must be called with a global RegExp");
    return sweep(m, sought, pattern, subject);
  }
  const part = needle(m, sought, subject);
  const found: RegExpExecArray[] = [];
  for (let index = subject.indexOf(part); index >= 0 && (all || found.length === 0); ) {
    m.allocate(CONTAINER);
    found.push(Object.assign([part], { index }) as RegExpExecArray);
    const from = index + Math.max(part.length, 1);
    index = from > subject.length ? -1 : subject.indexOf(part, from);
  }
  return found;
}

/** What one `$` sequence of a replacement stands for. */
function substitute(token: string, match: RegExpExecArray, subject: string): string {
  const name = token.slice(1);
  if (name === "$") return "$";
  if (name === "&") return match[0];
  if (name === "`") return subject.slice(0, match.index);
  if (name === "'") return subject.slice(match.index + match[0].length);
  if (name.startsWith("<")) {
    const group = name.slice(1, -1);
    return match.groups ? (Object.hasOwn(match.groups, group) && match.groups[group]) || "" : token;
  }
  const digits = Number(name) < match.length ? name : name.slice(0, 1);
  const known = Number(digits) > 0 && Number(digits) < match.length;
  return known ? (match[Number(digits)] ?? "") + name.slice(digits.length) : token;
}

/** `(subject, sought, all, replacement)` */
const replace: Native = (m, args) => {
  const subject = text(m, argument(args, 0));
  const by = text(m, argument(args, 3));
  const pieces = by.includes("$") ? by.split(/(\$(?:[$&`']|\d\d?|<[^>$]{1,64}>))/) : [by];
  let result = "";
  let from = 0;
  for (const match of matches(m, subject, argument(args, 1), argument(args, 2).raw === true)) {
    m.work(pieces.length);
    m.allocate(SLOT * pieces.length);
    result += subject.slice(from, match.index);
    for (let index = 0; index < pieces.length; index++) {
      const piece = pieces[index] as string;
      result += index % 2 ? substitute(piece, match, subject) : piece;
      m.fits(result.length);
    }
    from = match.index + match[0].length;
  }
  return wrap(m, result + subject.slice(from));
};

export const TEXT_FUNCTIONS: Natives = {
  $replace: replace,
  $matches: (m, args) =>
    wrap(m, matches(m, text(m, argument(args, 0)), argument(args, 1), argument(args, 2).raw === true)),
};

function padding(name: string): Native {
  return (m, args, self) => {
    const subject = text(m, self);
    const size = number(m, argument(args, 0));
    m.fits(name === "repeat" ? subject.length * size : size);
    return wrap(m, engine(subject, name, primitives(m, args)));
  };
}

/** Counts only the text that the search passes over, so that walking through a long text stays linear. */
function searching(name: string): Native {
  return (m, args, self) => {
    const subject = paid(m, self);
    const sought = text(m, argument(args, 0));
    const from = args[1] && number(m, args[1]);
    if (name === "lastIndexOf") {
      m.work((subject.length >> 4) * sought.length);
      return wrap(m, subject.lastIndexOf(sought, from));
    }
    m.work((subject.length >> 4) * (sought.length >> 7));
    const found = subject.indexOf(sought, from);
    m.work(Math.max(0, (found < 0 ? subject.length : found) - Math.max(0, from || 0)) >> 3);
    return wrap(m, name === "includes" ? found >= 0 : found);
  };
}

const match: Native = (m, args, self) => {
  const subject = text(m, self);
  const sought = argument(args, 0);
  const pattern = asPattern(sought) ?? patternOf(m, sought);
  const found = sweep(m, sought, pattern, subject);
  return wrap(m, found.length === 0 ? null : pattern.global ? found.map(([whole]) => whole) : found[0]);
};

const matchAll: Native = (m, args, self) => {
  const subject = text(m, self);
  const sought = argument(args, 0);
  const pattern = asPattern(sought) ?? patternOf(m, sought, "g");
  if (!pattern.global) throw new TypeError("matchAll must be called with a global RegExp");
  return wrap(m, pattern.matches(m, subject, pattern.lastIndex, true));
};

const search: Native = (m, args, self) =>
  wrap(m, patternOf(m, argument(args, 0)).matches(m, text(m, self), 0, false)[0]?.index ?? -1);

export function occurrences(subject: string, part: string): number {
  let count = 0;
  for (let at = subject.indexOf(part); at >= 0; at = subject.indexOf(part, at + part.length)) count++;
  return count;
}

/** The text between the matches, with each match's groups. An empty match splits only between characters. */
function splitAt(found: readonly RegExpExecArray[], subject: string): string[] {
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

const split: Native = (m, [separator = UNDEFINED, limit = UNDEFINED], self) => {
  const subject = text(m, self);
  const most = limit.raw === undefined ? undefined : number(m, limit) >>> 0;
  const pattern = asPattern(separator);
  if (pattern) {
    const found = new Pattern(pattern, pattern.flags.replace("y", "")).matches(m, subject, 0, true);
    return wrap(m, splitAt(found, subject).slice(0, most));
  }
  if (separator.raw === undefined) return wrap(m, [subject].slice(0, most));
  const by = needle(m, separator, subject);
  // Each piece is a string of its own.
  if (subject.length > 1000) m.expect(SLOT * (by ? occurrences(subject, by) : subject.length));
  return wrap(m, subject.split(by, most));
};

/** Takes a locale and options, which are passed on as plain data. */
function localised(subject: (m: Machine, self: Value) => unknown): (name: string) => Native {
  return (name) => (m, args, self) => {
    m.work(args.length > 1 ? 4 * LOCALE_COST : name === "localeCompare" ? 4 : LOCALE_COST);
    const given = args.map((value) => plain(m, value));
    return wrap(m, engine(subject(m, self), name, given));
  };
}

/** The engine's method of that name, on whatever `read` makes of the receiver. */
const methodOf =
  (read: (m: Machine, self: Value) => unknown) =>
  (name: string): Native =>
  (m, args, self) =>
    wrap(m, engine(read(m, self), name, primitives(m, args)));

export const STRING_METHODS: Natives = {
  ...family(
    "at charAt charCodeAt codePointAt slice substring substr startsWith endsWith toString valueOf",
    methodOf(paid),
  ),
  ...family("toLowerCase toUpperCase toLocaleLowerCase toLocaleUpperCase trim trimStart trimEnd", methodOf(text)),
  ...family("repeat padStart padEnd", padding),
  ...family("includes indexOf lastIndexOf", searching),
  ...family("localeCompare toLocaleString", localised(text)),
  match,
  matchAll,
  search,
  split,
  normalize: (m, args, self) => {
    // Sorting a run of combining marks takes the engine quadratic time.
    const subject = text(m, self);
    // One character may become eighteen.
    m.expect(36 * subject.length);
    const marks = subject.replace(/\P{M}{1,999}/gu, "").length;
    m.work(marks * (marks >> 6));
    return wrap(m, engine(subject, "normalize", primitives(m, args)));
  },
  concat: (m, args, self) => {
    const parts = [self, ...args].map((value) => text(m, value));
    m.fits(parts.reduce((length, part) => length + part.length, 0));
    return wrap(m, parts.join(""));
  },
};

const itself = (_: Machine, self: Value): unknown => self.raw;

export const NUMBER_METHODS: Natives = {
  ...family("toFixed toPrecision toExponential toString valueOf", methodOf(itself)),
  ...family("toLocaleString", localised(itself)),
};

function inner(m: Machine, self: Value): Wrapped["inner"] {
  m.work(8);
  return (self.raw as Wrapped).inner;
}

const setter =
  (name: string): Native =>
  (m, args, self) => {
    const given = primitives(m, args, true);
    rewrite(m, self, m.seen);
    return wrap(m, engine(inner(m, self), name, given));
  };

const SETTERS = [...CHANGES].filter((name) => /^set./.test(name));
const GETTERS = SETTERS.map((name) => name.replace("set", "get"));

export const DATE_METHODS: Natives = {
  ...family(SETTERS.join(" "), setter),
  ...family(`${GETTERS.join(" ")} getDay getUTCDay getTimezoneOffset valueOf`, methodOf(inner)),
  ...family("toISOString toJSON toString toDateString toTimeString toUTCString", methodOf(inner)),
  ...family("toLocaleString toLocaleDateString toLocaleTimeString", localised(inner)),
};

export const PATTERN_METHODS: Natives = family("test exec", (name) => (m, args, self) => {
  const match = exec(m, self, text(m, argument(args, 0)));
  return wrap(m, name === "test" ? match !== null : match);
});
