/**
 * Guesses what an expression that has not run yet will be, without running anything. The taint of each guess covers
 * all that was read to make it.
 */
import type { AnyNode, MemberExpression } from "acorn";
import type { Analysis, Binding, Cell, Code, Frame } from "./code.ts";
import { slotOf } from "./heap.ts";
import { COPIES } from "./library-effects.ts";
import { covers, join, type Taint } from "./taint.ts";
import type { Tracker } from "./tracker.ts";
import { Container, type Key, partsIn, type Raw, Struct, shapeOf, Table, tainted, Value } from "./values.ts";

/** That very value; it or anything `within` it; a new container `around` such things; or a function yet to be made. */
export type Guess =
  | { readonly kind: "exact" | "around"; readonly value: Value }
  /** `levels` is how far in it can lie. */
  | { readonly kind: "within"; readonly value: Value; readonly levels: number }
  | { readonly kind: "code"; readonly code: Code; readonly place: Place };

/** A call that is foreseen, and has no frame. */
interface Foreseen {
  readonly code: Code;
  readonly args: (index: number) => readonly Guess[];
  readonly rebound: ReadonlySet<Binding>;
  readonly outer: Foreseen | undefined;
}

/** Where names are looked up. */
export interface Place {
  readonly m: Tracker;
  readonly code: Code;
  readonly captured: readonly Cell[];
  readonly frame?: Frame;
  readonly call?: Foreseen;
  /** The taint of all that led here. */
  readonly via: Taint;
  readonly rebound: ReadonlySet<Binding>;
}

/** A variable whose declaration another run may have skipped is taken to have no value, as it has none in that run. */
export function cellOf(binding: Binding, { code, captured, frame, via }: Place): Cell | undefined {
  const { owner, scope, slot } = binding;
  // Outside its scope, what the frame still holds may hang on a branch that has long closed.
  const live = frame && frame.next > scope.from && frame.next <= scope.to ? frame.cells : [];
  const cell = owner === code ? live[slot] : captured[code.captures.get(binding) ?? -1];
  return cell && covers(via, cell.declared) ? cell : undefined;
}

export const exact = (value: Value, via: Taint): Guess => ({ kind: "exact", value: tainted(value, via) });
export const inside = (whole: Guess): Guess =>
  whole.kind === "code" ? whole : { kind: "within", value: whole.value, levels: Number.POSITIVE_INFINITY };
const around = (part: Guess): Guess => (part.kind === "code" ? part : { kind: "around", value: part.value });

/** A guess that was made in one place, as found from another, to which more may have led. */
const reached = (made: Guess, via: Taint): Guess =>
  made.kind === "code"
    ? { ...made, place: { ...made.place, via: join(made.place.via, via) } }
    : { ...made, value: tainted(made.value, via) };

/**
 * A value and the containers and functions in it. Containers that already carry `enough` are not entered. Past `levels`
 * only objects are: their fields may yet be changed by way of them, while arrays and maps can be of any size. Of those,
 * the first `most` items are read. Objects are read whole, since a secret can order their keys without tainting a field.
 *
 * Each is found by all of its least tainted paths. Which others are followed too can hang on a secret, so a caller
 * must do nothing by a more tainted path that it does not also do by a less tainted one.
 */
export function reachable(m: Tracker, whole: Guess & { kind: "within" }, most: number, enough?: Taint): Value[] {
  const found = [whole.value];
  const visited = new Map<Container, Taint>();
  for (let level = 0, from = 0; from < found.length; level++) {
    for (const end = found.length; from < end; from++) {
      const { raw, taint } = found[from] as Value;
      if (!(raw instanceof Container) || (enough !== undefined && covers(raw.all, enough))) continue;
      if (level >= whole.levels && !(raw instanceof Struct)) continue;
      const before = visited.get(raw);
      if (before !== undefined && covers(taint, before)) continue;
      visited.set(raw, taint);
      for (const part of partsIn(raw, most)) {
        m.work(2);
        if (typeof part.raw === "object" && part.raw) found.push(tainted(part, join(taint, raw.all)));
      }
    }
  }
  return found;
}

/** The name of a method (`push`) or of a function of the library (`Object.assign`), if that is what is called. */
export function methodOf(callee: AnyNode, { code }: Place): string | undefined {
  const isGlobal = (node: AnyNode): node is AnyNode & { type: "Identifier" } =>
    node.type === "Identifier" && !code.analysis.bindings.has(node);
  if (isGlobal(callee)) return callee.name;
  if (callee.type !== "MemberExpression" || callee.computed || callee.property.type !== "Identifier") return undefined;
  return isGlobal(callee.object) ? `${callee.object.name}.${callee.property.name}` : callee.property.name;
}

function isRebound(binding: Binding, place: Place): boolean {
  for (let call = place.call; call; call = call.outer) if (call.rebound.has(binding)) return true;
  return place.rebound.has(binding);
}

/** The value of an expression, if it is sure to be one primitive. */
function settled(node: AnyNode, place: Place): Value | undefined {
  if (node.type === "Literal") return node.regex ? undefined : new Value(node.value as Raw, place.via);
  if (node.type === "MemberExpression") {
    const object = settled(node.object, place);
    const key = object && keyOf(node, place);
    return key && part(object, key);
  }
  const binding = place.code.analysis.bindings.get(node);
  const value = binding && !isRebound(binding, place) ? cellOf(binding, place)?.value : undefined;
  return value && tainted(value, place.via);
}

/** The key of a member, if it can be told. It may be any value, and only its taint may decide what is done with it. */
export function keyOf({ computed, property }: MemberExpression, place: Place): Value | undefined {
  if (!computed && property.type === "Identifier") return new Value(property.name, place.via);
  const key = settled(property, place);
  const usable = typeof key?.raw === "string" ? key.raw.length < 1024 : typeof key?.raw !== "object";
  return !key || usable ? key : new Value(undefined, key.taint);
}

function part(whole: Value, key: Value): Value {
  const { raw } = whole;
  const slot =
    raw instanceof Table ? raw.entries.get(key.raw) : typeof key.raw !== "object" && slotOf(raw, key.raw as Key);
  if (!slot) return new Value(undefined, join(shapeOf(whole), key.taint));
  return tainted(slot, join(join(whole.taint, key.taint), (raw as Container).all));
}

/** Stopping at a member's own level keeps `groups[key].push(row)` from searching every row that is already grouped. */
function member(wholes: readonly Guess[], key: Value | undefined): Guess[] {
  return wholes.map((whole) => {
    if (whole.kind === "within") return { ...whole, levels: whole.levels + 1 };
    if (whole.kind !== "exact") return inside(whole);
    return key ? { ...whole, value: part(whole.value, key) } : { kind: "within", value: whole.value, levels: 1 };
  });
}

function variable(binding: Binding, place: Place, visiting: readonly Binding[]): Guess[] {
  const value = cellOf(binding, place)?.value;
  const found: Guess[] = value ? [exact(value, place.via)] : [];
  if (visiting.includes(binding) || (value && !isRebound(binding, place))) return found;
  place.m.descend(4 * visiting.length);
  for (let call = place.call; call; call = call.outer) {
    const index = call.code.parameters.findIndex(({ bindings }) => bindings.includes(binding));
    if (index < 0) continue;
    const given = call.args(index).map((each) => reached(each, place.via));
    for (const each of given) found.push(call.code.parameters[index]?.whole ? each : inside(each));
  }
  for (const { node, part } of binding.sources) {
    for (const source of guess(node, place, [...visiting, binding])) found.push(part ? inside(source) : source);
  }
  return found;
}

/** Whether this names a function of the plan that only ever returns an array or object that it has just made. */
function makesNew(callee: AnyNode, { bindings, functions }: Analysis): boolean {
  const isLiteral = ({ type }: AnyNode): boolean => type === "ObjectExpression" || type === "ArrayExpression";
  const only = (name: AnyNode): AnyNode | undefined => {
    const sources = bindings.get(name)?.sources ?? [];
    return sources.length === 1 && !sources[0]?.part ? sources[0]?.node : undefined;
  };
  const code = functions.get(only(callee) ?? callee);
  const made = (node: AnyNode): AnyNode => (bindings.get(node)?.owner === code ? (only(node) ?? node) : node);
  return code !== undefined && code.results.length < 20 && code.results.map(made).every(isLiteral);
}

export function guess(node: AnyNode, place: Place, visiting: readonly Binding[] = []): Guess[] {
  place.m.work(1 + visiting.length);
  const all = (nodes: readonly (AnyNode | null)[]): Guess[] =>
    nodes.flatMap((each) => (each ? guess(each, place, visiting) : []));
  switch (node.type) {
    case "Identifier": {
      const binding = place.code.analysis.bindings.get(node);
      return binding ? variable(binding, place, visiting) : [];
    }
    case "MemberExpression":
      return member(guess(node.object, place, visiting), keyOf(node, place));
    case "ArrowFunctionExpression":
    case "FunctionExpression":
    case "FunctionDeclaration": {
      const code = place.code.analysis.functions.get(node);
      return code ? [{ kind: "code", code, place }] : [];
    }
    case "ArrayExpression":
      return all(node.elements).map(around);
    case "ObjectExpression":
      return all(node.properties.map((each) => (each.type === "Property" ? each.value : each))).map(around);
    case "NewExpression":
      return all(node.arguments).map(around);
    case "CallExpression": {
      const name = methodOf(node.callee, place);
      const receiver = node.callee.type === "MemberExpression" ? all([node.callee.object]) : [];
      const [first] = node.arguments;
      if (name === "get" && first) return member(receiver, settled(first, place));
      const isNew = name === undefined ? makesNew(node.callee, place.code.analysis) : COPIES.has(name);
      return [...receiver, ...all(node.arguments)].map(isNew ? around : inside);
    }
    case "SpreadElement":
      return all([node.argument]).map(inside);
    case "AwaitExpression":
      return all([node.argument]);
    case "ChainExpression":
      return all([node.expression]);
    case "SequenceExpression":
      return all(node.expressions.slice(-1));
    case "ConditionalExpression":
      return all([node.consequent, node.alternate]);
    case "LogicalExpression":
    case "AssignmentExpression":
      return all([node.left, node.right]);
    default:
      return [];
  }
}

/** The variables that an expression may have been copied from, by way of assignments and conditions. */
export function alternatives(start: AnyNode, place: Place): Guess[] {
  const found: Guess[] = [];
  const nodes = new Set([start]);
  for (const node of nodes) {
    place.m.work(1);
    if (node.type === "ConditionalExpression") nodes.add(node.consequent).add(node.alternate);
    if (node.type === "LogicalExpression") nodes.add(node.left).add(node.right);
    const binding = place.code.analysis.bindings.get(node);
    const value = binding && cellOf(binding, place)?.value;
    if (value) found.push(exact(value, place.via));
    for (const source of binding?.sources ?? []) if (!source.part) nodes.add(source.node);
  }
  return found;
}
