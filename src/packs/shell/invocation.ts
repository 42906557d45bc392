/** One simple command with its words expanded, and the reading of its options. */
import type { Effects } from "./effects.ts";
import { UNKNOWN } from "./unknown.ts";

/** What a command's standard input or output is known to hold. */
export interface Stream {
  /** The very text, as of a here-document. */
  readonly text?: string;
  /** The names of these files, as from `find`. */
  readonly files?: readonly string[];
  /** Something that came from the network. */
  readonly fetched?: boolean;
}

/** The input of a command that no other one feeds. */
export const UNPIPED: Stream = {};

export interface Invocation {
  readonly name: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly effects: Effects;
  readonly input: Stream;
  /** Analyses a command that this one starts, given as words or as shell source. */
  exec(words: readonly string[], cwd?: string): Stream | undefined;
  shell(source: string): void;
}

/** Notes a program's effects. */
// biome-ignore lint/suspicious/noConfusingVoidType: most programs have nothing to say of their output.
export type Program = (call: Invocation) => Stream | undefined | void;

export const words = (list: string): string[] => list.trim().split(/\s+/);

/** Each key lists the names that one program goes by. */
export type Programs = Readonly<Record<string, Program>>;

export function programNamed(programs: Programs, name: string): Program | undefined {
  const names = Object.keys(programs).find((list) => list.includes(name) && words(list).includes(name));
  return names === undefined ? undefined : programs[names];
}

/** A command that may do anything, and at least whatever its words name. */
export function opaque({ name, args, cwd, effects, input }: Invocation): undefined {
  effects.opaque = true;
  effects.installer ||= input.fetched === true;
  effects.mention([name, ...args, input.text ?? ""].join(" "), cwd);
  effects.connect([...args, input.text ?? ""].join(" "));
  for (const arg of args) if (/^https?:\/\//.test(arg)) effects.fetch(arg);
}

/** Options in their own right that take no value, and that are also the start of one that does. */
const WHOLE_FLAGS = ["--head", "--user"];

export class Options {
  readonly given: [name: string, value?: string][] = [];
  readonly operands: string[] = [];
  readonly #valued: ReadonlySet<string>;

  /** `valued` lists the options that take a value. With `leading`, options end at the first operand. */
  constructor(args: readonly string[], valued = "", leading = false) {
    const takes = new Set(words(valued));
    this.#valued = takes;
    for (let i = 0; i < args.length; i++) {
      const arg = args[i] ?? "";
      const isOperand = !arg.startsWith("-") || arg === "-";
      if (arg === "--" || (isOperand && leading)) {
        this.operands = this.operands.concat(args.slice(isOperand ? i : i + 1));
        break;
      }
      if (isOperand) this.operands.push(arg);
      else if (arg.startsWith("--")) {
        const at = arg.indexOf("=");
        if (at > 0) this.given.push([arg.slice(0, at), arg.slice(at + 1)]);
        else this.given.push(takes.has(arg) ? [arg, args[++i] ?? ""] : [arg]);
      } else {
        for (let at = 1; at < arg.length; at++) {
          const name = `-${arg[at]}`;
          this.given.push(takes.has(name) ? [name, arg.slice(at + 1) || (args[++i] ?? "")] : [name]);
          if (takes.has(name)) break;
        }
      }
    }
  }

  /**
   * The values of these options. Many programs accept any start of a long option, so that counts too,
   * unless it is an option in its own right, as `--body` is beside `--body-file`.
   */
  values(list: string): string[] {
    const names = words(list);
    const isShort = (given: string) => given.length > 3 && !this.#valued.has(given) && !WHOLE_FLAGS.includes(given);
    return this.given
      .filter(([given]) => names.some((name) => name === given || (isShort(given) && name.startsWith(given))))
      .map(([, value]) => value ?? UNKNOWN);
  }

  has(list: string): boolean {
    return this.values(list).length > 0;
  }

  /** Whether a word that we cannot see might turn out to be an option. */
  get unsure(): boolean {
    return (
      this.operands.some((word) => word.startsWith(UNKNOWN)) || this.given.some(([name]) => name.includes(UNKNOWN))
    );
  }
}
