/** Parses a plan, and does in one pass what needs no scopes: limits, forbidden keys, and promise methods. */
import { type AnyNode, type Program, parse as parseProgram } from "acorn";
import { MAX_CODE_LENGTH } from "../limits.ts";
import { findLastResort } from "./last-resort.ts";
import { helper, staticKey } from "./nodes.ts";
import { promiseRemover } from "./promises.ts";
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
  const removePromises = promiseRemover(program);
  walk(program, (node) => {
    check(node);
    if (node.type === "Property") keys.add(staticKey(node) ?? "");
    if (node.type === "Identifier" && node.name === "Intl") keys.add("format");
    if (node.type === "AssignmentExpression") keys.add(staticKey(node.left) ?? "");
    removePromises(node);
    removeOwnIdiom(node, source);
  });
  return { program, keys, lastResort: findLastResort(program) };
}
