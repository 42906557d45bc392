/** Compiles assignments, declarations and destructuring. */
import type { AnyNode, ArrayPattern, AssignmentExpression, ObjectPattern, UpdateExpression } from "acorn";
import type { Binding, Cell, Effect } from "../vm/code.ts";
import { newStruct } from "../vm/convert.ts";
import { asList, copyOf, entries, set } from "../vm/heap.ts";
import type { Machine, Operand } from "../vm/machine.ts";
import { binaryOperation, unaryOperation } from "../vm/operators.ts";
import { join } from "../vm/taint.ts";
import { type Key, shapeOf, tainted } from "../vm/values.ts";
import { type Builder, constant, type Expressions, risked, SHORT_CIRCUITS } from "./builder.ts";
import { keyOf, member, objectOf, uninitialised } from "./names.ts";
import { isSimple } from "./syntax.ts";
import { Unsupported, unsupported } from "./unsupported.ts";

/** Where a value comes from in the source, so that what a variable may point to can be guessed. */
type Source = Binding["sources"][number] | undefined;

/** A variable or a member, with its object and key evaluated once. */
interface Target {
  readonly read: Operand;
  readonly assigning: (value: Operand) => Operand;
  readonly effect: Effect;
}

function target(b: Builder, node: AnyNode, source: Source, hold: boolean): Target {
  if (node.type === "Identifier") {
    const binding = b.resolve(node);
    if (!binding || binding.constant) {
      throw new Unsupported(
        node,
        `\`${node.name}\` is ${binding ? "a constant" : "not declared"}. Declare it with \`let\`.`,
      );
    }
    if (source) binding.sources.push(source);
    const cellIn = b.cell(binding);
    const assigning: Target["assigning"] = (given) => (m) => {
      const value = given(m);
      const cell = cellIn(m);
      m.overwrite((cell.value ?? uninitialised()).taint, m.control);
      cell.value = tainted(value, m.control);
      return value;
    };
    return { read: b.expression(node), assigning, effect: { kind: "assign", binding } };
  }
  if (node.type !== "MemberExpression") unsupported(node);
  const object = objectOf(b, node, undefined, hold || !isSimple(node));
  const key = keyOf(b, node, hold || !isSimple(node));
  const assigning: Target["assigning"] = (given) => (m) => {
    const [value, container, { raw, taint }] = [given(m), object(m), key(m)];
    m.risk(join(container.taint, taint));
    set(m, m.chosen(container), raw as Key, taint, value);
    return value;
  };
  return { read: member(object, key), assigning, effect: { kind: "set", target: node } };
}

const store = (b: Builder, node: AnyNode, { assigning, effect }: Target, value: Operand): Operand =>
  b.hold(node, assigning(value), b.temp(), effect);

function assignment(b: Builder, node: AssignmentExpression): Operand {
  const source = { node: node.right, part: false };
  if (node.left.type === "ObjectPattern" || node.left.type === "ArrayPattern") {
    const value = b.hold(node, b.expression(node.right));
    bind(b, node.left, value, source, false);
    return value;
  }
  const operator = node.operator.slice(0, -1);
  const isEnough = SHORT_CIRCUITS[operator];
  const hasSteps = !isSimple(node.right);
  const place = target(b, node.left, operator === "" || isEnough ? source : undefined, hasSteps);
  if (operator === "") return store(b, node, place, b.expression(node.right));
  if (isEnough) return b.orElse(node, place.read, isEnough, () => store(b, node, place, b.expression(node.right)));
  const before = hasSteps ? b.hold(node, place.read) : place.read;
  return store(b, node, place, binaryOperation(operator, before, b.expression(node.right)));
}

function update(b: Builder, node: UpdateExpression): Operand {
  const place = target(b, node.argument, undefined, false);
  const before = node.prefix ? place.read : b.hold(node, unaryOperation("+", place.read));
  const after = store(b, node, place, unaryOperation(node.operator, before));
  return node.prefix ? after : before;
}

export const ASSIGNMENTS: Expressions = { AssignmentExpression: assignment, UpdateExpression: update };

function arrayPattern(b: Builder, node: ArrayPattern, value: Operand, source: Source, declares: boolean): void {
  const given = risked(value);
  const list = b.hold(node, (m) => asList(m, given(m)));
  for (const [index, item] of node.elements.entries()) {
    if (item?.type === "RestElement") bind(b, item.argument, (m) => copyOf(m, list(m), index), source, declares);
    else if (item) bind(b, item, member(list, constant(index)), source, declares);
  }
}

function objectPattern(b: Builder, node: ObjectPattern, value: Operand, source: Source, declares: boolean): void {
  const object = b.hold(node, value);
  const taken: Operand[] = [];
  const rest: Operand = (m) => {
    const keys = taken.map((key) => key(m));
    const kept = entries(m, object(m)).filter(([name]) => !keys.some(({ raw }) => String(raw) === name));
    return newStruct(m, kept, [m.control, shapeOf(object(m)), ...keys.map(({ taint }) => taint)].reduce(join));
  };
  for (const property of node.properties) {
    if (property.type === "RestElement") bind(b, property.argument, rest, source, declares);
    else {
      const key = keyOf(b, property, true);
      taken.push(key);
      bind(b, property.value, member(object, key), source, declares);
    }
  }
}

/** Gives a value to a pattern. `declares` means that its names get their first value, and so overwrite nothing. */
export function bind(b: Builder, node: AnyNode, value: Operand, source: Source, declares: boolean): void {
  const part = source && { ...source, part: true };
  if (node.type === "ArrayPattern") arrayPattern(b, node, value, part, declares);
  else if (node.type === "ObjectPattern") objectPattern(b, node, value, part, declares);
  else if (node.type === "AssignmentPattern") {
    const isGiven = (raw: unknown): boolean => raw !== undefined;
    const orDefault = b.orElse(node, value, isGiven, () => b.expression(node.right));
    bind(b, node.left, orDefault, source, declares);
  } else if (node.type === "Identifier" && declares) {
    const binding = b.resolve(node) as Binding;
    const { slot, sources } = binding;
    if (source) sources.push(source);
    const run = (m: Machine): void => {
      const cell = m.frame.cells[slot] as Cell;
      cell.value = tainted(value(m), m.control);
      cell.declared = m.control;
    };
    b.emit(node, run, { effect: { kind: "declare", binding } });
  } else {
    const held = node.type === "Identifier" ? value : b.hold(node, value);
    store(b, node, target(b, node, source, false), held);
  }
}
