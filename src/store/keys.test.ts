import fc from "fast-check";
import { expect, test } from "vitest";
import { deriveKeys } from "./keys.ts";

const keys = deriveKeys("a secret");

test("what is sealed comes back the same, with its dates and bytes, and is itself left alone", () => {
  const { data } = fc.letrec((inner) => ({
    data: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, true, 1.5, "", "\ud800"),
      fc.date(),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
      fc.array(inner("data"), { maxLength: 3 }),
      fc.array(fc.tuple(fc.constantFrom("a", "0", "__proto__", "toJSON"), inner("data"))).map(Object.fromEntries),
    ),
  }));
  fc.assert(
    fc.property(data, (value) => {
      const before = fc.stringify(value);
      expect(fc.stringify(keys.unseal(keys.seal(value)))).toBe(before);
      expect(fc.stringify(value)).toBe(before);
    }),
    { seed: 1 },
  );
});

test("no nonce is used twice", () => {
  expect(new Set(Array.from({ length: 200 }, () => keys.seal("same"))).size).toBe(200);
});

test("what is sealed opens only with its own key, and for its own use", () => {
  const sealed = keys.seal("text", "ticket");
  expect(keys.unseal(sealed, "ticket")).toBe("text");
  for (const open of [
    () => keys.unseal(sealed),
    () => keys.unseal(sealed, "token"),
    () => deriveKeys("b").unseal(sealed, "ticket"),
  ])
    expect(open).toThrow(/damaged/);
});

test("digests are those that stores already hold", () => {
  expect(["", "key", "é 😀 \ud800", "x".repeat(200)].map(keys.digest)).toEqual([
    "302fd60bb168ea6da192968049778a34",
    "fd6616d6e427c1196254ce8997cfad8f",
    "cd4766dc2dcb6b77c00a85e373e99d75",
    "a59dc09b5f615f6e2b254ae63f40b657",
  ]);
});

test("a long key is sealed once more at most, however many dates lie under it", () => {
  const value = { ["k".repeat(10_000)]: Array.from({ length: 100 }, (_, i) => ({ at: new Date(i) })) };
  const sealed = keys.seal(value);
  expect(sealed.length).toBeLessThan(40_000);
  expect(keys.unseal(sealed)).toEqual(value);
});

test("what was sealed with a whole path for each date still opens", () => {
  const sealed =
    "XwDMWlBrd2TKPRQSGcHilfqnjh96vek66IQD7GEdrWz51O4JqucQp5LigfktABQxFOl-8O0HkEiIe8Wf77BDqNXvAWHEs2XYTOpSo5Sz5lyy2-fSfc0GLS1aGtL4BQzaiBI4Ssywck4zVpXX9ydXYojr8sLvJso";
  expect(keys.unseal(sealed)).toEqual({ a: [new Date(1), { b: new Date(2) }], c: Buffer.from("x") });
});
