/** The shapes and constants of MCP that the gateway needs. Everything else in a frame is passed on as it came. */
import { isRecord } from "../../policy/evaluate.ts";

export type Fields = Record<string, unknown>;
export type Id = string | number;

export interface RpcFailure {
  readonly code: number;
  readonly message: string;
  readonly data?: unknown;
}

/** The answer to a request. `raw` is the line that it came in, for as long as nothing in it has been changed. */
export interface Reply {
  readonly id?: Id | null;
  readonly result?: Fields;
  readonly error?: RpcFailure;
  readonly raw?: Buffer;
}

export interface Frame extends Omit<Reply, "raw"> {
  readonly jsonrpc: "2.0";
  readonly method?: string;
  readonly params?: Fields;
}

/** A request to the client. */
export interface Question {
  readonly method: string;
  readonly params?: Fields;
}

/** How a client introduced itself. Servers are told the same, since many offer tools by what the client can do. */
export interface Greeting {
  readonly version: string;
  readonly capabilities: Fields;
  readonly info?: unknown;
}

export interface Tool extends Fields {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema?: Fields;
  readonly outputSchema?: Fields;
}

/** The revision in which each request stands alone. Those before it, the legacy ones, open with `initialize`. */
export const MODERN = "2026-07-28";
export const LEGACY = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"] as const;
export const NO_CLIENT: Greeting = { version: LEGACY[0], capabilities: {} };

export const META = {
  version: "io.modelcontextprotocol/protocolVersion",
  capabilities: "io.modelcontextprotocol/clientCapabilities",
  client: "io.modelcontextprotocol/clientInfo",
  server: "io.modelcontextprotocol/serverInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  subscription: "io.modelcontextprotocol/subscriptionId",
} as const;

export const TASKS = "io.modelcontextprotocol/tasks";

export const CODE = {
  parse: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
  /** The policy said no, to a request that has no way to say so in its result. */
  refused: -32010,
  legacyUnknownResource: -32002,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
} as const;

export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/** What a server can list: the method, the result's key, an entry's identifying key, and the capability behind it. */
export const LISTS = {
  tools: { method: "tools/list", key: "name", capability: "tools" },
  prompts: { method: "prompts/list", key: "name", capability: "prompts" },
  resources: { method: "resources/list", key: "uri", capability: "resources" },
  resourceTemplates: { method: "resources/templates/list", key: "uriTemplate", capability: "resources" },
} as const;
export type ListKind = keyof typeof LISTS;

/** The lists whose changes are announced. */
export const CHANGING = ["tools", "prompts", "resources"] as const;

export const LIMITS = {
  frameBytes: 128 * 2 ** 20,
  listEntries: 50_000,
  /** Requests of one client that are running or waiting for its answer. */
  openRequests: 2000,
  /** Notifications and requests of one server that are waiting for their check. */
  backlog: 1000,
  /** With this much waiting for a client to read it, progress and log lines are dropped. */
  behindBytes: 4 * 2 ** 20,
  /** With this much, the client is taken to have gone. */
  unreadBytes: 256 * 2 ** 20,
} as const;

export const isFields: (value: unknown) => value is Fields = isRecord;

const NO_FIELDS: Fields = Object.freeze({});
export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : NO_FIELDS);

export const isId = (value: unknown): value is Id => typeof value === "string" || typeof value === "number";

export function isFrame(value: unknown): value is Frame {
  if (!isFields(value) || value.jsonrpc !== "2.0") return false;
  if (value.method !== undefined) {
    const idFits = value.id === undefined || isId(value.id);
    return typeof value.method === "string" && idFits && (value.params === undefined || isFields(value.params));
  }
  if (value.error === undefined) return isId(value.id) && isFields(value.result);
  return value.result === undefined && isFields(value.error) && typeof value.error.code === "number";
}

/**
 * What goes to a server beside the parameters that were checked. Any other could stand in for one of those: a server
 * that reads keys without regard to letter case, as Go's JSON does, would run `Name` and not `name`.
 */
export const extrasOf = ({ _meta, inputResponses }: Fields = NO_FIELDS): Fields => ({ _meta, inputResponses });

export function without(fields: Fields, ...keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}

export const hasOnly = (fields: object, ...keys: readonly string[]): boolean =>
  Object.keys(fields).every((key) => keys.includes(key));

/** The client capability that each request from a server depends on. */
const NEEDS = new Map([
  ["sampling/createMessage", "sampling"],
  ["elicitation/create", "elicitation"],
  ["roots/list", "roots"],
]);

/** What a client lacks, if it cannot answer this question. */
export function missingCapability({ capabilities }: Greeting, { method, params }: Question): string | undefined {
  const needed = NEEDS.get(method);
  if (!needed || !capabilities[needed]) return needed ?? "unknown";
  const { form, url } = fieldsOf(capabilities[needed]);
  return needed !== "elicitation" || (params?.mode === "url" ? url : form || !url) ? undefined : needed;
}
