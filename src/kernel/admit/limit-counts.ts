/** Which rows count towards a limit. They are named by what the limit means, so that respelling it keeps its count. */
import type { Expression, Limit, Policy } from "../../policy/types.ts";
import { rowsUnder } from "../../store/rows.ts";
import type { Store } from "../../store/store.ts";
import { POLICIES } from "../state/policies.ts";

/** An expression without its blanks, and with one way to quote a text and to take a key. */
function spelling(expression: Expression | undefined): unknown {
  if (expression?.kind === "path") return expression.path.join(".");
  if (expression?.kind === "text") return expression.parts.map(spelling);
  if (expression?.kind !== "cel") return expression;
  return expression.source
    .replace(/(["'])((?:\\.|(?!\1).)*)\1|\s+/g, (_, quote, text) => (quote ? `"${text}"` : ""))
    .replace(/\["(\w+)"\]/g, ".$1");
}

/** The bound is no part of it, so that changing the bound keeps the count. */
export const meaningOf = (tool: string, { amount, key, every }: Limit): string =>
  JSON.stringify([tool, spelling(amount), spelling(key), every]);

const stored = new WeakMap<Store, Promise<Map<string, Set<string>>>>();

async function storedSpellings(store: Store): Promise<Map<string, Set<string>>> {
  const ids = new Map<string, Set<string>>();
  for await (const [, { policy }] of rowsUnder<{ policy: Policy }>(store, POLICIES)) {
    for (const { key, limits } of policy.contracts.flatMap((each) => [each, ...each.cases.map((it) => it.contract)])) {
      for (const limit of limits) {
        const meaning = meaningOf(key, limit);
        ids.set(meaning, (ids.get(meaning) ?? new Set()).add(limit.id));
      }
    }
  }
  return ids;
}

/** Older stores name a count by the limit's text. These are the texts that this store has seen for it. */
export async function formerIds(store: Store, tool: string, limit: Limit): Promise<string[]> {
  const reading = stored.get(store) ?? storedSpellings(store);
  stored.set(store, reading);
  // A read that failed is tried again by the next call.
  reading.catch(() => stored.delete(store));
  return [...new Set([limit.id, ...((await reading).get(meaningOf(tool, limit)) ?? [])])];
}
