/**
 * Compiles a regular expression for a matcher that counts its steps. The engine has already checked the syntax, and
 * still decides what each single character or anchor matches: only the backtracking, which it cannot bound, is ours.
 */

/** Matches one character. `ascii` remembers what the engine said of each: 1 for yes, -1 for no. */
export interface Atom {
  readonly op: "atom";
  readonly test: RegExp;
  readonly ascii: Int8Array;
}

export type Instruction =
  | Atom
  | { readonly op: "anchor"; readonly test: RegExp }
  /** Goes on to the next instruction, or `by` further on; `jumpFirst` says which is tried first. */
  | { readonly op: "fork"; readonly by: number; readonly jumpFirst: boolean }
  | { readonly op: "jump"; readonly by: number }
  /** Notes the position, forgets one, or fails unless the position has moved since it was noted. */
  | { readonly op: "note" | "forget" | "moved"; readonly register: number }
  | { readonly op: "again"; readonly group: string }
  | { readonly op: "look"; readonly body: Instruction[]; readonly backward: boolean; readonly expected: boolean };

export interface Program {
  readonly body: Instruction[];
  /** Group 0 is the whole match. Group `n` has registers `2n` and `2n + 1`, and loops have those below zero. */
  readonly groups: number;
  readonly loops: number;
  readonly names: ReadonlyMap<string, number>;
  readonly size: number;
  /** It can match only at the start of the text. */
  readonly anchored: boolean;
  readonly unicode: boolean;
}

const MAX_PATTERN_LENGTH = 5000;
const MAX_PROGRAM = 20_000;
const MAX_NESTING = 100;

const QUANTIFIER = /(?:([*+?])|\{(\d+)(,(\d*))?\})(\?)?/y;
const GROUP = /\((?:\?(?::|<?[=!]|<([^>]+)>))?/y;
const ANCHOR = /[$^]|\\[bB]/y;
const BACK_REFERENCE = /\\(?:([1-9]\d*)|k<([^>]+)>)/y;
const CLASS_OR_ESCAPE = String.raw`\[(?:[^\\\]]|\\[^])*\]|\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|[^])|[^]`;
const ATOM = new RegExp(CLASS_OR_ESCAPE, "y");
const UNICODE_ATOM = new RegExp(String.raw`\\[pPu]\{[^}]*\}|${CLASS_OR_ESCAPE}`, "uy");

export function compilePattern(source: string, flags: string): Program {
  if (/[vd]/.test(flags)) throw new SyntaxError("The flags v and d are not supported. Use u, or no flag.");
  const atomFlags = `${flags.replace(/[gy]/g, "")}y`;
  const names = new Map<string, number>();
  const atoms = new Map<string, Atom>();
  let [at, groups, loops, size] = [0, 1, 0, 0];

  const grow = (by: number, depth = 0): void => {
    size += by;
    if (size <= MAX_PROGRAM && depth <= MAX_NESTING && source.length <= MAX_PATTERN_LENGTH) return;
    throw new SyntaxError("The regular expression is too large. Use smaller counts, or several expressions.");
  };

  const take = (token: RegExp): RegExpExecArray | null => {
    token.lastIndex = at;
    const found = token.exec(source);
    if (found) at = token.lastIndex;
    return found;
  };

  function group([opening, name]: RegExpExecArray, backward: boolean, depth: number): Instruction[] {
    const looks = /[=!]$/.test(opening);
    const index = opening === "(" || name ? groups++ : 0;
    if (name) names.set(name, index);
    const inward = looks ? opening.includes("<") : backward;
    const body = alternatives(inward, depth + 1);
    at++;
    if (looks) return [{ op: "look", body, backward: inward, expected: opening.endsWith("=") }];
    if (index === 0) return body;
    const [first, last] = backward ? [2 * index + 1, 2 * index] : [2 * index, 2 * index + 1];
    return [{ op: "note", register: first }, ...body, { op: "note", register: last }];
  }

  function term(backward: boolean, depth: number): Instruction[] {
    grow(1, depth);
    const opening = take(GROUP);
    if (opening) return group(opening, backward, depth);
    const reference = take(BACK_REFERENCE);
    if (reference) return [{ op: "again", group: (reference[1] ?? reference[2]) as string }];
    const anchor = take(ANCHOR);
    const [text] = anchor ?? (take(flags.includes("u") ? UNICODE_ATOM : ATOM) as RegExpExecArray);
    const test = new RegExp(text, atomFlags);
    if (anchor) return [{ op: "anchor", test }];
    if (!atoms.has(text)) atoms.set(text, { op: "atom", test, ascii: new Int8Array(128) });
    return [atoms.get(text) as Atom];
  }

  function repeated(backward: boolean, depth: number): Instruction[] {
    const firstGroup = groups;
    const body = term(backward, depth);
    const quantifier = take(QUANTIFIER);
    if (!quantifier) return body;
    const [, sign, least, comma, most, lazy] = quantifier;
    const min = sign ? Number(sign === "+") : Number(least);
    const max = sign === "?" ? 1 : sign || (comma && !most) ? Number.POSITIVE_INFINITY : Number(most ?? least);
    for (let index = firstGroup; index < groups; index++) body.unshift({ op: "forget", register: 2 * index });
    const optional = Number.isFinite(max) ? max - min : 1;
    grow((min + optional) * (body.length + 1));

    // A turn that may be skipped must consume something, or the loop would never end.
    const register = -++loops;
    const mayBeEmpty = body.length > 1 || body[0]?.op !== "atom";
    const turn: Instruction[] = mayBeEmpty ? [{ op: "note", register }, ...body, { op: "moved", register }] : [...body];
    if (!Number.isFinite(max)) turn.push({ op: "jump", by: -turn.length - 1 });
    const turns = Array.from({ length: optional }, (_, done): Instruction[] => [
      { op: "fork", by: (optional - done) * (turn.length + 1), jumpFirst: lazy !== undefined },
      ...turn,
    ]);
    return [...Array.from({ length: min }, () => body), ...turns].flat();
  }

  function alternatives(backward: boolean, depth: number): Instruction[] {
    const options: Instruction[][] = [];
    do {
      const terms: Instruction[][] = [];
      while (at < source.length && source[at] !== "|" && source[at] !== ")") terms.push(repeated(backward, depth));
      options.push((backward ? terms.reverse() : terms).flat());
    } while (source[at] === "|" && ++at);
    let remaining = options.reduce((sum, option) => sum + option.length + 2, -2);
    grow(2 * options.length);
    return options.flatMap((option, index): Instruction[] => {
      remaining -= option.length + 2;
      if (index === options.length - 1) return option;
      return [{ op: "fork", by: option.length + 2, jumpFirst: false }, ...option, { op: "jump", by: remaining + 1 }];
    });
  }

  const body = alternatives(false, 0);
  const anchored = body[0]?.op === "anchor" && body[0].test.source === "^" && !flags.includes("m");
  return { body, groups, loops, names, size, anchored, unicode: flags.includes("u") };
}
