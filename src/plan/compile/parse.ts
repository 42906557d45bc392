/** Parses a plan, and does in one pass what needs no scopes: limits, forbidden keys, and promise methods. */
import { type AnyNode, type CallExpression, type Expression, type Program, parse as parseProgram } from "acorn";
import { MAX_CODE_LENGTH } from "../limits.ts";
import { findLastResort } from "./last-resort.ts";
import { Unsupported } from "./unsupported.ts";
import { tooDeep, walk } from "./walk.ts";

export interface Parsed {
  readonly program: Program;
  /** The keys that the plan gives to its own objects. Any of them may be a method. */
  readonly keys: ReadonlySet<string>;
  /** A `try` that only turns the plan's failure into a report, if there is one. */
  readonly lastResort: AnyNode | undefined;
}

const HOST_KEYS = new Set(["constructor", "prototype", "__proto__"]);
const CONVERSIONS = new Set(["toString", "valueOf", "toJSON"]);

/** The key of a member or property, if the source spells it out. */
export function staticKey(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" && node.type !== "Property") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  if (key.type === "Literal" && typeof key.value === "string") return key.value;
  return !node.computed && key.type === "Identifier" ? key.name : undefined;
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

const OWN_IDIOM = "Object.prototype.hasOwnProperty.call";

/** The one use of `prototype` that models write from habit. */
function removeOwnIdiom(node: AnyNode, source: string): void {
  if (node.type !== "CallExpression" || source.slice(node.callee.start, node.callee.end) !== OWN_IDIOM) return;
  Object.assign(node, helper("Object.hasOwn", node, node.arguments));
}

function check(node: AnyNode): void {
  const key = staticKey(node);
  if (key !== undefined && HOST_KEYS.has(key)) {
    throw new Unsupported(node.start, `A plan has no \`${key}\`. Use plain objects and arrays, and \`Object.hasOwn\`.`);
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
    if (/^(Not enough|Maximum call) stack/.test(message)) throw tooDeep(pos);
    const cause = message.replace(/ \(\d+:\d+\)$/, "");
    throw new Unsupported(pos, `${cause}. Write the body of an async function, in JavaScript with no types.`);
  }
}

export function parse(source: string): Parsed {
  const program = syntax(source);
  const keys = new Set<string>();
  const declared = new Map<string, AnyNode | null | undefined>();
  walk(program, (node) => {
    check(node);
    if (node.type === "VariableDeclarator" && node.id.type === "Identifier") declared.set(node.id.name, node.init);
    if (node.type === "Property") keys.add(staticKey(node) ?? "");
    if (node.type === "Identifier" && node.name === "Intl") keys.add("format");
    if (node.type === "AssignmentExpression") keys.add(staticKey(node.left) ?? "");
    removePromises(node, declared);
    removeOwnIdiom(node, source);
  });
  return { program, keys, lastResort: findLastResort(program) };
}
