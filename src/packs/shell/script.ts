/**
 * Walks a parsed shell script without running it. Every branch counts as taken. The walk follows variables and the
 * working folder as far as they can be told, and whatever it cannot tell makes the call unknown.
 */
import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { type Assignment, type Command, type ParsedScript, parse, type Redirection, type SyntaxNode } from "unbash";
import { MayflowError } from "../../core/errors.ts";
import type { Effects } from "./effects.ts";
import { type Expanding, expand, hidesCode, scan, textOf, wordValue } from "./expand.ts";
import { isHarmlessSetting, runProgram } from "./programs.ts";
import { Scope } from "./scope.ts";
import { isKnown, UNKNOWN } from "./unknown.ts";
import { type Stream, UNPIPED } from "./usage.ts";

const MAX_LENGTH = 1_000_000;
const MAX_COMMANDS = 5000;
const MAX_DEPTH = 16;
/** Each branch copies them all. */
const MAX_VARIABLES = 200;
/** The shell itself obeys these, and a person's profile may have exported the rest. */
const SHELLS_OWN =
  /^(\w*path|\w*proxy|ifs|home|pwd|env|ps4|globignore|shellopts|tmpdir|(bash|git|gh|ld|dyld|npm)_\w+)$/i;

export class Walk {
  readonly #effects: Effects;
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
    return only(nodes.map((node) => this.#node(node, scope, input)));
  }

  /** For parts that may or may not run. */
  #maybe(nodes: readonly (SyntaxNode | undefined)[], scope: Scope, input: Stream): Stream {
    for (const node of nodes) {
      const branch = scope.copy();
      if (node) this.#node(node, branch, input);
      scope.merge(branch);
    }
    return {};
  }

  #node(node: SyntaxNode, scope: Scope, input: Stream): Stream {
    if (this.#commands > MAX_COMMANDS) return {};
    const contexts = () => scope.folders.map((cwd) => this.#expanding(scope, cwd));
    switch (node.type) {
      case "Command":
        this.#commands++;
        return this.#command(node, scope, input);
      case "Statement":
        return this.#node(node.command, node.background ? scope.copy() : scope, input);
      case "CompoundList":
        return this.#sequence(node.commands, scope, input);
      case "BraceGroup":
      case "Subshell":
        return this.#node(node.body, node.type === "Subshell" ? scope.copy() : scope, input);
      case "Pipeline": {
        const each = () => (node.commands.length > 1 ? scope.copy() : scope);
        return node.commands.reduce((piped: Stream, command) => this.#node(command, each(), piped), input);
      }
      case "AndOr":
        return this.#chain(node.commands, node.operators, scope, input);
      case "Redirected":
        this.#node(node.command, scope, only(contexts().map((each) => this.#redirect(node.redirects, each, input))));
        return {};
      case "If": {
        const others = node.elif.flatMap(({ clause, then }) => [clause, then]);
        return this.#maybe([node.clause, node.then, ...others, node.else], scope, input);
      }
      case "While":
        // The second round sees what the first one changed.
        return this.#maybe([node.clause, node.body, node.clause, node.body], scope, input);
      case "For": {
        const values = node.wordlist?.flatMap((word) => contexts().flatMap((context) => expand(word, context)));
        for (const value of values ?? [UNKNOWN, UNKNOWN]) {
          this.#assign(node.name.value, value, scope);
          this.#maybe([node.body], scope, input);
        }
        scope.variables.set(node.name.value, UNKNOWN);
        return {};
      }
      case "TestCommand":
        for (const context of contexts()) scan(node, context);
        return {};
      default:
        // Functions, `case` and the rest are not followed, but the commands in them are still looked at.
        this.#effects.cannotFollow();
        for (const context of contexts()) scan(node, context);
        return this.#maybe(bodiesOf(node), scope, input);
    }
  }

  #chain(commands: readonly SyntaxNode[], operators: readonly string[], scope: Scope, input: Stream): Stream {
    let stopped: Scope | undefined;
    for (const [i, command] of commands.entries()) {
      if (stopped && operators[i - 1] === "||") scope.merge(stopped);
      const [from, ...others] = scope.folders;
      this.#node(command, scope, input);
      stopped = stopped?.merge(scope) ?? scope.copy();
      // What follows `cd FOLDER &&` does not run if the folder is missing.
      const entered = command.type === "Command" && command.name?.value === "cd" && operators[i] === "&&";
      if (entered && operators[i - 1] !== "||" && others.length === 0 && scope.folders.length > 1)
        scope.moveTo(scope.folders.filter((folder) => folder !== from));
    }
    if (stopped) scope.merge(stopped);
    return {};
  }

  #expanding(scope: Scope, cwd: string): Expanding {
    const substitute = (script: ParsedScript | undefined) => this.#script(script, scope.copy([cwd]));
    return { effects: this.#effects, cwd, variables: scope.variables, substitute };
  }

  /** A variable that programs get to see must be known to be harmless. */
  #assign(name: string, value: string, scope: Scope, exported = name in process.env): void {
    const fits = scope.variables.has(name) || scope.variables.size < MAX_VARIABLES;
    const steers = (exported || SHELLS_OWN.test(name)) && !isHarmlessSetting(`${name}=${value}`);
    if (!fits || steers || !/^\w+$/.test(name) || hidesCode(value)) this.#effects.cannotFollow();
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
      if (redirect.type === "HereDoc") {
        input = { text: redirect.body.parts ? textOf(redirect.body.parts, context) : redirect.body.text };
      } else if (redirect.type === "HereString") {
        input = { text: redirect.target ? wordValue(redirect.target, context) : "" };
      } else {
        const { operator, target } = redirect;
        for (const path of target ? expand(target, context) : []) {
          if (operator.endsWith("&") && /^\d*-?$/.test(path)) continue;
          if (operator.startsWith("<")) this.#effects.read(path, context.cwd);
          if (operator.includes(">")) this.#effects.write(path, context.cwd);
        }
        if (operator.startsWith("<")) input = {};
      }
    }
    return input;
  }

  #command(node: Command, scope: Scope, piped: Stream): Stream {
    const moved: string[] = [];
    const outputs = scope.folders.map((cwd): Stream => {
      const context = this.#expanding(scope, cwd);
      const words: string[] = [];
      for (const word of node.name ? [node.name, ...node.args] : []) {
        if (word.type === "Assignment") this.#assignment(word, context, scope, true);
        else for (const each of expand(word, context)) words.push(each);
      }
      const [environment, exported] = node.name ? [scope.copy(), true as const] : [scope];
      for (const each of node.prefix)
        if (each.type === "Assignment") this.#assignment(each, context, environment, exported);
      const input = this.#redirect(node.redirects, context, piped);
      const [name, ...args] = words;
      if (name === "cd") moved.push(...destinations(args, cwd, this.#effects));
      else if (name === "read" || name === "unset") {
        for (const each of args) if (each !== "-r") this.#assign(each, UNKNOWN, scope);
      } else if (name !== undefined && !(name === "export" && args.length === 0 && node.args.length > 0)) {
        const output = this.exec(words, cwd, input);
        if (/^(pushd|popd|eval|builtin)$/.test(name)) moved.push(cwd, UNKNOWN);
        if (!node.redirects.some(divertsOutput)) return output;
      }
      return {};
    });
    if (moved.length > 0) scope.moveTo(moved);
    return only(outputs);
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

/** Of several outputs, one after another, nothing is known. */
const only = ([first = {}, ...others]: readonly Stream[]): Stream => (others.length === 0 ? first : {});

const divertsOutput = (redirect: Redirection): boolean =>
  redirect.operator.includes(">") &&
  !(redirect.descriptor?.type === "FileDescriptor" && redirect.descriptor.value === 2);

/** Where `cd` may leave the shell: a folder that does not exist yet may be made first, or the `cd` may fail. */
function destinations(args: readonly string[], cwd: string, { workspace }: Effects): string[] {
  const [target = workspace.home] = args;
  if (target.startsWith("-") || !isKnown(target) || (!isKnown(cwd) && !isAbsolute(target))) return [UNKNOWN];
  const folder = resolve(cwd, target);
  return existsSync(folder) ? [folder] : [folder, cwd];
}
