/** Compiles `${...}` templates and CEL conditions, and notes which arguments they read. */
import type { ASTNode } from "@marcbachmann/cel-js";
import { environment, LINEAR_MATCHES, pattern } from "./cel.ts";
import { isRecord, own } from "./evaluate.ts";
import type { Spot } from "./source.ts";
import { hint } from "./spelling.ts";
import type { Expression } from "./types.ts";

const BINDERS = ["all", "exists", "exists_one", "map", "filter", "bind"];
const NOTHING: Expression = { kind: "literal", value: undefined };

const isNode = (value: unknown): value is ASTNode => isRecord(value) && "op" in value;

function pathOf(node: ASTNode): string[] | undefined {
  if (node.op === "id") return [node.args];
  if (node.op !== ".") return undefined;
  const parent = pathOf(node.args[0]);
  return parent && [...parent, node.args[1]];
}

/** The variable that a node names, and the key that it takes from it. */
function selection(node: ASTNode): [variable?: string, key?: string] {
  if (node.op === "id") return [node.args];
  if (node.op !== "." && node.op !== ".?") return [];
  return node.args[0].op === "id" ? [node.args[0].args, node.args[1]] : [];
}

/** The literal key in `x.key`, `x["key"]` or `"key" in x`. */
function keyTaken(node: ASTNode): string | undefined {
  if (node.op === "." || node.op === ".?") return node.args[1];
  const operand = node.op === "in" ? node.args[0] : node.op === "[]" || node.op === "[?]" ? node.args[1] : undefined;
  return operand?.op === "value" && typeof operand.args === "string" ? operand.args : undefined;
}

/** What one expression reads: its variables and arguments, and the keys that it takes from values inside them. */
interface Read {
  readonly known: readonly string[];
  readonly variables: Set<string>;
  readonly args: Set<string>;
  readonly keys: Set<string>;
  onMatches(receiver: ASTNode): void;
}

/** The operands of a sum of paths and lists of paths. As lists of people, an absent one is simply empty. */
function summands(node: ASTNode): Expression[] | undefined {
  const path = pathOf(node);
  if (path) return [{ kind: "path", path }];
  if (node.op !== "+" && node.op !== "list") return undefined;
  const parts = (node.args as readonly ASTNode[]).map(summands);
  return parts.includes(undefined) ? undefined : (parts.flat() as Expression[]);
}

/** Where the `${` at `start` closes: braces inside the expression and its strings do not count. */
function closingBrace(template: string, start: number): number {
  let depth = 0;
  let quote = "";
  for (let i = start + 1; i < template.length; i++) {
    const character = template[i];
    if (quote && character === "\\") i++;
    else if (quote) quote = character === quote ? "" : quote;
    else if (character === '"' || character === "'") quote = character;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return i;
  }
  return -1;
}

/** For text such as `args.id` or `{{ args.id }}`, the expression that its author surely meant. */
export function meantExpression(text: string, variables: readonly string[]): string | undefined {
  const [, path, variable = ""] = /^[${( ]*((\w+)(?:\.\w+)+)[}) ]*$/.exec(text) ?? [];
  return variables.includes(variable) ? `\${${path}}` : undefined;
}

/** Compiles the expressions of one contract, task or release. */
export class Expressions {
  /** The arguments that the expressions read; `*` when one takes them all. */
  readonly inspects = new Set<string>();
  cel = false;
  readonly #reads = new Map<Expression, Read>();
  readonly #variables: readonly string[];
  readonly #members: Readonly<Record<string, readonly string[]>>;

  /** `members` lists the keys of the variables whose keys the policy fixes. */
  constructor(variables: readonly string[], members: Readonly<Record<string, readonly string[]>> = {}) {
    this.#variables = ["principal", "purpose", ...variables];
    this.#members = { principal: ["id", "tenant"], ...members };
  }

  /** Notes an argument whose content a rule reads without an expression. */
  inspect(argument: string): string {
    this.inspects.add(argument);
    return argument;
  }

  /** The arguments that are read by name, even if an expression takes them all. */
  namedWith(others: readonly string[] = []): string[] {
    return [...new Set([...others, ...this.inspects])].filter((name) => name !== "*");
  }

  inspectedWith(others: readonly string[] | "all"): string[] | "all" {
    return others === "all" || this.inspects.has("*") ? "all" : this.namedWith(others);
  }

  /** A condition is bare CEL. Written as `${...}` it means the same. */
  condition(source: string, spot: Spot, more: readonly string[] = []): Expression {
    const wrapped = source.startsWith("${") && closingBrace(source, 0) === source.length - 1;
    return this.#compile(wrapped ? source.slice(2, -1) : source, spot, more, "condition");
  }

  /** Any YAML value, whose strings may hold `${...}`. A string that is one expression keeps that value's type. */
  value(raw: unknown, spot: Spot, more: readonly string[] = [], as: "value" | "people" = "value"): Expression {
    if (Array.isArray(raw)) return { kind: "list", items: raw.map((item, i) => this.value(item, spot.at(i), more)) };
    if (isRecord(raw)) {
      return {
        kind: "map",
        entries: Object.entries(raw).map(([key, item]) => [key, this.value(item, spot.at(key), more)]),
      };
    }
    const meant = typeof raw === "string" && !raw.includes("${") && meantExpression(raw, [...this.#variables, ...more]);
    if (meant)
      spot.fault(
        `"${raw}" would be taken as plain text. Did you mean "${meant}"? If you do mean that text, write \${"${raw}"}.`,
      );
    if (typeof raw !== "string" || !raw.includes("${")) return { kind: "literal", value: raw };
    const parts: Expression[] = [];
    for (let from = 0; from < raw.length; ) {
      const start = raw.indexOf("${", from);
      if (start !== from) parts.push({ kind: "literal", value: raw.slice(from, start < 0 ? undefined : start) });
      if (start < 0) break;
      const end = closingBrace(raw, start);
      if (end < 0) {
        spot.fault('"${" is never closed by "}".');
        return NOTHING;
      }
      parts.push(
        this.#compile(raw.slice(start + 2, end), spot, more, start === 0 && end === raw.length - 1 ? as : "value"),
      );
      from = end + 1;
    }
    return parts.length === 1 ? (parts[0] as Expression) : { kind: "text", parts };
  }

  /** A value that would make its rule pointless if it were the same for every call. */
  varying(raw: string, spot: Spot): Expression {
    if (raw.includes("${") || meantExpression(raw, this.#variables)) return this.value(raw, spot);
    const meant = this.#variables.includes(raw) ? raw : `args.${raw}`;
    spot.fault(`"${raw}" would be the same text for every call. Did you mean "\${${meant}}"?`);
    return NOTHING;
  }

  #compile(source: string, spot: Spot, more: readonly string[], as: "value" | "people" | "condition"): Expression {
    const checked = environment.check(source);
    if (!checked.valid) {
      spot.fault(`cannot read the expression: ${checked.error?.message.split("\n")[0]}.`);
      return NOTHING;
    }
    if (as === "condition" && checked.type !== "bool" && checked.type !== "dyn") {
      spot.fault(`a condition must be true or false, and this is of type ${checked.type}.`);
    }
    const { ast } = environment.parse(source);
    const calls: number[] = [];
    const read: Read = {
      known: [...this.#variables, ...more],
      variables: new Set(),
      args: new Set(),
      keys: new Set(),
      onMatches: (call) => calls.push(source.indexOf("matches", call.end)),
    };
    this.#walk(ast, [], spot, read);
    for (const name of read.args) this.inspects.add(name);
    const path = pathOf(ast);
    if (path) return { kind: "path", path };
    const items = as === "people" ? summands(ast) : undefined;
    if (items) return { kind: "list", items };
    this.cel = true;
    const linear = calls
      .sort((a, b) => b - a)
      .reduce((text, at) => text.slice(0, at) + LINEAR_MATCHES + text.slice(at + "matches".length), source);
    const keys = [...read.keys, ...(read.args.has("*") ? read.args : [])];
    const expression: Expression = {
      kind: "cel",
      source: linear,
      variables: [...read.variables],
      ...(read.args.size > 0 && keys.length > 0 && { args: [...read.args], keys }),
    };
    this.#reads.set(expression, read);
    return expression;
  }

  /** The arguments that a path or a piece of CEL reads (`*` for all), and the keys that it takes inside them. */
  argumentsReadBy(leaf: Expression): { args: string[]; keys: string[] } {
    if (leaf.kind === "path" && leaf.path[0] === "args")
      return { args: leaf.path.slice(1, 2), keys: leaf.path.slice(2) };
    const read = this.#reads.get(leaf);
    return read?.args.size ? { args: [...read.args], keys: [...read.keys] } : { args: [], keys: [] };
  }

  /** `bound` are the variables of the macros around the node, which hide the policy's of the same name. */
  #walk(node: unknown, bound: readonly string[], spot: Spot, read: Read): void {
    if (Array.isArray(node)) for (const child of node) this.#walk(child, bound, spot, read);
    if (!isNode(node) || node.op === "value") return;
    const [variable, key] = selection(node);
    if (variable !== undefined) {
      if (!bound.includes(variable)) this.#note(variable, key, spot, read);
      if (key !== undefined && (bound.includes(variable) || !this.#variables.includes(variable))) read.keys.add(key);
      return;
    }
    const taken = keyTaken(node);
    if (taken !== undefined) read.keys.add(taken);
    if (node.op === "rcall") {
      const [method, receiver, [first, ...rest]] = node.args;
      if (BINDERS.includes(method) && first?.op === "id") {
        const outside = method === "bind" ? rest.splice(0, 1) : [];
        this.#walk([receiver, outside], bound, spot, read);
        this.#walk(rest, [...bound, first.args], spot, read);
        return;
      }
      if (method === "matches") {
        checkPattern(first, spot);
        read.onMatches(receiver);
      }
    }
    this.#walk(node.args, bound, spot, read);
  }

  #note(variable: string, key: string | undefined, spot: Spot, { known, variables, args }: Read): void {
    const keys = own(this.#members, variable) as readonly string[] | undefined;
    // CEL's own names, such as `int`, are the only variables that its environment declares.
    if (!known.includes(variable) && !environment.hasVariable(variable)) {
      const advice =
        variable === "links" ? ' It needs "previews" to name the arguments that hold them.' : hint(variable, known);
      spot.fault(`unknown variable "${variable}".${advice || ` Here there are: ${known.join(", ")}.`}`);
    } else if (key !== undefined && keys && !keys.includes(key)) {
      spot.fault(`${variable} has no "${key}".${hint(key, keys)}`);
    }
    variables.add(variable);
    if (variable === "args") args.add(key ?? "*");
  }
}

function checkPattern(node: ASTNode | undefined, spot: Spot): void {
  if (node?.op !== "value") {
    spot.fault("matches() takes its pattern as text in quotes, and not from a variable.");
    return;
  }
  try {
    pattern(String(node.args));
  } catch (error) {
    spot.fault(`this pattern is not valid in RE2's syntax: ${(error as Error).message}.`);
  }
}
