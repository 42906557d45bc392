/** Parses a plan, and does what needs no scopes: limits, forbidden keys, and promise methods. */
import { type AnyNode, type CallExpression, type Program, parse as parseProgram } from "acorn";
import { MAX_CODE_LENGTH, MAX_CODE_NESTING } from "../limits.ts";
import { findLastResort } from "./last-resort.ts";
import { removePromise } from "./promises.ts";
import { libraryCall, type Path, staticKey } from "./syntax.ts";
import { Unsupported } from "./unsupported.ts";

export interface Parsed {
  readonly program: Program;
  /** The keys that the plan gives to its own objects. Any of them may be a method. */
  readonly keys: ReadonlySet<string>;
  readonly lastResort: AnyNode | undefined;
}

const HOST_KEYS = new Set(["constructor", "prototype", "__proto__"]);
const CONVERSIONS = new Set(["toString", "valueOf", "toJSON"]);
const TOO_DEEP = `The code is nested over ${MAX_CODE_NESTING} deep. Split it into statements.`;

/** The one use of `prototype` that models write from habit. */
const OWN_IDIOM = "Object.prototype.hasOwnProperty.call";

function check(node: AnyNode): void {
  const key = staticKey(node) ?? "";
  if (HOST_KEYS.has(key)) {
    throw new Unsupported(node, `A plan has no \`${key}\`. Use plain objects and arrays, and \`Object.hasOwn\`.`);
  }
  if ("generator" in node && node.generator)
    throw new Unsupported(node, "A generator is not supported. Return an array.");
  if (node.type !== "Property") return;
  if (node.kind !== "init")
    throw new Unsupported(node, "A getter or setter is not supported. Use a field or a function.");
  if (CONVERSIONS.has(key) && node.value.type.includes("Function")) {
    throw new Unsupported(node, `An object's own \`${key}\` would never be called. Convert the value yourself.`);
  }
}

function syntax(source: string): Program {
  if (source.length > MAX_CODE_LENGTH) {
    throw new Unsupported({ start: 0 }, `The code is over ${MAX_CODE_LENGTH} characters. Split it into several plans.`);
  }
  try {
    return parseProgram(source, { ecmaVersion: 2024, sourceType: "module", allowReturnOutsideFunction: true });
  } catch (error) {
    const { message, pos: start = 0 } = error as SyntaxError & { pos?: number };
    if (/^(Not enough|Maximum call) stack/.test(message)) throw new Unsupported({ start }, TOO_DEEP);
    const cause = message.replace(/ \(\d+:\d+\)$/, "");
    throw new Unsupported({ start }, `${cause}. Write the body of an async function, in JavaScript with no types.`);
  }
}

/** Visits every node, parents first. */
function walk(path: Path, visit: (path: Path) => void, depth = 0): void {
  if (depth > MAX_CODE_NESTING) throw new Unsupported(path.node, TOO_DEEP);
  visit(path);
  for (const field of Object.values(path.node)) {
    for (const node of Array.isArray(field) ? field : [field]) {
      if (typeof node?.type === "string") walk({ node, up: path }, visit, depth + 1);
    }
  }
}

function isKey({ node, up }: Path): boolean {
  const parent = up?.node;
  if (parent?.type === "Property") return parent.key === node && !parent.computed && !parent.shorthand;
  return parent?.type === "MemberExpression" && parent.property === node && !parent.computed;
}

export function parse(source: string): Parsed {
  const program = syntax(source);
  const keys = new Set<string>();
  const mentions = new Map<string, Path[]>();
  const calls: CallExpression[] = [];
  walk({ node: program, up: undefined }, (path) => {
    const { node } = path;
    check(node);
    if (node.type === "Property") keys.add(staticKey(node) ?? "");
    else if (node.type === "AssignmentExpression") keys.add(staticKey(node.left) ?? "");
    else if (node.type === "Identifier" && !isKey(path)) {
      if (!mentions.has(node.name)) mentions.set(node.name, []);
      mentions.get(node.name)?.push(path);
    } else if (node.type === "CallExpression") {
      const isIdiom = source.slice(node.callee.start, node.callee.end) === OWN_IDIOM;
      calls.push(isIdiom ? Object.assign(node, libraryCall("Object.hasOwn", node, node.arguments)) : node);
    }
  });
  if (mentions.has("Intl")) keys.add("format");
  for (const call of calls) removePromise(call, mentions);
  return { program, keys, lastResort: findLastResort(program, mentions) };
}
