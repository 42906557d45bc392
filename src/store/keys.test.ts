import { createHmac } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { deriveKeys, hmacWith } from "./keys.ts";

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

test("a digest is the platform's HMAC", () => {
  const text = fc.string({ unit: fc.oneof(fc.string({ unit: "binary" }), fc.constant("\ud800")), size: "medium" });
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 64 }), text, (key, text) => {
      expect(hmacWith(Buffer.from(key))(text)).toBe(createHmac("sha256", key).update(text).digest("hex"));
    }),
    { seed: 1 },
  );
});
