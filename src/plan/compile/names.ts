/** Compiles names: variables, `tools`, and the functions and constants of the library. */
import type { AnyNode, Identifier } from "acorn";
import { hint } from "../../policy/spelling.ts";
import { globalNames, globalValue } from "../library/index.ts";
import type { Binding, Operand } from "../vm/code.ts";
import { uninitialised } from "../vm/frame.ts";
import type { Builder } from "./builder.ts";
import { staticKey } from "./nodes.ts";
import { adviceOn, Unsupported } from "./unsupported.ts";

export function read(b: Builder, binding: Binding): Operand {
  const cell = b.cell(binding);
  return (frame) => cell(frame).value ?? uninitialised();
}

/** The variable that is assigned to. */
export function assignable(b: Builder, node: Identifier): Binding {
  const binding = b.resolve(node);
  if (!binding) throw new Unsupported(node.start, `\`${node.name}\` is not declared. Declare it with \`let\`.`);
  if (binding.constant) throw new Unsupported(node.start, `\`${node.name}\` is a constant. Declare it with \`let\`.`);
  return binding;
}

/** `Math.max` or `parseInt`, if the node is a name that the plan did not declare. */
export function globalName(b: Builder, node: AnyNode): string | undefined {
  if (node.type === "Identifier") return b.resolve(node) ? undefined : node.name;
  if (node.type !== "MemberExpression" || node.object.type !== "Identifier" || b.resolve(node.object)) return undefined;
  const key = staticKey(node);
  if (node.object.name !== "tools") return `${node.object.name}${key === undefined ? "[...]" : `.${key}`}`;
  if (key === undefined || b.unit.tools.includes(key)) return undefined;
  throw new Unsupported(node.start, `There is no tool "${key}".${hint(key, b.unit.tools)}`);
}

export function global(b: Builder, node: AnyNode, name: string): Operand {
  if (name === "tools") return (frame) => frame.m.tools;
  const value = globalValue(name);
  if (value) return value;
  const spelling = hint(name, [...b.names(), ...globalNames()]).trim();
  const advice = adviceOn(name) ?? (spelling || "Use only what the plan declares, and the library that is described.");
  throw new Unsupported(node.start, `\`${name}\` is not available in a plan. ${advice}`);
}
