// The pages of the manual.
import { readdirSync, readFileSync } from "node:fs";

export const read = (file) => readFileSync(file, "utf8");
export const PAGES = [
  "README.md",
  "SECURITY.md",
  "CHANGELOG.md",
  "examples/agentdojo/README.md",
  ...readdirSync("docs")
    .filter((file) => file.endsWith(".md"))
    .map((file) => `docs/${file}`),
];
