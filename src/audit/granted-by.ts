/** What let a call pass that would otherwise have been refused, in words. */
import { outgoing } from "../core/decide.ts";
import type { Grant } from "../core/question.ts";
import type { DecisionRecord } from "./archive.ts";
import { findRecord, type Log, type Logged, questionOf } from "./log.ts";
import { partyNames, receiptIn } from "./summary.ts";
import { type Sight, sees } from "./viewer.ts";

function peopleBehind({ lifts, evidence }: Grant): string[] {
  const people = evidence.flatMap((each) =>
    "by" in each
      ? [`${each.kind === "approval" ? "the approval" : "a standing permission"} of ${partyNames(each.by)}`]
      : [],
  );
  return people.length === 0 && lifts.kind === "release" ? ["the owner's word"] : people;
}

/** The releases in the labels of what it carried. In another tenant's log, only those of the viewer's own data count. */
async function receiptsCarried(
  log: Log,
  sight: Sight,
  logged: Logged<DecisionRecord>,
): Promise<(string | undefined)[]> {
  const { restrictions } = outgoing(await questionOf(log.labels, logged.record));
  const visible = sees(sight.viewer, logged) ? restrictions : restrictions.filter(sight.owns);
  const ids = new Set(visible.flatMap(({ released = [] }) => released.map(({ receipt }) => receipt)));
  const found = await Promise.all([...ids].map((id) => findRecord(log.store, id)));
  return found.map((each) => (each?.record.kind === "decision" ? each.record.receipt : undefined));
}

export async function grantedBy(log: Log, sight: Sight, logged: Logged<DecisionRecord>): Promise<string[]> {
  const { used = [], receipt } = logged.record;
  const receipts = receipt ? [receipt] : await receiptsCarried(log, sight, logged);
  const releases = receipts.map((token) => (token ? `the release ${receiptIn(token).release}` : "a release"));
  return [...new Set([...used.flatMap(peopleBehind), ...releases])];
}
