/** Looks up how a context stands, for a person or a model to read. */
import { TRUSTS } from "../../core/label.ts";
import type { Status } from "../../explain/status.ts";
import { rowsUnder } from "../../store/rows.ts";
import { parseRow } from "../../store/transaction.ts";
import { pendingRows } from "../grants/inbox.ts";
import { CONTEXTS, type ContextRow } from "./contexts.ts";
import type { Engine } from "./engine.ts";

const SHOWN = 20;

export async function statusOf(engine: Engine, id: string): Promise<Status | undefined> {
  const row = parseRow<ContextRow>(CONTEXTS + id, (await engine.store.get([CONTEXTS + id]))[0]);
  if (!row) return undefined;
  const { principal, conversation, epoch, label, trust, restrictions, lowered } = row;
  // Of a label's steps, only the few that lower its trust can add no restriction.
  const steps = await engine.labels.steps(label, SHOWN + TRUSTS.length);
  const isKnown = (owner: string): boolean => owner === principal.id || engine.rules.declares(owner);
  const restricted = steps
    .flatMap(({ origin, firstAdded }) => {
      const all = (key: "owner" | "source"): string[] => [...new Set(firstAdded.map((each) => each[key]))];
      return origin && firstAdded[0]
        ? [{ ...origin, owners: all("owner").filter(isKnown), sources: all("source") }]
        : [];
    })
    .slice(0, SHOWN);
  const pending: string[] = [];
  for await (const request of pendingRows(engine, { scope: `${id}.${epoch}` })) pending.push(request.id);
  return { context: id, principal, conversation, trust, lowered, restrictions, restricted, pending };
}

/** Every context's id and row, a page at a time. */
export async function* allContexts(
  { store }: Pick<Engine, "store">,
  after = "",
): AsyncGenerator<[id: string, row: ContextRow]> {
  for await (const [key, row] of rowsUnder<ContextRow>(store, CONTEXTS, CONTEXTS + after))
    yield [key.slice(CONTEXTS.length), row];
}
