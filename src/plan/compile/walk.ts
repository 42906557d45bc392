/** Visits every node of a plan's syntax tree, parents first, and refuses one that is nested too deep. */
import type { AnyNode } from "acorn";
import { MAX_CODE_NESTING } from "../limits.ts";
import { Unsupported } from "./unsupported.ts";

export function walk(node: AnyNode, visit: (node: AnyNode) => void, depth = 0): void {
  if (depth > MAX_CODE_NESTING) {
    throw new Unsupported(node.start, `The code is nested over ${MAX_CODE_NESTING} deep. Split it into statements.`);
  }
  visit(node);
  for (const child of Object.values(node).flat() as (AnyNode | null)[]) {
    if (typeof child?.type === "string") walk(child, visit, depth + 1);
  }
}
