/** Finds the variables that a closure may keep. It goes by name, so it may find too many, which only costs time. */
import type { AnyNode, Program } from "acorn";
import { namesIn } from "./assignments.ts";
import { walk } from "./walk.ts";

interface Enclosing {
  readonly parameters: ReadonlySet<string>;
  readonly shared: Set<string>;
  readonly outer: Enclosing | undefined;
}

/** For the program and each function in it, the names that the functions inside it mention. */
export function sharedNames(program: Program): Map<AnyNode, ReadonlySet<string>> {
  const found = new Map<AnyNode, ReadonlySet<string>>();
  walk<Enclosing | undefined>(program, (node, around) => {
    if (node.type === "Identifier") {
      for (let at = around; at?.outer && !at.parameters.has(node.name); at = at.outer) at.outer.shared.add(node.name);
    }
    if (node !== program && !("params" in node)) return around;
    const shared = new Set<string>();
    found.set(node, shared);
    return { parameters: new Set("params" in node ? node.params.flatMap(namesIn) : []), shared, outer: around };
  });
  return found;
}
