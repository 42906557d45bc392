/** What a context's label is, and which reads made it so. It names tools and owners, never data. */
import type { Trust } from "../core/label.ts";
import { pendingRows } from "./approvals.ts";
import { CONTEXTS, type ContextRow, findContext } from "./contexts.ts";
import type { Engine } from "./engine.ts";
import { NO_TENANT, parseRow } from "./journal.ts";
import type { Origin } from "./label-store.ts";
import type { Principal } from "./types.ts";
import { toolName } from "./wording.ts";

export interface Status {
  readonly context: string;
  readonly principal: Principal;
  readonly conversation: string;
  readonly trust: Trust;
  /** The read that last lowered its trust. */
  readonly lowered?: Origin;
  /** How many distinct restrictions it holds. */
  readonly restrictions: number;
  /** The latest reads that added one, the latest first. */
  readonly restricted: readonly Origin[];
  /** The ids of its requests that wait for a person. */
  readonly pending: readonly string[];
}

const SHOWN = 20;

export async function statusOf(engine: Engine, id: string): Promise<Status | undefined> {
  const context = await engine.journal.transact(NO_TENANT, (tx) => findContext(engine, tx, id));
  if (!context) return undefined;
  const restricted: Origin[] = [];
  for (let node = await engine.labels.node(context.stored.id); node && restricted.length < SHOWN; ) {
    if (node.origin && node.add.length > 0) restricted.push(node.origin);
    node = node.base === undefined ? undefined : await engine.labels.node(node.base);
  }
  const { principal, conversation, lowered } = context.row;
  const { trust, restrictions } = context.stored.label;
  const pending = (await pendingRows(engine, context.scope)).map((row) => row.id);
  return {
    context: id,
    principal,
    conversation,
    trust,
    lowered,
    restrictions: restrictions.length,
    restricted,
    pending,
  };
}

/** Every context's id and row, a page at a time. */
export async function* allContexts({ store }: Pick<Engine, "store">): AsyncGenerator<[id: string, row: ContextRow]> {
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: [string, string][] = await store.list(CONTEXTS, { after, limit: 1000 });
    for (const [key, text] of page) yield [key.slice(CONTEXTS.length), parseRow<ContextRow>(key, text) as ContextRow];
    after = page.at(-1)?.[0];
  }
}

export function statusLines({ trust, lowered, restrictions, restricted, pending }: Status): string[] {
  const read = ({ tool, at, decision }: Origin): string =>
    `${toolName(tool)} at ${new Date(at).toISOString().slice(0, 19)}Z (decision ${decision})`;
  return [
    `Trust: ${trust}${lowered ? `, since ${read(lowered)}` : ""}`,
    restrictions === 0
      ? "Readers: anyone"
      : `Readers: narrowed by ${restrictions} restriction${restrictions === 1 ? "" : "s"}, from`,
    ...restricted.map((origin) => `  ${read(origin)}`),
    ...(pending.length > 0 ? [`Waiting for approval: ${pending.join(", ")}`] : []),
  ];
}
