/**
 * Verifies a store's logs: each chain against its checkpoints, each decision by deciding it again, and every row
 * against the tree. It streams, only reads, and holds while other processes write or prune.
 */
import { MayflowError } from "../core/errors.ts";
import { rolledBack } from "../store/checked-store.ts";
import { verifySigned } from "../store/keys.ts";
import { pagesOfRows } from "../store/rows.ts";
import { anchorKey, CHECKPOINT, checkpointKey, type Entry } from "../store/store.ts";
import { allContexts, NO_TENANT, policyDigest, rowsUnder, versionIn } from "./archive.ts";
import { type Chain, type ChainOptions, readAnchor, tampered, walkChain } from "./chain.ts";
import { type Checkpoint, isPruned } from "./checkpoints.ts";
import { findRecord, type Log, parseEntry } from "./log.ts";
import { activations, storedPolicies } from "./policy-history.ts";
import { faultIn } from "./proofs.ts";

export interface Verification {
  readonly intact: boolean;
  /** The logs that passed. */
  readonly logs: readonly (Chain & { readonly decisions: number })[];
  /** The first thing that is wrong with each log, and with the rows. */
  readonly problems: readonly string[];
}

async function verifyTenant(
  log: Log,
  tenant: string,
  options: ChainOptions,
  policies: Set<string>,
): Promise<Verification["logs"][number]> {
  const key = log.keys.publicKey();
  const approvals = new Set<string>();
  let decisions = 0;
  const visit = async (entry: Entry): Promise<void> => {
    const { record } = parseEntry(entry);
    if (record.kind === "event") return;
    if (record.outcome) await log.labels.load(record.outcome.label);
    if (record.kind === "outcome") return;
    decisions++;
    policies.add(record.policy);
    const fault = await faultIn(log.labels, record, key);
    if (fault) throw tampered(tenant, `decision ${record.id} ${fault}`);
    if (record.verdict !== "allow" || !record.used) return;
    const evidence = record.used.flatMap((grant) => grant.evidence);
    for (const request of new Set(evidence.flatMap((each) => (each.kind === "approval" ? [each.request] : [])))) {
      if (approvals.has(request)) throw tampered(tenant, `the approval of ${request} was used twice`);
      approvals.add(request);
    }
  };
  const anchor = await readAnchor(log, tenant);
  try {
    return { ...(await walkChain(log, tenant, { ...options, visit })), decisions };
  } catch (error) {
    // Records that were pruned under our feet are not missing.
    if ((await readAnchor(log, tenant))?.seq === anchor?.seq) throw error;
    return verifyTenant(log, tenant, options, policies);
  }
}

/** The rows are read before the log, in which their activations then stand already. */
export async function verifyPolicies(log: Log, cited: ReadonlySet<string>): Promise<void> {
  const stored = new Map([...(await storedPolicies(log.store))].map(([version, row]) => [version, policyDigest(row)]));
  const logged = new Map<string, boolean>();
  for await (const { version, digest } of activations(log.store))
    logged.set(version, logged.get(version) || stored.get(version) === digest);
  const pruned = (await readAnchor(log, NO_TENANT)) !== undefined;
  for (const version of new Set([...cited, ...stored.keys()])) {
    if (stored.has(version) && (logged.get(version) ?? pruned)) continue;
    const what = stored.has(version) ? "is not the one that the log says was put in force" : "has been removed";
    throw new MayflowError("store_corrupt", `The stored policy ${version} ${what}.`);
  }
}

/** A log that was removed whole, checkpoint and all, leaves contexts behind that its reads had raised. */
async function verifyContexts(log: Log): Promise<void> {
  for await (const [id, row] of allContexts(log)) {
    const origin = (await log.labels.steps(row.label, 1))[0]?.origin ?? row.lowered;
    if (!origin || (await findRecord(log.store, origin.decision))) continue;
    if (await isPruned(log.store)) return;
    throw new MayflowError(
      "store_corrupt",
      `The record ${origin.decision}, which raised context ${id}, has been removed.`,
    );
  }
}

/** The store checks each page of rows against the tree. The logs are read first, so the rows are no older. */
async function verifyRows({ store }: Log): Promise<void> {
  let reached = 0;
  for (const { tenant } of await store.heads()) {
    const [last] = await store.entries({ tenant, descending: true, limit: 1 });
    reached = Math.max(reached, versionIn(last?.body ?? ""));
  }
  for await (const _ of pagesOfRows(store));
  if (reached > (store.version?.() ?? 0)) throw rolledBack();
}

/** `checkpoints` were exported earlier and kept elsewhere: the logs must still hold all that they signed. */
export async function verifyLog(log: Log, checkpoints: readonly string[] = []): Promise<Verification> {
  const problems: string[] = [];
  const attempt = async (check: () => Promise<unknown>): Promise<void> => {
    try {
      await check();
    } catch (error) {
      // A store that cannot be reached is not known to be damaged. A row of the wrong shape is.
      if (error instanceof MayflowError && error.code !== "store_corrupt") throw error;
      problems.push(error instanceof MayflowError ? error.message : "A record or a row has been put out of shape.");
    }
  };
  const key = log.keys.publicKey();
  const exported = new Map<string, Checkpoint[]>();
  for (const [i, token] of checkpoints.entries()) {
    const checkpoint = verifySigned<Checkpoint>(CHECKPOINT, token, key);
    if (!checkpoint) problems.push(`Exported checkpoint ${i + 1} is not signed by this store's key.`);
    else if (!exported.get(checkpoint.tenant)?.push(checkpoint)) exported.set(checkpoint.tenant, [checkpoint]);
  }
  const heads = new Map((await log.store.heads()).map((head) => [head.tenant, head]));
  const tenants = new Set([...heads.keys(), ...exported.keys()]);
  await attempt(async () => {
    for (const prefix of [checkpointKey(""), anchorKey("")])
      for await (const [key] of rowsUnder(log.store, prefix)) tenants.add(decodeURIComponent(key.slice(prefix.length)));
  });
  const logs: Verification["logs"][number][] = [];
  const policies = new Set<string>();
  for (const tenant of tenants) {
    const options = { head: heads.get(tenant), exported: exported.get(tenant) };
    await attempt(async () => logs.push(await verifyTenant(log, tenant, options, policies)));
  }
  await attempt(() => verifyRows(log));
  if (problems.length === 0) await attempt(() => verifyPolicies(log, policies));
  if (problems.length === 0) await attempt(() => verifyContexts(log));
  return { intact: problems.length === 0, logs, problems: [...new Set(problems)] };
}
