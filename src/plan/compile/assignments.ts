/** Compiles assignments, declarations and destructuring. */

import type { AnyNode, ArrayPattern, AssignmentExpression, ObjectPattern, UpdateExpression } from "acorn";
import type { Binding, Effect, Operand } from "../vm/code.ts";
import { newList, newStruct } from "../vm/convert.ts";
import { type Frame, uninitialised } from "../vm/frame.ts";
import { elements, entries, get, iterate, type Key, set, toKey } from "../vm/heap.ts";
import { BINARY, toNumber } from "../vm/operators.ts";
import { CLEAN } from "../vm/taint.ts";
import { type Cell, tainted, Value } from "../vm/values.ts";
import { address, type Builder } from "./builder.ts";
import { expression, isSimple, operation, SHORT_CIRCUITS } from "./expressions.ts";
import { heldKey, key, member, objectOf } from "./members.ts";
import { assignable, read } from "./names.ts";
import { unsupported } from "./unsupported.ts";

/** Where a value comes from in the source, so that what a variable may point to can be guessed. */
type Source = Binding["sources"][number] | undefined;

/** A variable or a member, with its object and key evaluated once. */
interface Target {
  readonly read: Operand;
  readonly write: (frame: Frame, value: Value) => void;
  readonly effect: Effect;
}

function writerOf(b: Builder, binding: Binding): Target["write"] {
  const cellIn = b.cell(binding);
  return (frame, value) => {
    const cell = cellIn(frame);
    cell.value = frame.m.assigned(cell.value ?? uninitialised(), value);
  };
}

function target(b: Builder, node: AnyNode, source: Source, hold: boolean): Target {
  if (node.type === "Identifier") {
    const binding = assignable(b, node);
    if (source) binding.sources.push(source);
    return { read: read(b, binding), write: writerOf(b, binding), effect: { kind: "assign", binding } };
  }
  if (node.type !== "MemberExpression") throw unsupported(node);
  const held = hold || !isSimple(node);
  const object = objectOf(b, node, undefined, held);
  const property = held ? heldKey(b, node) : key(b, node);
  const write: Target["write"] = (frame, value) => {
    const container = frame.get(object);
    const { raw, taint } = toKey(frame.m, frame.get(property));
    set(frame.m, container, raw as Key, taint, value);
  };
  return { read: member(object, property), write, effect: { kind: "set", target: node } };
}

function store(b: Builder, node: AnyNode, { write, effect }: Target, value: Operand, temp = b.temp()): Operand {
  const run = (frame: Frame): void => {
    const result = frame.get(value);
    write(frame, result);
    frame.slots[temp] = tainted(result, frame.m.control);
  };
  b.emit(node, run, { effect });
  return temp;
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
    return temp;
  }
  const left = steps ? b.hold(node, place.read) : place.read;
  return store(b, node, place, operation(operator, left, expression(b, node.right)));
}

export function update(b: Builder, node: UpdateExpression): Operand {
  const { read: current, write, effect } = target(b, node.argument, undefined, false);
  const { operator, prefix } = node;
  const change = operator === "++" ? 1 : -1;
  const temp = b.temp();
  const run = (frame: Frame): void => {
    const before = toNumber(frame.m, frame.get(current));
    const after = new Value((before.raw as number) + change, before.taint);
    write(frame, after);
    frame.slots[temp] = tainted(prefix ? after : before, frame.m.control);
  };
  b.emit(node, run, { effect });
  return temp;
}

/** Gives a variable its first value. */
function declare(b: Builder, node: AnyNode, binding: Binding, value: Operand): void {
  const run = (frame: Frame): void => {
    (frame.cells[binding.slot] as Cell).value = tainted(frame.get(value), frame.m.control);
  };
  b.emit(node, run, { effect: { kind: "declare", binding } });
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
  const list = b.hold(node, (frame) => iterate(frame.m, frame.get(value)));
  node.elements.forEach((item, index) => {
    const rest: Operand = (frame) => {
      frame.m.seen = CLEAN;
      return newList(frame.m, elements(frame.m, frame.get(list)).slice(index));
    };
    if (item?.type === "RestElement") bind(b, item.argument, rest, source, declares);
    else if (item) bind(b, item, (frame) => get(frame.m, frame.get(list), index, CLEAN), source, declares);
  });
}

function objectPattern(b: Builder, node: ObjectPattern, value: Operand, source: Source, declares: boolean): void {
  const object = b.hold(node, value);
  const taken: Operand[] = [];
  const rest: Operand = (frame) => {
    const { m } = frame;
    const keys = taken.map((name) => frame.get(name));
    m.seen = CLEAN;
    for (const { taint } of keys) m.see(taint);
    const kept = entries(m, frame.get(object)).filter(([name]) => !keys.some(({ raw }) => String(raw) === name));
    return newStruct(m, kept);
  };
  for (const property of node.properties) {
    if (property.type === "RestElement") bind(b, property.argument, rest, source, declares);
    else {
      const name = heldKey(b, property);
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
    bind(b, node.left, temp, source, declares);
  } else if (node.type === "Identifier" && declares) {
    const binding = b.resolve(node) as Binding;
    if (source) binding.sources.push(source);
    declare(b, node, binding, value);
  } else {
    const held = node.type === "Identifier" ? value : b.hold(node, value);
    store(b, node, target(b, node, source, false), held);
  }
}
