/** What an HTTP request must satisfy before its message is looked at. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { RpcError } from "../failures.ts";
import { decodeHeader, mirroredArguments } from "../headers.ts";
import { CODE, type Fields, fieldsOf, LEGACY, META } from "../protocol.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

const hostnameOf = (url: string): string => URL.parse(url)?.hostname ?? "";

/** Names as a person gave them, in the form that a parsed URL has. */
export const hostnamesOf = (hosts: readonly string[] = []): string[] =>
  hosts.map((host) => hostnameOf(`http://${host}`) || hostnameOf(`http://[${host}]`)).filter(Boolean);

/** Stops a web page from reaching the listener, directly or by rebinding its own name to our address. */
export function isOwnOrigin(request: Request, hosts: readonly string[]): boolean {
  const allowed = (hostname: string) => LOOPBACK.includes(hostname) || hosts.includes(hostname);
  const host = request.headers.get("host");
  const origin = request.headers.get("origin");
  return allowed(hostnameOf(host ? `http://${host}` : request.url)) && (!origin || allowed(hostnameOf(origin)));
}

/** Node's own objects for a request. Reading from them spares building its web streams, which cost more than a decision. */
export interface NodeBindings {
  readonly incoming: IncomingMessage;
  readonly outgoing: ServerResponse;
  /** Told the body's size as it grows. It throws where there is no room for that. */
  readonly makeRoom?: (size: number) => void;
}

/** Calls `listener` when the connection closes, or now if it has. */
export function onDisconnect(request: Request, node: NodeBindings | undefined, listener: () => void): void {
  if (node ? node.outgoing.destroyed : request.signal.aborted) listener();
  else if (node) node.outgoing.once("close", listener);
  else request.signal.addEventListener("abort", listener);
}

const mismatch = (header: string) =>
  new RpcError(CODE.headerMismatch, `The ${header} header is missing, or does not match the body.`);

/** Whether the request is modern. Throws if its headers and its body disagree, as a router may have trusted either. */
export function checkHeaders(headers: Headers, message: Fields): boolean {
  const params = fieldsOf(message.params);
  const inHeader = headers.get("mcp-protocol-version");
  const inBody = fieldsOf(params._meta)[META.version];
  if (inBody === undefined) {
    const isRequest = message.method !== undefined && message.id !== undefined;
    if (!isRequest || inHeader === null || LEGACY.some((version) => version === inHeader)) return false;
    throw new RpcError(CODE.invalidParams, `_meta needs ${META.version}.`);
  }
  if (inHeader !== inBody) throw mismatch("MCP-Protocol-Version");
  if (headers.get("mcp-method") !== message.method) throw mismatch("Mcp-Method");
  const named = ["tools/call", "prompts/get", "resources/read"].includes(message.method as string);
  const name = message.method === "resources/read" ? params.uri : params.name;
  if (named && decodeHeader(headers.get("mcp-name")) !== name) throw mismatch("Mcp-Name");
  return true;
}

export function checkMirroredArguments(headers: Headers, schema: unknown, args: unknown): void {
  for (const [header, value] of mirroredArguments(schema, args)) {
    const text = decodeHeader(headers.get(header));
    if (!(typeof value === "number" ? text && Number(text) === value : text === String(value))) throw mismatch(header);
  }
}
