import { expect, test } from "vitest";
import { runExamples } from "../../src/audit/examples.ts";
import { packNames } from "../../src/policy/compile.ts";

test.each(packNames().filter((name) => name !== "coding"))("the %s pack passes its own flows", async (name) => {
  const flows = await runExamples(`packs/flows/${name}.test.yaml`);
  expect(flows.length).toBeGreaterThan(1);
  expect(flows.filter(({ failure }) => failure)).toEqual([]);
});
