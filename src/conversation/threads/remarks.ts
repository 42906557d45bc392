/**
 * What a provider says around a reply, in its envelope or in an error. Any field may quote what the model wrote, such as
 * a call that could not be parsed, and a client may show it. So each text keeps the label, and has its links checked.
 */
import type { IncomingHttpHeaders } from "node:http";
import { BOTTOM } from "../../core/label.ts";
import { scalarsIn } from "../../data/data.ts";
import { withTexts } from "../answer.ts";
import type { Turn } from "../turn.ts";
import type { Opened } from "./begin-round.ts";
import { type Arrival, NAME, type Wire } from "./entry.ts";

/** The provider's own error. The client gets its `body`. */
export class ProviderError extends Error {
  readonly code = "upstream_failed";
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  body: Wire;

  constructor(body: Wire, status = 502, headers: IncomingHttpHeaders = {}) {
    super(`The provider answered ${status}.`);
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

/** `repeated` are the fields of the request, which an envelope gives back. */
async function checked({ quotes }: Opened, turn: Turn, fields: Wire, repeated: Wire = {}): Promise<Wire> {
  const { label } = turn.token;
  if (label === BOTTOM) return fields;
  const given = new Set(scalarsIn(Object.keys(fields).map((key) => repeated[key])));
  async function check(text: string): Promise<string> {
    if (NAME.test(text) || given.has(text)) return text;
    quotes.keepPiece(text, label);
    return turn.reasoning().end(text);
  }
  // Tokens spell a text that is checked itself, and are dropped if that changes. The client gets its own tools back.
  const isSafe = (key: string, holder: unknown) =>
    key === "logprobs" || (holder === fields && key === "tools" && key in repeated);
  return (await withTexts(fields, check, isSafe)) as Wire;
}

export async function throwChecked(opened: Opened, turn: Turn, error: unknown): Promise<never> {
  if (error instanceof ProviderError) error.body = await checked(opened, turn, error.body);
  throw error;
}

export async function* withCheckedRemarks(opened: Opened, turn: Turn, arrivals: AsyncIterable<Arrival>) {
  const { body } = opened.request;
  try {
    for await (const each of arrivals)
      yield "envelope" in each ? { ...each, envelope: await checked(opened, turn, each.envelope, body) } : each;
  } catch (error) {
    await throwChecked(opened, turn, error);
  }
}
