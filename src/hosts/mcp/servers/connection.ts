/** One life of one server: matches answers to requests. Nothing is ever sent twice, since it may have had an effect. */
import { MayflowError } from "../../../core/errors.ts";
import { exactly, holdsUnsafeNumber } from "../long-integers.ts";
import { type Fields, type Frame, fieldsOf, type Id, type Reply } from "../protocol.ts";
import type { ServerConfig } from "./config.ts";
import type { Link, LinkEvents } from "./link.ts";
import { launch } from "./local.ts";

export interface LinkOptions {
  /** The state folder, which holds the logins of remote servers. */
  readonly state?: string;
  /** Let servers write to this process's standard error. */
  readonly serverStderr?: boolean;
}

interface ConnectionEvents {
  /** A request or notification from the server. Nothing in it has been checked. */
  message(frame: Frame, connection: Connection): void;
  garbage(): void;
  closed(reason: string, needsLogin?: () => boolean): void;
}

export interface RequestOptions {
  readonly headers?: Record<string, string>;
  readonly onProgress?: (params: Fields) => void;
}

export interface Pending {
  readonly reply: Promise<Reply>;
  /** Tells the server to stop, and fails `reply` with this reason. */
  cancel(reason: string): void;
}

interface Waiter extends RequestOptions {
  readonly method: string;
  resolve(reply: Reply): void;
  reject(error: Error): void;
  failing?: NodeJS.Timeout;
}

/** How long a request waits after an unreadable answer. A server may log an answer just before it sends it. */
const SECOND_CHANCE_MS = 500;

export const unavailable = (reason: string): MayflowError => new MayflowError("server_unavailable", reason);

/** Some servers give a request's number back as text, which the official client accepts. */
const numberOf = (id: unknown): unknown => (typeof id === "string" ? Number(id) : id);

export class Connection {
  /** Why it ended, once it has. */
  ended: string | undefined;
  #link: Link | undefined;
  #lastId = 0;
  readonly #waiting = new Map<unknown, Waiter>();
  readonly #events: ConnectionEvents;

  constructor(events: ConnectionEvents) {
    this.#events = events;
  }

  async open(config: ServerConfig, options: LinkOptions): Promise<void> {
    const events: LinkEvents = {
      frame: (frame, raw) => {
        try {
          this.#receive(frame, raw);
        } catch {
          // Such as one nested too deeply to write out again. No server's frame may end the gateway.
          this.#events.garbage();
        }
      },
      garbage: (id) => {
        this.#failSoon(id);
        this.#events.garbage();
      },
      lost: (id, reason) => this.#take(id)?.reject(unavailable(reason)),
      closed: (reason, needsLogin) => void this.close(reason, needsLogin),
    };
    if ("command" in config) this.#link = await launch(config, events, options.serverStderr);
    else this.#link = await (await import("./remote.ts")).connect(config, events, options.state);
    if (this.ended) await this.#link.close();
  }

  request(method: string, params: Fields, options: RequestOptions = {}): Pending {
    const id = ++this.#lastId;
    const reply = new Promise<Reply>((resolve, reject) => {
      if (this.ended) throw unavailable(this.ended);
      // The request's own id is its progress token, so that two clients' tokens cannot be confused.
      const sent = options.onProgress ? { ...params, _meta: { ...fieldsOf(params._meta), progressToken: id } } : params;
      this.#link?.send({ jsonrpc: "2.0", id, method, params: sent }, options.headers);
      this.#waiting.set(id, { method, resolve, reject, onProgress: options.onProgress });
    });
    return { reply, cancel: (reason) => this.#cancel(id, reason) };
  }

  send(frame: Omit<Frame, "jsonrpc">): void {
    if (!this.ended) this.#link?.send({ jsonrpc: "2.0", ...frame });
  }

  useVersion(version: string): void {
    this.#link?.useVersion?.(version);
  }

  async close(reason: string, needsLogin?: () => boolean): Promise<void> {
    if (!this.ended) {
      this.ended = reason;
      this.#events.closed(reason, needsLogin);
      for (const id of this.#waiting.keys()) this.#take(id)?.reject(unavailable(reason));
    }
    await this.#link?.close();
  }

  #receive(frame: Frame, raw?: Buffer): void {
    if (this.ended) return;
    if (frame.method === undefined) {
      const method = this.#waiting.get(numberOf(frame.id))?.method ?? "";
      const data = method.startsWith("tasks/")
        ? frame.result
        : method === "tools/call" && frame.result?.structuredContent;
      const isData = raw && holdsUnsafeNumber(data);
      const { id, result, error } = isData ? exactly(raw.toString(), frame) : frame;
      this.#take(id)?.resolve({ id, result, error, raw });
    } else if (frame.method === "notifications/progress") {
      this.#waiting.get(numberOf(frame.params?.progressToken))?.onProgress?.(frame.params as Fields);
    } else if (frame.method === "ping" && frame.id !== undefined) this.send({ id: frame.id, result: {} });
    else this.#events.message(frame, this);
  }

  #failSoon(id: unknown): void {
    const waiter = this.#waiting.get(numberOf(id));
    const fail = () => this.#cancel(numberOf(id) as Id, "its answer was not valid JSON-RPC");
    if (waiter) waiter.failing ??= setTimeout(fail, SECOND_CHANCE_MS);
  }

  #cancel(id: Id, reason: string): void {
    const waiter = this.#take(id);
    if (!waiter) return;
    // The client's own reason stays here: nobody has checked it as a flow to this server.
    if (!this.#link?.abandon?.(id)) this.send({ method: "notifications/cancelled", params: { requestId: id } });
    waiter.reject(unavailable(reason));
  }

  #take(id: unknown): Waiter | undefined {
    const waiter = this.#waiting.get(numberOf(id));
    this.#waiting.delete(numberOf(id));
    return waiter;
  }
}
