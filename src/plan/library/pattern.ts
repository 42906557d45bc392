/**
 * A regular expression whose work counts against the plan's steps. It overrides `exec`, which the engine's
 * `search` and `split` go through.
 */
import { CONTAINER, type Meter, overLimit, SLOT } from "../limits.ts";
import { type Atom, compilePattern, type Instruction, type Program } from "./pattern-program.ts";

const MAX_BACKTRACKING = 6_000_000;

/** The run that is matching now. Matching is synchronous, so there is only ever one. */
let meter: Meter;

export function metered<T>(by: Meter, match: () => T): T {
  meter = by;
  return match();
}

function holdsAt(test: RegExp, text: string, at: number): boolean {
  test.lastIndex = at;
  return test.test(text);
}

class Matcher {
  private readonly pattern: Pattern;
  private readonly text: string;
  private readonly registers: number[];

  constructor(pattern: Pattern, text: string) {
    this.pattern = pattern;
    this.text = text;
    this.registers = [];
    for (let count = 2 * pattern.program.groups + pattern.program.loops; count > 0; count--) this.registers.push(-1);
    meter.work(this.registers.length);
  }

  private group(index: number): string | undefined {
    const start = this.registers[2 * index] ?? -1;
    const end = this.registers[2 * index + 1] ?? -1;
    return start < 0 || end < 0 ? undefined : this.text.slice(start, end);
  }

  result(index: number, end: number): RegExpExecArray {
    const { groups, names } = this.pattern.program;
    meter.allocate(CONTAINER + SLOT * groups);
    const found = [this.text.slice(index, end)] as RegExpExecArray;
    for (let at = 1; at < groups; at++) found.push(this.group(at) as string);
    found.index = index;
    found.groups =
      names.size > 0 ? Object.fromEntries([...names].map(([name, at]) => [name, found[at] as string])) : undefined;
    return found;
  }

  /** Where the atom leaves the position, or -1. */
  consume({ test, ascii }: Atom, at: number, backward: boolean): number {
    const { text } = this;
    const wide = backward && this.pattern.program.unicode && (text.codePointAt(at - 2) ?? 0) > 0xffff;
    const from = backward ? at - (wide ? 2 : 1) : at;
    if (from < 0 || from >= text.length) return -1;
    const code = text.charCodeAt(from);
    if (code >= ascii.length) return !holdsAt(test, text, from) ? -1 : backward ? from : test.lastIndex;
    ascii[code] ||= holdsAt(test, text, from) ? 1 : -1;
    return ascii[code] === -1 ? -1 : backward ? from : from + 1;
  }

  /** Likewise for the text that a group has matched. */
  private again(group: string, at: number, backward: boolean): number {
    const { text, pattern } = this;
    const seen = this.group(pattern.program.names.get(group) ?? Number(group)) ?? "";
    const from = backward ? at - seen.length : at;
    const here = text.slice(Math.max(from, 0), from + seen.length);
    meter.work(seen.length >> 3);
    const same = pattern.ignoreCase ? here.toLowerCase() === seen.toLowerCase() : here === seen;
    return same ? (backward ? from : from + seen.length) : -1;
  }

  /** Where a match that starts at `start` ends, or -1. */
  run(body: readonly Instruction[], start: number, backward: boolean): number {
    const { registers } = this;
    // Pairs: an instruction and a position to try, or a register (as a negative number) and its value to restore.
    const trail: number[] = [];
    let at = start;
    for (let next = 0; next < body.length; ) {
      const instruction = body[next++] as Instruction;
      meter.work(1);
      if (trail.length > MAX_BACKTRACKING) throw overLimit("backtracking in a regular expression");
      if (instruction.op === "atom") at = this.consume(instruction, at, backward);
      else if (instruction.op === "anchor") at = holdsAt(instruction.test, this.text, at) ? at : -1;
      else if (instruction.op === "again") at = this.again(instruction.group, at, backward);
      else if (instruction.op === "jump") next += instruction.by - 1;
      else if (instruction.op === "fork") {
        const far = next + instruction.by - 1;
        trail.push(instruction.jumpFirst ? next : far, at);
        if (instruction.jumpFirst) next = far;
      } else if (instruction.op === "look") {
        const before = [...registers];
        meter.work(before.length);
        const found = this.run(instruction.body, at, instruction.backward) >= 0;
        for (const [register, value] of before.entries())
          if (registers[register] !== value) trail.push(~register, value);
        if (found !== instruction.expected) at = -1;
      } else {
        const register = (instruction.register + registers.length) % registers.length;
        if (instruction.op !== "moved") {
          trail.push(~register, registers[register] as number);
          registers[register] = instruction.op === "note" ? at : -1;
        } else if (registers[register] === at) at = -1;
      }

      while (at < 0) {
        if (trail.length === 0) return -1;
        const value = trail.pop() as number;
        const where = trail.pop() as number;
        if (where < 0) registers[~where] = value;
        else {
          next = where;
          at = value;
        }
      }
    }
    return at;
  }
}

export class Pattern extends RegExp {
  readonly program: Program;
  /** It has the flag `g` or `y`, and so a `lastIndex`. Any other pattern never changes, and can be shared. */
  readonly remembers: boolean;

  /** With another pattern as its source, only the flags `g` and `y` may differ. */
  constructor(source: string | Pattern, flags?: string) {
    super(source, flags);
    this.program = source instanceof Pattern ? source.program : compilePattern(source, flags ?? "");
    this.remembers = this.global || this.sticky;
  }

  /** The same pattern, for searches that must not move this one's `lastIndex`. */
  fresh(): Pattern {
    return this.remembers ? new Pattern(this) : this;
  }

  override exec(text: string): RegExpExecArray | null {
    if (!this.remembers) return this.find(text, 0);
    const match = this.find(text, this.lastIndex);
    this.lastIndex = match ? match.index + match[0].length : 0;
    return match;
  }

  /** The first match, or all of them under `g`. It leaves `lastIndex` alone. */
  matches(text: string, from = 0): RegExpExecArray[] {
    const found: RegExpExecArray[] = [];
    for (let match = this.find(text, from); match; ) {
      found.push(match);
      const end: number = match.index + match[0].length;
      match = this.global ? this.find(text, end > match.index ? end : this.after(text, end)) : null;
    }
    return found;
  }

  private after(text: string, index: number): number {
    return index + (this.program.unicode && (text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1);
  }

  private find(text: string, from: number): RegExpExecArray | null {
    const { body, anchored } = this.program;
    const matcher = new Matcher(this, text);
    const first = body[0]?.op === "atom" ? body[0] : undefined;
    const last = anchored || (this.remembers && this.sticky) ? Math.min(from, text.length) : text.length;
    for (let index = from; index <= last; index = this.after(text, index)) {
      meter.work(1);
      const end = first && matcher.consume(first, index, false) < 0 ? -1 : matcher.run(body, index, false);
      if (end >= 0) return matcher.result(index, end);
    }
    return null;
  }
}
