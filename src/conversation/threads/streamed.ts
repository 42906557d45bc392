/**
 * A client holds streamed text before its reply is remembered, and keeps it if we are killed. So its passages are
 * committed on the way: often at first, and then after each few sentences, since any one passage brings the label.
 */
import { BOTTOM } from "../../core/label.ts";
import type { Thread } from "./find-thread.ts";
import { textsOf } from "./remember.ts";
import type { Show } from "./round.ts";

/** In characters: the least and the most that is shown between two commits. */
const [FIRST_STEP, LONGEST_STEP] = [40, 1000];

export function rememberingShown({ port, quotes, rows }: Thread, show: Show): Show {
  let [before, text, kept, isOpen] = ["", "", 0, false];
  return async (arrival) => {
    if (arrival.kind === "delta") text += arrival.text;
    // A text that has streamed comes again whole, and only its citations are new.
    if (arrival.kind === "whole")
      text += ` ${textsOf(arrival.entry)
        .slice(isOpen ? 1 : 0)
        .join(" ")} `;
    isOpen = arrival.kind === "open" || arrival.kind === "delta";
    if (text.length >= Math.min(FIRST_STEP + kept / 2, LONGEST_STEP)) {
      // With enough of what came before to be sampled as the whole text will be.
      const piece = before + text;
      [before, kept, text] = [piece.slice(-LONGEST_STEP), kept + text.length, ""];
      const { label } = await port.turn();
      if (label !== BOTTOM) {
        quotes.keepPiece(piece, label);
        await rows.commit(port);
      }
    }
    await show(arrival);
  };
}
