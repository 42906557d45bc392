/** Turns a shell word into the arguments that it stands for: quotes, variables, braces and file patterns. */
import { homedir } from "node:os";
import { forEachChild, type ParsedScript, type SyntaxNode, type Word, type WordPart } from "unbash";
import { isSecretVariable } from "../credentials.ts";
import type { Effects } from "./effects.ts";
import { ANY, braces, glob, hasWildcard, ONE } from "./glob.ts";
import { ANY_WORDS, isKnown, NUMBER, REVISION, SOME, UNKNOWN } from "./unknown.ts";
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
  if (name === "@") effects.cannotFollow();
  if (set !== undefined) return set;
  if (name === "PWD") return cwd;
  if (name === "HOME") return homedir();
  if (name === "TMPDIR") return process.env.TMPDIR ?? UNKNOWN;
  // A command cannot choose these two, so any number will do in their place.
  return /^(\$|RANDOM)$/.test(name) ? "0" : /^[?#]$/.test(name) ? NUMBER : UNKNOWN;
}

export const isNumber = (word: string): boolean => word === NUMBER || /^\d+$/.test(word);

/** Where the shell wants a number it evaluates any other text, and runs the commands that a subscript there holds. */
function isSum(text: string, context: Expanding): boolean {
  const rest = text.replace(/\$\{\w+\}|\$[\w?#]\w*|[a-z_]\w*(?![\w$"])/gi, (name) =>
    isNumber(variable(name.replace(/[${}]/g, ""), context)) ? "0" : UNKNOWN,
  );
  return /^[\d\s()*/%"+-]*$/.test(rest) && !/\+\+|--/.test(rest);
}

/** Whether a node neither runs nor assigns anything, apart from the substitutions in it. */
function isInert(node: SyntaxNode, context: Expanding): boolean {
  const areSums = (...words: (Word | undefined)[]) => words.every((word) => isSum(word?.text ?? "", context));
  if (node.type === "ArithmeticExpansion") return isSum(node.text.slice(1), context);
  if (node.type === "Assignment") return node.value.type === "Word" && !node.index;
  if (node.type === "TestUnary") return !/^-[vRt]$/.test(node.operator);
  if (node.type === "TestBinary") return !node.operator.startsWith("-") || areSums(node.left, node.right);
  // To zsh this is a list of qualifiers, one of which runs code.
  if (node.type !== "ParameterExpansion") return node.type !== "ExtendedGlob";
  const { prefix, index, operation } = node;
  if (prefix === "!" || index?.text === "*" || !areSums(index)) return false;
  if (operation?.type === "Slice") return areSums(operation.offset, operation.length);
  if (operation?.type === "Default") return !operation.operator.endsWith("=");
  return !operation || /^(Remove|Replace|CaseModification)$/.test(operation.type);
}

/** Analyses every substitution and variable inside a node whose own value does not matter. */
export function scan(node: SyntaxNode, context: Expanding): void {
  // Each kind of substitution has a script.
  if ("script" in node) return void context.substitute(node.script);
  if (node.type === "SimpleExpansion") variable(node.text.slice(1), context);
  if (node.type === "ParameterExpansion") variable(node.parameter, context);
  if (!isInert(node, context)) context.effects.cannotFollow();
  forEachChild(node, (child) => scan(child, context));
}

/** The control characters that mark words here must not come from the command. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for.
const unmarked = (text: string): string => text.replace(/[\u0001-\u0005]/g, UNKNOWN);

function split(value: string): string {
  const fields = value
    .replace(/[ \t\n]+/g, BREAK)
    .replaceAll("*", ANY)
    .replaceAll("?", ONE);
  return isKnown(value) && !value.includes("[") ? fields : fields + BREAK + UNKNOWN;
}

function alternatives(part: WordPart, context: Expanding, quoted: boolean): string[] {
  const expanded = (value: string) =>
    value === REVISION || value === NUMBER ? value : quoted ? unmarked(value) : split(unmarked(value));
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [unmarked(part.value)];
    case "DoubleQuoted":
    case "LocaleString":
      return [textOf(part.parts, context)];
    case "SimpleExpansion":
      return [expanded(variable(part.text.slice(1), context))];
    case "CommandExpansion": {
      const { text = UNKNOWN, files } = context.substitute(part.script);
      if (files) return [[SOME, ...files().map(expanded), SOME].join(quoted ? "\n" : BREAK)];
      return [expanded(text.replace(/\n+$/, ""))];
    }
  }
  scan(part, context);
  switch (part.type) {
    case "Glob":
      return [quoted ? part.text : part.kind === "star" ? ANY.repeat(Math.min(part.text.length, 2)) : ONE];
    case "BraceExpansion":
      return quoted ? [part.text] : braces(part.text).map((each) => expanded(/[$`'"\\~]/.test(each) ? UNKNOWN : each));
    case "ParameterExpansion":
      return [expanded(part.operation || part.prefix || part.index ? UNKNOWN : variable(part.parameter, context))];
    case "ProcessSubstitution":
      return ["/dev/fd/63"];
    case "ArithmeticExpansion":
      return [NUMBER];
    case "ExtendedGlob":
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
    patterns = patterns.length * next.length > MAX_WORDS ? ANY_WORDS : patterns.flatMap((a) => next.map((b) => a + b));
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
  if (found?.length !== 0) return found ?? ANY_WORDS;
  // A pattern that finds nothing is passed on as it was written, as `app/[id]/page.tsx` is.
  return [/[$`{]/.test(word.text) ? field.replaceAll(ANY, "*").replaceAll(ONE, "?") : tilde(word.value, word)];
}
