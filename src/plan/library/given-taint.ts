/**
 * The one rule for the library's functions: the result, a failure and any change carry the taint of all that the
 * function was given, to any depth. So a new function leaks nothing, whatever its author forgets.
 *
 * The exceptions below keep the labels of a list's items apart while the list is sliced, copied or added to. Each is
 * safe only because its function looks no deeper than is stated. Review a change to one as a change to the kernel.
 */
import { Halt } from "../limits.ts";
import type { Builtin } from "../vm/calls.ts";
import { wrap } from "../vm/convert.ts";
import { CHANGES } from "../vm/library-effects.ts";
import type { Machine } from "../vm/machine.ts";
import { CLEAN, join, type Taint } from "../vm/taint.ts";
import { Container, errorValue, List, partsIn, shapeOf, Thrown, tainted, UNDEFINED, Value } from "../vm/values.ts";
import type { Native } from "./native.ts";

/**
 * How far a function looks into a value.
 * - `stored`: not at all. It puts the value somewhere, with its own taint.
 * - `identity`: at a primitive, or at which container it is.
 * - `shape`: also at the container's length and keys. It may move the parts, each with its own taint.
 * - `whole`: at all that is inside.
 */
type Depth = "stored" | "identity" | "shape" | "whole";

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

/** The taint of all that is in a container. Each container is visited once, since they may share parts. */
function contentTaint(m: Machine, root: Container): Taint {
  if (root instanceof List && root.itemsTaint !== undefined) return root.itemsTaint;
  let taint = CLEAN;
  let isFlat = true;
  const containers = new Set([root]);
  for (const container of containers) {
    for (const part of partsIn(container)) {
      m.work(1);
      taint = join(taint, shapeOf(part));
      if (!(part.raw instanceof Container)) continue;
      containers.add(part.raw);
      isFlat = false;
    }
  }
  // A loop that asks `names.includes(name)` would otherwise walk all of the list each time.
  if (isFlat && root instanceof List) root.itemsTaint = taint;
  return taint;
}

function taintAt(m: Machine, value: Value, depth: Depth): Taint {
  if (depth === "stored") return CLEAN;
  if (depth === "identity" || !(value.raw instanceof Container)) return value.taint;
  return depth === "shape" ? shapeOf(value) : join(shapeOf(value), contentTaint(m, value.raw));
}

/** Every function of the library is made here. `name` is `Array#push` for a method. Arguments past `arity` are dropped. */
export function builtin(name: string, run: Native, arity = Number.POSITIVE_INFINITY): Builtin {
  const depths = DEPTHS.get(name.replace(" ", ".")) ?? ["whole"];
  const mayThrow = !CHANGES.has(name.split("#")[1] ?? "");
  const call: Builtin["call"] = (m, { items, shape }, self) => {
    const args = items.length > arity ? items.slice(0, arity) : items;
    let given = self ? join(shape, taintAt(m, self, depths[0] as Depth)) : shape;
    let index = self ? 1 : 0;
    for (const value of args)
      given = join(given, taintAt(m, value, depths[Math.min(index++, depths.length - 1)] as Depth));
    // It may change something, which a run in which it throws first would not.
    if (mayThrow) m.risk(given);
    m.seen = given;
    try {
      const made = run(m, args, self ?? UNDEFINED);
      const result = tainted(made instanceof Value ? made : wrap(m, made), m.seen);
      if (mayThrow) m.risk(m.seen);
      return result;
    } catch (error) {
      if (error instanceof Halt) throw error;
      const cause = [given, m.seen, error instanceof Thrown ? error.cause : CLEAN].reduce(join);
      if (error instanceof Thrown) {
        if (mayThrow) m.risk(m.seen);
        throw new Thrown(error.value, cause, error.wording);
      }
      // No `risk` here: if the engine gave up on data that a success would not have risked, the machine must concede it.
      // The engine's message may quote the arguments, and nothing else: they are all that it was given.
      throw new Thrown(errorValue((error as Error).name, (error as Error).message, cause), cause);
    }
  };
  return { kind: "builtin", call };
}
