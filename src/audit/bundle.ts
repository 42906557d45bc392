/** Packs one decision with its lineage, or the answer to a search, for an auditor who has the public key and no access to the store. */

import type { Entry } from "../store/store.ts";
import { type Engine, LabelStore, type LogRecord, storedPolicy } from "./archive.ts";
import { tampered, walkChain } from "./chain.ts";
import { isPruned } from "./checkpoints.ts";
import type { Filter } from "./filter.ts";
import { explain } from "./lineage.ts";
import { findRecord, type Log, questionOf } from "./log.ts";
import { BUNDLE, type Bundle, bundleDigest } from "./proofs.ts";
import { type Summary, summaryLine } from "./summary.ts";
import { verifyPolicies } from "./verify.ts";
import { OPERATOR, type Viewer } from "./viewer.ts";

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

/** Records, labels and policies tell of other tenants, so only an operator's bundle holds them. */
async function signedBundle(
  { store, keys }: Log,
  viewer: Viewer,
  explanation: Bundle["explanation"],
  ids: readonly string[],
): Promise<Bundle> {
  const labels: Record<string, string> = {};
  const get = async (wanted: readonly string[]): Promise<(string | undefined)[]> => {
    const rows = await store.get(wanted);
    for (const [i, key] of wanted.entries()) labels[key] = rows[i] as string;
    return rows;
  };
  // With a cache of its own, every label that the records need passes through `get`.
  const log = { store, keys, labels: new LabelStore({ get }) };
  const records: LogRecord[] = [];
  const entries = new Map<string, Entry[]>();
  for (const id of ids) {
    for (const each of [id, `${id}.end`]) {
      const found = await findRecord(store, each);
      if (!found) continue;
      records.push(found.record);
      if (found.record.kind === "decision") await questionOf(log.labels, found.record);
      const { entry } = found;
      if (!entries.get(entry.tenant)?.push(entry)) entries.set(entry.tenant, [entry]);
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
  const contents = {
    explanation,
    ...(viewer.kind === "operator" ? { records, labels, policies } : { records: [], labels: {}, policies: {} }),
  };
  return { ...contents, signature: keys.sign(BUNDLE, { digest: bundleDigest(contents), at: Date.now() }) };
}

export async function makeBundle(engine: Engine, id: string): Promise<Bundle> {
  const explanation = await explain(engine, OPERATOR, id);
  const ids = explanation.nodes.map((node) => node.id);
  return signedBundle(engine, OPERATOR, explanation, ids);
}

/** `decisions` must be all that the filter finds. */
export async function bundleSearch(
  engine: Engine,
  viewer: Viewer,
  { message, ...filter }: Filter,
  decisions: readonly Summary[],
): Promise<Bundle> {
  const pruned = (await isPruned(engine.store)) ? ["The log has been pruned: earlier calls are not shown."] : [];
  const asked = `${JSON.stringify(filter)}${message === undefined ? "" : " and a message"}`;
  const story = [
    `The search for ${asked} found ${decisions.length} decisions.`,
    ...pruned,
    ...decisions.map(summaryLine),
  ];
  const ids = decisions.map(({ id }) => id);
  return signedBundle(engine, viewer, { filter, decisions, story }, ids);
}
