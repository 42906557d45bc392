/** Which policy was put in force, by whom, and when. */

import type { Store } from "../store/store.ts";
import { NO_CONTEXT, POLICIES, type PolicyRow, rowsUnder } from "./archive.ts";
import { recordsUnder } from "./log.ts";

export interface Activation {
  readonly version: string;
  readonly by: string;
  readonly at: number;
  /** Of the stored policy, as it was then. */
  readonly digest: string;
}

/** The oldest first, as far as the log has not been pruned. */
export async function* activations(store: Store): AsyncGenerator<Activation> {
  for await (const { record } of recordsUnder(store, `${NO_CONTEXT}-`)) {
    if (record.kind !== "event" || record.event !== "policy") continue;
    const { by, at, details } = record;
    yield { version: String(details?.version), by, at, digest: String(details?.digest) };
  }
}

/** The stored policies whose version starts so, by version. */
export async function storedPolicies(store: Store, start = ""): Promise<Map<string, PolicyRow>> {
  const stored = new Map<string, PolicyRow>();
  for await (const [key, row] of rowsUnder<PolicyRow>(store, POLICIES + start))
    stored.set(key.slice(POLICIES.length), row);
  return stored;
}
