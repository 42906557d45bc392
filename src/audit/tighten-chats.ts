/** Tightens the labels that a chat's messages bring when they come back, to any conversation. */
import type { StoredReply } from "../conversation/threads/find-thread.ts";
import { entryOf, FINGERPRINT, type IndexNode, writtenAt } from "../conversation/threads/label-index.ts";
import type { Content, Source } from "../conversation/threads/rows.ts";
import { allContexts, type Engine, type LabelId } from "./archive.ts";
import { changeRows, withField } from "./change-rows.ts";
import type { Spread } from "./spread.ts";

/** Gives a label of a context's row as it must now be. `wasFollowed` says that the log led to that row. */
export type Tightener = (id: LabelId, context: string, wasFollowed: boolean) => Promise<LabelId>;

/** The proxy's indexes know only the principal, so all that they said since they first had the data may hold it. */
async function tightenIndexes(engine: Engine, { scopes }: Spread, tightened: Tightener): Promise<void> {
  const principals = new Map<string, { context: string; since: number }>();
  for await (const [context, { principal, epoch }] of allContexts(engine)) {
    const whose = JSON.stringify([principal.id, principal.tenant]);
    let since = principals.get(whose)?.since ?? Infinity;
    for (let each = 0; each <= epoch; each++) since = Math.min(since, scopes.get(`${context}.${each}`) ?? Infinity);
    principals.set(whose, { context, since });
  }
  for (const [whose, { context, since }] of principals) {
    const tightenNode = async (node: IndexNode): Promise<IndexNode> => {
      const entries = [];
      for (const entry of node.entries.split(" ").filter(Boolean)) {
        const head = entryOf(entry.slice(0, FINGERPRINT), writtenAt(entry), "");
        entries.push(head + (await tightened(entry.slice(head.length), context, writtenAt(entry) >= since)));
      }
      return withField(node, "entries", entries.join(" "));
    };
    for (const index of ["parts", "passages"])
      await changeRows(engine, `thread/${index}/${engine.keys.digest(`${whose}${index} `)}/`, tightenNode);
  }
}

export async function tightenChats(engine: Engine, spread: Spread, tightened: Tightener): Promise<void> {
  const inScope = (id: LabelId, scope: string) => tightened(id, scope.replace(/\..*/, ""), spread.scopes.has(scope));
  const tightenSource = async (row: Source) => withField(row, "label", await inScope(row.label, row.scope));
  await changeRows<LabelId>(engine, "said/", (id, key) => inScope(id, key.split("/")[2] as string));
  await changeRows<Source>(engine, "thread/source/", (row) => (row.label ? tightenSource(row) : row));
  await changeRows<Content>(engine, "thread/stored/", async (row) => {
    if (!row.sealed) return row;
    const stored = engine.keys.unseal<StoredReply>(row.sealed);
    const source = await tightenSource(stored.source);
    if (source === stored.source) return row;
    return { ...row, label: source.label, sealed: engine.keys.seal({ ...stored, source }) };
  });
  await tightenIndexes(engine, spread, tightened);
}
