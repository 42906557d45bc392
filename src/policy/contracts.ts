/** A policy's contracts by key. One from the cache stays JSON until it is asked for: a hook needs one of thousands. */
import type { Contract } from "./types.ts";

export type Listed = readonly [key: string, tool: string, contract: Contract | string];

export const kindOfContract = (tool: string): Contract["kind"] =>
  tool.startsWith("#release:") ? "release" : tool.startsWith("#") ? "channel" : "tool";

/** A policy that an older version stored does not say what kind each contract is. */
export const withKinds = (contract: Contract): Contract => ({
  ...contract,
  kind: kindOfContract(contract.tool),
  cases: contract.cases.map(({ test, contract: branch }) => ({ test, contract: withKinds(branch) })),
});

export class Contracts {
  readonly #byKey = new Map<string, Contract | string>();
  /** Nothing for a name that several tools share. */
  readonly #keyOfTool = new Map<string, string | undefined>();

  constructor(listed: readonly Listed[]) {
    for (const entry of listed) {
      this.#byKey.set(entry[0], entry[2]);
      this.#keyOfTool.set(entry[1], this.#keyOfTool.has(entry[1]) ? undefined : entry[0]);
    }
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  keys(): Iterable<string> {
    return this.#byKey.keys();
  }

  get(key: string): Contract | undefined {
    const found = this.#byKey.get(key);
    if (typeof found !== "string") return found;
    const contract: Contract = JSON.parse(found);
    this.#byKey.set(key, contract);
    return contract;
  }

  /** The contract of the only tool with this name, whatever its server. */
  ofTool(tool: string): Contract | undefined {
    const key = this.#keyOfTool.get(tool);
    return key === undefined ? undefined : this.get(key);
  }
}
