/** The endpoints that the proxy serves. Any other could reach a model unguarded, and is refused by name. */
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { unescape as percentDecoded } from "node:querystring";
import type { Arrival, Entry, Wire } from "../../conversation/threads/entry.ts";
import type { Caller, Outgoing } from "../../conversation/threads/request.ts";
import { refuseQuotes, respond, sendForReading } from "../../conversation/threads/respond.ts";
import { MayflowError } from "../../core/errors.ts";
import { excessIn, REQUEST_LIMITS } from "../../data/json-size.ts";
import { type Kernel, plainName } from "../../kernel/port.ts";
import type { Share } from "../http/capacity.ts";
import { readBody } from "../serving/read-body.ts";
import { chatReplies } from "./chat/reply.ts";
import { chatRequests } from "./chat/request.ts";
import { Client } from "./client.ts";
import { upstreamFailed } from "./errors.ts";
import type { Format } from "./format.ts";
import { messagesReplies } from "./messages/reply.ts";
import { messagesRequests } from "./messages/request.ts";
import { responsesReplies } from "./responses/reply.ts";
import { responsesRequests } from "./responses/request.ts";
import { eventsIn, passedOn, readObject, type Upstream, wholeText } from "./upstream.ts";
import { badRequest, parseObject, requiredText, without, withTools, writeJson } from "./wire.ts";

const MOST_BYTES = 64 * 2 ** 20;

const chat: Format = { ...chatRequests, ...chatReplies };
const responses: Format = { ...responsesRequests, ...responsesReplies };
const messages: Format = { ...messagesRequests, ...messagesReplies };

/** What is embedded is a document, not a prompt. Its label is that of any text of unknown origin, and of its passages. */
const embeddings: Format = {
  ...chat,
  readRequest: (body) => ({
    model: requiredText(body.model, "model"),
    history: [body.input].flat().map((data): Entry => ({ role: "user", part: { kind: "media", data } })),
    tools: [],
    providerTools: [],
    options: without(body, ["model", "input", "dimensions", "encoding_format", "input_type"]),
    isJson: false,
  }),
  writeRequest: (body, outgoing) => withTools(body, [], outgoing),
};

const ANSWERED: Readonly<Record<string, Format>> = {
  "/v1/chat/completions": chat,
  "/v1/responses": responses,
  "/v1/messages": messages,
};

/** The provider reads these, and no model answers. */
const READ: Readonly<Record<string, Format>> = {
  "/v1/messages/count_tokens": messages,
  "/v1/responses/input_tokens": responses,
  "/v1/embeddings": embeddings,
};

const MODELS = /^\/v1\/models(\/\w[\w.:@-]*(%2F\w[\w.:@-]*)?)?$/i;

export const PATHS = [...Object.keys(ANSWERED), ...Object.keys(READ), "/v1/models"];

/** What a server has found out from a request's headers. */
export interface Admitted {
  readonly caller: Caller;
  /** The headers for the provider, with its key. */
  readonly headers: IncomingHttpHeaders;
  readonly share?: Share;
}

interface Setup {
  readonly kernel: Kernel;
  readonly upstream: Upstream;
  /** Throws for a request that may not use the proxy. */
  identify(isAnthropic: boolean): Admitted;
}

async function readJson(request: IncomingMessage, share?: Share): Promise<[Buffer, Wire]> {
  const { "content-type": type = "", "content-encoding": encoding = "identity" } = request.headers;
  if (!/^application\/json\s*(;\s*charset="?utf-8"?\s*)?$/i.test(type) || encoding !== "identity")
    throw new MayflowError("not_json", 'Send the body uncompressed, with "Content-Type: application/json".');
  const bytes = await readBody(request, MOST_BYTES, share?.grow);
  const excess = excessIn(bytes, REQUEST_LIMITS);
  if (excess) throw new MayflowError("too_large", `The body ${excess}.`);
  const body = parseObject(bytes.toString().replace(/^\uFEFF/, ""));
  if (!body) throw badRequest("The body is not a JSON object.");
  return [bytes, body];
}

/** A provider's key is its own, wherever else it has been seen. */
function textAround(headers: IncomingHttpHeaders, query: string): string {
  const values = Object.entries(passedOn(headers)).filter(([name]) => !/^(authorization|.*api-key)$/.test(name));
  return percentDecoded([...values.map(([, value]) => value), query.replaceAll("+", " ")].join("\n"));
}

async function* arrivalsIn(format: Format, reply: IncomingMessage): AsyncGenerator<Arrival> {
  const found: Arrival[] = [];
  async function* events(): AsyncGenerator<Wire> {
    for await (const event of eventsIn(reply)) yield format.shapes.event(event, found) as Wire;
  }
  try {
    const arrivals = /^text\/event-stream/i.test(reply.headers["content-type"] ?? "")
      ? format.readStream(events())
      : format.readReply(format.shapes.reply(readObject(await wholeText(reply)), found) as Wire);
    for await (const arrival of arrivals) yield* [...found.splice(0), arrival];
    yield* found;
  } catch (error) {
    // A reply is read by the code that reads a history, which blames the client.
    throw error instanceof MayflowError && error.code === "bad_request"
      ? upstreamFailed("sent a malformed reply")
      : error;
  }
}

const isAnthropic = ({ url = "", headers }: IncomingMessage): boolean =>
  url.startsWith("/v1/messages") || "anthropic-version" in headers;

async function serve(setup: Setup, request: IncomingMessage, path: string, client: Client): Promise<unknown> {
  const { kernel, upstream } = setup;
  const { method = "", url = "" } = request;
  const { caller, headers, share } = setup.identify(isAnthropic(request));
  const send = async (body?: Buffer | string): Promise<IncomingMessage> => {
    const reply = await upstream.send({ method, path: url, headers, body, onCancel: client.onCancel });
    client.headers = passedOn(reply.headers);
    return reply;
  };
  if (method === "GET" && MODELS.test(path)) {
    await refuseQuotes(kernel, caller, textAround(headers, url.slice("/v1/models".length)));
    return client.send(200, await wholeText(await send()));
  }
  const format = method === "POST" && PATHS.includes(path) ? (ANSWERED[path] ?? READ[path]) : undefined;
  if (!format)
    throw new MayflowError(
      "not_found",
      `mayflow does not guard ${method} ${plainName(path)}. It serves ${PATHS.join(", ")}.`,
    );
  const [bytes, body] = await readJson(request, share);
  const write = (outgoing: Outgoing): Wire => format.writeRequest(body, outgoing);
  const read = { ...format.readRequest(body), body, write, headers: textAround(headers, url.slice(path.length)) };
  const sendOn = (outgoing: Outgoing) => send(outgoing.isUnchanged ? bytes : writeJson(write(outgoing)));
  if (READ[path]) return client.send(200, await wholeText(await sendForReading(kernel, caller, read, sendOn)));
  return respond(kernel, caller, read, {
    api: path,
    isRetry: Number(headers["x-stainless-retry-count"]) > 0,
    async *ask(outgoing) {
      yield* arrivalsIn(format, await sendOn(outgoing));
      // Nothing is admitted, and so nothing spent, for a client that has gone.
      client.onCancel();
    },
    show: body.stream ? (arrival) => client.show(body, arrival) : undefined,
    finish: (answer, streamed) => client.finish(body, answer, streamed),
  });
}

/** Answers any request, and never throws. */
export async function handle(setup: Setup, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [path = ""] = (request.url ?? "").split("?");
  const codec = (PATHS.includes(path) && ANSWERED[path]) || (isAnthropic(request) ? messages : chat);
  const client = new Client(response, codec);
  try {
    await serve(setup, request, path, client);
  } catch (error) {
    if (!response.writableEnded) await client.fail(error).catch(() => response.destroy());
  }
}
