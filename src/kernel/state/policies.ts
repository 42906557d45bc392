/** Policies in the store: every version that was ever in force, and which one is now. */
import { hash } from "node:crypto";
import { userInfo } from "node:os";
import { MayflowError } from "../../core/errors.ts";
import type { PolicyCache } from "../../policy/load.ts";
import type { LoadedPolicy } from "../../policy/types.ts";
import { type Journal, NO_TENANT } from "../../store/journal.ts";
import { NO_CONTEXT } from "../../store/records.ts";
import type { Store } from "../../store/store.ts";
import { parseRow } from "../../store/transaction.ts";
import { unlessFailing } from "../unfinished.ts";

export interface PolicyRow extends LoadedPolicy {
  readonly file?: string;
  readonly by: string;
  readonly at: number;
}

export const POLICIES = "policy/";
const ACTIVE = "active-policy";

let account: string | undefined;

/** Who runs this process, for the record of an act that names nobody else. */
export function operator(): string {
  account ??= unlessFailing(() => userInfo().username) ?? String(process.getuid?.());
  return `user:${account}`;
}

async function readRow<T>(store: Store, key: string): Promise<T | undefined> {
  return parseRow<T>(key, (await store.get([key]))[0]);
}

export function policyCache(store: Store, journal: Journal): PolicyCache {
  return {
    get: async (key) => (await store.get([`compiled/${key}`]))[0],
    set: (key, cached) => journal.transact(NO_TENANT, async (tx) => void tx.put.set(`compiled/${key}`, cached)),
  };
}

/** Ties a stored policy to the log, which is signed. */
export const policyDigest = ({ policy, text, packs }: LoadedPolicy): string =>
  hash("sha256", JSON.stringify([policy, text, packs]), "base64url");

/** Stores a version, and records who put it in force, unless it is the one in force already. */
export function activate(
  journal: Journal,
  { policy, text, packs }: LoadedPolicy,
  file: string | undefined,
  who?: string,
): Promise<void> {
  const { version } = policy;
  return journal.transact(NO_TENANT, async (tx) => {
    if ((await tx.read<string>(ACTIVE)) === version) return;
    const [key, loaded, by] = [POLICIES + version, { policy, text, packs }, who ?? operator()];
    const first = await tx.read<PolicyRow>(key);
    tx.write(key, { ...loaded, file, by: first?.by ?? by, at: first?.at ?? Date.now() } satisfies PolicyRow);
    tx.write(ACTIVE, version);
    tx.event(NO_CONTEXT, "policy", by, { version, digest: policyDigest(loaded) });
  });
}

export const storedPolicy = (store: Store, version: string): Promise<PolicyRow | undefined> =>
  readRow(store, POLICIES + version);

export async function activePolicy(store: Store): Promise<PolicyRow> {
  const row = await storedPolicy(store, (await readRow<string>(store, ACTIVE)) ?? "");
  if (!row) throw new MayflowError("no_store", "No policy has been used with this store yet.");
  return row;
}
