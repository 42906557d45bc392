/** A call has finished when it returns, so there are no promises: their methods become calls of the library. */
import type { AnyNode, ArrayExpression, CallExpression, Expression, Identifier } from "acorn";
import { isInside, libraryCall, type Maybe, type Mentions, type Path, staticKey } from "./syntax.ts";
import { Unsupported } from "./unsupported.ts";

/** `() => body` */
const later = (body: Expression): Expression =>
  ({ type: "ArrowFunctionExpression", params: [], body, start: body.start, end: body.end }) as unknown as Expression;

const settled = (item: ArrayExpression["elements"][number]): CallExpression => {
  if (item && item.type !== "SpreadElement") return libraryCall("$settle", item, [later(item)]);
  throw new Unsupported(item ?? { start: 0 }, "`Promise.allSettled` takes no spread or hole. Push each call instead.");
};

/** Makes each element of `[a, b]` or `list.map(f)` yield its outcome, as `Promise.allSettled` would. */
function settleEach(list: Maybe): boolean {
  if (list?.type === "ArrayExpression") list.elements = list.elements.map(settled);
  else if (list?.type === "CallExpression" && staticKey(list.callee) === "map") {
    list.arguments = [libraryCall("$settling", list, list.arguments)];
  } else return false;
  return true;
}

/** Likewise for a variable. It comes to hold outcomes, so it may have no other use than `push` and `length`. */
function settleVariable(use: Identifier, mentions: readonly Path[]): boolean {
  const scopeOf = ({ node, up }: Path): AnyNode | undefined =>
    up?.node.type === "VariableDeclarator" && up.node.id === node ? up.up?.up?.node : undefined;
  const declared = mentions.findLast((path) => scopeOf(path) && isInside(use, scopeOf(path) as AnyNode));
  if (declared?.up?.node.type !== "VariableDeclarator") return false;
  const scope = scopeOf(declared) as AnyNode;
  for (const { node, up } of mentions) {
    if (node === use || node === declared.node || !isInside(node, scope)) continue;
    const key = up && staticKey(up.node);
    const call = up?.up?.node;
    if (key === "push" && call?.type === "CallExpression") call.arguments = call.arguments.map(settled);
    else if (key !== "length") return false;
  }
  return settleEach(declared.up.node.init);
}

function isOptional(node: AnyNode): boolean {
  if (node.type === "CallExpression") return node.optional || isOptional(node.callee);
  return node.type === "MemberExpression" && (node.optional || isOptional(node.object));
}

export function removePromise(node: CallExpression, mentions: Mentions): void {
  if (node.callee.type !== "MemberExpression") return;
  const name = staticKey(node.callee);
  if (name === "then" || name === "catch" || name === "finally") {
    if (isOptional(node)) throw new Unsupported(node, `\`?.\` cannot lead to \`${name}\`. Use \`await\`.`);
    Object.assign(node, libraryCall(`$${name}`, node, [later(node.callee.object as Expression), ...node.arguments]));
  } else if (name === "allSettled") {
    const [list] = node.arguments;
    const settles =
      list?.type === "Identifier" ? settleVariable(list, mentions.get(list.name) ?? []) : settleEach(list);
    if (settles) Object.assign(node, libraryCall("Promise.all", node, node.arguments));
  }
}
