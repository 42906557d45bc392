/** The log is a sink too: who may see which of its records. No viewer is shown content, or a digest of it. */
import { NO_TENANT } from "../kernel/state/journal.ts";
import type { DecisionRecord } from "../kernel/state/records.ts";
import type { Logged } from "./log.ts";

/** An operator holds the store's key, and sees every tenant. Without a `tenant`, the others see only those who have none. */
export type Viewer =
  | { readonly kind: "operator" }
  | { readonly kind: "auditor"; readonly tenant?: string }
  | { readonly kind: "person"; readonly id: string; readonly tenant?: string };

export const OPERATOR: Viewer = { kind: "operator" };

export const seesTenant = (viewer: Viewer, tenant: string): boolean =>
  viewer.kind === "operator" || (viewer.tenant ?? NO_TENANT) === tenant;

export function sees(viewer: Viewer, { entry, record }: Logged): boolean {
  if (!seesTenant(viewer, entry.tenant)) return false;
  if (viewer.kind !== "person") return true;
  return record.kind !== "outcome" && viewer.id === (record.kind === "decision" ? record.principal : record.by);
}

/** The names of a tool that no contract covers, and of its server, are only what a model wrote, so may be content. */
export function shownTo(viewer: Viewer, logged: Logged<DecisionRecord>): Logged<DecisionRecord> {
  const { entry, record } = logged;
  const isUnlisted = viewer.kind === "auditor" && record.question.faults.some(({ code }) => code === "unlisted");
  if (!isUnlisted) return logged;
  const failures = record.failures?.filter(({ code }) => code === "unlisted");
  const question = { ...record.question, recipients: [] };
  return { entry, record: { ...record, tool: "(unlisted)", failures, question } };
}
