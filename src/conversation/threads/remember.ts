/** Notes a reply before its end is delivered, so that each part of it brings its label wherever it comes back. */
import { join, joinAll, type Label } from "../../core/label.ts";
import { asText } from "../../data/data.ts";
import type { Allowed } from "./admit-calls.ts";
import { contentOf, type Entry, hasText, identityOf, isCall, joined, referenceTo, tagged } from "./entry.ts";
import { idKey, idsOf, prefixKey, type StoredReply, type Thread } from "./find-thread.ts";
import { callKey, type IssuedCall } from "./results.ts";
import type { Key, Source } from "./rows.ts";
import { idOfCall, seenKey } from "./take-in.ts";
import type { Answer } from "./undelivered.ts";
import { repliesOf, viewKeys } from "./views.ts";

export interface Exchange {
  /** The client's history, and its digest. */
  readonly history: readonly Entry[];
  readonly prefix: string;
  readonly historyDiffers: boolean;
  /** The reply as the client gets it, and as the model knows it. */
  readonly shown: readonly Entry[];
  readonly view: readonly Entry[];
  readonly allowed: readonly Allowed[];
  /** If the provider stores it: the id that the client gets, and what continuing from it needs. */
  readonly stored?: { readonly id: string } & Omit<StoredReply, "source">;
  /** If a retry is to get it again: where it waits, and the provider's envelopes. */
  readonly kept?: { readonly key: Key<"reply">; readonly answer: Answer };
}

/** The forms in which a client may send these entries back. */
function formsOf(entries: readonly Entry[]): Entry[] {
  const [texts = [], thoughts = []] = (["text", "reasoning"] as const).map((kind) => {
    const each = entries.filter(({ part }) => part.kind === kind);
    return each.length > 1 ? [...each, joined(entries, kind)] : each;
  });
  const asTexts = thoughts.flatMap(({ part }) => {
    const text = tagged(contentOf(part));
    return [text, text + contentOf(joined(entries, "text").part)];
  });
  const byId = entries.flatMap((entry) => {
    const { id, signature } = entry;
    return id ? [referenceTo(id), ...(signature ? [{ ...entry, signature: id }] : [])] : [];
  });
  const others = asTexts.map((text): Entry => ({ role: "assistant", part: { kind: "text", text } }));
  return [...new Set([...entries, ...texts, ...thoughts, ...others, ...byId])];
}

/** For entries whose label is in the context. */
export function rememberParts(thread: Thread, entries: readonly Entry[], label: Label): void {
  const { changes, quotes } = thread;
  for (const entry of formsOf(entries)) {
    changes.raise(identityOf(entry), label);
    // A call may have been filled with values that the context has not seen.
    if (!(isCall(entry) && entry.rewritten)) changes.put(seenKey(thread, entry), true);
  }
  for (const { part } of entries.filter(hasText)) quotes.keep(changes, part.text, label);
}

async function rememberCall(thread: Thread, { entry, filled, call, ticket }: Allowed, context: Label): Promise<void> {
  const { changes, quotes, rows, port } = thread;
  const label = join(context, filled);
  changes.raise(identityOf(entry), label);
  changes.raise(idOfCall(entry), label);
  // With the tool's name, so that arguments as light as `year: 2024` are not found in what a person types.
  quotes.keep(changes, `${entry.part.tool} ${asText(entry.part.args)}`, label);
  const sealed = rows.seal({ call, ticket } satisfies IssuedCall, await port.storeLabel(label));
  for (const name of [entry, entry.part.id]) changes.put(callKey(thread, name), sealed);
}

export async function remember(thread: Thread, exchange: Exchange): Promise<void> {
  const { port, rows, changes } = thread;
  const { history, prefix, historyDiffers, shown, view, allowed, stored, kept } = exchange;
  const token = await port.turn();
  rememberParts(thread, shown, token.label);
  for (const each of allowed) await rememberCall(thread, each, token.label);

  const hasView = view.length !== shown.length || view.some((entry, i) => entry !== shown[i]);
  const differs = hasView || historyDiffers;
  if (differs) {
    const [key] = viewKeys(thread, [...repliesOf(history), shown]).slice(-1);
    if (key) changes.put(key, hasView ? rows.seal(view, token.id) : undefined);
  }
  const source: Source = {
    conversation: port.conversation,
    context: port.context,
    scope: token.scope,
    label: token.id,
    differs,
    quoting: [...thread.quotes.quoting],
    kept: kept?.key,
  };
  changes.issue(prefixKey(rows, prefix, shown), source);
  for (const id of idsOf(shown)) changes.issue(idKey(rows, id), source);
  if (stored)
    changes.put(rows.key("stored", stored.id), rows.seal({ ...stored, source } satisfies StoredReply, token.id));
  if (kept) {
    const label = joinAll([token.label, ...allowed.map(({ filled }) => filled)]);
    changes.put(kept.key, rows.seal(kept.answer, await port.storeLabel(label)));
  }
  await changes.commit();
}
