/**
 * Walks a parsed shell script without running it. Every branch counts as taken. The walk follows variables and the
 * working folder as far as they can be told, and whatever it cannot tell makes the call unknown.
 */
import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Assignment, type Command, type ParsedScript, parse, type Redirection, type SyntaxNode } from "unbash";
import { MayflowError } from "../../core/errors.ts";
import { absolute, isInside, realPath } from "../paths.ts";
import type { Effects } from "./effects.ts";
import { type Expanding, expand, scan, textOf, wordValue } from "./expand.ts";
import { isHarmlessSetting, runProgram } from "./programs.ts";
import { Scope } from "./scope.ts";
import { isKnown, REVISION, SOME, UNKNOWN } from "./unknown.ts";
import { type Stream, UNPIPED } from "./usage.ts";

const MAX_LENGTH = 1_000_000;
const MAX_COMMANDS = 5000;
const MAX_DEPTH = 16;
/** Each branch copies them all. */
const MAX_VARIABLES = 200;
/** The shell itself obeys these, and a person's profile may have exported the rest. */
const SHELLS_OWN =
  /^(\w*path|\w*proxy|ifs|home|pwd|env|ps4|globignore|shellopts|tmpdir|(bash|git|gh|ld|dyld|npm)_\w+)$/i;
/** The shell sets or evaluates these by itself. */
const SPECIAL =
  /^(_|argv0?|ARGV0|REPLY|OLDPWD|DIRSTACK|PIPESTATUS|FUNCNAME|GROUPS|LINENO|HISTCMD|SECONDS|S?RANDOM|E?UID|PPID|\w*NULLCMD|(BASH|EPOCH|OPT(IND|ARG))\w*)$/;

export class Walk {
  readonly #effects: Effects;
  /** What held at each `break` or `continue`. */
  readonly #jumps: Scope[] = [];
  #commands = 0;
  #depth = 0;

  constructor(effects: Effects) {
    this.#effects = effects;
  }

  source(source: string, cwd: string): void {
    if (source.length > MAX_LENGTH)
      throw new MayflowError("limit", "The command is longer than 1,000,000 characters. Split it into smaller parts.");
    const effects = this.#effects;
    const script = isKnown(source) && this.#depth < MAX_DEPTH ? parse(source) : undefined;
    this.#depth++;
    this.#script(script, new Scope([cwd]));
    this.#depth--;
    if (this.#commands > MAX_COMMANDS) effects.cannotFollow();
    // A script that the command both writes and runs is in its text.
    const runsOwnFile = effects.unknown.size > 0 && [...effects.writes].some((path) => effects.reads.has(path));
    const unread = !script || script.errors?.length || this.#commands > MAX_COMMANDS;
    if ((unread || runsOwnFile) && !effects.workspace.confined) effects.mention(source, cwd);
  }

  #script(script: ParsedScript | undefined, scope: Scope): Stream {
    if (!script || script.errors?.length) this.#effects.cannotFollow();
    return this.#sequence(script?.commands ?? [], scope, UNPIPED);
  }

  #sequence(nodes: readonly SyntaxNode[], scope: Scope, input: Stream): Stream {
    const [first = {}, ...others] = nodes.map((node) => this.#node(node, scope, input));
    // Of several outputs, one after another, nothing is known.
    return others.length === 0 ? first : {};
  }

  /** For a part that may or may not run in this shell, or be left halfway. */
  #branch(node: SyntaxNode, scope: Scope, input: Stream): Stream {
    const [branch, jumps] = [scope.copy(), this.#jumps.length];
    const output = this.#node(node, branch, input);
    for (const each of [branch, ...this.#jumps.slice(jumps)]) scope.merge(each);
    return output;
  }

  #maybe(nodes: readonly (SyntaxNode | undefined)[], scope: Scope, input: Stream): Stream {
    for (const node of nodes) if (node) this.#branch(node, scope, input);
    return {};
  }

  /** Each round sees what the last one changed, until one changes nothing. */
  #repeat(nodes: readonly SyntaxNode[], scope: Scope, input: Stream): Stream {
    const before = scope.copy();
    this.#maybe([...nodes, ...nodes], scope, input);
    return isDeepStrictEqual(before, scope) ? {} : this.#repeat(nodes, scope, input);
  }

  #node(node: SyntaxNode, scope: Scope, input: Stream): Stream {
    if (this.#commands > MAX_COMMANDS) return {};
    if (scope.folders.length > 1 && !/^(Statement|CompoundList|AndOr)$/.test(node.type)) {
      const branches = scope.folders.map((cwd) => scope.copy([cwd]));
      for (const branch of branches) this.#node(node, branch, input);
      const merged = branches.reduce((all, branch) => all.merge(branch));
      Object.assign(scope, merged);
      return {};
    }
    const [cwd = UNKNOWN] = scope.folders;
    const substitute = (script: ParsedScript | undefined) => this.#script(script, scope.copy());
    const context = { effects: this.#effects, cwd, variables: scope.variables, substitute };
    switch (node.type) {
      case "Command":
        this.#commands++;
        return this.#command(node, scope, context, input);
      case "Statement":
        return this.#node(node.command, node.background ? scope.copy() : scope, input);
      case "CompoundList":
        return this.#sequence(node.commands, scope, input);
      case "BraceGroup":
      case "Subshell":
        return this.#node(node.body, node.type === "Subshell" ? scope.copy() : scope, input);
      case "Pipeline":
        return node.commands.reduce((piped: Stream, command) => this.#branch(command, scope, piped), input);
      case "AndOr":
        return this.#chain(node.commands, node.operators, scope, input);
      case "Redirected":
        return this.#maybe([node.command], scope, this.#redirect(node.redirects, context, input));
      case "If": {
        const others = node.elif.flatMap(({ clause, then }) => [clause, then]);
        return this.#maybe([node.clause, node.then, ...others, node.else], scope, input);
      }
      case "While":
        return this.#repeat([node.clause, node.body], scope, input);
      case "For": {
        const values = node.wordlist?.flatMap((word) => expand(word, context)).filter((word) => word !== SOME) ?? [];
        for (const value of values.length > 0 ? values : [UNKNOWN]) {
          this.#assign(node.name.value, value, scope);
          if (isKnown(value)) this.#branch(node.body, scope, input);
          else this.#repeat([node.body], scope, input);
        }
        scope.variables.set(node.name.value, UNKNOWN);
        return {};
      }
      case "TestCommand":
        scan(node, context);
        return {};
      default:
        // Functions, `case` and the rest are not followed, but the commands in them are still looked at.
        this.#effects.cannotFollow();
        scan(node, context);
        return this.#maybe(bodiesOf(node), scope, input);
    }
  }

  #chain(commands: readonly SyntaxNode[], operators: readonly string[], scope: Scope, input: Stream): Stream {
    let stopped: Scope | undefined;
    for (const [i, command] of commands.entries()) {
      const [from, ...others] = scope.folders;
      // What follows `||` starts from wherever the chain stopped, and the chain may go on without it.
      if (stopped && operators[i - 1] === "||") this.#branch(command, scope.merge(stopped), input);
      else this.#node(command, scope, input);
      stopped = stopped?.merge(scope) ?? scope.copy();
      // What follows `cd FOLDER &&` does not run if the folder is missing.
      const entered = command.type === "Command" && command.name?.value === "cd" && operators[i] === "&&";
      if (entered && operators[i - 1] !== "||" && others.length === 0 && scope.folders.length > 1)
        scope.moveTo(scope.folders.filter((folder) => folder !== from));
    }
    if (stopped) scope.merge(stopped);
    return {};
  }

  /** A variable that programs get to see must be known to be harmless. */
  #assign(name: string, value: string, scope: Scope, exported = name in process.env): void {
    const fits = scope.variables.has(name) || scope.variables.size < MAX_VARIABLES;
    const steers = (exported || SHELLS_OWN.test(name) || SPECIAL.test(name)) && !isHarmlessSetting(`${name}=${value}`);
    if (!fits || steers || !/^\w+$/.test(name)) this.#effects.cannotFollow();
    if (fits) scope.variables.set(name, value);
  }

  #assignment(node: Assignment, context: Expanding, scope: Scope, exported?: true): void {
    const plain = node.value.type === "Word" && !node.append && !node.index ? node.value : undefined;
    if (!plain) scan(node, context);
    this.#assign(node.name, plain ? wordValue(plain, context) : UNKNOWN, scope, exported);
  }

  #redirect(redirects: readonly Redirection[], context: Expanding, piped: Stream): Stream {
    let input = piped;
    for (const redirect of redirects) {
      // A file that is open under another number can be opened again, for writing, by that number's name.
      if (redirect.descriptor && redirect.operator.startsWith("<")) this.#effects.cannotFollow();
      if (redirect.type === "HereDoc") {
        input = { text: redirect.body.parts ? textOf(redirect.body.parts, context) : redirect.body.text };
      } else if (redirect.type === "HereString") {
        input = { text: redirect.target ? wordValue(redirect.target, context) : "" };
      } else {
        const { operator, target } = redirect;
        for (const path of target ? expand(target, context) : []) {
          if (operator === ">&" && /^[12-]$/.test(path)) continue;
          if (operator.endsWith("&") && /^\d*-?$/.test(path)) this.#effects.cannotFollow();
          if (operator.startsWith("<")) this.#effects.read(path, context.cwd);
          if (operator.includes(">")) this.#effects.write(path, context.cwd);
        }
        if (operator.startsWith("<")) input = {};
      }
    }
    return input;
  }

  #command(node: Command, scope: Scope, context: Expanding, piped: Stream): Stream {
    const { cwd } = context;
    const words: string[] = [];
    /** Unquoted, an empty revision is no word at all, and the later ones move up. */
    const mayVanish: number[] = [];
    for (const word of node.name ? [node.name, ...node.args] : []) {
      if (word.type === "Assignment") this.#assignment(word, context, scope, true);
      else
        for (const each of expand(word, context)) {
          const isQuoted = word.parts?.length === 1 && word.text.startsWith('"');
          if (!isQuoted && each !== "" && each.replaceAll(REVISION, "") === "") mayVanish.push(words.length);
          words.push(each);
        }
    }
    const [environment, exported] = node.name ? [scope.copy(), true as const] : [scope];
    for (const each of node.prefix)
      if (each.type === "Assignment") this.#assignment(each, context, environment, exported);
    const input = this.#redirect(node.redirects, context, piped);
    const [name, ...args] = words;
    const mayFail = !node.redirects.every(isSure);
    if (words.includes("break") || words.includes("continue")) this.#jumps.push(scope.copy());
    if (name === "cd") scope.moveTo([...destinations(args, cwd, this.#effects), ...(mayFail ? [cwd] : [])]);
    else if (name === "read" || name === "unset") {
      for (const each of args) if (each !== "-r") this.#assign(each, UNKNOWN, scope);
    } else if (name !== undefined && !(name === "export" && args.length === 0 && node.args.length > 0)) {
      const output = this.exec(words, cwd, input);
      const [gap, another] = mayVanish.filter((at) => at < args.length);
      if (another !== undefined) this.#effects.cannotFollow();
      if (gap !== undefined) this.exec(words.toSpliced(gap, 1), cwd, input);
      if (/^(pushd|popd|eval|builtin)$/.test(name)) scope.moveTo([cwd, UNKNOWN]);
      if (!mayFail) return output;
    }
    return {};
  }

  exec([name = "", ...args]: readonly string[], cwd: string, input: Stream, depth = 0): Stream {
    const exec = (words: readonly string[]) => this.exec(words, cwd, input, depth + 1);
    // Another shell sees only exported variables, which this walk does not tell from the rest.
    const shell = (source: string) => this.source(source, cwd);
    const program = depth < MAX_DEPTH ? name : UNKNOWN;
    return runProgram({ name: program, args, cwd, input, effects: this.#effects, exec, shell });
  }
}

function bodiesOf(node: SyntaxNode): SyntaxNode[] {
  if (node.type === "Case") return node.items.map(({ body }) => body);
  return node.type === "Function" || node.type === "ArithmeticFor" || node.type === "Select" ? [node.body] : [];
}

/** Whether a redirection can neither stop its command from running nor take its output away. */
function isSure(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect") return true;
  const isOfErrors = redirect.descriptor?.type === "FileDescriptor" && redirect.descriptor.value === 2;
  return isOfErrors && /^(>\/dev\/null|>&1)$/.test(redirect.operator + redirect.target?.text);
}

/** Where `cd` may leave the shell: a folder that does not exist yet may be made first, or the `cd` may fail. */
function destinations(args: readonly string[], cwd: string, { workspace, removed }: Effects): string[] {
  const [target = workspace.home, ...more] = args;
  if (target.startsWith("-") || !isKnown(target) || (!isKnown(cwd) && !isAbsolute(target))) return [UNKNOWN];
  const isGone = [...removed].some((path) => isInside(realPath(target, cwd), path));
  const enters = more.length === 0 && !isGone && existsSync(`${absolute(target, cwd)}/.`);
  return [resolve(cwd, target), ...(enters ? [] : [cwd])];
}
