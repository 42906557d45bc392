import fc from "fast-check";
import { expect, test } from "vitest";
import { addressesIn } from "./names.ts";

test("an address reads the same alone, which may skip the parser, as in angle brackets, which cannot", () => {
  const part = fc.string({ unit: fc.constantFrom(..."aZ09_+-.", "\u212a", "é", "*", "%"), minLength: 1, maxLength: 5 });
  let read = 0;
  fc.assert(
    fc.property(part, part, (local, domain) => {
      const address = `${local}@${domain}`;
      expect(addressesIn(address)).toEqual(addressesIn(`<${address}>`));
      if (addressesIn(address)) read++;
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(read).toBeGreaterThan(500);
});
