import { isDeepStrictEqual } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { ownedBy, ownersOf, runOn } from "../../../test/plan/host.js";
import { Machine } from "../vm/machine.ts";
import { DEPTHS } from "./given-taint.ts";

const withSecret = (code, secret) => runOn(`const s = await tools.s(); ${code}`, { s: [secret, ownedBy("s")] });

it.each([
  "JSON.stringify({ deep: [[s]] })",
  "[1, [s]].join()",
  "structuredClone([[s]])[0][0]",
  "'a1'.replace([s], '')",
  "Math.max([[s]])",
  "new Error([s]).message",
  "[s].includes(1)",
])("%s carries the secret, though it reports nothing that it reads", async (expression) => {
  const see = vi.spyOn(Machine.prototype, "see").mockImplementation(() => {});
  onTestFinished(() => see.mockRestore());
  const { said } = await withSecret(`if (${expression} !== null) await tools.say({});`, 1);
  expect(said[0].owners).toEqual(["s"]);
});

/** The secret is the value itself, its length, an item, an item's kind, a key, or lies deeper. */
const SECRETS = [
  "s",
  "[1, 2].slice(s)",
  "[s, 0]",
  "[s ? [1] : 1]",
  "[[s, 1]]",
  "[[1, s]]",
  "({ [s]: 1 })",
  "({ a: s })",
];
const RECEIVERS = {
  Array: ["[0, 1, 2]", ...SECRETS.slice(1, 6)],
  Map: ["new Map([[0, 1]])", "new Map([[s, 1]])", "new Map([[0, s]])"],
  Set: ["new Set([0])", "new Set([s])"],
  Object: ["({ 0: 1 })", "({ [s]: 1 })"],
};

function callsOf(name) {
  const [kind, method] = name.split("#");
  const lists = SECRETS.flatMap((secret) => [secret, `0, ${secret}`]);
  if (!method) return lists.map((args) => ["0", `${name.replace("new.", "new ")}(${args})`]);
  const [open, ...secret] = RECEIVERS[kind];
  return [
    ...lists.map((args) => [open, `on.${method}(${args})`]),
    ...secret.map((receiver) => [receiver, `on.${method}(0)`]),
  ];
}

const REPORT = `for (const made of [on, result]) {
  const parts = made instanceof Map || made instanceof Set ? [...made] : made;
  await tools.say({ value: parts }); await tools.say({ value: parts?.length }); await tools.say({ value: parts?.[0] });
}`;

it.each([...DEPTHS.keys()])("the exception for %s shows the public nothing of a secret", async (name) => {
  let compared = 0;
  for (const [receiver, call] of callsOf(name)) {
    const code = `const on = ${receiver}; let result; try { result = ${call}; } catch { result = "threw"; } ${REPORT}`;
    const runs = await Promise.all([0, 1].map((secret) => withSecret(code, secret)));
    if (runs.some(({ tells }) => ownersOf(tells).length > 0)) continue;
    const [one, two] = runs.map(({ said, logs }) => [said.filter(({ owners }) => owners.length === 0), logs]);
    expect(isDeepStrictEqual(one, two), code).toBe(true);
    compared++;
  }
  expect(compared).toBeGreaterThan(8);
});
