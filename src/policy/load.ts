/** Reads a policy. The compiler and its parsers are slow to load, so a cached result is used where there is one. */

import { hash } from "node:crypto";
import { statSync } from "node:fs";
import type { Listed } from "./contracts.ts";
import { PACK_TEXTS } from "./pack-texts.ts";
import { Rules } from "./rules.ts";
import { readText } from "./text.ts";
import type { Contract, LoadedPolicy, Policy } from "./types.ts";

export interface PolicyCache {
  get(key: string): Promise<string | undefined>;
  set(key: string, cached: string): Promise<void>;
}

interface Head extends Pick<LoadedPolicy, "packs"> {
  readonly rest: Omit<Policy, "contracts">;
  readonly names: readonly (readonly [key: string, tool: string])[];
}

/** Giving `listed` to `Rules` spares it the parsing of every contract. */
export type ReadPolicy = LoadedPolicy & { readonly listed?: readonly Listed[] };

/** A JSON list with one item on each line, so that a contract can be found without parsing the others. */
function toCache({ policy: { contracts, ...rest }, packs }: LoadedPolicy): string {
  const head: Head = { rest, packs, names: contracts.map(({ key, tool }) => [key, tool]) };
  return `[${[head, ...contracts].map((each) => JSON.stringify(each)).join(",\n")}]`;
}

function fromCache(cached: string, text: string): ReadPolicy {
  const [head = "", ...lines] = cached.slice(1, -1).split(",\n");
  const { rest, packs, names }: Head = JSON.parse(head);
  const listed = names.map(([key, tool], i) => [key, tool, lines[i] as string] as const);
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

export async function compileText(name: string, text: string, cache?: PolicyCache): Promise<ReadPolicy> {
  // Another build of mayflow may compile the same text differently. npm gives all its files one `mtime`.
  const key = hash("sha256", `${statSync(new URL(import.meta.url)).ctimeMs} ${text}`);
  const row = await cache?.get(key);
  const cached = row === undefined ? undefined : fromCache(row, text);
  if (cached?.packs.every(([pack, was]) => PACK_TEXTS[pack] === was)) return cached;
  const loaded = (await import("./compile.ts")).compilePolicy(name, text);
  await cache?.set(key, toCache(loaded));
  return loaded;
}

export const loadPolicy = async (file: string, cache?: PolicyCache): Promise<ReadPolicy> =>
  compileText(file, readText(file, "the policy"), cache);

export const loadRules = async (file: string): Promise<Rules> => new Rules((await loadPolicy(file)).policy);
