/** What a plan may not contain, and what to write instead. */
import type { AnyNode } from "acorn";
import { own } from "../../policy/evaluate.ts";

/** A plan that is refused before it runs. Its message quotes only the plan's own source. */
export class Unsupported extends Error {
  readonly position: number;

  constructor({ start }: { readonly start: number }, message: string) {
    super(message);
    this.position = start;
  }
}

const NO_CLASSES = "Use plain objects and arrow functions.";
const NO_HOST = "A plan reaches the outside only through `tools`.";

const SYNTAX: Readonly<Record<string, string>> = {
  ClassDeclaration: `A class is not supported. ${NO_CLASSES}`,
  ClassExpression: `A class is not supported. ${NO_CLASSES}`,
  DebuggerStatement: "`debugger` is not supported. Use `console.log`.",
  ThisExpression: "`this` is not supported. Pass the object as an argument.",
  TaggedTemplateExpression:
    "A tagged template is not supported. Use a plain template, and no Markdown fence around the code.",
  ImportExpression: `\`import\` is not supported. ${NO_HOST}`,
  ImportDeclaration: `\`import\` is not supported. ${NO_HOST}`,
  ExportNamedDeclaration: "`export` is not supported. Write the body of a function, and `return` the result.",
  ExportDefaultDeclaration: "`export` is not supported. Write the body of a function, and `return` the result.",
};

export function unsupported(node: AnyNode): never {
  throw new Unsupported(node, SYNTAX[node.type] ?? `${node.type} is not supported. Use plain statements.`);
}

const ADVICE: Readonly<Record<string, string>> = {
  arguments: "Use a rest parameter: `(...args) =>`.",
  "Math.random": "A plan must do the same when it is resumed. Use a counter.",
  "Map.groupBy": "Use `Object.groupBy`.",
  "new Promise": "Every call finishes before the plan goes on. Use `await`.",
  "Promise.race": "Calls run one after another. Use a loop with `try`.",
  "Promise.any": "Calls run one after another. Use a loop with `try`.",
  "Promise.allSettled": "Give it an array literal, `list.map(...)`, or a variable with no other use than `push`.",
  setTimeout: "A plan cannot wait. Leave the delay out.",
  setInterval: "A plan cannot wait. Use a loop.",
  ...Object.fromEntries(
    ["fetch", "require", "process", "globalThis", "global", "window", "eval", "Function", "new Function"].map(
      (name) => [name, NO_HOST],
    ),
  ),
};

/** What to write instead of a name that JavaScript has and plans do not. */
export function adviceOn(name: string): string | undefined {
  if (name.includes("Intl.")) return "Use `toLocaleString`.";
  return (own(ADVICE, name) ?? own(ADVICE, name.replace(/[.[].*/, ""))) as string | undefined;
}
