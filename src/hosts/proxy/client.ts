/** The client's end of one request: its reply, whole or as a stream, or its failure in the form that its SDK expects. */
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import { type Arrival, type Entry, hasText, type Wire } from "../../conversation/threads/entry.ts";
import type { Answer } from "../../conversation/threads/undelivered.ts";
import { MayflowError } from "../../core/errors.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { failureOf } from "../http/responses.ts";
import { ProviderError } from "./errors.ts";
import type { ReplyCodec, StreamWriter } from "./format.ts";
import { fieldsOf, writeJson } from "./wire.ts";

const KEEP_ALIVE = 1000;

/** Adds the counts of two rounds, at any depth. */
function sum(a: unknown, b: unknown): unknown {
  if (typeof a === "number" && typeof b === "number") return a + b;
  if (Array.isArray(a) && Array.isArray(b)) return [...a, ...b];
  if (!isRecord(a) || !isRecord(b)) return b ?? a;
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, sum(a[key], b[key])]));
}

/** A stream has given out the first round's id before it knows of any other. */
const envelopeOf = (envelopes: readonly Wire[]): Wire => ({
  ...envelopes.at(-1),
  id: envelopes[0]?.id,
  usage: envelopes.map(({ usage }) => usage).reduce(sum),
});

export class Client {
  /** The provider's, such as its request id and its rate limits. */
  headers: IncomingHttpHeaders = {};
  readonly #response: ServerResponse;
  readonly #codec: ReplyCodec;
  #writer: StreamWriter | undefined;
  #textIsOpen = false;
  #keepAlive: NodeJS.Timeout | undefined;
  #cancel: (() => void) | undefined;

  constructor(response: ServerResponse, codec: ReplyCodec) {
    this.#response = response;
    this.#codec = codec;
    response.once("close", () => {
      clearInterval(this.#keepAlive);
      if (!response.writableFinished) this.#cancel?.();
    });
  }

  /** Throws if the client has gone. Otherwise `cancel` is called when it goes. */
  readonly onCancel = (cancel?: () => void): void => {
    if (this.#response.destroyed) throw new MayflowError("bad_request", "The client has gone.");
    this.#cancel = cancel;
  };

  #begin(request: Wire, envelope: Wire): StreamWriter {
    const writer = this.#codec.writeStream(request);
    this.#writer = writer;
    this.#response.writeHead(200, {
      ...this.headers,
      "content-type": "text/event-stream",
      "cache-control": "no-cache",
    });
    this.#response.write(writer.start(envelope));
    // While a call is held, or the model is asked again, there is nothing else to send.
    this.#keepAlive = setInterval(() => this.#response.write(writer.keepAlive()), KEEP_ALIVE);
    return writer;
  }

  #eventsOf(writer: StreamWriter, entry: Entry): string {
    if (!hasText(entry)) return writer.whole(entry);
    const opening = this.#textIsOpen ? "" : writer.open(entry) + (entry.part.text && writer.delta(entry.part.text));
    this.#textIsOpen = false;
    return opening + writer.close(entry);
  }

  /** Sends one step of a streamed reply, and waits while the client is behind. */
  async show(request: Wire, arrival: Arrival): Promise<void> {
    const response = this.#response;
    const writer = this.#writer ?? this.#begin(request, arrival.kind === "start" ? arrival.envelope : {});
    if (arrival.kind === "open") response.write(writer.open(arrival.entry));
    else if (arrival.kind === "delta") response.write(writer.delta(arrival.text));
    else if (arrival.kind === "whole") response.write(this.#eventsOf(writer, arrival.entry));
    this.#textIsOpen ||= arrival.kind === "open";
    this.#keepAlive?.refresh();
    if (!response.writableNeedDrain) return;
    await new Promise<void>((resolve) => {
      const go = (): void => void (response.off("drain", go).off("close", go) && resolve());
      response.on("drain", go).on("close", go);
    });
  }

  /** Gives whether all of it left. */
  async #end(text: string): Promise<boolean> {
    clearInterval(this.#keepAlive);
    if (this.#response.destroyed) return false;
    return finished(this.#response.end(text)).then(
      () => true,
      () => false,
    );
  }

  send(status: number, text: string, headers = this.headers): Promise<boolean> {
    const length = Buffer.byteLength(text);
    this.#response.writeHead(status, { ...headers, "content-type": "application/json", "content-length": length });
    return this.#end(text);
  }

  finish(request: Wire, { entries, envelopes }: Answer, streamed: number): Promise<boolean> {
    const envelope = envelopeOf(envelopes);
    const reply = this.#codec.writeReply(envelope, entries, request);
    if (!request.stream) return this.send(200, writeJson(reply));
    const writer = this.#writer ?? this.#begin(request, envelope);
    const events = entries.slice(streamed).map((entry) => this.#eventsOf(writer, entry));
    return this.#end(events.join("") + writer.end(reply));
  }

  async fail(error: unknown): Promise<void> {
    const theirs = error instanceof ProviderError ? error : undefined;
    const { status, code, message } = theirs ?? failureOf(error);
    const own = this.#codec.writeError(status, code, message);
    const given = theirs && Object.keys(theirs.body).length > 0 ? theirs.body : own;
    if (this.#writer) await this.#end(this.#writer.fail(fieldsOf(given.error).message ? given : own));
    else await this.send(status, writeJson(given), theirs?.headers ?? {});
  }
}
