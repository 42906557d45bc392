/**
 * Makes a context cover a request's history, and gives that history as the model must get it. A part is trusted only as
 * far as a row of ours says: what has none is a stranger's, and the principal's alone.
 */
import { MayflowError } from "../../core/errors.ts";
import { atLeast, BOTTOM, joinAll, type Label } from "../../core/label.ts";
import { orThrow } from "../../explain/refused.ts";
import { FROM_CONTEXT } from "../../kernel/port.ts";
import { type CallEntry, callName, contentOf, type Entry, identityOf, isCall, isResult, withPart } from "./entry.ts";
import { countsInPrefix, type Thread } from "./find-thread.ts";
import { takeInResult } from "./results.ts";
import type { Key } from "./rows.ts";
import { restoreViews } from "./views.ts";

export interface TakenIn {
  readonly history: readonly Entry[];
  /** The model's history is not the client's. */
  readonly differs: boolean;
  /** The parts that no format knows, and that no model wrote here. */
  readonly unknown: readonly Entry[];
}

const ERASED = "mayflow: this result has been erased.";

export const seenKey = ({ keyHere }: Thread, entry: Entry): Key<"seen"> => keyHere("seen", identityOf(entry));

/** A call that a client has edited is still known by its id. */
export const idOfCall = ({ part }: CallEntry): string => `call ${callName(part)}`;

const isPrompt = ({ role, part }: Entry): boolean => part.kind === "text" && (role === "user" || role === "system");
const isEmpty = ({ part }: Entry): boolean => part.kind === "text" && part.text === "";
const isBlank = ({ part }: Entry): boolean => part.kind === "text" && !/\S/.test(part.text);

/** The latest prompt is told apart from those before it, since only it can carry the owner's word. */
async function addPrompts(
  { port, caller }: Thread,
  earlier: readonly Entry[],
  latest: readonly Entry[],
): Promise<void> {
  const { principal, purpose, task } = caller;
  for (const prompts of [earlier, latest]) {
    const messages = prompts.map(({ role, part }) => ({
      author: role === "system" ? "operator" : "principal",
      text: contentOf(part),
    }));
    if (messages.length > 0)
      await port.kernel.start(task, { principal, purpose, conversation: port.conversation, messages, resume: true });
  }
}

/** Takes in the parts that are new to this context, other than results. `latest` are those after the last reply. */
async function takeInParts(thread: Thread, fresh: readonly Entry[], latest: ReadonlySet<Entry>): Promise<Entry[]> {
  const { port, caller, rows, quotes } = thread;
  const written = fresh.filter(({ role }) => role === "assistant");
  const ids = await rows.labels(written.map(identityOf));
  const known = new Set(written.filter((_, i) => ids[i]?.length));
  const others = fresh.filter((entry) => !known.has(entry) && !isBlank(entry));
  if (others.some(({ isReference }) => isReference))
    throw new MayflowError(
      "not_found",
      "The history refers to a stored item that did not come through mayflow for this principal. Leave it out.",
    );
  const edited = await rows.labels(others.filter(isCall).map(idOfCall));
  const quoted = await quotes.labelsOf(others.map(({ part }) => contentOf(part)));
  for (const [i, { role }] of others.entries()) if (quoted[i] !== BOTTOM) quotes.quoting.add(role);
  const label = joinAll([await rows.joined([...ids, ...edited].flat()), ...quoted]);
  if (label !== BOTTOM) await port.taint(label, "#history");

  const isTyped = (entry: Entry): boolean => caller.prompts === "typed" && isPrompt(entry);
  if (others.some((entry) => !isTyped(entry) && entry.part.kind !== "unknown"))
    orThrow(await port.call({ channel: "message", args: { author: "history" } }, FROM_CONTEXT, "unchecked", () => ""));
  // Whoever wrote a passage that was pasted in could have put any address beside it.
  const vouching = others.filter((entry, i) => isTyped(entry) && atLeast((quoted[i] as Label).trust, "verified"));
  const isLatest = (entry: Entry): boolean => latest.has(entry) || entry.role === "system";
  await addPrompts(
    thread,
    vouching.filter((entry) => !isLatest(entry)),
    vouching.filter(isLatest),
  );
  return others.filter(({ part }) => part.kind === "unknown");
}

interface Place {
  /** The nearest call before the result that has its id. */
  readonly call: CallEntry | undefined;
  /** Tells it from each other result with the same text, also where ids repeat: each must be settled. */
  name(): string;
}

/** `after` is the stored reply that the history follows on from. */
function placesOfResults(history: readonly Entry[], after = ""): Map<Entry, Place> {
  const calls = new Map<string, CallEntry>();
  const counts = new Map<string, number>();
  const places = new Map<Entry, Place>();
  for (const entry of history) {
    if (isCall(entry)) calls.set(entry.part.id, entry);
    if (!isResult(entry)) continue;
    const { id } = entry.part;
    const [call, count] = [calls.get(id), counts.get(id) ?? 0];
    counts.set(id, count + 1);
    places.set(entry, { call, name: () => JSON.stringify([after, id, count, call && identityOf(call)]) });
  }
  return places;
}

export async function takeIn(thread: Thread, given: readonly Entry[]): Promise<TakenIn> {
  const { rows, changes, settled, source, stored } = thread;
  const instead = settled === 0 && source ? await restoreViews(thread, given) : new Map<Entry, readonly Entry[]>();
  const open = given.filter(
    (entry, i) => (i >= settled || !countsInPrefix(entry)) && !instead.has(entry) && !isEmpty(entry),
  );
  const places = placesOfResults(given, stored?.lastId);
  const keys = open.map((entry) => {
    const place = places.get(entry);
    return place ? thread.keyHere("seen", `${place.name()}\n${identityOf(entry)}`) : seenKey(thread, entry);
  });
  const seen = source || thread.caller.conversation ? await rows.read(keys) : [];
  // A person who says the same again has said it anew.
  const latest = new Set(given.slice(given.findLastIndex(({ role }) => role === "assistant") + 1));
  const isFresh = (entry: Entry, i: number): boolean =>
    !isResult(entry) && (seen[i] === undefined || (latest.has(entry) && isPrompt(entry)));
  const unknown = new Set(await takeInParts(thread, open.filter(isFresh), latest));

  let hasNewResults = false;
  for (const [i, entry] of open.entries()) {
    let row = seen[i];
    if (row === undefined && !unknown.has(entry)) {
      const text = isResult(entry) ? await takeInResult(thread, entry, places.get(entry)?.call) : undefined;
      row = text === undefined || rows.seal(text, (await thread.port.turn()).id);
      changes.put(keys[i] as Key<"seen">, row);
      hasNewResults ||= isResult(entry);
    }
    if (typeof row === "object" && isResult(entry))
      instead.set(entry, [withPart(entry, { ...entry.part, value: rows.unseal<string>(row) ?? ERASED })]);
  }
  // A result is settled once. If the provider now fails, the retry must find what became of it.
  if (hasNewResults) await changes.commit();

  const owed = stored?.owed ?? [];
  const differs = instead.size + owed.length > 0;
  const history = differs ? [...owed, ...given.flatMap((entry) => instead.get(entry) ?? entry)] : given;
  return { history, differs, unknown: [...unknown] };
}
