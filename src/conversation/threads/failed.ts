/** A provider's error may quote what the model wrote, such as a call that it could not parse. A client may show that. */
import { BOTTOM } from "../../core/label.ts";
import { isPlain, scalarsIn } from "../../data/data.ts";
import type { Turn } from "../turn.ts";
import type { Wire } from "./entry.ts";
import type { Quotes } from "./quotes.ts";

export class FailedReply extends Error {
  /** What the client is to get. */
  body: Wire = {};
}

async function madeInert(turn: Turn, value: unknown): Promise<unknown> {
  if (typeof value === "string") return turn.reasoning().end(value);
  if (isPlain(value)) return Object.fromEntries((await madeInert(turn, Object.entries(value))) as [string, unknown][]);
  if (!Array.isArray(value)) return value;
  const items = [];
  for (const item of value) items.push(await madeInert(turn, item));
  return items;
}

/** No short text of it is remembered whole: people also type "Internal server error". */
export async function checkFailure(error: unknown, turn: Turn, quotes: Quotes): Promise<void> {
  const { label } = turn.token;
  if (!(error instanceof FailedReply) || label === BOTTOM) return;
  for (const text of scalarsIn(error.body)) quotes.keepPiece(text, label);
  error.body = (await madeInert(turn, error.body)) as Wire;
}
