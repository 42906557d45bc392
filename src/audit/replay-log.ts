/**
 * What a changed policy would have decided on the stored log. Each decision is judged in the history that really
 * happened: a read that would now be refused still counts as read.
 */
import { MayflowError } from "../core/errors.ts";
import type { Verdict } from "../core/question.ts";
import { visibleLine } from "../evidence/visible.ts";
import { Rules } from "../policy/rules.ts";
import { contextOf, type Engine, NO_TENANT } from "./archive.ts";
import { beginning, questionOf, scan } from "./log.ts";
import { PolicyChange } from "./policy-change.ts";
import { storedPolicies } from "./policy-history.ts";
import { rejudge } from "./rejudge.ts";
import { Spreads } from "./spreads.ts";
import { type Summary, summaryLine, summaryOf } from "./summary.ts";

export interface Rejudged {
  readonly decision: Summary;
  /** Under the new policy. */
  readonly verdict: Verdict | "unknown";
  /** Why the record cannot tell. */
  readonly reason?: string;
}

function masksOf({ keys }: Engine, { policy }: Rules): Map<string, string> {
  const readers = policy.contracts
    .flatMap(({ returns }) => returns.readers ?? [])
    .filter((name) => typeof name === "string");
  const names = [...policy.groups.flat(2), ...policy.people.flat(), ...readers];
  return new Map(names.map((name) => [keys.digest(name).slice(0, 16), name]));
}

/** Every decision in the log, the oldest first. It only reads. */
export async function* replayLog(engine: Engine, rules: Rules): AsyncGenerator<Rejudged> {
  const { store, labels } = engine;
  await engine.journal.drain(false);
  const changes = new Map<string, PolicyChange>();
  for (const { policy } of (await storedPolicies(store)).values())
    changes.set(policy.version, new PolicyChange(new Rules(policy), rules));
  const sources = new Set([...changes.values()].flatMap((change) => [...change.sources.keys()]));
  const spreads = new Spreads(sources);
  const masks = masksOf(engine, rules);
  // What a plan reads stays out of its context's label.
  const planners = new Set<string>();

  for await (const { entry, record } of scan(store, await beginning(store))) {
    if (record.kind !== "decision") {
      spreads.take(record);
      continue;
    }
    const context = contextOf(record.id);
    if (record.detached) planners.add(context);
    const change = changes.get(record.policy);
    if (!change) throw new MayflowError("store_corrupt", `The policy ${record.policy} is not in the store. Try again.`);
    const question = await questionOf(labels, record);
    const carried = spreads
      .take(record, question)
      .filter(({ source }) => change.sources.has(source))
      .map(({ source, seen }) => ({ source, seen: seen && !planners.has(context) }));
    const decision = summaryOf({ entry, record });
    if (record.policy === rules.policy.version) {
      yield { decision, verdict: record.verdict };
      continue;
    }
    // It saw the call itself, which the log does not hold. But it labelled no result.
    if (record.candidate?.policy === rules.policy.version && carried.length === 0) {
      yield { decision, verdict: record.candidate.differs ?? record.verdict };
      continue;
    }
    const principal = { id: record.principal, tenant: entry.tenant === NO_TENANT ? undefined : entry.tenant };
    const fixed = (of: Rules): string | undefined => of.tasks.get(record.task)?.purpose ?? of.policy.purpose;
    // A purpose that is not the old policy's was the host's own.
    const purpose =
      rules.tasks.get(record.task)?.purpose ??
      (question.purpose === fixed(change.before) ? fixed(rules) : question.purpose);
    const onBehalfOf = { engine, rules, principal, purpose };
    const found = rejudge({ onBehalfOf, change, record, question, carried, masks });
    yield "verdict" in found ? { decision, ...found } : { decision, verdict: "unknown", reason: found.unknown };
  }
}

/** For `mayflow replay --state`: a line for each decision that would differ, or might, and then the totals. */
export async function* replayLogLines(
  engine: Engine,
  rules: Rules,
  { json, summary }: { readonly json?: boolean; readonly summary?: boolean },
): AsyncGenerator<string> {
  const totals = { decisions: 0, same: 0, different: 0, unknown: 0 };
  for await (const found of replayLog(engine, rules)) {
    const { decision, verdict, reason } = found;
    totals.decisions++;
    totals[verdict === decision.verdict ? "same" : verdict === "unknown" ? "unknown" : "different"]++;
    if (summary || verdict === decision.verdict) continue;
    const now = reason ? `cannot tell: ${reason}` : `now ${verdict}`;
    yield json ? JSON.stringify(found) : `${visibleLine(summaryLine(decision))}\n  ${visibleLine(now)}`;
  }
  const { decisions, same, different, unknown } = totals;
  if (!json)
    yield `Of ${decisions} decisions, ${same} stay as they were, ${different} change, and ${unknown} cannot be told.`;
  else if (summary) yield JSON.stringify(totals);
}
