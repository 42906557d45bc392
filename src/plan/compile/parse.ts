/** Parses a plan, and does in one pass what needs no scopes: limits, forbidden keys, and promise methods. */
import { type AnyNode, type CallExpression, type Expression, type Program, parse as parseProgram } from "acorn";
import { MAX_CODE_LENGTH, MAX_CODE_NESTING } from "../limits.ts";
import { Unsupported } from "./unsupported.ts";

export interface Parsed {
  readonly program: Program;
  /** The keys that the plan gives to its own objects. Any of them may be a method. */
  readonly keys: ReadonlySet<string>;
  /** A `try` that only turns the plan's failure into a report, if there is one. */
  readonly lastResort: AnyNode | undefined;
}

const POWERS = new Set(["tools", "extract", "release", "load"]);
const HOST_KEYS = new Set(["constructor", "prototype", "__proto__"]);
const CONVERSIONS = new Set(["toString", "valueOf", "toJSON"]);

/** The key of a member or property, if the source spells it out. */
export function staticKey(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" && node.type !== "Property") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  if (key.type === "Literal" && typeof key.value === "string") return key.value;
  return !node.computed && key.type === "Identifier" ? key.name : undefined;
}

function walk(node: AnyNode, visit: (node: AnyNode) => void, depth = 0): void {
  if (depth > MAX_CODE_NESTING) {
    throw new Unsupported(node.start, `The code is nested over ${MAX_CODE_NESTING} deep. Split it into statements.`);
  }
  visit(node);
  for (const child of Object.values(node).flat() as (AnyNode | null)[]) {
    if (typeof child?.type === "string") walk(child, visit, depth + 1);
  }
}

const isMethodCall = (node: AnyNode | null | undefined, name: string): node is CallExpression =>
  node?.type === "CallExpression" && node.callee.type === "MemberExpression" && staticKey(node.callee) === name;

function helper(name: string, { start, end }: AnyNode, args: CallExpression["arguments"]): CallExpression {
  const callee = { type: "Identifier", name, start, end } as const;
  return { type: "CallExpression", callee, arguments: args, optional: false, start, end };
}

function later(body: Expression): Expression {
  const { start, end } = body;
  return {
    type: "ArrowFunctionExpression",
    params: [],
    body,
    expression: true,
    async: false,
    generator: false,
    start,
    end,
  };
}

/** Makes each element of `[a, b]` or `list.map(f)` yield its outcome, as `Promise.allSettled` would. */
function settleEach(list: AnyNode | null | undefined): boolean {
  if (list?.type === "ArrayExpression") {
    list.elements = list.elements.map((item) =>
      item && item.type !== "SpreadElement" ? helper("$settle", item, [later(item)]) : item,
    );
    return list.elements.every((item) => item?.type === "CallExpression");
  }
  if (!isMethodCall(list, "map")) return false;
  list.arguments = [helper("$settling", list, list.arguments)];
  return true;
}

/** A call has finished when it returns, so there are no promises: their methods become calls of the library. */
function removePromises(node: AnyNode, declared: ReadonlyMap<string, AnyNode | null | undefined>): void {
  if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return;
  const name = staticKey(node.callee);
  const receiver = node.callee.object as Expression;
  if (name === "then" || name === "catch" || name === "finally") {
    Object.assign(node, helper(`$${name}`, node, [later(receiver), ...node.arguments]));
  } else if (name === "allSettled") {
    const [list] = node.arguments;
    const settles = settleEach(list?.type === "Identifier" ? declared.get(list.name) : list);
    if (settles) Object.assign(node, helper("Promise.all", node, node.arguments));
  }
}

function check(node: AnyNode): void {
  const key = staticKey(node);
  if (key !== undefined && HOST_KEYS.has(key)) {
    throw new Unsupported(node.start, `A plan has no \`${key}\`. Use plain objects and arrays.`);
  }
  if (node.type === "Property" && node.kind !== "init") {
    throw new Unsupported(node.start, "A getter or setter is not supported. Use a field or a function.");
  }
  if (node.type === "Property" && key && CONVERSIONS.has(key) && node.value.type.includes("Function")) {
    throw new Unsupported(node.start, `An object's own \`${key}\` would never be called. Convert the value yourself.`);
  }
  if ("generator" in node && node.generator) {
    throw new Unsupported(node.start, "A generator is not supported. Return an array.");
  }
}

function syntax(source: string): Program {
  if (source.length > MAX_CODE_LENGTH) {
    throw new Unsupported(0, `The code is over ${MAX_CODE_LENGTH} characters. Split it into several plans.`);
  }
  try {
    return parseProgram(source, { ecmaVersion: 2024, sourceType: "module", allowReturnOutsideFunction: true });
  } catch (error) {
    const { message, pos = 0 } = error as SyntaxError & { pos?: number };
    const cause = message.replace(/ \(\d+:\d+\)$/, "");
    throw new Unsupported(pos, `${cause}. Write the body of an async function, in JavaScript with no types.`);
  }
}

/** Whether this is a `try` around every call of the plan, with a `catch` that can only report the error that it takes. */
function onlyReports(node: AnyNode, powers: readonly number[]): boolean {
  if (node.type !== "TryStatement" || node.finalizer || node.handler?.param?.type !== "Identifier") return false;
  const { name } = node.handler.param;
  let reports = false;
  walk(node.handler.body, (each) => {
    reports ||= each.type === "Identifier" && each.name === name;
  });
  return reports && powers.length > 0 && powers.every((at) => at > node.block.start && at < node.block.end);
}

export function parse(source: string): Parsed {
  const program = syntax(source);
  const keys = new Set<string>();
  const powers: number[] = [];
  const declared = new Map<string, AnyNode | null | undefined>();
  walk(program, (node) => {
    check(node);
    if (node.type === "VariableDeclarator" && node.id.type === "Identifier") declared.set(node.id.name, node.init);
    if (node.type === "Identifier" && POWERS.has(node.name)) powers.push(node.start);
    if (node.type === "Property") keys.add(staticKey(node) ?? "");
    if (node.type === "AssignmentExpression") keys.add(staticKey(node.left) ?? "");
    removePromises(node, declared);
  });
  const last = program.body.at(-1);
  const lastResort = last && onlyReports(last, powers) ? last : undefined;
  return { program, keys, lastResort };
}
