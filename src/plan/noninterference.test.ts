// Pairs of runs that differ only in the secret `b`, as seen by someone who may read `a`. PLAN_RUNS sets how many.
import { readdirSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { aliasing } from "../../test/plan/aliases.js";
import { ownedBy, ownersOf, runOn } from "../../test/plan/host.js";
import { program, source } from "../../test/plan/programs.js";
import { RISKS } from "../../test/plan/risks.js";
import { Foresight } from "./vm/foresight.ts";
import { Machine } from "./vm/machine.ts";

const RUNS = Number(process.env.PLAN_RUNS ?? 500);
const LONG = { timeout: 3_600_000 };

const masked = (part) =>
  part.kind === "hidden"
    ? "a handle"
    : part.kind === "shown"
      ? part
      : part.parts.map(([key, each]) => [key, masked(each)]);

async function observe(code, a, b) {
  const { said, end, tells } = await runOn(code, { a, b }, { cleared: ["a"] });
  const calls = said.filter(({ owners }) => !owners.includes("b"));
  // A caller who is told how the run ended, and thereby learns of `b`, carries its label from then on.
  const told = ownersOf(tells).includes("b");
  return {
    calls,
    told,
    end: told ? undefined : [end.kind, end.position, end.result && masked(end.result), ownersOf(tells)],
  };
}

/** A run that is cut short by the secret may show fewer calls, and must tell its caller so. Nothing else may differ. */
async function compareOn(code, a, secrets) {
  const [one, two] = await Promise.all(secrets.map((b) => observe(code, a, b)));
  const length = Math.min(...[one, two].map(({ calls, told }) => (told ? calls.length : Number.POSITIVE_INFINITY)));
  const cut = one.told || two.told;
  const [first, second] = [one, two].map(({ calls, end }) => (cut ? calls.slice(0, length) : [calls, end]));
  return { code, first, second, same: isDeepStrictEqual(first, second), cut, calls: one.calls.length };
}

const compare = (seed, generate = program) =>
  compareOn(generate(seed), source("a", seed), [source("b", 2 * seed + 1), source("b", 2 * seed + 2)]);

/** For one test. A spy would record every call, which takes longer than the runs do. */
function disable({ prototype }, method) {
  const original = prototype[method];
  prototype[method] = () => {};
  onTestFinished(() => {
    prototype[method] = original;
  });
}

describe("two runs that differ only in a secret", () => {
  it("show the same calls and the same result to whoever may not read it", LONG, async () => {
    let [whole, calls] = [0, 0];
    for (let seed = 0; seed < RUNS; seed++) {
      const pair = await compare(seed);
      expect(pair.first, pair.code).toEqual(pair.second);
      if (!pair.cut) whole++;
      calls += pair.calls;
    }
    // An interpreter that tainted everything would pass the comparison.
    expect(whole / RUNS).toBeGreaterThan(0.7);
    expect(calls / RUNS).toBeGreaterThan(10);
  });

  it("still do where secrets choose the functions, receivers and method names", LONG, async () => {
    for (let seed = 0; seed < 2 * RUNS; seed++) {
      const pair = await compare(seed, aliasing);
      expect(pair.first, pair.code).toEqual(pair.second);
    }
  });

  it("still do whatever is done inside a `try` to a value that a secret chose", LONG, async () => {
    const a = [{ text: "", list: [], n: 0 }, ownedBy("a")];
    const secrets = [true, false].map((yes) => [{ yes }, ownedBy("b")]);
    const pairs = [];
    for (const code of RISKS) pairs.push(await compareOn(code, a, secrets));
    expect(pairs.filter(({ same }) => !same).map(({ code }) => code)).toEqual([]);
    expect(pairs.filter(({ cut }) => !cut).length / pairs.length).toBeGreaterThan(0.9);
  });

  it("still do with no foresight, on which only precision rests", LONG, async () => {
    disable(Foresight, "apply");
    for (let seed = 0; seed < RUNS / 2; seed++) {
      const pair = await compare(seed);
      expect(pair.first, pair.code).toEqual(pair.second);
    }
  });

  it.each([
    ["a branch does not raise the control taint", () => disable(Machine, "branch")],
    ["a builtin forgets what it inspected", () => disable(Machine, "see")],
    ["a concession is not made", () => disable(Machine, "concede")],
    ["a change is not checked", () => [disable(Machine, "overwrite"), disable(Foresight, "apply")]],
    ["nothing lasts for the rest of the plan", () => disable(Machine, "keep")],
    ["an exception is not a branch", () => disable(Machine, "risk")],
  ])("are told apart when %s", LONG, async (_, plant) => {
    plant();
    let seed = 0;
    while (seed < 3000 && (await compare(seed)).same) seed++;
    expect(seed).toBeLessThan(3000);
  });
});

it("leaves `risk` to the code that starts a step or a call, so that no data decides on it", () => {
  const files = readdirSync("src/plan", { recursive: true }).filter((file) =>
    /^(vm|library)\/.*(?<!test)\.ts$/.test(file),
  );
  const risking = files.filter((file) => /\.(risk|branch)\(/.test(readFileSync(`src/plan/${file}`, "utf8")));
  expect(risking.sort()).toEqual(["library/given-taint.ts", "vm/calls.ts", "vm/machine.ts"]);
});
