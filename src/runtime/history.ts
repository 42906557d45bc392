/** Conditions on the arguments and on history. History is kept outside contexts, so no reset clears it. */
import type { Label } from "../core/label.ts";
import type { Fault } from "../core/question.ts";
import { evaluate, holds, type Scope } from "../policy/evaluate.ts";
import type { Contract, Expression, HistoryScope, Limit, Mark } from "../policy/types.ts";
import { type Context, findContext, raise } from "./contexts.ts";
import { canonicalJson } from "./data.ts";
import type { Session } from "./engine.ts";
import type { Transaction } from "./journal.ts";
import type { Origin } from "./label-store.ts";

export interface Conditions {
  readonly faults: Fault[];
  /** The counters as they will stand if the call is allowed. */
  readonly counters: [key: string, total: number][];
}

/** Where history is read and written, for one call. */
export interface Ledger {
  readonly session: Session;
  readonly tx: Transaction;
  readonly context: Context;
}

function historyKey(
  { session, context }: Ledger,
  id: string,
  per: HistoryScope,
  key: Expression | undefined,
  scope: Scope,
  window = 0,
): string {
  const value = key && evaluate(key, scope);
  if (key && (value === undefined || value === null)) throw new TypeError("the key is missing");
  // A fork shares its first ancestor's history.
  const whose = { tenant: "", principal: session.principal.id, conversation: context.scopes[0]?.split(".")[0] }[per];
  const spelt = typeof value === "object" ? canonicalJson(value) : String(value);
  return `history/${session.engine.keys.digest(JSON.stringify([id, session.tenant, whose, spelt, window]))}`;
}

const markKey = (ledger: Ledger, { id, per, key }: Mark, scope: Scope): string =>
  historyKey(ledger, id, per, key, scope);

function limitKey(ledger: Ledger, { id, per, key, every }: Limit, scope: Scope): string {
  const value = key && evaluate(key, scope);
  // A tool may well take 7, "7" and " 7" for one id, or "A" and "a": a limit must not be dodged by respelling.
  const folded: Expression | undefined =
    typeof value === "string" ? { kind: "literal", value: value.trim().toLowerCase() } : key;
  return historyKey(ledger, id, per, folded, scope, every ? Math.floor(Date.now() / every) : 0);
}

/** A rule that throws, or meets the wrong type, is a check that could not finish. */
function attempt<T>(faults: Fault[], rule: string, work: () => T): T | undefined {
  try {
    return work();
  } catch {
    faults.push({ check: "conditions", code: "unfinished", rule });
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
      return { amount, key: limitKey(ledger, limit, scope) };
    });
    if (!charge) continue;
    // Rounded, so that 0.1 and 0.2 fit under 0.3.
    const total = Number((((await tx.read<number>(charge.key)) ?? 0) + charge.amount).toPrecision(15));
    if (total > limit.max) faults.push({ check: "conditions", code: "limit", rule: limit.rule });
    counters.push([charge.key, total]);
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
export async function exposeHistory(
  { session, tx, context }: Ledger,
  label: Label,
  origin: Origin,
  own: boolean,
): Promise<Context> {
  const { engine } = session;
  for (const scope of context.row.ancestors ?? []) {
    const ancestor = await findContext(engine, tx, scope.split(".")[0] as string);
    if (ancestor?.scope === scope) raise(engine, tx, ancestor, label, origin);
  }
  return own ? raise(engine, tx, context, label, origin) : context;
}
