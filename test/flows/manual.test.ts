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
const [POLICY, EXAMPLES] = blocksIn(TESTING, "yaml");
const RECIPES = read("docs/recipes.md").split(/^### /m).slice(1);

test.each([
  ...RECIPES.map((text) => [text.split("\n")[0], ...blocksIn(text, "yaml")]),
  ["Example flows", POLICY, EXAMPLES],
])("the tests under %j pass", async (_, policy, tests) => {
  const results = await runExamples(`${project(policy, tests)}/mayflow.test.yaml`);
  expect(results.map(({ failure }) => failure)).toEqual(results.map(() => undefined));
  expect(results).not.toEqual([]);
});

test("flows prints what its page shows", () => {
  const cwd = project(POLICY);
  const [shown] = blocksIn(TESTING, "console");
  const commands = shown.match(/(?<=^\$ mayflow ).*/gm);
  expect(commands.map((line) => `$ mayflow ${line}\n${mayflow(line.split(" "), { cwd }).stdout}`).join("")).toBe(shown);
});
