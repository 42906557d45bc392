/** Compiles `object.name` and `object[key]`. Each takes a short way for the usual case, and `get` for the rest. */
import type { AnyNode, MemberExpression } from "acorn";
import type { Address, Operand } from "../vm/code.ts";
import { get, type Key, toKey } from "../vm/heap.ts";
import type { Layout } from "../vm/layout.ts";
import { CLEAN, join } from "../vm/taint.ts";
import { List, Struct, Value } from "../vm/values.ts";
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

/** A member whose key is computed. */
function element(object: Operand, property: Operand): Operand {
  return (frame) => {
    const container = frame.get(object);
    const given = frame.get(property);
    const { raw: list } = container;
    const { raw: index } = given;
    if (list instanceof List && typeof index === "number" && index >>> 0 === index && index < list.length) {
      frame.m.risk(container.taint);
      return list.at(index, join(container.taint, given.taint));
    }
    const { raw, taint } = toKey(frame.m, given);
    return get(frame.m, container, raw as Key, taint);
  };
}

/** The object of a member. It is held if the member is optional, or if steps come before its use. */
export function objectOf(b: Builder, node: MemberExpression, chain: Chain, hold = false): Operand {
  const object = expression(b, node.object, chain);
  if (!hold && !node.optional && isSimple(node.property)) return object;
  const held = b.hold(node, object);
  if (node.optional) b.branch(node, held, nullish, chain as Address);
  return held;
}

/** A member whose name is written out. It remembers where the last object had it, since the next is mostly alike. */
function field(object: Operand, name: string): Operand {
  let known: Layout | undefined;
  let index = -1;
  return (frame) => {
    const value = frame.get(object);
    const { raw, taint } = value;
    // This comes first, since what it foresees may unpack the object.
    frame.m.risk(taint);
    if (raw instanceof Struct && raw.layout) {
      if (raw.layout !== known) index = raw.layout.indexOf(name);
      known = raw.layout;
      if (index >= 0) return raw.packedAt(index, taint);
    }
    return get(frame.m, value, name, CLEAN);
  };
}

export const member = (object: Operand, property: Operand): Operand =>
  property instanceof Value && typeof property.raw === "string"
    ? field(object, property.raw)
    : element(object, property);
