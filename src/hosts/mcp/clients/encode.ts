/** Writes a response in the client's revision. A result that needs no change goes out as the bytes that came in. */

import { withLongIntegers } from "../long-integers.ts";
import { CODE, type Fields, type Id, isFields, LISTS, type Reply, without } from "../protocol.ts";

/** One message, in pieces, so that a result need not be written out again. */
export type Body = readonly (string | Buffer)[];

export const bytesOf = (body: Body): Buffer =>
  Buffer.concat(body.map((piece) => (typeof piece === "string" ? Buffer.from(piece) : piece)));

/** Where the messages that belong to one request go. */
export interface Outlet {
  send(message: string): void;
  /** The last word. With no body, the request was cancelled or needed no response. */
  end(body?: Body, errorCode?: number): void;
  /** Whether the client has much of what it was sent still to read. */
  isBehind(): boolean;
}

/** A client that misses one of these would go on using what is out of date. */
const NOTICE_OF_CHANGE = /\/(list_changed|updated|acknowledged)$/;

/** A server can write faster than its client reads, so what the client can do without is not kept for it. */
export function sendNotification(outlet: Outlet, method: string, params?: Fields): void {
  if (!outlet.isBehind() || NOTICE_OF_CHANGE.test(method))
    outlet.send(JSON.stringify({ jsonrpc: "2.0", method, params }));
}

/** Gives a line another id, where the old one is first or last. The new one goes last, so no duplicate outranks it. */
function withId(raw: Buffer, old: unknown, id: Id | null): Body | undefined {
  const ending = `,"id":${JSON.stringify(id)}}`;
  const last = `,"id":${old}}`;
  if (raw.toString("latin1", raw.length - last.length) === last) return [raw.subarray(0, -last.length), ending];
  const first = `{"jsonrpc":"2.0","id":${old},`;
  if (raw.toString("latin1", 0, first.length) !== first || raw.at(-1) !== "}".charCodeAt(0)) return undefined;
  return ['{"jsonrpc":"2.0",', raw.subarray(first.length, -1), ending];
}

/** `revised` puts a reply in the client's revision, and returns the same one if it needs no change. */
export function encode(id: Id | null, reply: Reply, revised = (same: Reply) => same): Body {
  const { raw } = reply;
  // These are space to JSON, but end a line of the transport.
  const kept = raw && !raw.includes(13) && !raw.includes(10) && revised(reply) === reply && withId(raw, reply.id, id);
  const written = ({ result, error }: Reply) => JSON.stringify({ jsonrpc: "2.0", id, result, error });
  return kept || [withLongIntegers(reply, (exact) => written(revised(exact)))];
}

const CACHEABLE = new Set<string>(["server/discover", "resources/read", ...Object.values(LISTS).map((l) => l.method)]);

export function inRevision(reply: Reply, method: string, modern: boolean): Reply {
  const { result, error } = reply;
  if (!result) {
    const renumbered = modern && method === "resources/read" && error?.code === CODE.legacyUnknownResource;
    return renumbered ? { error: { ...error, code: CODE.invalidParams } } : reply;
  }
  if (!modern) return result.resultType === undefined ? reply : { result: legacyResult(result) };
  // A cached copy would reach a later conversation without raising its label, so nothing may be cached.
  if (CACHEABLE.has(method)) return { result: { ...result, resultType: "complete", ttlMs: 0, cacheScope: "private" } };
  return result.resultType === undefined ? { result: { ...result, resultType: "complete" } } : reply;
}

function legacyResult(result: Fields): Fields {
  const rest = without(result, "resultType", "ttlMs", "cacheScope");
  const { structuredContent, content } = rest;
  if (structuredContent === undefined || isFields(structuredContent)) return rest;
  // The older revisions allow only an object there.
  const text = [{ type: "text", text: JSON.stringify(structuredContent) }];
  return { ...without(rest, "structuredContent"), content: Array.isArray(content) && content.length ? content : text };
}
