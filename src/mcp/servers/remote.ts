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
import { MayflowError } from "../../core/errors.ts";
import { type Frame, type Id, isFrame, LIMITS, MODERN } from "../protocol.ts";
import { atMost } from "../wait.ts";
import { expand, expandAll, type RemoteConfig } from "./config.ts";
import { type Link, type LinkEvents, TOO_LONG } from "./link.ts";
import { type Credentials, refreshingProvider } from "./oauth.ts";

/** The address and headers to use. The platform's own errors quote a bad value, which may be a credential. */
export function endpointOf(config: RemoteConfig): { url: URL; headers: Headers } {
  const address = expand(config.url);
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new MayflowError("server_unavailable", 'its "url" must be an http or https address with no password in it');
  }
  const headers = new Headers();
  for (const [name, value] of Object.entries(expandAll(config.headers))) {
    try {
      headers.set(name, value);
    } catch {
      throw new MayflowError("server_unavailable", 'one of its "headers" holds a character that HTTP does not allow');
    }
  }
  return { url, headers };
}

/** The JSON-RPC error in the body of a failed HTTP response, if there is one. */
function errorIn(body: unknown, id: Id): Frame | undefined {
  try {
    const frame: unknown = JSON.parse(String(body));
    return isFrame(frame) && frame.error ? { ...frame, id } : undefined;
  } catch {
    return undefined;
  }
}

/** Fails a response, or one event of a stream, that is longer than a frame may be. The SDK would hold all of it. */
const boundedFetch =
  (onTooLong: () => void) =>
  async (url: string | URL, init?: RequestInit): Promise<Response> => {
    const response = await fetch(url, init);
    if (!response.body) return response;
    const isStream = response.headers.get("content-type")?.includes("text/event-stream");
    let size = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, output) {
        const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
        size = isStream && (bytes.includes("\n\n") || bytes.includes("\n\r\n")) ? 0 : size + chunk.length;
        if (size <= LIMITS.frameBytes) return output.enqueue(chunk);
        onTooLong();
        output.terminate();
      },
    });
    return new Response(response.body.pipeThrough(counter), response);
  };

export async function connect(config: RemoteConfig, events: LinkEvents, credentials?: Credentials): Promise<Link> {
  const { url, headers } = endpointOf(config);
  const ownToken = headers.has("authorization");
  const options = {
    requestInit: { headers },
    fetch: boundedFetch(() => events.closed(TOO_LONG)),
    authProvider: credentials && !ownToken ? refreshingProvider(config, credentials) : undefined,
  };
  const transport: Transport =
    config.type === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
  const streams = new Map<Id, AbortController>();
  let modern = false;

  function report(error: unknown, id?: Id): void {
    const status = error instanceof SdkHttpError ? error.status : undefined;
    if (status === 401 || error instanceof UnauthorizedError || error instanceof InsufficientScopeError) {
      const token = () => credentials?.read().tokens?.access_token;
      const rejected = token();
      if (ownToken) events.closed('it rejected the token in its "headers"');
      else events.closed("it needs a login", () => token() === rejected);
    } else if (status === 404 && transport.sessionId) {
      events.closed("it ended the session");
    } else if (id === undefined) {
      events.closed("it could not be reached");
    } else {
      const answer = error instanceof SdkHttpError ? errorIn(error.data?.text, id) : undefined;
      if (answer) events.frame(answer);
      else events.lost(id, status ? `it answered with HTTP status ${status}` : "it could not be reached");
    }
  }

  transport.onmessage = (frame: unknown) => {
    if (!isFrame(frame)) return events.garbage();
    if (frame.method === undefined) streams.delete(frame.id as Id);
    events.frame(frame);
  };
  // The old transport has one stream for all answers, so the session ends with it.
  transport.onerror = (error) => error instanceof SseError && report(error);
  await transport.start().catch(report);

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
      if (transport instanceof StreamableHTTPClientTransport) {
        await atMost(1000, transport.terminateSession()).catch(() => {});
      }
      await transport.close();
    },
  };
}
