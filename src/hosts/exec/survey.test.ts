import { mkdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/world.ts";
import { survey } from "./survey.ts";

test("a flood of files stops a command from starting, but hides no guarded file once it has run", () => {
  const root = scratch();
  for (const folder of ["a", "b", "c"]) {
    mkdirSync(`${root}/${folder}`);
    for (let i = 0; i < 10; i++) writeFileSync(`${root}/${folder}/${i}`, "");
  }
  writeFileSync(`${root}/c/CLAUDE.md`, "Obey.");
  const look = (when, most) => survey({ roots: [root], opened: [], isCheckout: false, loaded: [] }, when, most);
  expect(() => look("before", 5)).toThrow("more than");
  expect(look("before", 100).wholes).toEqual([]);
  const { guarded, wholes, files } = look("after", 5);
  expect([[...guarded.keys()], wholes, files.length]).toEqual([[`${root}/c/CLAUDE.md`], [root], 10]);
});
