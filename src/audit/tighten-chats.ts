/** Tightens the labels that a chat's messages bring when they come back, to any conversation. */
import type { StoredReply } from "../conversation/threads/find-thread.ts";
import { FINGERPRINT, type IndexNode } from "../conversation/threads/label-index.ts";
import type { Content, Source } from "../conversation/threads/rows.ts";
import { allContexts, type Engine, idOfScope, type LabelId } from "./archive.ts";
import { changeRows, withField } from "./change-rows.ts";
import type { Spread } from "./spread.ts";

/** Gives a label of a context's row as it must now be. `wasFollowed` says that the log led to that row. */
export type Tightener = (id: LabelId, context: string, wasFollowed: boolean) => Promise<LabelId>;

/** The proxy's indexes know only the principal, so all that was said to one who had the data may hold it. */
async function tightenIndexes(engine: Engine, { scopes }: Spread, tightened: Tightener): Promise<void> {
  const followed = new Set([...scopes].map(idOfScope));
  /** One context of each principal: one that had the data, if any did. */
  const contexts = new Map<string, string>();
  for await (const [id, { principal }] of allContexts(engine)) {
    const whose = JSON.stringify([principal.id, principal.tenant]);
    if (followed.has(id) || !contexts.has(whose)) contexts.set(whose, id);
  }
  for (const [whose, id] of contexts) {
    const tightenNode = async (node: IndexNode): Promise<IndexNode> => {
      const entries = [];
      for (const entry of node.entries.split(" ").filter(Boolean))
        entries.push(entry.slice(0, FINGERPRINT) + (await tightened(entry.slice(FINGERPRINT), id, followed.has(id))));
      return withField(node, "entries", entries.join(" "));
    };
    for (const index of ["parts", "passages"])
      await changeRows(engine, `thread/${index}/${engine.keys.digest(`${whose}${index} `)}/`, tightenNode);
  }
}

export async function tightenChats(engine: Engine, spread: Spread, tightened: Tightener): Promise<void> {
  const inScope = (id: LabelId, scope: string) => tightened(id, idOfScope(scope), spread.scopes.has(scope));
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
