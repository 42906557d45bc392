/**
 * A regular expression whose work counts against the plan's steps. It overrides only `exec`, which the engine's
 * `match`, `split` and the rest all go through, so those behave exactly as they do in JavaScript.
 */
import { CONTAINER, type Meter, overLimit, SLOT } from "../limits.ts";
import { compilePattern, type Instruction, type Program } from "./pattern-program.ts";

const MAX_BACKTRACKING = 6_000_000;

/** The run that is matching now. Matching is synchronous, so there is only ever one. */
let meter: Meter;

export function metered<T>(by: Meter, match: () => T): T {
  meter = by;
  return match();
}

class Matcher {
  private readonly pattern: Pattern;
  private readonly text: string;
  private readonly registers: number[];

  constructor(pattern: Pattern, text: string) {
    this.pattern = pattern;
    this.text = text;
    this.registers = new Array(2 * pattern.program.groups + pattern.program.loops).fill(-1);
    meter.work(this.registers.length);
  }

  group(index: number): string | undefined {
    const start = this.registers[2 * index] ?? -1;
    const end = this.registers[2 * index + 1] ?? -1;
    return start < 0 || end < 0 ? undefined : this.text.slice(start, end);
  }

  /** Where the test leaves the position, or -1. */
  private consume(instruction: Instruction, at: number, backward: boolean): number {
    const { text, pattern } = this;
    if (instruction.op === "again") {
      const seen = this.group(pattern.program.names.get(instruction.group) ?? Number(instruction.group)) ?? "";
      const from = backward ? at - seen.length : at;
      const here = text.slice(Math.max(from, 0), from + seen.length);
      meter.work(seen.length >> 3);
      const same = pattern.ignoreCase ? here.toLowerCase() === seen.toLowerCase() : here === seen;
      return same ? (backward ? from : from + seen.length) : -1;
    }
    const { op, test } = instruction as Instruction & { op: "atom" | "anchor" };
    const stepsBack = backward && op === "atom";
    const from = stepsBack ? at - (pattern.unicode && (text.codePointAt(at - 2) ?? 0) > 0xffff ? 2 : 1) : at;
    test.lastIndex = from;
    return from < 0 || !test.test(text) ? -1 : stepsBack ? from : test.lastIndex;
  }

  /** Where a match that starts at `start` ends, or -1. */
  run(body: readonly Instruction[], start: number, backward: boolean): number {
    const { registers } = this;
    // Pairs: an instruction and a position to try, or a register (as a negative number) and its value to restore.
    const trail: number[] = [];
    const write = (register: number, value: number): void => {
      trail.push(~register, registers[register] as number);
      registers[register] = value;
    };
    let at = start;
    for (let next = 0; next < body.length; ) {
      const instruction = body[next++] as Instruction;
      meter.work(1);
      if (trail.length > MAX_BACKTRACKING) throw overLimit("backtracking in a regular expression");
      if (instruction.op === "jump") next += instruction.by - 1;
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
      } else if ("register" in instruction) {
        const register = (instruction.register + registers.length) % registers.length;
        if (instruction.op !== "moved") write(register, instruction.op === "note" ? at : -1);
        else if (registers[register] === at) at = -1;
      } else at = this.consume(instruction, at, backward);

      while (at < 0) {
        if (trail.length === 0) return -1;
        const value = trail.pop() as number;
        const where = trail.pop() as number;
        if (where < 0) registers[~where] = value;
        else [next, at] = [where, value];
      }
    }
    return at;
  }
}

export class Pattern extends RegExp {
  readonly program: Program;

  /** With another pattern as its source, only the flags `g` and `y` may differ. */
  constructor(source: string | Pattern, flags?: string) {
    super(source, flags);
    this.program = source instanceof Pattern ? source.program : compilePattern(source, flags ?? "");
  }

  override exec(text: string): RegExpExecArray | null {
    const { body, groups, names } = this.program;
    const remembers = this.global || this.sticky;
    const matcher = new Matcher(this, text);
    for (let index = remembers ? this.lastIndex : 0; index <= text.length; index++) {
      const end = matcher.run(body, index, false);
      if (end >= 0) {
        if (remembers) this.lastIndex = end;
        meter.allocate(CONTAINER + SLOT * groups);
        const found = Array.from({ length: groups }, (_, at) =>
          at === 0 ? text.slice(index, end) : matcher.group(at),
        );
        const named =
          names.size > 0 ? Object.fromEntries([...names].map(([name, at]) => [name, found[at]])) : undefined;
        return Object.assign(found, { index, input: text, groups: named }) as RegExpExecArray;
      }
      if (this.sticky) break;
      if (this.unicode && (text.codePointAt(index) ?? 0) > 0xffff) index++;
    }
    if (remembers) this.lastIndex = 0;
    return null;
  }
}
