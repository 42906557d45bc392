/**
 * A program is understood only if its usage accounts for every argument. A usage is a list of these:
 *
 *   [abc] --long     flags                          --color?   a flag that may have a value after `=`
 *   -n= -o=write     options with a value           -NUMBER    such as `-20`
 *   text read...     the operands, in their order   COMMAND    the first operand ends the options
 *
 * `read`, `tree`, `write` and `remove` say what happens to the file that the word names, and `output` is a write for
 * which `-` is no file. `ANY` is the usage of a program that no argument can make open a file or start another.
 */
import type { Effects } from "./effects.ts";
import { readTree } from "./search.ts";
import { REVISION, SOME, UNKNOWN } from "./unknown.ts";

/** What a command's standard input or output is known to hold: the very text, or the names of these files. */
export interface Stream {
  readonly text?: string;
  readonly files?: () => readonly string[];
}

/** The input of a command that no other one feeds. */
export const UNPIPED: Stream = {};

/** One simple command, with its words expanded. */
export interface Invocation {
  readonly name: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly effects: Effects;
  readonly input: Stream;
  /** Analyses a command that this one starts, given as words or as shell source. */
  exec(words: readonly string[]): Stream;
  shell(source: string): void;
}

/** The arguments of a command whose usage accounts for them all. Each list of options is parted by blanks. */
export interface Given {
  readonly operands: readonly string[];
  values(options: string): string[];
  has(options: string): boolean;
}

/** Notes what a usage cannot say, and may tell what the program prints. `false` means that it is unknown after all. */
// biome-ignore lint/suspicious/noConfusingVoidType: most programs have nothing to say of their output.
export type Rule = (call: Invocation, given: Given) => Stream | false | undefined | void;

/** Each key lists, with commas, the names or subcommands that share a usage. */
export type Table = Readonly<Record<string, string | readonly [usage: string, rule: Rule]>>;

/** What a command prints, or `false` if it is not understood. */
export type Analysis = Stream | false;

export const words = (list: string): string[] => list.trim().split(/\s+/);

function parseUsage(usage: string) {
  const options = new Map<string, string>();
  const operands: string[] = [];
  for (const word of words(usage)) {
    const [, name, mark, role] = /^(-[^=?]+)([=?]?)(.*)$/.exec(word) ?? [];
    if (name) options.set(name, mark === "=" ? role || "text" : mark === "?" ? "optional" : "flag");
    else if (word.startsWith("[")) for (const letter of word.slice(1, -1)) options.set(`-${letter}`, "flag");
    else if (word) operands.push(word);
  }
  return { options, operands };
}

type Word = readonly [role: string, value: string, option?: string];

/** Each argument with its role, or nothing if one has none. */
function account(args: readonly string[], usage: string): Word[] | undefined {
  if (usage === "ANY") return args.map((arg) => ["text", arg]);
  const { options, operands } = parseUsage(usage);
  const found: Word[] = [];
  let [count, ended] = [0, false];
  for (let i = 0, arg = args[0]; arg !== undefined; arg = args[i]) {
    // A word that only running the command would tell may turn out to be an option, and a revision may be empty.
    const rest = arg.replaceAll(REVISION, "");
    if (!ended && (rest.startsWith(UNKNOWN) || (rest.startsWith("-") && !arg.startsWith("-")))) return undefined;
    if (!ended && arg === "--") ended = true;
    else if (ended || !/^-./s.test(arg)) {
      const role = operands[count++] ?? operands.at(-1)?.match(/^(COMMAND|\w+\.\.\.)$/)?.[0];
      if (role === undefined || (arg === SOME && !role.endsWith("..."))) return undefined;
      ended ||= role === "COMMAND";
      found.push([role.replace("...", ""), arg]);
    } else {
      const next = optionsIn(arg, options, () => args[++i]);
      if (!next) return undefined;
      found.push(...next);
    }
    i++;
  }
  return found;
}

function optionsIn(
  arg: string,
  roles: ReadonlyMap<string, string>,
  next: () => string | undefined,
): Word[] | undefined {
  const one = (name: string, attached: string | undefined): Word[] | undefined => {
    const role = roles.get(name);
    if (role === undefined || (role === "flag" && attached !== undefined)) return undefined;
    if (role === "flag" || role === "optional") return [["text", attached ?? "", name]];
    const value = attached ?? next();
    // Had a table mistaken a flag for an option with a value, it would swallow the next option here.
    return value === undefined || value === SOME || (attached === undefined && /^--?[a-z]/i.test(value))
      ? undefined
      : [[role, value, name]];
  };
  const [, name = "", attached] = /^([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
  if (roles.has(name) && (name.length > 2 || attached === undefined)) return one(name, attached);
  if (/^-\d+$/.test(arg) && roles.has("-NUMBER")) return [];
  // Several letters may share one dash, and the last of them may have its value attached.
  const last = [...arg].findIndex((letter, at) => at > 0 && roles.get(`-${letter}`) !== "flag");
  const flags = [...arg.slice(1, last === -1 ? undefined : last)].map((letter): Word => ["text", "", `-${letter}`]);
  const rest = last === -1 ? [] : one(`-${arg[last]}`, arg.slice(last + 1) || undefined);
  return rest && [...flags, ...rest];
}

/** Notes the effects of a call that fits a usage. */
export function follow(call: Invocation, usage: string, rule?: Rule): Analysis {
  const { effects, cwd } = call;
  const found = account(call.args, usage);
  if (!found) return false;
  for (const [role, path] of found) {
    if (role === "tree") readTree(effects, path, cwd);
    if (role === "write" || role === "remove") effects[role](path, cwd);
    if ((role === "read" || role === "output") && path !== "-") effects[role === "read" ? role : "write"](path, cwd);
  }
  const values = (list: string) =>
    found.filter(([, , option]) => option && words(list).includes(option)).map(([, value]) => value);
  const operands = found.filter(([, , option]) => !option).map(([, value]) => value);
  return rule?.(call, { operands, values, has: (list) => values(list).length > 0 }) ?? {};
}

const indexes = new WeakMap<Table, Map<string, Table[string]>>();

/** Follows the entry that names the most of a command's first words. Nothing if the table has none. */
export function lookUp(table: Table, call: Invocation): Analysis | undefined {
  const entries = () =>
    Object.entries(table).flatMap(([names, entry]) => names.split(/,\s+/).map((name) => [name, entry] as const));
  const index = indexes.get(table) ?? new Map(entries());
  indexes.set(table, index);
  for (const count of [2, 1, 0]) {
    const first = [call.name, ...call.args.slice(0, count)];
    const entry = first.some((word) => word.includes(" ")) ? undefined : index.get(first.join(" "));
    if (entry === undefined) continue;
    const [usage, rule] = typeof entry === "string" ? [entry] : entry;
    return follow({ ...call, name: first.join(" "), args: call.args.slice(count) }, usage, rule);
  }
  return undefined;
}
