/** Notes a reply before its end is delivered, so that each part of it brings its label wherever it comes back. */
import { join, joinAll, type Label } from "../../core/label.ts";
import { asText, scalarsIn } from "../../data/data.ts";
import type { Allowed } from "./admit-calls.ts";
import type { Opened } from "./begin-round.ts";
import { fieldsIn } from "./beside.ts";
import { contentOf, type Entry, identityOf, isCall, isResult, joined, referenceTo, tagged } from "./entry.ts";
import { idKey, idsOf, prefixKey, type StoredReply, type Thread } from "./find-thread.ts";
import { digestOf, type IssuedCall } from "./results.ts";
import type { End } from "./round.ts";
import type { Key, Source } from "./rows.ts";
import { idOfCall, seenKey } from "./take-in.ts";
import type { Answer } from "./undelivered.ts";
import { repliesOf, viewKeys } from "./views.ts";

/** All the rounds of one request. */
export interface Played {
  /** What the client gets. */
  readonly shown: Entry[];
  /** What the model wrote, and what it was told. */
  readonly view: Entry[];
  readonly ends: End[];
  allowed: Allowed[];
  /** The end of `view`, which the provider has not had. */
  owed: Entry[];
}

export const answerOf = ({ shown, ends }: Played): Answer => ({
  entries: shown,
  envelopes: ends.map(({ envelope }) => envelope),
});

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

/** All that a client could copy out of an entry, such as a page that the provider fetched, or a citation's excerpt. */
export function textsOf({ part, wire, prose, citations = [] }: Entry): string[] {
  if (part.kind === "call") return [];
  const own = "text" in part ? part.text : asText(wire ?? contentOf(part));
  return [own, prose ?? "", ...citations.map((each) => asText(each))];
}

/** For entries whose label is in the context. */
export function rememberParts(thread: Thread, entries: readonly Entry[], label: Label): void {
  const { rows, quotes } = thread;
  const forms = formsOf(entries);
  rows.raise("parts", () => forms.map(identityOf), label);
  // A call may have been filled with values that the context has not seen.
  for (const entry of forms) if (!(isCall(entry) && entry.rewritten)) rows.put(seenKey(thread, entry), {});
  // Another context may have found the same sources, and kept them under its own label.
  const found = entries.map(({ part, wire, citations }) => (part.kind === "result" ? wire : citations));
  for (const field of fieldsIn(found)) rows.put(thread.keyHere("seen", `field ${field}`), {});
  for (const text of entries.flatMap(textsOf)) quotes.keep(text, label);
}

async function rememberCall(thread: Thread, { entry, filled, call, ticket }: Allowed, context: Label): Promise<void> {
  const { quotes, rows, port } = thread;
  const label = join(context, filled);
  rows.raise("parts", () => [identityOf(entry), idOfCall(entry)], label);
  // With the tool's name, so that arguments as light as `year: 2024` are not found in what a person types.
  quotes.keep(`${entry.part.tool} ${asText(entry.part.args)}`, label);
  for (const text of scalarsIn(entry.part.args)) quotes.keepAsPrompt(text, label);
  const sealed = rows.seal({ call, ticket } satisfies IssuedCall, await port.storeLabel(label));
  rows.put(thread.keyHere("call", digestOf(thread, entry)), sealed);
}

function unansweredAfter(opened: Opened, allowed: readonly Allowed[]): StoredReply["unanswered"] {
  const calls = new Map(opened.stored?.unanswered);
  for (const entry of opened.request.history) {
    if (isCall(entry)) calls.set(entry.part.id, digestOf(opened, entry));
    if (isResult(entry)) calls.delete(entry.part.id);
  }
  for (const { entry } of allowed) calls.set(entry.part.id, digestOf(opened, entry));
  return [...calls];
}

/** `kept` is where the reply is to wait, if a retry must get it again. */
export async function remember(opened: Opened, played: Played, kept: Key<"reply"> | undefined): Promise<void> {
  const { port, rows, quotes } = opened;
  const { shown, view, ends, allowed, owed } = played;
  const token = await opened.now();
  rememberParts(opened, shown, token.label);
  for (const { found } of ends) if (found) quotes.keep(asText(found), token.label);
  for (const each of allowed) await rememberCall(opened, each, token.label);

  const hasView = view.length !== shown.length || view.some((entry, i) => entry !== shown[i]);
  const differs = hasView || opened.differs;
  if (differs) {
    const [key] = viewKeys(opened, [...repliesOf(opened.request.history), shown]).slice(-1);
    if (key) rows.put(key, hasView ? rows.seal(view, token.id) : undefined);
  }
  const source: Source = {
    conversation: port.conversation,
    context: port.context,
    scope: token.scope,
    label: token.id,
    differs,
    quoting: [...quotes.quoting],
    kept,
  };
  rows.issue(prefixKey(rows, opened.prefixes.whole, shown), source);
  for (const id of idsOf(shown)) rows.issue(idKey(rows, id), source);
  // The client knows a stored reply by the id of its first round.
  const [id, lastId] = [ends[0]?.id, ends.at(-1)?.id];
  if (id && lastId) {
    const stored: StoredReply = { lastId, owed, source, unanswered: unansweredAfter(opened, allowed) };
    rows.put(rows.key("stored", id), rows.seal(stored, token.id));
  }
  if (kept) {
    const label = joinAll([token.label, ...allowed.map(({ filled }) => filled)]);
    rows.put(kept, rows.seal(answerOf(played), await port.storeLabel(label)));
  }
  await rows.commit(port);
}
