/** Reads a policy. The compiler and its parsers are slow to load, so a cached result is used where there is one. */
import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { packagePath, packageVersion } from "./package.ts";
import { readText } from "./text.ts";
import type { LoadedPolicy } from "./types.ts";

export interface PolicyCache {
  get(key: string): Promise<LoadedPolicy | undefined>;
  set(key: string, loaded: LoadedPolicy): Promise<void>;
}

export const readPack = (name: string): string => readText(packagePath(`packs/${name}.yaml`), "the pack");

export async function compileText(name: string, text: string, cache?: PolicyCache): Promise<LoadedPolicy> {
  // Another build of mayflow may compile the same text differently.
  const key = hash("sha256", `${packageVersion()} ${statSync(new URL(import.meta.url)).mtimeMs} ${text}`);
  const cached = await cache?.get(key);
  if (cached?.packs.every(([pack, was]) => readPack(pack) === was)) return cached;
  const loaded = (await import("./compile.ts")).compilePolicy(name, text);
  await cache?.set(key, loaded);
  return loaded;
}

export const loadPolicy = async (file: string, cache?: PolicyCache): Promise<LoadedPolicy> =>
  compileText(file, readText(file, "the policy"), cache);
