/** Reaches a server over HTTP. The SDK's transport does the streams and OAuth, and loads only when one is needed. */
import {
  InsufficientScopeError,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { unavailable } from "../failures.ts";
import { splitLines } from "../lines.ts";
import { mayHoldLongIntegers } from "../long-integers.ts";
import { type Frame, type Id, isFrame, LIMITS, MODERN } from "../protocol.ts";
import { atMost, deferred } from "../wait.ts";
import { expand, loginCommand, type RemoteConfig, type ServerConfig } from "./config.ts";
import { fetchByProxy } from "./fetch-by-proxy.ts";
import { idAnsweredBy, isTooLarge, type Link, type LinkEvents, TOO_LONG, withoutByteOrderMark } from "./link.ts";
import { Credentials, refreshingProvider } from "./oauth.ts";

/** The address and headers to use. The platform's own errors quote a bad value, which may be a credential. */
export function endpointOf(config: RemoteConfig): { url: URL; headers: Headers } {
  const url = URL.parse(expand(config.url));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw unavailable('its "url" must be an http or https address with no password in it');
  const headers = new Headers();
  for (const [name, written] of Object.entries(config.headers ?? {})) {
    const value = expand(written);
    try {
      if (value !== "") headers.set(name, value);
    } catch {
      throw unavailable('one of its "headers" holds a character that HTTP does not allow');
    }
  }
  return { url, headers };
}

function frameIn(json: string): Frame | undefined {
  try {
    const frame: unknown = JSON.parse(json);
    return isFrame(frame) ? frame : undefined;
  } catch {
    return undefined;
  }
}

const bodyOf = (error: unknown): string => (error instanceof SdkHttpError ? String(error.data?.text) : "");

const refusalIn = (error: unknown) => ({
  status: error instanceof SdkHttpError ? error.status : undefined,
  answer: frameIn(bodyOf(error)),
});

/**
 * Fails a response, or one event of a stream, that is longer than a frame may be: the SDK would hold all of it. The SDK
 * also gives only what it has parsed, so `onMessage` is first shown each message's bytes.
 */
const watchedFetch =
  (onTooLong: () => void, onMessage: (bytes: Buffer) => void) =>
  async (url: string | URL, init?: RequestInit): Promise<Response> => {
    const response = await fetchByProxy(url, init);
    if (!response.body) return new Response(null, response);
    const isStream = response.headers.get("content-type")?.includes("text/event-stream");
    const onLine = (line: Buffer) => line.toString("latin1", 0, 5) === "data:" && onMessage(line.subarray(5));
    const feed = splitLines(onLine, () => {});
    const body: Buffer[] = [];
    let size = 0;
    const watcher = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, output) {
        const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
        size = isStream && (bytes.includes("\n\n") || bytes.includes("\n\r\n")) ? 0 : size + chunk.length;
        if (size > LIMITS.frameBytes) {
          onTooLong();
          return output.terminate();
        }
        if (isStream) feed(bytes);
        else body.push(bytes);
        output.enqueue(chunk);
      },
      flush: () => onMessage(withoutByteOrderMark(Buffer.concat(body))),
    });
    return new Response(response.body.pipeThrough(watcher), response);
  };

export async function connect(config: RemoteConfig & ServerConfig, events: LinkEvents, state?: string): Promise<Link> {
  const credentials = state ? new Credentials(state, config) : undefined;
  const { url, headers } = endpointOf(config);
  const ownToken = headers.has("authorization");
  const streams = new Map<Id, AbortController>();
  /** The bytes of the answers that the SDK is about to give with integers rounded. */
  const unrounded = new WeakMap<AbortController, Buffer>();
  function inspect(bytes: Buffer): void {
    if (isTooLarge(bytes, events)) throw new RangeError();
    const json = bytes.toString();
    const frame = frameIn(json);
    // The SDK passes over an event that it cannot parse, and the stream may stay open.
    const unanswered = frame ? undefined : idAnsweredBy(bytes);
    if (unanswered) events.garbage(unanswered);
    const stream = frame?.method === undefined && mayHoldLongIntegers(json) && streams.get(frame?.id as Id);
    if (stream && !unrounded.has(stream)) unrounded.set(stream, bytes);
  }
  const options = {
    requestInit: { headers },
    fetch: watchedFetch(() => events.closed(TOO_LONG), inspect),
    authProvider: credentials && !ownToken ? refreshingProvider(config, credentials) : undefined,
  };
  let transport: Transport =
    config.type === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
  let modern = false;
  const closing = deferred();

  function report(error: unknown, id?: Id): void {
    const { status, answer } = refusalIn(error);
    // The reference servers say so with 400, where the specification has 404.
    const isForgotten = status === 404 || (status === 400 && /session/i.test(bodyOf(error)));
    if (error instanceof InsufficientScopeError && !ownToken) credentials?.want(error.requiredScope);
    if (error instanceof InsufficientScopeError && id !== undefined) {
      // Its other tools go on working with the login that there is.
      const cure = ownToken ? 'put another in its "headers"' : `run \`${loginCommand(config, state)}\``;
      events.lost(id, `its token lacks a permission for this: ${cure}`);
    } else if (status === 401 || error instanceof UnauthorizedError || error instanceof InsufficientScopeError) {
      const token = () => credentials?.read().tokens?.access_token;
      const rejected = token();
      if (ownToken) events.closed('it rejected the token in its "headers"');
      else events.closed("it needs a login", () => token() === rejected);
    } else if (isForgotten && transport.sessionId) {
      events.closed("it ended the session");
    } else if (id === undefined) {
      events.closed("it could not be reached");
    } else if (answer?.error) events.frame({ ...answer, id });
    else events.lost(id, status ? `it answered with HTTP status ${status}` : "it could not be reached");
  }

  transport.onmessage = (frame: unknown) => {
    if (!isFrame(frame)) return events.garbage();
    if (frame.method !== undefined) return events.frame(frame);
    const raw = unrounded.get(streams.get(frame.id as Id) as AbortController);
    streams.delete(frame.id as Id);
    // What is labelled must be what is passed on, whichever message the SDK took for the answer.
    events.frame((raw && frameIn(raw.toString())) ?? frame, raw);
  };
  // The old transport has one stream for all answers, so the session ends with it.
  transport.onerror = (error) => error instanceof SseError && report(error);
  await transport.start().catch(report);

  /** An address does not say which transport it has. As clients do, try the older one where `initialize` finds no MCP. */
  async function fallBack(frame: Frame, error: unknown): Promise<void> {
    const { status = 0, answer } = refusalIn(error);
    if (frame.method !== "initialize" || answer || ![400, 404, 405].includes(status)) throw error;
    const older: Transport = new SSEClientTransport(url, options);
    void closing.promise.then(() => older.close());
    await older.start().catch((second) => Promise.reject(second instanceof UnauthorizedError ? second : error));
    transport = Object.assign(older, { onmessage: transport.onmessage, onerror: transport.onerror });
    await transport.send(frame as never);
  }

  return {
    send(frame, headers) {
      const id = frame.method === undefined ? undefined : (frame.id ?? undefined);
      if (id === undefined) {
        // Nothing waits for a notification or a response, and the next request finds out if the server has gone.
        return void transport.send(frame as never).catch(() => {});
      }
      const stream = new AbortController();
      streams.set(id, stream);
      const onRequestStreamEnd = () => streams.delete(id) && events.lost(id, "it closed the stream before it answered");
      transport
        .send(frame as never, { headers, requestSignal: stream.signal, onRequestStreamEnd })
        .catch((error) => fallBack(frame, error))
        .catch((error) => streams.delete(id) && report(error, id));
    },
    abandon(id) {
      streams.get(id)?.abort();
      streams.delete(id);
      return modern;
    },
    useVersion(version) {
      modern = version === MODERN;
      transport.setProtocolVersion?.(version);
    },
    async close() {
      closing.resolve();
      if (transport instanceof StreamableHTTPClientTransport) {
        await atMost(1000, transport.terminateSession()).catch(() => {});
      }
      await transport.close();
    },
  };
}
