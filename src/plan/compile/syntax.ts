/** Reads and makes nodes of the syntax tree. */
import type { AnyNode, CallExpression, Literal } from "acorn";

export type Node<Type extends AnyNode["type"]> = AnyNode & { type: Type };
export type Maybe = AnyNode | null | undefined;

/** A node, and the way up from it. */
export interface Path {
  readonly node: AnyNode;
  readonly up: Path | undefined;
}

/** Where each name is written, other than as a key. */
export type Mentions = ReadonlyMap<string, readonly Path[]>;

export const isInside = (node: AnyNode, { start, end }: AnyNode): boolean => start <= node.start && node.end <= end;

/** The key of a member or property, if the source spells it out. */
export function staticKey(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" && node.type !== "Property") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  if (key.type === "Literal" && typeof key.value === "string") return key.value;
  return !node.computed && key.type === "Identifier" ? key.name : undefined;
}

/** The names that a pattern declares. */
export function namesIn(pattern: Maybe): string[] {
  if (pattern?.type === "Identifier") return [pattern.name];
  if (pattern?.type === "ArrayPattern") return pattern.elements.flatMap(namesIn);
  if (pattern?.type === "ObjectPattern") return pattern.properties.flatMap(namesIn);
  if (pattern?.type === "Property") return namesIn(pattern.value);
  if (pattern?.type === "AssignmentPattern") return namesIn(pattern.left);
  return pattern?.type === "RestElement" ? namesIn(pattern.argument) : [];
}

/** Whether the node is sure to compile to no step. */
export function isSimple(node: AnyNode): boolean {
  if (node.type === "MemberExpression") return !node.optional && isSimple(node.object) && isSimple(node.property);
  if (node.type === "BinaryExpression") return isSimple(node.left) && isSimple(node.right);
  if (node.type === "TemplateLiteral") return node.expressions.every(isSimple);
  if (node.type === "UnaryExpression") return node.operator !== "delete" && isSimple(node.argument);
  return node.type === "Literal" || node.type === "Identifier" || node.type === "ArrowFunctionExpression";
}

export const literalNode = (value?: string): Literal => ({ type: "Literal", value, start: 0, end: 0 });

/** A call of a function of the library, in the place of a node. */
export function libraryCall(name: string, { start, end }: AnyNode, args: CallExpression["arguments"]): CallExpression {
  const callee = { type: "Identifier", name, start, end } as const;
  return { type: "CallExpression", callee, arguments: args, optional: false, start, end };
}
