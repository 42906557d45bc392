/** One connected client: validates its frames, and keeps what its revision of MCP ties to a connection. No label does. */
import { MayflowError } from "../../../core/errors.ts";
import { failureOf, RpcError, reasonOf } from "../failures.ts";
import type { Fields, Frame, Greeting, Id, Question, Reply, RpcFailure } from "../protocol.ts";
import { CODE, fieldsOf, isFields, isFrame, isId, LEGACY, LIMITS, META, MODERN, NO_CLIENT } from "../protocol.ts";
import { deferred } from "../wait.ts";
import { type Body, encode, type Outlet, sendNotification } from "./encode.ts";
import { type Caller, Exchange, type Parked, UNANSWERED } from "./exchange.ts";

/** What a client talks to. */
export interface Service {
  readonly parked: Parked;
  serve(exchange: Exchange): Promise<Reply>;
  notified(method: string): void;
  leave(client: Client): void;
  warn(message: string): void;
}

/** Where an unexpected error was thrown, without its message, which may quote data. */
function whereOf(error: unknown): string {
  if (!(error instanceof Error) || error instanceof MayflowError) return "";
  const heading = `${error.name}: ${error.message}`;
  return error.stack?.startsWith(heading) ? error.stack.slice(heading.length) : "";
}

export const fail = (outlet: Outlet, id: unknown, error: RpcFailure): void =>
  outlet.end(encode(isId(id) ? id : null, { error }), error.code);

/** How a request introduces its client, if it does. Throws if a modern request does so badly. */
export function greetingIn(method: unknown, params: Fields): Greeting | undefined {
  const meta = fieldsOf(params._meta);
  const version = meta[META.version];
  if (version === undefined && method === "initialize") {
    const known = LEGACY.find((version) => version === params.protocolVersion);
    return { version: known ?? LEGACY[0], capabilities: fieldsOf(params.capabilities), info: params.clientInfo };
  }
  if (version === undefined && method !== "server/discover") return undefined;
  const capabilities = meta[META.capabilities];
  if (typeof version !== "string" || !isFields(capabilities)) {
    throw new RpcError(CODE.invalidParams, `_meta needs ${META.version} and ${META.capabilities}.`);
  }
  if (version === MODERN) return { version, capabilities, info: meta[META.client] };
  const versions = { supported: [MODERN], requested: version };
  throw new RpcError(CODE.unsupportedVersion, "Unsupported protocol version.", versions);
}

export class Client implements Caller {
  greeting: Greeting | undefined;
  logLevel: string | undefined;
  push: Outlet | undefined;
  readonly reachable = deferred();
  readonly open = new Map<Id, Exchange>();
  readonly #service: Service;
  readonly #asked = new Map<unknown, (reply: Reply) => void>();
  #lastId = 0;

  constructor(service: Service) {
    this.#service = service;
  }

  /** Ends `outlet` exactly once. */
  receive(value: unknown, outlet: Outlet): void {
    if (Array.isArray(value) && value.length > 0) this.#receiveBatch(value, outlet);
    else this.#receiveOne(value, outlet);
  }

  ask(question: Question, outlet: Pick<Outlet, "send">, withdrawn?: AbortSignal): Promise<Reply> {
    const id = ++this.#lastId;
    withdrawn?.addEventListener("abort", () => {
      if (!this.#answer(id, UNANSWERED)) return;
      outlet.send(JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } }));
    });
    return new Promise((resolve) => {
      this.#asked.set(id, resolve);
      outlet.send(JSON.stringify({ jsonrpc: "2.0", id, ...question }));
    });
  }

  notify(method: string, params?: Fields): void {
    if (this.push) sendNotification(this.push, method, params);
  }

  close(): void {
    this.push?.end();
    this.push = undefined;
    for (const exchange of this.open.values()) exchange.cancel();
    for (const id of this.#asked.keys()) this.#answer(id, UNANSWERED);
    this.#service.leave(this);
  }

  #receiveOne(value: unknown, outlet: Outlet): void {
    try {
      if (!isFrame(value)) throw new RpcError(CODE.invalidRequest, "The message is not a JSON-RPC 2.0 request.");
      if (value.method !== undefined && isId(value.id)) this.#begin(value.id, value.method, value.params ?? {}, outlet);
      else {
        this.#note(value);
        outlet.end();
      }
    } catch (error) {
      fail(outlet, fieldsOf(value).id, failureOf(error));
    }
  }

  /** Revision 2025-03-26 alone has batches. */
  #receiveBatch(values: readonly unknown[], outlet: Outlet): void {
    const bodies: Body[] = [];
    let left = values.length;
    const end = (body?: Body) => {
      if (body) bodies.push([bodies.length === 0 ? "[" : ",", ...body]);
      if (--left === 0) outlet.end(bodies.length > 0 ? [...bodies.flat(), "]"] : undefined);
    };
    const part: Outlet = { send: (message) => outlet.send(message), end, isBehind: () => outlet.isBehind() };
    for (const value of values) this.#receiveOne(value, part);
  }

  #note({ id, method, params, result, error }: Frame): void {
    if (method === undefined) this.#answer(id, { result, error });
    else if (method === "notifications/cancelled") this.open.get(params?.requestId as Id)?.cancel();
    else if (method === "notifications/initialized" && this.push) this.reachable.resolve();
    else this.#service.notified(method);
  }

  #begin(id: Id, method: string, params: Fields, outlet: Outlet): void {
    const { parked } = this.#service;
    if (this.open.has(id)) throw new RpcError(CODE.invalidRequest, "A request with this id is still running.");
    const greeting = greetingIn(method, params) ?? this.greeting ?? NO_CLIENT;
    const round = { client: this, id, method, params, greeting, outlet };
    if (params.requestState !== undefined) {
      const exchange = parked.get(params.requestState as string);
      if (!exchange) throw new RpcError(CODE.invalidParams, "This requestState is unknown, used or expired.");
      exchange.resume(round);
      return;
    }
    if (this.open.size + parked.size >= LIMITS.openRequests) {
      throw new RpcError(CODE.internal, `More than ${LIMITS.openRequests} requests are open at once.`);
    }
    const exchange = new Exchange(round, parked);
    this.#service
      .serve(exchange)
      .then((reply) => exchange.finish(reply))
      .catch((error) => {
        if (!(error instanceof RpcError)) this.#service.warn(`A request failed: ${reasonOf(error)}${whereOf(error)}`);
        exchange.finish({ error: failureOf(error) });
      });
  }

  #answer(id: unknown, reply: Reply): boolean {
    this.#asked.get(id)?.(reply);
    return this.#asked.delete(id);
  }
}
