/**
 * A client may paste streamed text at once, and keeps it if we are killed. So none is shown before its passages are in
 * the store. After the first words, such text waits a moment, to share its commit with what follows, or with the end.
 */
import { BOTTOM, type Label } from "../../core/label.ts";
import type { Arrival } from "./entry.ts";
import type { Thread } from "./find-thread.ts";
import { sampledPassages, wordsOf } from "./passages.ts";
import { textsOf } from "./remember.ts";
import type { Show } from "./round.ts";

/** In milliseconds. */
export const PAUSE = 250;
/** So many characters of what came before let a piece be sampled as the whole text will be. */
const OVERLAP = 1000;

export function streamTo(show: Show | undefined, { port, quotes, rows }: Thread) {
  const held: Arrival[] = [];
  let [before, label, isStopped, flushed] = ["", BOTTOM, false, Promise.resolve()];
  let pause: NodeJS.Timeout | undefined;

  async function release(count = held.length): Promise<void> {
    for (const arrival of held.splice(0, count)) await show?.(arrival);
  }

  async function flush(isDue: boolean): Promise<void> {
    if (isStopped || (pause && !isDue)) return;
    if (label === BOTTOM) return release();
    const count = held.length;
    const piece = before + held.map((each) => (each.kind === "delta" ? each.text : " ")).join("");
    const wholes = held.flatMap((each) => (each.kind === "whole" ? textsOf(each.entry) : []));
    const isNew = quotes.keepPiece(piece, label) || wholes.length > 0;
    // An opening such as "PIN: 4921" has no passage until more comes, or it proves to be the whole text.
    if (!isDue && !isNew && /\d/.test(piece) && sampledPassages(wordsOf(piece)).length === 0) return;
    if (isDue || (isNew && before.trim() === "")) {
      for (const text of wholes) quotes.keep(text, label);
      await rows.commit(port);
      pause = undefined;
    } else if (isNew) {
      // Whoever next adds to the stream, or stops it, hears of a failure.
      pause = setTimeout(() => next(true).catch(() => {}), PAUSE);
      return;
    }
    before = piece.slice(-OVERLAP);
    await release(count);
  }

  function next(isDue: boolean): Promise<void> {
    flushed = flushed.then(() => flush(isDue));
    return flushed;
  }

  return {
    /** `covering` is the label of all that has come so far. */
    add(arrival: Arrival, covering: Label): Promise<void> {
      held.push(arrival);
      label = covering;
      return next(false);
    },
    /** From now on only `release` shows anything, once the caller has committed all of the reply. */
    stop(): Promise<void> {
      isStopped = true;
      clearTimeout(pause);
      return flushed;
    },
    release,
  };
}
