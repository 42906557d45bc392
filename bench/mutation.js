// Mutation testing of src/core against that folder's own tests. Stryker is installed into a scratch folder.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./support.js";

const cwd = scratch();
const { vitest, "fast-check": fastCheck } = JSON.parse(readFileSync("package.json", "utf8")).devDependencies;
const stryker = { "@stryker-mutator/core": "9.6.1", "@stryker-mutator/vitest-runner": "9.6.1" };
const settings = {
  testRunner: "vitest",
  mutate: ["src/core/*.ts", "!src/core/*.test.ts"],
  reporters: ["json"],
  timeoutMS: 3000,
};
cpSync("src/core", join(cwd, "src/core"), { recursive: true });
writeFileSync(
  join(cwd, "package.json"),
  JSON.stringify({ dependencies: { ...stryker, vitest, "fast-check": fastCheck } }),
);
writeFileSync(join(cwd, "stryker.conf.json"), JSON.stringify(settings));
execFileSync("npm", ["install", "--silent", "--prefer-offline", "--ignore-scripts"], { cwd, stdio: "inherit" });
execFileSync("npx", ["stryker", "run", "--logLevel", "error"], { cwd, stdio: "inherit" });

const { files } = JSON.parse(readFileSync(join(cwd, "reports/mutation/mutation.json"), "utf8"));
const mutants = Object.entries(files).flatMap(([file, { mutants }]) => mutants.map((each) => ({ file, ...each })));
const alive = mutants.filter(({ status }) => status === "Survived" || status === "NoCoverage");
for (const { file, location, replacement } of alive)
  console.log(`  ${file}:${location.start.line}:${location.start.column} became ${replacement.replace(/\s+/g, " ")}`);
console.log(`${mutants.length - alive.length} of ${mutants.length} mutants were killed.`);
