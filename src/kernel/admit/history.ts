/** Conditions on the arguments and on history. History is kept outside contexts, so no reset clears it. */

import type { Label } from "../../core/label.ts";
import type { Fault } from "../../core/question.ts";
import { canonicalJson, sameId } from "../../data/data.ts";
import { evaluate, holds, itemsOf, type Scope } from "../../policy/evaluate.ts";
import { addressesIn } from "../../policy/names.ts";
import type { Contract, Expression, Limit, Mark } from "../../policy/types.ts";
import { type Context, findContext, type Ledger, raise } from "../state/contexts.ts";
import type { Origin } from "../state/label-store.ts";
import { Unfinished } from "../unfinished.ts";

export interface Conditions {
  readonly faults: Fault[];
  /** The counters as they will stand if the call is allowed. */
  readonly counters: [key: string, total: number][];
}

const MOST_KEYS = 10_000;

function keyValue(key: Expression | undefined, scope: Scope): unknown {
  const value = key && evaluate(key, scope);
  if (key && (value === undefined || value === null)) throw new TypeError("the key is missing");
  return value;
}

function historyKey({ session, context }: Ledger, { id, per }: Mark | Limit, value: unknown, window = 0): string {
  // A fork shares its first ancestor's history.
  const whose = { tenant: "", principal: session.principal.id, conversation: context.scopes[0]?.split(".")[0] }[per];
  const spelt = typeof value === "object" ? canonicalJson(value) : String(value);
  return `history/${session.engine.keys.digest(JSON.stringify([id, session.tenant, whose, spelt, window]))}`;
}

const markKey = (ledger: Ledger, mark: Mark, scope: Scope): string =>
  historyKey(ledger, mark, keyValue(mark.key, scope));

/** A limit must not be dodged by respelling its key, or by putting it in a list: each item has its own count. */
function limitKeys(ledger: Ledger, limit: Limit, scope: Scope): string[] {
  const value = keyValue(limit.key, scope);
  const { rules } = ledger.session.engine;
  const items = itemsOf(value).flatMap((item): readonly unknown[] => {
    const mailboxes = typeof item === "string" && item.includes("@") ? addressesIn(item) : undefined;
    return mailboxes?.map((each) => rules.person(each)) ?? [item];
  });
  if (items.length > MOST_KEYS) throw new Unfinished("a limit's key lists more than 10,000 items");
  const window = limit.every ? Math.floor(Date.now() / limit.every) : 0;
  return [
    ...new Set((items.length > 0 ? items : [value]).map((item) => historyKey(ledger, limit, sameId(item), window))),
  ];
}

/** A rule that throws, or meets the wrong type, is a check that could not finish. */
function attempt<T>(faults: Fault[], rule: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    faults.push({ check: "conditions", code: "unfinished", rule: error instanceof Unfinished ? error.message : rule });
    return undefined;
  }
}

export async function checkConditions(ledger: Ledger, contract: Contract, scope: Scope): Promise<Conditions> {
  const { tx } = ledger;
  const faults: Fault[] = [];
  const counters: Conditions["counters"] = [];
  for (const { test, rule } of contract.when) {
    if (attempt(faults, rule, () => holds(test, scope)) === false)
      faults.push({ check: "conditions", code: "when", rule });
  }
  for (const mark of contract.after) {
    const key = attempt(faults, `after ${mark.tool}`, () => markKey(ledger, mark, scope));
    if (key && !(await tx.read(key))) faults.push({ check: "conditions", code: "after", rule: mark.tool });
  }
  for (const limit of contract.limits) {
    const charge = attempt(faults, limit.rule, () => {
      const amount = limit.amount ? evaluate(limit.amount, scope) : 1;
      // A negative amount would make room under the limit.
      if (typeof amount !== "number" || !(amount >= 0)) throw new TypeError("not an amount");
      return { amount, keys: limitKeys(ledger, limit, scope) };
    });
    if (!charge) continue;
    // Rounded, so that 0.1 and 0.2 fit under 0.3.
    const totals = (await tx.readAll<number>(charge.keys)).map((old = 0) =>
      Number((old + charge.amount).toPrecision(15)),
    );
    if (totals.some((total) => total > limit.max))
      faults.push({ check: "conditions", code: "limit", rule: limit.rule });
    for (const [i, key] of charge.keys.entries()) counters.push([key, totals[i] as number]);
  }
  return { faults, counters };
}

/** Notes a confirmed success, for the contracts that must come `after` it. */
export function markSuccess(ledger: Ledger, contract: Contract, scope: Scope, decision: string): void {
  for (const mark of contract.marks) {
    const key = attempt([], mark.id, () => markKey(ledger, mark, scope));
    if (key) ledger.tx.write(key, decision);
  }
}

/**
 * A fork or a plan shares its history with the contexts above it, which could read off a later verdict whether this
 * call was made. So they learn its label at once, as they would if it had failed. Gives the call's own context.
 */
export async function exposeHistory({ session, tx, context }: Ledger, label: Label, origin: Origin): Promise<Context> {
  const { engine } = session;
  for (const scope of context.row.ancestors ?? []) {
    const ancestor = await findContext(engine, tx, scope.split(".")[0] as string);
    if (ancestor?.scope === scope) raise(engine, tx, ancestor, label, origin);
  }
  return raise(engine, tx, context, label, origin);
}
