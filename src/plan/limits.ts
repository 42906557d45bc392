/** What a plan may use. Each limit is counted, never timed. */
import { getHeapStatistics } from "node:v8";
import { MayflowError } from "../core/errors.ts";

export interface Limits {
  /** Operations. Work on long text or a long list counts by its size. */
  readonly steps: number;
  /** Estimated bytes allocated over the whole run, tool results included. */
  readonly memory: number;
  /** Nested function calls, and levels of nested data. */
  readonly depth: number;
  /** Calls of tools, extractions and releases. */
  readonly calls: number;
}

/** The limits for one run. Memory is an estimate, so by default it leaves most of a small heap free. */
export function limitsOf(given: Partial<Limits> = {}): Limits {
  const memory = Math.min(256 * 2 ** 20, Math.floor(getHeapStatistics().heap_size_limit / 4));
  const limits = { steps: 50_000_000, memory, depth: 1000, calls: 1000 };
  for (const [name, limit] of Object.entries(given)) {
    if (limit === undefined) continue;
    if (!Object.hasOwn(limits, name) || typeof limit !== "number" || !(limit >= 0)) {
      const names = Object.keys(limits).join(", ");
      throw new MayflowError("misuse", `A plan's limit "${name}" is not valid. Give a number, for any of: ${names}.`);
    }
    limits[name as keyof Limits] = limit;
  }
  return limits;
}

export const MAX_CODE_LENGTH = 100_000;
export const MAX_CODE_NESTING = 400;
const MAX_TEXT_LENGTH = 2 ** 24;

/** Estimated bytes for one element or field, and for one array, object or function. */
export const SLOT = 48;
export const CONTAINER = 160;
/** A slice of text that is longer than this counts as free: the engine shares its characters, until it becomes a key. */
export const SHARED_LENGTH = 1024;

/** Ends a plan at once. No `catch` in the plan sees it. Its message quotes no data. */
export class Halt extends Error {
  readonly code: "plan_limit" | "plan_error";

  constructor(code: Halt["code"], message: string) {
    super(message);
    this.code = code;
  }
}

export const overLimit = (what: string): Halt =>
  new Halt("plan_limit", `The plan went over its limit of ${what}. Split the work, or fetch less.`);

/** Counts what one run has used. */
export class Meter {
  readonly limits: Limits;
  steps = 0;
  private memory = 0;

  constructor(limits: Limits) {
    this.limits = limits;
  }

  work(steps: number): void {
    this.steps += steps;
    if (this.steps > this.limits.steps) throw overLimit(`${this.limits.steps} steps`);
  }

  /** Call this before allocating, so that one huge request is refused rather than attempted. */
  allocate(bytes: number): void {
    this.expect(bytes);
    this.memory += bytes;
  }

  /** Checks that there is room for the most that the engine might make, without counting it. */
  expect(bytes: number): void {
    if (this.memory + bytes > this.limits.memory)
      throw overLimit(`${Math.ceil(this.limits.memory / 2 ** 20)} MB of memory`);
  }

  /** Checks that text of this length may be made. */
  fits(length: number): void {
    if (length > MAX_TEXT_LENGTH) throw overLimit(`${MAX_TEXT_LENGTH} characters in one string`);
  }

  /** Counts text of this length. */
  text(length: number): void {
    this.fits(length);
    this.allocate(2 * length);
  }

  descend(depth: number): void {
    if (depth > this.limits.depth) throw overLimit(`${this.limits.depth} levels of nested calls or data`);
  }
}
