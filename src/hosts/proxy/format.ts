/** What the proxy needs of a model's API. A format only translates: `src/conversation` does the guarding. */
import type { Arrival, Entry, TextEntry, Wire } from "../../conversation/threads/entry.ts";
import type { ModelRequest, Outgoing } from "../../conversation/threads/request.ts";
import type { Shape } from "./unlisted.ts";

export interface RequestCodec {
  /** Throws for what is malformed, or cannot be guarded. */
  readRequest(body: Wire): Omit<ModelRequest, "body" | "write" | "headers">;
  writeRequest(body: Wire, outgoing: Outgoing): Wire;
}

/** Each method gives the server-sent events for one step of a reply. */
export interface StreamWriter {
  start(envelope: Wire): string;
  open(entry: TextEntry): string;
  delta(text: string): string;
  /** Ends the text that is open. */
  close(entry: TextEntry): string;
  /** An entry that does not stream: a call, or a part that only the provider reads. */
  whole(entry: Entry): string;
  /** `reply` is what `writeReply` gave. */
  end(reply: Wire): string;
  /** `error` is what `writeError` gave, or the provider's own. */
  fail(error: Wire): string;
  keepAlive(): string;
}

export interface ReplyCodec {
  /** The fields that a whole reply, and an event of a stream, may have. The readers below get no others. */
  readonly shapes: Readonly<Record<"reply" | "event", Shape>>;
  readReply(body: Wire): Arrival[];
  /** Gives no `end` if the stream stops early. */
  readStream(events: AsyncIterable<Wire>): AsyncIterable<Arrival>;
  writeReply(envelope: Wire, entries: readonly Entry[], request: Wire): Wire;
  writeStream(request: Wire): StreamWriter;
  writeError(status: number, code: string, message: string): Wire;
}

export type Format = RequestCodec & ReplyCodec;
