/** The text of each pack, by name. The build puts the texts in this file's place, so an app's bundle needs no folder of ours. */
import { readdirSync, readFileSync } from "node:fs";
import { packagePath } from "./package.ts";

export const PACK_TEXTS: Readonly<Record<string, string>> = Object.fromEntries(
  readdirSync(packagePath("packs"))
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => [file.slice(0, -".yaml".length), readFileSync(packagePath(`packs/${file}`), "utf8")]),
);
