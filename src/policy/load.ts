/** Reads a policy. The compiler and its parsers are slow to load, so a cached result is used where there is one. */
import { hash } from "node:crypto";
import { statSync } from "node:fs";
import type { Listed } from "./contracts.ts";
import { packagePath, packageVersion } from "./package.ts";
import { readText } from "./text.ts";
import type { Contract, LoadedPolicy, Policy } from "./types.ts";

interface Cached extends Pick<LoadedPolicy, "packs"> {
  readonly rest: Omit<Policy, "contracts">;
  readonly listed: readonly Listed<string>[];
}

export interface PolicyCache {
  get(key: string): Promise<Cached | undefined>;
  set(key: string, cached: Cached): Promise<void>;
}

/** Giving `listed` to `Rules` spares it the parsing of every contract. */
export type ReadPolicy = LoadedPolicy & { readonly listed?: readonly Listed[] };

function toCache({ policy: { contracts, ...rest }, packs }: LoadedPolicy): Cached {
  return { rest, packs, listed: contracts.map((each) => [each.key, each.tool, JSON.stringify(each)]) };
}

function fromCache({ rest, packs, listed }: Cached, text: string): ReadPolicy {
  let contracts: readonly Contract[] | undefined;
  const policy = {
    ...rest,
    get contracts() {
      contracts ??= listed.map(([, , json]) => JSON.parse(json));
      return contracts;
    },
  };
  return { policy, text, packs, listed };
}

export const readPack = (name: string): string => readText(packagePath(`packs/${name}.yaml`), "the pack");

export async function compileText(name: string, text: string, cache?: PolicyCache): Promise<ReadPolicy> {
  // Another build of mayflow may compile the same text differently.
  const key = hash("sha256", `${packageVersion()} ${statSync(new URL(import.meta.url)).mtimeMs} ${text}`);
  const cached = await cache?.get(key);
  if (cached?.packs.every(([pack, was]) => readPack(pack) === was)) return fromCache(cached, text);
  const loaded = (await import("./compile.ts")).compilePolicy(name, text);
  await cache?.set(key, toCache(loaded));
  return loaded;
}

export const loadPolicy = async (file: string, cache?: PolicyCache): Promise<ReadPolicy> =>
  compileText(file, readText(file, "the policy"), cache);
