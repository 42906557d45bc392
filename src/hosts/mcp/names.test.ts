import fc from "fast-check";
import { expect, test } from "vitest";
import { qualifiedName } from "./names.ts";

test("every tool of every server gets a portable name of its own", () => {
  const name = fc.string({ unit: fc.constantFrom("a", "_", "__", ".", "é", "x".repeat(40)), maxLength: 4 });
  const pairs = fc.uniqueArray(fc.tuple(name, name), { selector: JSON.stringify, minLength: 100 });
  const property = fc.property(pairs, (tools) => {
    const names = tools.map(([server, tool]) => qualifiedName(server, tool));
    expect(names.filter((each) => !/^[\w-]{1,64}$/.test(each))).toEqual([]);
    expect(new Set(names).size).toBe(tools.length);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
