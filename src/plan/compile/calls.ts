/** Compiles calls, and `new` for the few things that can be made with it. */
import type { AnyNode, CallExpression, MemberExpression, NewExpression } from "acorn";
import { hint } from "../../policy/spelling.ts";
import { METHOD_NAMES, type Method, methodNamed } from "../library/index.ts";
import { type Arguments, callMethod, call as callValue, presence } from "../vm/calls.ts";
import type { Address, Operand } from "../vm/code.ts";
import type { Frame } from "../vm/frame.ts";
import { CLEAN } from "../vm/taint.ts";
import type { List } from "../vm/values.ts";
import { address, type Builder, nullish } from "./builder.ts";
import { evaluate, expression, isSimple, operands } from "./expressions.ts";
import { arrayLiteral } from "./literals.ts";
import { type Chain, heldKey, key, member, objectOf } from "./members.ts";
import { global, globalName } from "./names.ts";
import { staticKey } from "./nodes.ts";
import { Unsupported } from "./unsupported.ts";

function argumentList(b: Builder, nodes: readonly AnyNode[]): (frame: Frame) => Arguments {
  if (!nodes.some(({ type }) => type === "SpreadElement")) {
    const parts = operands(b, nodes);
    return (frame) => ({ values: evaluate(parts, frame), count: CLEAN });
  }
  const list = arrayLiteral(b, nodes);
  return (frame) => {
    const { items, shape } = frame.get(list).raw as List;
    return { values: items, count: shape };
  };
}

function checkMethod(b: Builder, node: MemberExpression, name: string): void {
  if (METHOD_NAMES.has(name) || b.unit.keys.has(name) || b.unit.tools.includes(name)) return;
  // If the receiver is itself unavailable, as `new Intl.Collator()` is, that has the better advice.
  expression(b, node.object, address());
  const advice =
    name === "next"
      ? " An iterator is an array: use `[0]`."
      : hint(name, METHOD_NAMES) || " Use the common methods of strings and arrays, or a loop.";
  throw new Unsupported(node.start, `The method \`${name}\` is not available in a plan.${advice}`);
}

/** Refuses what could otherwise fail only after calls have been made. */
function checkUse(b: Builder, { callee, arguments: [, second] }: CallExpression): void {
  if (second?.type.includes("Function") && globalName(b, callee)?.startsWith("JSON.")) {
    throw new Unsupported(second.start, "`JSON` takes no replacer or reviver function. Map the value instead.");
  }
  if (
    callee.type === "MemberExpression" &&
    staticKey(callee.object) === "searchParams" &&
    !b.unit.keys.has("searchParams")
  ) {
    throw new Unsupported(callee.start, "A URL has no `searchParams`. Split its `search`, or write a new URL as text.");
  }
}

export function call(b: Builder, node: CallExpression, chain: Chain): Operand {
  checkUse(b, node);
  const { callee } = node;
  const into = b.temp();
  const effect = { kind: "call", node, caught: b.caught } as const;
  const hold = !node.arguments.every(isSimple);
  const isMethod = callee.type === "MemberExpression" && globalName(b, callee) === undefined;
  const name = isMethod ? staticKey(callee) : undefined;
  if (name !== undefined) checkMethod(b, callee as MemberExpression, name);

  if (isMethod && (!node.optional || (name !== undefined && METHOD_NAMES.has(name)))) {
    const self = objectOf(b, callee, chain, hold || name === undefined || node.optional);
    if (node.optional) {
      const sought = methodNamed(name as string);
      b.branch(node, (frame) => presence(frame.m, frame.get(self), sought), nullish, chain as Address);
    }
    const method = name === undefined ? heldKey(b, callee) : key(b, callee);
    const args = argumentList(b, node.arguments);
    let known: Method | undefined;
    const run = (frame: Frame): void => {
      const receiver = frame.get(self);
      const { raw, taint } = frame.get(method);
      if (known?.name !== raw || !known) known = methodNamed(String(raw));
      if (name === undefined) frame.m.work(20);
      callMethod(frame.m, receiver, known, taint, args(frame), into);
    };
    b.emit(callee.property, run, { effect });
    return into;
  }

  let target = isMethod ? member(objectOf(b, callee, chain), key(b, callee)) : expression(b, callee, chain);
  if (hold || node.optional) target = b.hold(callee, target);
  if (node.optional) b.branch(node, target, nullish, chain as Address);
  const args = argumentList(b, node.arguments);
  const shown = callee.type === "Identifier" ? callee.name : "The value";
  b.emit(node, (frame) => callValue(frame.m, frame.get(target), args(frame), into, shown), { effect });
  return into;
}

export function construct(b: Builder, node: NewExpression): Operand {
  const name = globalName(b, node.callee);
  if (name === undefined) throw new Unsupported(node.start, "`new` is only for built-in types. Use an object literal.");
  const target = global(b, node, `new ${name}`);
  const args = argumentList(b, node.arguments);
  const into = b.temp();
  b.emit(node, (frame) => callValue(frame.m, frame.get(target), args(frame), into, name));
  return into;
}
