import fc from "fast-check";
import { expect, test } from "vitest";
import { atLeast, BOTTOM, covers, join, joinAll, keyOf, label, restrict, restrictionsWhere, TRUSTS } from "./label.ts";

const restriction = fc
  .record({
    owner: fc.constantFrom("a", "b"),
    readers: fc.shuffledSubarray(["a", "b", "c"]),
    purposes: fc.option(fc.shuffledSubarray(["x", "y"]), { nil: undefined }),
    source: fc.constantFrom("s", "t"),
    sealed: fc.constantFrom(true, undefined),
  })
  .map(restrict);
const labels = fc
  .tuple(fc.constantFrom(...TRUSTS), fc.uniqueArray(restriction, { selector: keyOf, maxLength: 14 }))
  .map(([trust, restrictions]) => label(trust, restrictions));
const content = ({ trust, restrictions }) => [trust, restrictions.map((each) => JSON.stringify(each)).sort()];
const holds = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 500 });

test("order, grouping and repetition do not change a join", () =>
  holds(labels, labels, labels, (a, b, c) => {
    const all = content(join(join(a, b), c));
    expect(content(join(c, join(b, a)))).toEqual(all);
    expect(content(joinAll([b, a, c, a, b]))).toEqual(all);
    expect(content(join(a, BOTTOM))).toEqual(content(a));
  }));

test("a join is the union of restrictions and the lower trust", () =>
  holds(labels, labels, (a, b) => {
    const union = [...new Set([...content(a)[1], ...content(b)[1]])].sort();
    expect(content(join(a, b))).toEqual([TRUSTS[Math.max(TRUSTS.indexOf(a.trust), TRUSTS.indexOf(b.trust))], union]);
  }));

test("a join gives its first label back exactly when that covers the second", () =>
  holds(labels, labels, (a, b) => {
    const joined = join(a, b);
    expect(joined === a).toBe(covers(a, b));
    expect(covers(joined, a) && covers(joined, b)).toBe(true);
    expect(join(joined, b)).toBe(joined);
  }));

test("two joins onto one label do not see each other's restrictions", () =>
  holds(labels, labels, labels, (a, b, c) => {
    const before = content(join(structuredClone(a), c));
    join(a, b);
    expect(content(join(a, c))).toEqual(before);
  }));

test("labels that grow from one another, in a line or in branches, join as their copies do", () =>
  holds(fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(), labels)), { minLength: 20, maxLength: 30 }), (steps) => {
    const pool = [BOTTOM];
    for (const [back, other] of steps) {
      const [a, b] = [
        pool.at(-1 - ((back % 3) % pool.length)),
        typeof other === "number" ? pool[other % pool.length] : other,
      ];
      pool.push(join(a, b));
      expect(content(pool.at(-1))[1]).toEqual([...new Set([...content(a)[1], ...content(b)[1]])].sort());
    }
  }));

test("the order and repetition of readers and purposes do not tell two rules apart, and all else does", () => {
  const rule = { owner: "a", readers: ["a", "b"], purposes: ["x", "y"], source: "s" };
  const key = (changes) => keyOf(restrict({ ...rule, ...changes }));
  expect(key({ readers: ["b", "a", "b"], purposes: ["y", "x"] })).toBe(key({}));
  const released = [{ readers: ["c"], purpose: "x", expires: 1, receipt: "r" }];
  const others = [
    { owner: "b" },
    { readers: ["a"] },
    { purposes: undefined },
    { purposes: [] },
    { source: "t" },
    { sealed: true },
    { released },
  ];
  expect(new Set([{}, ...others].map(key)).size).toBe(others.length + 1);
});

test("trust falls from task to external", () => {
  expect(TRUSTS).toEqual(["task", "record", "verified", "untrusted", "external"]);
  for (const [i, a] of TRUSTS.entries()) for (const [j, b] of TRUSTS.entries()) expect(atLeast(a, b)).toBe(i <= j);
});

test("a rule keeps all that it states, and a public label has nothing", () => {
  const rule = { owner: "a", readers: ["a"], purposes: ["x"], source: "s", sealed: true };
  expect(restrict(rule)).toEqual(rule);
  expect(restrict({ ...rule, sealed: undefined })).not.toHaveProperty("sealed");
  expect([label("record"), joinAll([])]).toEqual([
    { trust: "record", restrictions: [] },
    { trust: "task", restrictions: [] },
  ]);
  expect(label("task", [])).toBe(BOTTOM);
});

test("a remembered test picks what a plain filter does, from labels that grow, branch and are asked in any order", () =>
  holds(fc.array(fc.tuple(fc.nat(), labels, fc.nat(), fc.constantFrom("a", "b", "c")), { maxLength: 12 }), (steps) => {
    const all = [BOTTOM];
    for (const [grown, more, asked, reader] of steps) {
      all.push(join(all[grown % all.length], more));
      const lacks = ({ readers }) => !readers.includes(reader);
      for (const each of [all.at(-1), all[asked % all.length]])
        expect(restrictionsWhere(each, reader, lacks)).toEqual(each.restrictions.filter(lacks));
    }
  }));
