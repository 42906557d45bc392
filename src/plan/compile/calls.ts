/** Compiles calls, and `new` for the few things that can be made with it. */
import type { AnyNode, CallExpression, MemberExpression, NewExpression } from "acorn";
import { hint } from "../../policy/spelling.ts";
import { METHOD_NAMES, methodNamed } from "../library/index.ts";
import type { Arguments } from "../vm/calls.ts";
import { callMethod, callValue, type Method, presence } from "../vm/calls.ts";
import type { Address } from "../vm/code.ts";
import type { Machine, Operand } from "../vm/machine.ts";
import { CLEAN } from "../vm/taint.ts";
import { isNullish, type List } from "../vm/values.ts";
import { address, type Builder, type Chain, type Expressions, inSlot } from "./builder.ts";
import { arrayLiteral, evaluate } from "./literals.ts";
import { global, globalName, keyOf, objectOf } from "./names.ts";
import { isSimple, staticKey } from "./syntax.ts";
import { Unsupported } from "./unsupported.ts";

function argumentList(b: Builder, nodes: readonly AnyNode[]): (m: Machine) => Arguments {
  if (nodes.every(({ type }) => type !== "SpreadElement")) {
    const parts = b.operands(nodes);
    return (m) => ({ items: evaluate(m, parts), shape: CLEAN });
  }
  const list = arrayLiteral(b, nodes);
  return (m) => {
    const all = list(m).raw as List;
    return { items: all.slice(), shape: all.shape };
  };
}

function checkMethod(b: Builder, node: MemberExpression, name: string): void {
  if (METHOD_NAMES.has(name) || b.unit.keys.has(name) || b.unit.tools.includes(name)) return;
  // If the receiver is itself unavailable, as `new Intl.Collator()` is, that has the better advice.
  b.expression(node.object, address());
  const advice =
    name === "next"
      ? " An iterator is an array: use `[0]`."
      : hint(name, METHOD_NAMES) || " Use the common methods of strings and arrays, or a loop.";
  throw new Unsupported(node, `The method \`${name}\` is not available in a plan.${advice}`);
}

function methodCall(b: Builder, node: CallExpression, callee: MemberExpression, chain: Chain): Operand {
  const { global } = b.unit;
  const name = staticKey(callee);
  const self = objectOf(b, callee, chain, !node.arguments.every(isSimple) || name === undefined || node.optional);
  if (node.optional) {
    const sought = methodNamed(name as string, global);
    b.branch(node, (m) => presence(m, self(m), sought), isNullish, chain as Address);
  }
  const [key, args, into] = [keyOf(b, callee, true), argumentList(b, node.arguments), b.temp()];
  let method: Method | undefined;
  const run = (m: Machine): void => {
    const receiver = self(m);
    const { raw, taint } = key(m);
    if (method?.name !== raw || !method) method = methodNamed(String(raw), global);
    if (name === undefined) m.work(20);
    callMethod(m, receiver, method, taint, args(m), into);
  };
  b.emit(callee.property, run, { effect: { kind: "call", node, caught: b.caught } });
  return inSlot(into);
}

function call(b: Builder, node: CallExpression, chain: Chain): Operand {
  const { callee, optional } = node;
  const second = node.arguments[1];
  // This could otherwise fail only after calls have been made.
  if (second?.type.includes("Function") && globalName(b, callee)?.startsWith("JSON.")) {
    throw new Unsupported(second, "`JSON` takes no replacer or reviver function. Map the value instead.");
  }
  if (callee.type === "MemberExpression" && globalName(b, callee) === undefined) {
    if (staticKey(callee.object) === "searchParams" && !b.unit.keys.has("searchParams")) {
      throw new Unsupported(callee, "A URL has no `searchParams`. Split its `search`, or write a new URL as text.");
    }
    const name = staticKey(callee);
    if (name !== undefined) checkMethod(b, callee, name);
    if (!optional || METHOD_NAMES.has(name ?? "")) return methodCall(b, node, callee, chain);
  }
  const given = b.expression(callee, chain);
  const target = optional || !node.arguments.every(isSimple) ? b.hold(callee, given) : given;
  if (optional) b.branch(node, target, isNullish, chain as Address);
  const [args, into] = [argumentList(b, node.arguments), b.temp()];
  const shown = callee.type === "Identifier" ? callee.name : "The value";
  const effect = { kind: "call", node, caught: b.caught } as const;
  b.emit(node, (m) => callValue(m, target(m), args(m), into, shown), { effect });
  return inSlot(into);
}

function construct(b: Builder, node: NewExpression): Operand {
  const name = globalName(b, node.callee);
  if (name === undefined) throw new Unsupported(node, "`new` is only for built-in types. Use an object literal.");
  const [target, args, into] = [global(b, node, `new ${name}`), argumentList(b, node.arguments), b.temp()];
  b.emit(node, (m) => callValue(m, target(m), args(m), into, name));
  return inSlot(into);
}

export const CALLS: Expressions = { CallExpression: call, NewExpression: construct };
