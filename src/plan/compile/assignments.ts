/** Compiles assignments, declarations and destructuring. */
import type { AnyNode, ArrayPattern, AssignmentExpression, ObjectPattern, UpdateExpression } from "acorn";
import { CONTAINER, SLOT } from "../limits.ts";
import type { Binding, Effect, Operand } from "../vm/code.ts";
import { newList, origin } from "../vm/convert.ts";
import { elements, entries, get, iterate, type Key, set } from "../vm/heap.ts";
import type { Frame } from "../vm/machine.ts";
import { BINARY, type Binary, UNARY } from "../vm/operators.ts";
import { CLEAN } from "../vm/taint.ts";
import { type Cell, Struct, tainted, Value } from "../vm/values.ts";
import { address, type Builder, fromTemp } from "./builder.ts";
import { expression, isSimple, key, member, objectOf, SHORT_CIRCUITS } from "./expressions.ts";
import { assignable, read } from "./names.ts";
import { unsupported } from "./unsupported.ts";

/** Where a value comes from in the source, so that what a variable may point to can be guessed. */
export type Source = Binding["sources"][number] | undefined;

/** A variable or a member, with its object and key evaluated once. */
interface Target {
  readonly read: Operand;
  readonly write: (frame: Frame, value: Value) => void;
  readonly effect: Effect;
}

function target(b: Builder, node: AnyNode, source: Source, hold: boolean): Target {
  if (node.type === "Identifier") {
    const binding = assignable(b, node);
    if (source) binding.sources.push(source);
    const cell = b.cell(binding);
    const write: Target["write"] = (frame, value) => frame.m.assign(cell(frame), value);
    return { read: read(b, binding), write, effect: { kind: "assign", binding } };
  }
  if (node.type !== "MemberExpression") throw unsupported(node);
  const held = hold || !isSimple(node);
  const object = objectOf(b, node, undefined, held);
  const property = held && node.computed ? b.hold(node, key(b, node)) : key(b, node);
  const write: Target["write"] = (frame, value) => {
    const container = object(frame);
    const { raw, taint } = property(frame);
    set(frame.m, container, raw as Key, taint, value);
  };
  return { read: member(object, property), write, effect: { kind: "set", target: node } };
}

function store(b: Builder, node: AnyNode, { write, effect }: Target, value: Operand, temp = b.temp()): Operand {
  const written: Operand = (frame) => {
    const result = value(frame);
    write(frame, result);
    return result;
  };
  return b.move(node, temp, written, effect);
}

export function assignment(b: Builder, node: AssignmentExpression): Operand {
  const source = { node: node.right, part: false };
  if (node.left.type === "ObjectPattern" || node.left.type === "ArrayPattern") {
    const value = b.hold(node, expression(b, node.right));
    bind(b, node.left, value, source, false);
    return value;
  }
  const operator = node.operator.slice(0, -1);
  const steps = !isSimple(node.right);
  const place = target(b, node.left, BINARY[operator] ? undefined : source, steps);
  if (operator === "") return store(b, node, place, expression(b, node.right));
  const skips = SHORT_CIRCUITS[operator];
  if (skips) {
    const [temp, end] = [b.temp(), address()];
    b.branch(node, b.move(node, temp, place.read), skips, end);
    store(b, node, place, expression(b, node.right), temp);
    b.place(end);
    return fromTemp(temp);
  }
  const apply = BINARY[operator] as Binary;
  const left = steps ? b.hold(node, place.read) : place.read;
  const right = expression(b, node.right);
  return store(b, node, place, (frame) => apply(frame.m, left(frame), right(frame)));
}

export function update(b: Builder, node: UpdateExpression): Operand {
  const { read: current, write, effect } = target(b, node.argument, undefined, false);
  const change = node.operator === "++" ? 1 : -1;
  const toNumber = UNARY["+"] as NonNullable<(typeof UNARY)[string]>;
  const step: Operand = (frame) => {
    const before = toNumber(frame.m, current(frame));
    const after = new Value((before.raw as number) + change, before.taint);
    write(frame, after);
    return node.prefix ? after : before;
  };
  return b.hold(node, step, effect);
}

/** The names that a pattern declares. */
export function namesIn(pattern: AnyNode | null | undefined): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "ObjectPattern":
      return pattern.properties.flatMap((each) => namesIn(each.type === "Property" ? each.value : each));
    case "AssignmentPattern":
      return namesIn(pattern.left);
    case "RestElement":
      return namesIn(pattern.argument);
    default:
      return [];
  }
}

function arrayPattern(b: Builder, node: ArrayPattern, value: Operand, source: Source, declares: boolean): void {
  const list = b.hold(node, (frame) => iterate(frame.m, value(frame)));
  node.elements.forEach((item, index) => {
    const rest: Operand = (frame) => {
      frame.m.seen = CLEAN;
      return newList(frame.m, elements(frame.m, list(frame)).slice(index));
    };
    if (item?.type === "RestElement") bind(b, item.argument, rest, source, declares);
    else if (item) bind(b, item, (frame) => get(frame.m, list(frame), index, CLEAN), source, declares);
  });
}

function objectPattern(b: Builder, node: ObjectPattern, value: Operand, source: Source, declares: boolean): void {
  const object = b.hold(node, value);
  const taken: Operand[] = [];
  const rest: Operand = (frame) => {
    const { m } = frame;
    const keys = taken.map((name) => name(frame));
    m.seen = CLEAN;
    for (const { taint } of keys) m.see(taint);
    const found = entries(m, object(frame));
    m.allocate(CONTAINER + SLOT * found.length);
    const struct = new Struct(origin(m));
    for (const [name, field] of found) struct.fields[name] = field;
    for (const { raw } of keys) delete struct.fields[raw as Key];
    return new Value(struct, struct.all);
  };
  for (const property of node.properties) {
    if (property.type === "RestElement") bind(b, property.argument, rest, source, declares);
    else {
      const name = property.computed ? b.hold(property, key(b, property)) : key(b, property);
      taken.push(name);
      bind(b, property.value, member(object, name), source, declares);
    }
  }
}

/** Gives a value to a pattern. `declares` means that its names get their first value, and so overwrite nothing. */
export function bind(b: Builder, node: AnyNode, value: Operand, source: Source, declares: boolean): void {
  const part = source && { ...source, part: true };
  if (node.type === "ArrayPattern") arrayPattern(b, node, value, part, declares);
  else if (node.type === "ObjectPattern") objectPattern(b, node, value, part, declares);
  else if (node.type === "AssignmentPattern") {
    const [temp, given] = [b.temp(), address()];
    b.branch(node, b.move(node, temp, value), (raw) => raw !== undefined, given);
    b.move(node, temp, expression(b, node.right));
    b.place(given);
    bind(b, node.left, fromTemp(temp), source, declares);
  } else if (node.type === "Identifier" && declares) {
    const binding = b.resolve(node) as Binding;
    if (source) binding.sources.push(source);
    const { slot } = binding;
    const run = (frame: Frame): void => {
      (frame.cells[slot] as Cell).value = tainted(value(frame), frame.m.control);
    };
    b.emit(node, run, { effect: { kind: "declare", binding } });
  } else {
    const held = node.type === "Identifier" ? value : b.hold(node, value);
    store(b, node, target(b, node, source, false), held);
  }
}
