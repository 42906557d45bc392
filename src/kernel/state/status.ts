/** What a context's label is, and which reads made it so. It names tools and owners, never data. */
import { TRUSTS, type Trust } from "../../core/label.ts";
import { toolName } from "../../explain/wording.ts";
import { spoken } from "../../policy/names.ts";
import { pendingRows } from "../grants/inbox.ts";
import type { Principal } from "../types.ts";
import { CONTEXTS, type ContextRow } from "./contexts.ts";
import type { Engine } from "./engine.ts";
import type { Cause } from "./label-store.ts";
import { rowsUnder } from "./rows.ts";
import { parseRow } from "./transaction.ts";

export interface Status {
  readonly context: string;
  readonly principal: Principal;
  readonly conversation: string;
  readonly trust: Trust;
  /** The read that last lowered its trust. */
  readonly lowered?: Cause;
  /** How many distinct restrictions it holds. */
  readonly restrictions: number;
  /** The latest reads that added one, the latest first. Owners may be data, so only those that the policy declares. */
  readonly restricted: readonly (Cause & { readonly owners: readonly string[] })[];
  /** The ids of its requests that wait for a person. */
  readonly pending: readonly string[];
}

const SHOWN = 20;

export async function statusOf(engine: Engine, id: string): Promise<Status | undefined> {
  const row = parseRow<ContextRow>(CONTEXTS + id, (await engine.store.get([CONTEXTS + id]))[0]);
  if (!row) return undefined;
  const { principal, conversation, epoch, label, trust, restrictions, lowered } = row;
  // Of a label's steps, only the few that lower its trust can add no restriction.
  const steps = await engine.labels.steps(label, SHOWN + TRUSTS.length);
  const isKnown = (owner: string): boolean => owner === principal.id || engine.rules.declares(owner);
  const restricted = steps
    .flatMap(({ origin, owners }) =>
      origin && owners.length > 0 ? [{ ...origin, owners: owners.filter(isKnown) }] : [],
    )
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

export function statusLines({ trust, lowered, restrictions, restricted, pending }: Status): string[] {
  const read = ({ tool, at, decision }: Cause): string =>
    `${toolName(tool)} at ${new Date(at).toISOString().slice(0, 19)}Z (decision ${decision})`;
  const whose = (owners: readonly string[]): string => owners.map((owner) => `${spoken(owner)}'s `).join("and ");
  return [
    `Trust: ${trust}${lowered ? `, since ${read(lowered)}` : ""}`,
    restrictions === 0
      ? "Readers: anyone"
      : `Readers: narrowed by ${restrictions} restriction${restrictions === 1 ? "" : "s"}, on`,
    ...restricted.map((origin) => `  ${whose(origin.owners)}data from ${read(origin)}`),
    ...(pending.length > 0 ? [`Waiting for approval: ${pending.join(", ")}`] : []),
  ];
}
