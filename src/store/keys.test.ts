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
