/**
 * The one rule for the library's functions: the result, a failure and any change carry the taint of all that the
 * function was given, to any depth. So a new function leaks nothing, whatever its author forgets.
 *
 * The exceptions below keep the labels of a list's items apart while the list is sliced, copied or added to. Each is
 * safe only because its function looks no deeper than is stated. Review a change to one as a change to the kernel.
 */
import type { Machine } from "../vm/machine.ts";
import { join, type Taint } from "../vm/taint.ts";
import { Container, partsIn, type Value } from "../vm/values.ts";

/**
 * How far a function looks into a value.
 * - `stored`: not at all. It puts the value somewhere, with its own taint.
 * - `identity`: at a primitive, or at which container it is.
 * - `shape`: also at the container's length and keys. It may move the parts, each with its own taint.
 * - `whole`: at all that is inside.
 */
export type Depth = "stored" | "identity" | "shape" | "whole";

/** For a method, the first is for its receiver. The last also stands for all later arguments. */
const EXCEPTIONS: readonly [names: string, depths: readonly Depth[]][] = [
  ["Array#push Array#unshift", ["shape", "stored"]],
  ["Array#splice", ["shape", "whole", "whole", "stored"]],
  ["Array#fill", ["shape", "stored", "whole"]],
  ["Array#at Array#slice Array#pop Array#shift Array#reverse Array#toReversed", ["shape", "whole"]],
  ["Array#concat Array#keys Array#values Array#entries", ["shape"]],
  // A key is compared by identity, and a table's shape covers its keys.
  ["Map#set", ["shape", "identity", "stored"]],
  ["Map#get Map#has Map#delete Set#add Set#has Set#delete", ["shape", "identity"]],
  ["Map#keys Map#values Map#entries Set#keys Set#values Set#entries", ["shape"]],
  ["Object.keys Object.values Object.entries Object.assign Promise.all $list $first $replaceItems", ["shape"]],
  ["Object.hasOwn Object#hasOwnProperty", ["shape", "whole"]],
  // These give back the very container that they get, or say what kind of thing it is.
  ["Boolean Array.isArray Object.freeze Promise.resolve JSON.parse", ["identity"]],
  // These alone go on to look at parts, and call `see` for each: whether an item is a list, or what a pair's key is.
  ["Array#flat", ["shape", "whole"]],
  ["Object.fromEntries new.Map new.Set", ["shape"]],
  // Each argument is logged with its own taint, and nothing is returned.
  ["console.log console.info console.warn console.error console.debug", ["stored"]],
];

export const DEPTHS = new Map(EXCEPTIONS.flatMap(([names, depths]) => names.split(" ").map((name) => [name, depths])));

export const depthsOf = (name: string): readonly Depth[] => DEPTHS.get(name.replace(" ", ".")) ?? ["whole"];

/** The taint of a value and of all that is in it. Each container is visited once, since they may share parts. */
function wholeTaint(m: Machine, value: Value): Taint {
  let { taint } = value;
  const containers = new Set([value.raw as Container]);
  for (const container of containers) {
    taint = join(taint, container.shape);
    for (const part of partsIn(container)) {
      m.work(1);
      taint = join(taint, part.taint);
      if (part.raw instanceof Container) containers.add(part.raw);
    }
  }
  return taint;
}

export function givenTaint(m: Machine, given: readonly Value[], depths: readonly Depth[], start: Taint): Taint {
  return given.reduce((taint, value, index) => {
    const depth = depths[index] ?? depths.at(-1);
    if (depth === "stored") return taint;
    if (depth === "identity" || !(value.raw instanceof Container)) return join(taint, value.taint);
    return join(taint, depth === "shape" ? join(value.taint, value.raw.shape) : wholeTaint(m, value));
  }, start);
}
