/** Reads and makes nodes of the syntax tree. */
import type { AnyNode, CallExpression } from "acorn";

/** The key of a member or property, if the source spells it out. */
export function staticKey(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" && node.type !== "Property") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  if (key.type === "Literal" && typeof key.value === "string") return key.value;
  return !node.computed && key.type === "Identifier" ? key.name : undefined;
}

/** A call of a function of the library, in the place of a node. */
export function helper(name: string, { start, end }: AnyNode, args: CallExpression["arguments"]): CallExpression {
  const callee = { type: "Identifier", name, start, end } as const;
  return { type: "CallExpression", callee, arguments: args, optional: false, start, end };
}
