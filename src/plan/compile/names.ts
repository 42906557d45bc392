/** Compiles names and members: variables, `tools`, the library's functions and constants, and `object[key]`. */
import type { AnyNode, Identifier, MemberExpression } from "acorn";
import { hint } from "../../policy/spelling.ts";
import { GLOBAL_NAMES } from "../library/index.ts";
import { Halt } from "../limits.ts";
import type { Address } from "../vm/code.ts";
import { get, toKey } from "../vm/heap.ts";
import type { Operand } from "../vm/machine.ts";
import { isNullish, type Key } from "../vm/values.ts";
import { type Builder, type Chain, constant, type Expressions } from "./builder.ts";
import { isSimple, type Node, staticKey } from "./syntax.ts";
import { adviceOn, Unsupported } from "./unsupported.ts";

export function uninitialised(): never {
  throw new Halt("plan_error", "A variable is used before its declaration has run.");
}

function variable(b: Builder, node: Identifier): Operand {
  const binding = b.resolve(node);
  if (!binding) return global(b, node, node.name);
  const { owner, slot } = binding;
  if (owner === b.code) return (m) => m.frame.cells[slot]?.value ?? uninitialised();
  const cell = b.cell(binding);
  return (m) => cell(m).value ?? uninitialised();
}

/** `Math.max` or `parseInt`, if the node is a name that the plan did not declare. */
export function globalName(b: Builder, node: AnyNode): string | undefined {
  if (node.type === "Identifier") return b.resolve(node) ? undefined : node.name;
  if (node.type !== "MemberExpression" || node.object.type !== "Identifier" || b.resolve(node.object)) return undefined;
  const key = staticKey(node);
  if (node.object.name !== "tools") return `${node.object.name}${key === undefined ? "[...]" : `.${key}`}`;
  if (key === undefined || b.unit.tools.includes(key)) return undefined;
  throw new Unsupported(node, `There is no tool "${key}".${hint(key, b.unit.tools)}`);
}

export function global(b: Builder, node: AnyNode, name: string): Operand {
  if (name === "tools") return (m) => m.tools;
  const value = b.unit.global(name);
  if (value) return () => value;
  const spelling = hint(name, [...b.scopes.toReversed().flatMap((names) => [...names.keys()]), ...GLOBAL_NAMES]).trim();
  const advice = adviceOn(name) ?? (spelling || "Use only what the plan declares, and the library that is described.");
  throw new Unsupported(node, `\`${name}\` is not available in a plan. ${advice}`);
}

/** A key as text or a number. To `hold` it is to convert it now: an array that serves as a key could change. */
export function keyOf(b: Builder, node: Node<"MemberExpression" | "Property">, hold = false): Operand {
  const name = staticKey(node);
  if (name !== undefined) return constant(name);
  const value = b.expression(node.type === "Property" ? node.key : node.property);
  const key: Operand = (m) => toKey(m, value(m));
  return hold ? b.hold(node, key) : key;
}

/** The object of a member. It is held if the member is optional, or if steps come before its use. */
export function objectOf(b: Builder, node: MemberExpression, chain: Chain, hold = false): Operand {
  const object = b.expression(node.object, chain);
  if (!hold && !node.optional && isSimple(node.property)) return object;
  const held = b.hold(node, object);
  if (node.optional) b.branch(node, held, isNullish, chain as Address);
  return held;
}

export function member(object: Operand, key: Operand): Operand {
  return (m) => {
    const container = object(m);
    const { raw, taint } = key(m);
    m.risk(container.taint);
    return get(m, container, raw as Key, taint);
  };
}

export const NAMES: Expressions = {
  Identifier: variable,
  MemberExpression(b, node, chain) {
    const name = globalName(b, node);
    return name === undefined ? member(objectOf(b, node, chain), keyOf(b, node)) : global(b, node, name);
  },
};
