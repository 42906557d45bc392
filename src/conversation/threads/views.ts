/**
 * A reply as the model knows it: with the rounds that the client never saw, and its texts and calls as it spelt them.
 * That view is put back the same each time, so signatures and prompt caches hold, and no filled handle is shown to it.
 */
import { type Entry, isCall, repliesIn, replyIdentity } from "./entry.ts";
import type { Thread } from "./find-thread.ts";
import type { Key } from "./rows.ts";

/** A model may say "Done." twice, after different rounds, so a key also counts the like replies before it. */
export function viewKeys({ keyHere }: Thread, replies: readonly (readonly Entry[])[]): Key<"view">[] {
  const counts = new Map<string, number>();
  return replies.map((reply) => {
    // Clients drop or reword the text beside a call.
    const identity = replyIdentity(reply.some(isCall) ? reply.filter(isCall) : reply);
    counts.set(identity, (counts.get(identity) ?? 0) + 1);
    return keyHere("view", `${counts.get(identity)} ${identity}`);
  });
}

export const repliesOf = (history: readonly Entry[]): Entry[][] =>
  repliesIn(history).map(([start, end]) => history.slice(start, end));

/** For each entry of a reply that has a view, what stands in its place. */
export async function restoreViews(thread: Thread, history: readonly Entry[]): Promise<Map<Entry, readonly Entry[]>> {
  const replies = repliesOf(history);
  const views = await thread.rows.read(viewKeys(thread, replies));
  const instead = new Map<Entry, readonly Entry[]>();
  for (const [i, reply] of replies.entries()) {
    const view = thread.rows.unseal<Entry[]>(views[i]);
    if (!view) continue;
    const hints = reply.findLast((entry) => entry.hints)?.hints;
    const last = view.findLastIndex(({ role }) => role === "assistant");
    for (const entry of reply) instead.set(entry, []);
    instead.set(reply[0] as Entry, hints ? view.with(last, { ...(view[last] as Entry), hints }) : view);
  }
  return instead;
}
