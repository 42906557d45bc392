// Runs the interpreter against a host that refuses nothing and notes each call's label, and runs the same code on Node.
import { BOTTOM, joinAll, label } from "../../src/core/label.ts";
import { compilePlan } from "../../src/plan/compile/index.ts";
import { interpret } from "../../src/plan/interpret.ts";
import { limitsOf } from "../../src/plan/limits.ts";
import { Taints } from "../../src/plan/vm/taint.ts";

export const ownedBy = (owner, trust = "record") => label(trust, [{ owner, readers: [owner], source: owner }]);
export const ownersOf = ({ restrictions }) => restrictions.map(({ owner }) => owner).sort();

/** `sources` maps a tool to `[value, labels]`. The tool `say` is a sink, and `fail` always throws. */
export async function runOn(code, sources = {}, { limits, cleared = [] } = {}) {
  const said = [];
  const host = async ({ name, args, control, labels }) => {
    if (name === "fail") return { kind: "error", message: "it failed", label: BOTTOM, foreseen: true };
    if (name === "say") said.push({ value: args.value, owners: ownersOf(joinAll([control, ...labels.values()])) });
    const [value, tree] = sources[name] ?? ["ok", BOTTOM];
    return { kind: "value", value, labels: "label" in tree ? tree : { label: tree } };
  };
  const tools = ["say", "fail", ...Object.keys(sources)];
  const shows = (each) => ownersOf(each).every((owner) => cleared.includes(owner));
  const run = await interpret(compilePlan(code, tools), {
    host,
    tools,
    taints: new Taints(BOTTOM),
    now: 0,
    limits: limitsOf(limits),
    shows,
  });
  return { ...run, said };
}

const AsyncFunction = (async () => {}).constructor;

export async function runOnNode(code, sources = {}) {
  const said = [];
  const tools = {
    ...Object.fromEntries(Object.entries(sources).map(([name, [value]]) => [name, async () => structuredClone(value)])),
    say: async ({ value }) => {
      said.push(JSON.stringify(value));
      return "ok";
    },
    fail: () => Promise.reject(new Error("it failed")),
  };
  try {
    return { said, result: JSON.stringify(await new AsyncFunction("tools", `"use strict";${code}`)(tools)) };
  } catch {
    return { said, threw: true };
  }
}

/** A run of the interpreter, in the form that `runOnNode` gives. */
export function asNode({ said, end }) {
  const texts = said.map(({ value }) => JSON.stringify(value));
  return end.kind === "returned"
    ? { said: texts, result: JSON.stringify(end.result.data) }
    : { said: texts, threw: true };
}
