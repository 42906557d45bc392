/**
 * Makes a context cover a request's history, and gives that history as the model must get it. A part is trusted only as
 * far as a row of ours says: what has none is a stranger's, and the principal's alone.
 */
import { MayflowError } from "../../core/errors.ts";
import { atLeast, BOTTOM, joinAll, type Label } from "../../core/label.ts";
import { takeInUnlabelled } from "../history.ts";
import {
  type CallEntry,
  callName,
  type Entry,
  identityOf,
  isBlank,
  isCall,
  isPrompt,
  isResult,
  withPart,
} from "./entry.ts";
import { countsInPrefix, messagesOf, type Thread } from "./find-thread.ts";
import { takeInResult } from "./results.ts";
import type { Key } from "./rows.ts";
import { restoreViews } from "./views.ts";

export type TakenIn = Awaited<ReturnType<typeof takeIn>>;

const ERASED = "mayflow: this result has been erased.";

export const seenKey = ({ keyHere }: Thread, entry: Entry): Key<"seen"> => keyHere("seen", identityOf(entry));

/** A call that a client has edited is still known by its id. */
export const idOfCall = ({ part }: CallEntry): string => `call ${callName(part)}`;

const isEmpty = ({ part }: Entry): boolean => part.kind === "text" && part.text === "";

/** Takes in the parts that are new to this context, other than results. `latest` are those after the last reply. */
async function takeInParts(thread: Thread, fresh: readonly Entry[], latest: ReadonlySet<Entry>): Promise<Entry[]> {
  const { port, caller, rows, quotes } = thread;
  const written = fresh.filter(({ role }) => role === "assistant");
  const found = await rows.labels(
    "parts",
    written.map((entry) => [identityOf(entry)]),
  );
  const known = new Set(written.filter((_, i) => found[i]));
  const others = fresh.filter((entry) => !known.has(entry) && !isBlank(entry));
  if (others.some(({ isReference }) => isReference))
    throw new MayflowError(
      "not_found",
      "The history refers to a stored item that did not come through mayflow for this principal. Leave it out.",
    );
  const edited = await rows.labels("parts", [others.filter(isCall).map(idOfCall)]);
  const quoted = await quotes.labelsOf(others);
  const label = joinAll([...found, ...edited, ...quoted].map((each) => each ?? BOTTOM));
  if (label !== BOTTOM) await port.taint(label, "#history");

  const isTyped = (entry: Entry): boolean => caller.prompts === "typed" && isPrompt(entry);
  if (others.some((entry) => !isTyped(entry) && entry.part.kind !== "unknown")) await takeInUnlabelled(port);
  // Whoever wrote a passage that was pasted in could have put any address beside it.
  const vouching = others.filter((entry, i) => isTyped(entry) && atLeast((quoted[i] as Label).trust, "verified"));
  // The latest prompt is told apart from those before it, since only it can carry the owner's word.
  const isLatest = (entry: Entry): boolean => latest.has(entry) || entry.role === "system";
  const options = { principal: caller.principal, purpose: caller.purpose, conversation: port.conversation };
  for (const prompts of [vouching.filter((entry) => !isLatest(entry)), vouching.filter(isLatest)])
    if (prompts.length > 0)
      await port.kernel.start(caller.task, { ...options, messages: messagesOf(prompts), resume: true });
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

/** `differs`: the model's history is not the client's. `unknown`: parts that no format knows, and no model wrote here. */
export async function takeIn(thread: Thread, given: readonly Entry[]) {
  const { port, rows, quotes, settled, source, stored, hasPrompt } = thread;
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
  for (const [i, { role }] of open.entries()) if (seen[i]?.quotes) quotes.quoting.add(role);
  // A person who says the same again has said it anew.
  const latest = new Set(given.slice(given.findLastIndex(({ role }) => role === "assistant") + 1));
  const isFresh = (entry: Entry, i: number): boolean =>
    !isResult(entry) && (seen[i] === undefined || (latest.has(entry) && isPrompt(entry)));
  const fresh = hasPrompt ? [] : open.filter(isFresh);
  const hasNewResults = open.some((entry, i) => isResult(entry) && seen[i] === undefined);
  // A result needs the label of its call first. Any other part may quote that result, and so comes after it.
  const later = new Set(fresh.filter(({ role }) => hasNewResults && role !== "assistant"));
  const first = fresh.filter((entry) => !later.has(entry));
  const unknown = new Set(first.length > 0 ? await takeInParts(thread, first, latest) : []);

  for (const [i, entry] of open.entries()) {
    if (!isResult(entry)) continue;
    let row = seen[i];
    if (row === undefined) {
      const text = await takeInResult(thread, entry, places.get(entry)?.call).catch(async (error) => {
        // The results before this one are settled, and the client may never send them again.
        await quotes.commitBefore(port, later);
        throw error;
      });
      row = text === undefined ? {} : rows.seal(text, (await thread.now()).id);
      rows.put(keys[i] as Key<"seen">, row);
    }
    if (row.sealed !== undefined)
      instead.set(entry, [withPart(entry, { ...entry.part, value: rows.unseal<string>(row) ?? ERASED })]);
  }

  if (later.size > 0) {
    await quotes.commitBefore(port, later);
    for (const entry of await takeInParts(thread, [...later], latest)) unknown.add(entry);
  }
  for (const [i, entry] of open.entries())
    if (seen[i] === undefined && !isResult(entry) && !unknown.has(entry))
      rows.put(keys[i] as Key<"seen">, quotes.quoting.has(entry.role) ? { quotes: true } : {});

  const owed = stored?.owed ?? [];
  const differs = instead.size + owed.length > 0;
  const history = differs ? [...owed, ...given.flatMap((entry) => instead.get(entry) ?? entry)] : given;
  return { history, differs, unknown: [...unknown], hasNewResults };
}
