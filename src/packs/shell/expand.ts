/** Turns a shell word into the arguments that it stands for: quotes, variables, braces and file patterns. */
import { homedir } from "node:os";
import { forEachChild, type ParsedScript, type SyntaxNode, type Word, type WordPart } from "unbash";
import { isSecretVariable } from "../credentials.ts";
import type { Effects } from "./effects.ts";
import { ANY, braces, glob, hasWildcard, ONE } from "./glob.ts";
import { isKnown, REVISION, UNKNOWN } from "./unknown.ts";
import type { Stream } from "./usage.ts";

export interface Expanding {
  readonly effects: Effects;
  readonly cwd: string;
  readonly variables: ReadonlyMap<string, string>;
  /** Analyses a command substitution, and says what it prints. */
  substitute(script: ParsedScript | undefined): Stream;
}

/** Marks where an unquoted expansion splits a word. */
const BREAK = "\u0003";
const MAX_WORDS = 1000;
const MAX_TEXT = 1_000_000;

function variable(name: string, { effects, cwd, variables }: Expanding): string {
  const set = variables.get(name);
  // A name in lower case that the command itself sets, as `read key` does, is seldom the environment's.
  const inherited = set === undefined || (!isKnown(set) && (/[A-Z]/.test(name) || name in process.env));
  if (inherited && isSecretVariable(name, process.env[name])) effects.readEnvironment();
  if (set !== undefined) return set;
  if (name === "PWD") return cwd;
  if (name === "HOME") return homedir();
  if (name === "TMPDIR") return process.env.TMPDIR ?? UNKNOWN;
  return /^[?$#]$|^RANDOM$/.test(name) ? "0" : UNKNOWN;
}

/** Analyses every substitution and variable inside a node whose own value does not matter. */
export function scan(node: SyntaxNode, context: Expanding): void {
  if (
    node.type === "CommandExpansion" ||
    node.type === "ProcessSubstitution" ||
    node.type === "ArithmeticCommandExpansion"
  ) {
    context.substitute(node.script);
    return;
  }
  if (node.type === "SimpleExpansion") variable(node.text.slice(1), context);
  if (node.type === "ParameterExpansion") {
    variable(node.parameter, context);
    // `${!name}` reads any variable, `${name@P}` runs its value, and `${name:=x}` assigns behind our back.
    const { prefix, operation } = node;
    const assigns = operation?.type === "Default" && operation.operator.endsWith("=");
    if (prefix === "!" || operation?.type === "Transform" || operation?.type === "Unknown" || assigns)
      context.effects.cannotFollow();
  }
  // Arithmetic and `[[` evaluate array subscripts in their operands, quoted or not.
  if ((node.type === "SingleQuoted" || node.type === "AnsiCQuoted") && hidesCode(node.value))
    context.effects.cannotFollow();
  forEachChild(node, (child) => scan(child, context));
}

/** Whether text holds a substitution inside a subscript, which the shell runs wherever it wants a name or a number. */
export const hidesCode = (text: string): boolean => /\$\(|`/.test(text.slice(text.indexOf("[") >>> 0));

function split(value: string): string {
  const fields = value.replace(/\s+/g, BREAK).replaceAll("*", ANY).replaceAll("?", ONE);
  // What we cannot see may be several words, and any of them an option.
  return value === REVISION || (isKnown(value) && !value.includes("[")) ? fields : fields + BREAK + UNKNOWN;
}

function alternatives(part: WordPart, context: Expanding, quoted: boolean): string[] {
  const expanded = (value: string) => [quoted ? value : split(value)];
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [part.value];
    case "DoubleQuoted":
    case "LocaleString":
      return [textOf(part.parts, context)];
    case "Glob":
      scan(part, context);
      return [quoted ? part.text : part.kind === "star" ? ANY.repeat(Math.min(part.text.length, 2)) : ONE];
    case "BraceExpansion":
      scan(part, context);
      return quoted ? [part.text] : braces(part.text).map((each) => (/[$`'"\\~]/.test(each) ? UNKNOWN : split(each)));
    case "SimpleExpansion":
      return expanded(variable(part.text.slice(1), context));
    case "ParameterExpansion":
      scan(part, context);
      return expanded(part.operation || part.prefix || part.index ? UNKNOWN : variable(part.parameter, context));
    case "CommandExpansion": {
      const output = context.substitute(part.script);
      return expanded((output.text ?? output.files?.join("\n") ?? UNKNOWN).trimEnd());
    }
    case "ProcessSubstitution":
      scan(part, context);
      return ["/dev/fd/63"];
    case "ArithmeticExpansion":
      scan(part, context);
      return ["0"];
    case "ExtendedGlob":
      // To zsh this is a list of qualifiers, one of which runs code.
      context.effects.cannotFollow();
      scan(part, context);
      return [quoted ? part.text : ANY];
  }
}

/** The value of parts that are not split, as inside double quotes or an assignment. */
export function textOf(parts: readonly WordPart[], context: Expanding): string {
  const pieces = parts.map((part) => alternatives(part, context, true)[0] ?? "");
  return pieces.reduce((length, piece) => length + piece.length, 0) > MAX_TEXT ? UNKNOWN : pieces.join("");
}

/** A quoted `~` is a file's name; a bare one is a home folder, which we know only for this user. */
function tilde(value: string, word: Word): string {
  if (!value.startsWith("~")) return value;
  if (!word.text.startsWith("~")) return `./${value}`;
  return /^~(\/|$)/.test(value) ? homedir() + value.slice(1) : value.replace(/^[^/]*/, UNKNOWN);
}

export const wordValue = (word: Word, context: Expanding): string =>
  tilde(word.parts ? textOf(word.parts, context) : word.value, word);

export function expand(word: Word, context: Expanding): string[] {
  if (!word.parts) return [tilde(word.value, word)];
  let patterns = [""];
  for (const part of word.parts) {
    const next = alternatives(part, context, false);
    patterns = patterns.length * next.length > MAX_WORDS ? [UNKNOWN] : patterns.flatMap((a) => next.map((b) => a + b));
  }
  const quotes = word.parts.some((part) => part.type.endsWith("Quoted"));
  return patterns
    .flatMap((pattern) => pattern.split(BREAK))
    .filter((field) => field !== "" || quotes)
    .map((field) => tilde(field, word))
    .flatMap((field) => filesFor(field, word, context));
}

/** A bracket is matched as any one character, which may find too much but never too little. */
function filesFor(field: string, word: Word, { cwd }: Expanding): string[] {
  if (!hasWildcard(field)) return [field];
  const found = isKnown(field + cwd) ? glob(field, cwd) : undefined;
  if (found?.length !== 0) return found ?? [UNKNOWN];
  // A pattern that finds nothing is passed on as it was written, as `app/[id]/page.tsx` is.
  return [/[$`{]/.test(word.text) ? field.replaceAll(ANY, "*").replaceAll(ONE, "?") : tilde(word.value, word)];
}
