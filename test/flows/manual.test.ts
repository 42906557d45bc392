import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runExamples } from "../../src/audit/examples.ts";
import { read } from "../support/pages.ts";
import { mayflow, scratch } from "../support/world.ts";

const blocksIn = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

function project(policy, tests = "") {
  const folder = scratch();
  writeFileSync(`${folder}/mayflow.yaml`, policy);
  writeFileSync(`${folder}/mayflow.test.yaml`, tests);
  return folder;
}

const TESTING = read("docs/testing.md");
const [POLICY] = blocksIn(read("README.md"), "yaml");
const [EXAMPLES] = blocksIn(TESTING, "yaml");

async function expectToPass(file) {
  const results = await runExamples(file);
  expect(results.map(({ failure }) => failure)).toEqual(results.map(() => undefined));
  expect(results).not.toEqual([]);
}

test.each(TESTING.match(/examples\/recipes\/\w+/g))("the tests of %s pass", (recipe) =>
  expectToPass(`${recipe}.test.yaml`),
);

test("the manual's example flows pass", () => expectToPass(`${project(POLICY, EXAMPLES)}/mayflow.test.yaml`));

test("flows prints what its page shows", () => {
  const cwd = project(POLICY);
  const [shown] = blocksIn(TESTING, "console");
  const commands = shown.match(/(?<=^\$ mayflow ).*/gm);
  expect(commands.map((line) => `$ mayflow ${line}\n${mayflow(line.split(" "), { cwd }).stdout}`).join("")).toBe(shown);
});
