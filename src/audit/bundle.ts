/** Packs one decision with its lineage, for an auditor who has the public key and no access to the store. */
import { LabelStore } from "../kernel/state/label-store.ts";
import { storedPolicy } from "../kernel/state/policies.ts";
import type { LogRecord } from "../kernel/state/records.ts";
import type { Entry } from "../store/store.ts";
import { tampered, walkChain } from "./chain.ts";
import { explain } from "./lineage.ts";
import { findRecord, type Log, questionOf } from "./log.ts";
import { BUNDLE, type Bundle, bundleDigest } from "./proofs.ts";
import { verifyPolicies } from "./verify.ts";
import { OPERATOR } from "./viewer.ts";

/** Signing an edited record would launder it, so the chain is walked from the earliest of them to its checkpoint. */
async function checkChained(log: Log, tenant: string, entries: readonly Entry[]): Promise<void> {
  const seqs = entries.map(({ seq }) => seq).sort((a, b) => a - b);
  const [from] = await log.store.entries({ tenant, before: seqs[0], descending: true, limit: 1 });
  const unmet = new Map(entries.map((entry) => [entry.seq, entry.body]));
  const visit = ({ seq, body }: Entry): void => {
    if (unmet.get(seq) === body) unmet.delete(seq);
  };
  const head = entries.find(({ seq }) => seq === seqs.at(-1));
  await walkChain(log, tenant, { from, head, visit });
  if (unmet.size > 0) throw tampered(tenant, "it changed while the bundle was made");
}

export async function makeBundle({ store, keys }: Log, id: string): Promise<Bundle> {
  const labels: Record<string, string> = {};
  const get = async (wanted: readonly string[]): Promise<(string | undefined)[]> => {
    const rows = await store.get(wanted);
    for (const [i, key] of wanted.entries()) labels[key] = rows[i] as string;
    return rows;
  };
  // With a cache of its own, every label that the records need passes through `get`.
  const log = { store, keys, labels: new LabelStore({ get }) };
  const explanation = await explain(log, OPERATOR, id);
  const records: LogRecord[] = [];
  const entries = new Map<string, Entry[]>();
  for (const node of explanation.nodes) {
    for (const each of [node.id, `${node.id}.end`]) {
      const found = await findRecord(store, each);
      if (!found) continue;
      records.push(found.record);
      if (found.record.kind === "decision") await questionOf(log.labels, found.record);
      entries.set(found.entry.tenant, [...(entries.get(found.entry.tenant) ?? []), found.entry]);
    }
  }
  for (const [tenant, all] of entries) await checkChained(log, tenant, all);
  const versions = new Set(records.flatMap((record) => (record.kind === "decision" ? [record.policy] : [])));
  await verifyPolicies(log, versions);
  const policies: Record<string, Bundle["policies"][string]> = {};
  for (const version of versions) {
    const { text = "", packs = [] } = (await storedPolicy(store, version)) ?? {};
    policies[version] = { text, packs };
  }
  const contents = { explanation, records, labels, policies };
  return { ...contents, signature: keys.sign(BUNDLE, { digest: bundleDigest(contents), at: Date.now() }) };
}
