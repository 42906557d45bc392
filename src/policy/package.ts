/** Finds files that ship with the package, from the source tree and from the bundle alike. */
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = new URL(import.meta.url.endsWith(".ts") ? "../../" : "../", import.meta.url);

export const packagePath = (path: string): string => fileURLToPath(new URL(path, root));

export const packageVersion = (): string => JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version;
