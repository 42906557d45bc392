/**
 * Walks a parsed shell script without running it. Every branch counts as taken. The walk follows variables and the
 * working folder as far as they can be told, and whatever it cannot tell makes the call opaque.
 */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { type Assignment, type Command, type ParsedScript, parse, type Redirection, type SyntaxNode } from "unbash";
import { MayflowError } from "../../core/errors.ts";
import type { Effects } from "./effects.ts";
import { type Expanding, expand, hidesCode, scan, textOf, wordValue } from "./expand.ts";
import { assignable } from "./interpreters.ts";
import { type Invocation, Options, opaque, type Stream, UNPIPED } from "./invocation.ts";
import { runProgram } from "./programs.ts";
import { Scope } from "./scope.ts";
import { isKnown, UNKNOWN } from "./unknown.ts";

const MAX_LENGTH = 1_000_000;
const MAX_COMMANDS = 5000;
const MAX_DEPTH = 16;
/** Each branch copies them all. */
const MAX_VARIABLES = 200;

class Walk {
  readonly #effects: Effects;
  #commands = 0;
  #depth = 0;

  constructor(effects: Effects) {
    this.#effects = effects;
  }

  source(source: string, scope: Scope): void {
    const unreadable = !isKnown(source) || this.#depth === MAX_DEPTH;
    const script = unreadable ? undefined : parse(source);
    this.#depth++;
    this.#script(script, scope, UNPIPED);
    this.#depth--;
    if (!script || script.errors?.length || this.#commands > MAX_COMMANDS) {
      this.#effects.opaque = true;
      for (const cwd of scope.folders) this.#effects.mention(source, cwd);
      this.#effects.connect(source);
    }
  }

  #script(script: ParsedScript | undefined, scope: Scope, input: Stream): Stream {
    this.#effects.opaque ||= !script || !!script.errors?.length;
    return this.#sequence(script?.commands ?? [], scope, input);
  }

  #sequence(nodes: readonly SyntaxNode[], scope: Scope, input: Stream): Stream {
    const outputs = nodes.map((node) => this.#node(node, scope, input));
    return outputs.length === 1 && outputs[0] ? outputs[0] : { fetched: outputs.some((each) => each.fetched) };
  }

  /** For parts that may or may not run. */
  #maybe(nodes: readonly (SyntaxNode | undefined)[], scope: Scope, input: Stream): Stream {
    let fetched = false;
    for (const node of nodes) {
      const branch = scope.copy();
      if (node && this.#node(node, branch, input).fetched) fetched = true;
      scope.merge(branch);
    }
    return { fetched };
  }

  #node(node: SyntaxNode, scope: Scope, input: Stream): Stream {
    if (this.#commands > MAX_COMMANDS) return {};
    const inspect = (...nodes: (SyntaxNode | undefined)[]) => {
      for (const cwd of scope.folders) for (const each of nodes) if (each) scan(each, this.#expanding(scope, cwd));
    };
    switch (node.type) {
      case "Command":
        this.#commands++;
        return this.#command(node, scope, input);
      case "Statement":
        return this.#node(node.command, node.background ? scope.copy() : scope, input);
      case "CompoundList":
        return this.#sequence(node.commands, scope, input);
      case "BraceGroup":
        return this.#node(node.body, scope, input);
      case "Subshell":
        return this.#node(node.body, scope.copy(), input);
      case "Pipeline":
        return node.commands.reduce((piped: Stream, command) => {
          const output = this.#node(command, node.commands.length > 1 ? scope.copy() : scope, piped);
          return piped.fetched ? { fetched: true } : output;
        }, input);
      case "AndOr":
        return this.#chain(node.commands, node.operators, scope, input);
      case "Redirected": {
        const inputs = scope.folders.map((cwd) => this.#redirect(node.redirects, this.#expanding(scope, cwd), input));
        return { fetched: this.#node(node.command, scope, inputs[0] ?? input).fetched };
      }
      case "If":
        return this.#maybe(
          [node.clause, node.then, ...node.elif.flatMap((e) => [e.clause, e.then]), node.else],
          scope,
          input,
        );
      case "While":
        // The second round sees what the first one changed.
        return this.#maybe([node.clause, node.body, node.clause, node.body], scope, input);
      case "ArithmeticFor":
        inspect(node.initialize, node.test, node.update);
        return this.#maybe([node.body, node.body], scope, input);
      case "For":
      case "Select": {
        const contexts = scope.folders.map((cwd) => this.#expanding(scope, cwd));
        const values = node.wordlist?.flatMap((word) => contexts.flatMap((context) => expand(word, context)));
        const outputs = (values ?? [UNKNOWN, UNKNOWN]).map((value) => {
          this.#assign(node.name.value, value, scope);
          return this.#maybe([node.body], scope, input);
        });
        scope.variables.set(node.name.value, UNKNOWN);
        return { fetched: outputs.some((each) => each.fetched) };
      }
      case "Case":
        inspect(node.word, ...node.items.flatMap((item) => item.pattern));
        return this.#maybe(
          node.items.map((item) => item.body),
          scope,
          input,
        );
      case "Function":
      case "Coproc":
        // A function can take the name of any program, and runs with arguments that this walk does not follow.
        this.#effects.opaque = true;
        return this.#maybe([node.body], scope, input);
      default:
        inspect(node);
        return {};
    }
  }

  #chain(commands: readonly SyntaxNode[], operators: readonly string[], scope: Scope, input: Stream): Stream {
    let stopped: Scope | undefined;
    let fetched = false;
    for (const [i, command] of commands.entries()) {
      if (stopped && operators[i - 1] === "||") scope.merge(stopped);
      const [from, ...others] = scope.folders;
      if (this.#node(command, scope, input).fetched) fetched = true;
      stopped = stopped?.merge(scope) ?? scope.copy();
      // What follows `cd FOLDER &&` does not run if the folder is missing.
      const entered = command.type === "Command" && command.name?.value === "cd" && operators[i] === "&&";
      if (entered && operators[i - 1] !== "||" && others.length === 0 && scope.folders.length > 1)
        scope.moveTo(scope.folders.filter((folder) => folder !== from));
    }
    if (stopped) scope.merge(stopped);
    return { fetched };
  }

  #expanding(scope: Scope, cwd: string, onFetched?: () => void): Expanding {
    const substitute = (script: ParsedScript | undefined) => {
      const output = this.#script(script, scope.copy([cwd]), UNPIPED);
      if (output.fetched) onFetched?.();
      return output;
    };
    return { effects: this.#effects, cwd, variables: scope.variables, substitute };
  }

  #assign(name: string, value: string, scope: Scope): void {
    const fits = scope.variables.has(name) || scope.variables.size < MAX_VARIABLES;
    this.#effects.opaque ||= !fits || !assignable(name, value) || hidesCode(value);
    if (fits) scope.variables.set(name, value);
  }

  #assignment(node: Assignment, context: Expanding, scope: Scope): void {
    const plain = node.value.type === "Word" && !node.append && !node.index ? node.value : undefined;
    if (!plain) scan(node, context);
    this.#assign(node.name, plain ? wordValue(plain, context) : UNKNOWN, scope);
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
        if (operator.startsWith("<")) input = UNPIPED;
      }
    }
    return input;
  }

  #command(node: Command, scope: Scope, piped: Stream): Stream {
    const moved: string[] = [];
    const outputs = scope.folders.map((cwd): Stream => {
      let fetched = false;
      const context = this.#expanding(scope, cwd, () => {
        fetched = true;
      });
      const words: string[] = [];
      for (const word of node.name ? [node.name, ...node.args] : []) {
        if (word.type === "Assignment") this.#assignment(word, context, scope);
        for (const each of word.type === "Word" ? expand(word, context) : [word.name]) words.push(each);
      }
      const environment = node.name ? scope.copy() : scope;
      for (const each of node.prefix) if (each.type === "Assignment") this.#assignment(each, context, environment);
      const redirected = this.#redirect(node.redirects, context, piped);
      const input = fetched ? { ...redirected, fetched } : redirected;
      const [name, ...args] = words;
      if (name === "cd" || name === "pushd" || name === "popd") moved.push(...destinations(name, args, cwd));
      else if (name === "read" || name === "unset") {
        for (const each of new Options(args, "-d -n -p -t -u").operands) this.#assign(each, UNKNOWN, scope);
      } else if (name !== undefined) {
        const output = this.#exec(words, cwd, input) ?? {};
        return node.redirects.some(divertsOutput) ? { fetched: output.fetched } : output;
      }
      return {};
    });
    if (moved.length > 0) scope.moveTo(moved);
    return outputs.length === 1 && outputs[0] ? outputs[0] : { fetched: outputs.some((each) => each.fetched) };
  }

  #exec([name = "", ...args]: readonly string[], cwd: string, input: Stream, depth = 0): Stream | undefined {
    const call: Invocation = {
      name,
      args,
      cwd,
      input,
      effects: this.#effects,
      exec: (words, folder = cwd) => this.#exec(words, folder, input, depth + 1),
      // Another shell sees only exported variables, which this walk does not tell from the rest.
      shell: (source) => this.source(source, new Scope([cwd])),
    };
    return depth < MAX_DEPTH ? runProgram(call) : opaque(call);
  }
}

const divertsOutput = (redirect: Redirection): boolean =>
  redirect.operator.includes(">") &&
  !(redirect.descriptor?.type === "FileDescriptor" && redirect.descriptor.value === 2);

/** Where `cd` may leave the shell: a folder that does not exist yet may be made first, or the `cd` may fail. */
function destinations(name: string, args: readonly string[], cwd: string): string[] {
  const [target = name === "cd" ? "~" : "-"] = new Options(args).operands;
  if (target === "-" || !isKnown(target) || (!isKnown(cwd) && !isAbsolute(target))) return [UNKNOWN];
  const folder = target === "~" ? homedir() : resolve(cwd, target);
  return existsSync(folder) ? [folder] : [folder, cwd];
}

export function analyseShell(source: string, cwd: string, effects: Effects): void {
  if (source.length > MAX_LENGTH)
    throw new MayflowError("limit", "The command is longer than 1,000,000 characters. Split it into smaller parts.");
  effects.source = source;
  new Walk(effects).source(source, new Scope([cwd]));
}
