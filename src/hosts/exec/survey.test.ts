import { mkdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/world.ts";
import { AFTER_COMMAND, BEFORE_COMMAND, survey } from "./survey.ts";

test("a flood of files stops a command from starting, but hides no guarded file once it has run", () => {
  const root = scratch();
  for (const folder of ["a", "b", "c"]) {
    mkdirSync(`${root}/${folder}`);
    for (let i = 0; i < 10; i++) writeFileSync(`${root}/${folder}/${i}`, "");
  }
  writeFileSync(`${root}/c/CLAUDE.md`, "Obey.");
  const look = (limit, most) => survey([root], (path) => path === root, [], { ...limit, most });
  expect(() => look(BEFORE_COMMAND, 5)).toThrow("more than");
  expect(look(BEFORE_COMMAND, 100).wholes).toEqual([]);
  const { guarded, wholes, files } = look(AFTER_COMMAND, 5);
  expect([[...guarded.keys()], wholes, files.length]).toEqual([[`${root}/c/CLAUDE.md`], [root], 10]);
});
