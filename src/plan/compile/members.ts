/** Compiles `object.name` and `object[key]`. */
import type { AnyNode, MemberExpression } from "acorn";
import type { Address, Operand } from "../vm/code.ts";
import { get, type Key, toKey } from "../vm/heap.ts";
import { type Builder, nullish } from "./builder.ts";
import { constant, expression, isSimple } from "./expressions.ts";
import { staticKey } from "./nodes.ts";

/** Where an optional chain goes when it meets `null` or `undefined`. */
export type Chain = Address | undefined;

/** A member's or a property's key, which `toKey` has yet to see. */
export function key(b: Builder, node: AnyNode & { type: "MemberExpression" | "Property" }): Operand {
  const name = staticKey(node);
  return name === undefined ? expression(b, node.type === "Property" ? node.key : node.property) : constant(name);
}

/** A key as text or a number, for use later. An array that serves as a key could have changed by then. */
export function heldKey(b: Builder, node: AnyNode & { type: "MemberExpression" | "Property" }): Operand {
  const value = key(b, node);
  return staticKey(node) === undefined ? b.hold(node, (frame) => toKey(frame.m, frame.get(value))) : value;
}

/** The object of a member. It is held if the member is optional, or if steps come before its use. */
export function objectOf(b: Builder, node: MemberExpression, chain: Chain, hold = false): Operand {
  const object = expression(b, node.object, chain);
  if (!hold && !node.optional && isSimple(node.property)) return object;
  const held = b.hold(node, object);
  if (node.optional) b.branch(node, held, nullish, chain as Address);
  return held;
}

export function member(object: Operand, property: Operand): Operand {
  return (frame) => {
    const container = frame.get(object);
    const { raw, taint } = toKey(frame.m, frame.get(property));
    return get(frame.m, container, raw as Key, taint);
  };
}
