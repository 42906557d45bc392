/** A call has finished when it returns, so there are no promises: their methods become calls of the library. */
import type { AnyNode, ArrayExpression, CallExpression, Expression, Identifier, Program } from "acorn";
import { helper, staticKey } from "./nodes.ts";
import { Unsupported } from "./unsupported.ts";
import { walk } from "./walk.ts";

/** A node, and the way up from it. */
interface Path {
  readonly node: AnyNode;
  readonly up: Path | undefined;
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

const settled = (item: ArrayExpression["elements"][number]): CallExpression => {
  if (item && item.type !== "SpreadElement") return helper("$settle", item, [later(item)]);
  throw new Unsupported(item?.start ?? 0, "`Promise.allSettled` takes no spread or hole. Push each call instead.");
};

/** Makes each element of `[a, b]` or `list.map(f)` yield its outcome, as `Promise.allSettled` would. */
function settleEach(list: AnyNode | null | undefined): boolean {
  if (list?.type === "ArrayExpression") list.elements = list.elements.map(settled);
  else if (list?.type === "CallExpression" && staticKey(list.callee) === "map") {
    list.arguments = [helper("$settling", list, list.arguments)];
  } else return false;
  return true;
}

/** Likewise for a variable. It comes to hold outcomes, so it may have no other use than `push` and `length`. */
function settleVariable(use: Identifier, mentions: readonly Path[]): boolean {
  const within = ({ start, end }: AnyNode, node: AnyNode): boolean => start <= node.start && node.end <= end;
  const scopeOf = ({ node, up }: Path): AnyNode | undefined =>
    up?.node.type === "VariableDeclarator" && up.node.id === node ? up.up?.up?.node : undefined;
  const declared = mentions.findLast((path) => {
    const scope = scopeOf(path);
    return scope && within(scope, use);
  });
  if (declared?.up?.node.type !== "VariableDeclarator") return false;
  const scope = scopeOf(declared) as AnyNode;
  for (const { node, up } of mentions) {
    if (node === use || node === declared.node || !within(scope, node)) continue;
    const key = up && staticKey(up.node);
    const call = up?.up?.node;
    if (key === "push" && call?.type === "CallExpression") call.arguments = call.arguments.map(settled);
    else if (key !== "length") return false;
  }
  return settleEach(declared.up.node.init);
}

/** Where each name is written, other than as a key. */
function mentionsIn(program: Program): Map<string, Path[]> {
  const mentions = new Map<string, Path[]>();
  walk<Path | undefined>(program, (node, up) => {
    const path = { node, up };
    if (node.type !== "Identifier" || isKey(path)) return path;
    if (!mentions.has(node.name)) mentions.set(node.name, []);
    mentions.get(node.name)?.push(path);
    return path;
  });
  return mentions;
}

function isKey({ node, up }: Path): boolean {
  const parent = up?.node;
  if (parent?.type === "Property") return parent.key === node && !parent.computed && !parent.shorthand;
  return parent?.type === "MemberExpression" && parent.property === node && !parent.computed;
}

function isOptional(node: AnyNode): boolean {
  if (node.type === "CallExpression") return node.optional || isOptional(node.callee);
  return node.type === "MemberExpression" && (node.optional || isOptional(node.object));
}

/** Gives what rewrites one node of this program. */
export function promiseRemover(program: Program): (node: AnyNode) => void {
  let mentions: Map<string, Path[]> | undefined;
  return (node) => {
    if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return;
    const name = staticKey(node.callee);
    if (name === "then" || name === "catch" || name === "finally") {
      if (isOptional(node)) throw new Unsupported(node.start, `\`?.\` cannot lead to \`${name}\`. Use \`await\`.`);
      Object.assign(node, helper(`$${name}`, node, [later(node.callee.object as Expression), ...node.arguments]));
    } else if (name === "allSettled") {
      const [list] = node.arguments;
      mentions ??= mentionsIn(program);
      const settles =
        list?.type === "Identifier" ? settleVariable(list, mentions.get(list.name) ?? []) : settleEach(list);
      if (settles) Object.assign(node, helper("Promise.all", node, node.arguments));
    }
  };
}
