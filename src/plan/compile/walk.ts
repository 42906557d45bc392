/** Visits every node of a plan's syntax tree, parents first, and refuses one that is nested too deep. */
import type { AnyNode } from "acorn";
import { MAX_CODE_NESTING } from "../limits.ts";
import { Unsupported } from "./unsupported.ts";

export const tooDeep = (position: number): Unsupported =>
  new Unsupported(position, `The code is nested over ${MAX_CODE_NESTING} deep. Split it into statements.`);

/** What `visit` returns for a node is what it is given for each of that node's children. */
export function walk<T>(node: AnyNode, visit: (node: AnyNode, above: T) => T, above?: T, depth = 0): void {
  if (depth > MAX_CODE_NESTING) {
    throw tooDeep(node.start);
  }
  const given = visit(node, above as T);
  for (const key in node) {
    const field: unknown = node[key as keyof AnyNode];
    if (typeof field !== "object" || field === null) continue;
    for (const child of Array.isArray(field) ? field : [field]) {
      if (typeof child?.type === "string") walk(child, visit, given, depth + 1);
    }
  }
}
