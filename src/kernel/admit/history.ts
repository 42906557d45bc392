/** Conditions on the arguments and on history. History is kept outside contexts, so no reset clears it. */

import { type Label, missing, secrecyOf } from "../../core/label.ts";
import { canonicalJson, copy, sameId } from "../../data/data.ts";
import { evaluate, holds, itemsOf, own, type Scope } from "../../policy/evaluate.ts";
import { addressesIn } from "../../policy/names.ts";
import type { Expression, HistoryScope, Limit, Mark } from "../../policy/types.ts";
import type { LabelId } from "../../store/records.ts";
import { type Attempt, idOfScope } from "../state/contexts.ts";
import { orUnfinished, Unfinished, unlessFailing } from "../unfinished.ts";
import { formerIds, meaningOf } from "./limit-counts.ts";
import { knownTo, type Prepared } from "./prepare.ts";

/** The counts of a call's limits, as they will stand if it is allowed. */
export type Counters = [key: string, total: number][];

/** The decision that left a mark. Where its key came out of private results, the latest of their labels instead. */
type MarkRow = string | readonly LabelId[];

const MOST_KEYS = 10_000;
const KEPT_LABELS = 100;

function keyValue(key: Expression | undefined, scope: Scope): unknown {
  const value = key && evaluate(key, scope);
  if (key && (value === undefined || value === null)) throw new TypeError("the key is missing");
  return value;
}

function historyKey({ session, context }: Attempt, id: string, per: HistoryScope, value: unknown, window = 0): string {
  // A fork shares its first ancestor's history.
  const whose = { tenant: "", principal: session.principal.id, conversation: idOfScope(context.scopes[0] ?? "") }[per];
  const spelt = typeof value === "object" ? canonicalJson(value) : String(value);
  return `history/${session.engine.keys.digest(JSON.stringify([id, session.tenant, whose, spelt, window]))}`;
}

/** `copy` throws for all but data. Any other object, such as CEL's optional, is spelt the same whatever it holds. */
const markKey = (attempt: Attempt, mark: Mark, scope: Scope): string =>
  historyKey(attempt, mark.id, mark.per, copy(keyValue(mark.key, scope)));

/** A mark counts only for a call that carries the label of its key. Otherwise the verdict would confirm a guess. */
async function isMarked({ engine, tx }: Attempt, key: string, known: Label): Promise<boolean> {
  const row = (await tx.read<MarkRow>(key)) ?? [];
  if (typeof row === "string") return true;
  for (const id of row) if (missing(known, await engine.labels.load(id, tx)).length === 0) return true;
  return false;
}

/** A limit must not be dodged by respelling its key, or by putting it in a list: each item has its own count. */
function limitItems({ rules, scope }: Prepared, limit: Limit): unknown[] {
  const value = keyValue(limit.key, scope);
  const items = itemsOf(value).flatMap((item): readonly unknown[] => {
    const mailboxes = typeof item === "string" && item.includes("@") ? addressesIn(item) : undefined;
    return mailboxes?.map((each) => rules.person(each)) ?? [item];
  });
  if (items.length > MOST_KEYS) throw new Unfinished("a limit's key lists more than 10,000 items");
  return (items.length > 0 ? items : [value]).map(sameId);
}

/** The counters of a limit for each item, as they will stand once `amount` is added. */
async function count(
  prepared: Prepared,
  limit: Limit,
  per: HistoryScope,
  { amount, items }: { readonly amount: number; readonly items: readonly unknown[] },
): Promise<Counters> {
  const { tx, engine, contract } = prepared;
  const window = limit.every ? Math.floor(Date.now() / limit.every) : 0;
  const meaning = meaningOf(contract.key, limit);
  const rows = new Map(items.map((item) => [historyKey(prepared, meaning, per, item, window), item]));
  const counts = await tx.readAll<number>([...rows.keys()]);
  const totals = [...rows].map(async ([key, item], i): Promise<[string, number]> => {
    let old = counts[i];
    if (old === undefined) {
      const ids = await formerIds(engine.store, contract.key, limit);
      const former = await tx.readAll<number>(ids.map((id) => historyKey(prepared, id, limit.per, item, window)));
      old = former.reduce((sum: number, each = 0) => sum + each, 0);
    }
    // Rounded, so that 0.1 and 0.2 fit under 0.3.
    return [key, Number((old + amount).toPrecision(15))];
  });
  return Promise.all(totals);
}

/** Adds what fails to the call's faults. A rule that throws, or meets the wrong type, could not finish. */
export async function checkConditions(prepared: Prepared): Promise<Counters> {
  const { contract, scope, faults, principal } = prepared;
  const counters: Counters = [];
  for (const { test, rule } of contract.when) {
    if (orUnfinished(faults, "conditions", rule, () => holds(test, scope)) === false)
      faults.push({ check: "conditions", code: "when", rule });
  }
  for (const [name, most] of contract.max ?? []) {
    // To many tools, a refund with no amount is a refund of everything.
    const amount = own(scope.args, name);
    if (!(typeof amount === "number" && amount >= 0 && amount <= most))
      faults.push({ check: "conditions", code: "when", rule: `"${name}" is a number from 0 to ${most}` });
  }
  for (const mark of contract.after) {
    const key = orUnfinished(faults, "conditions", `after ${mark.tool}`, () => markKey(prepared, mark, scope));
    if (key && !(await isMarked(prepared, key, knownTo(prepared))))
      faults.push({ check: "conditions", code: "after", rule: mark.tool });
  }
  for (const limit of contract.limits) {
    const charge = orUnfinished(faults, "conditions", limit.rule, () => {
      const amount = limit.amount ? evaluate(limit.amount, scope) : 1;
      // A negative amount would make room under the limit.
      if (typeof amount !== "number" || !(amount >= 0)) throw new TypeError("not an amount");
      return { amount, items: limitItems(prepared, limit) };
    });
    if (!charge) continue;
    // With no tenant, the shared count and the principal's are both kept, so that adding or dropping `per` restarts neither.
    const both = limit.per === "tenant" && !limit.key && !principal.tenant;
    for (const per of both ? (["tenant", "principal"] as const) : [limit.per]) {
      const totals = await count(prepared, limit, per, charge);
      const applies = per === (both && limit.apart ? "principal" : limit.per);
      if (applies && totals.some(([, total]) => total > limit.max))
        faults.push({ check: "conditions", code: "limit", rule: limit.rule });
      counters.push(...totals);
    }
  }
  return counters;
}

/** Notes a confirmed success, for the contracts that must come `after` it. `keyLabel` is that of what the key is made of. */
export async function markSuccess(
  attempt: Attempt,
  mark: Mark,
  scope: Scope,
  keyLabel: Label,
  decision: string,
): Promise<void> {
  const { engine, tx, context } = attempt;
  const key = unlessFailing(() => markKey(attempt, mark, scope));
  if (!key) return;
  if (keyLabel.restrictions.length === 0) return tx.write(key, decision);
  if (await isMarked(attempt, key, keyLabel)) return;
  const earlier = (await tx.read<LabelId[]>(key)) ?? [];
  const id = engine.labels.saveAsDifference(tx, secrecyOf(keyLabel), [context.stored]);
  tx.write(key, [id, ...earlier].slice(0, KEPT_LABELS) satisfies MarkRow);
}
