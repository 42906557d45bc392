/** One life of one server: matches answers to requests. Nothing is ever sent twice, since it may have had an effect. */
import { failureOf, notAsked, unavailable } from "../failures.ts";
import { exactly, unsafeNumbersIn } from "../long-integers.ts";
import { type Fields, type Frame, fieldsOf, hasOnly, type Id, LIMITS, type Question, type Reply } from "../protocol.ts";
import type { Link, LinkEvents } from "./link.ts";

/** Who hears what a server says of its own accord. Nothing in it has been checked. */
export interface Listener {
  notified(method: string, params: Fields): void;
  /** Gives the result, or throws to answer with an error. */
  asked(question: Question, withdrawn: AbortSignal): Promise<Fields>;
}

interface Owner extends Pick<LinkEvents, "garbage" | "closed"> {
  listener(): Listener;
}

export interface RequestOptions {
  readonly headers?: Record<string, string>;
  readonly onProgress?: (params: Fields) => void;
  /** The request is cancelled, for this reason, after so long with neither progress nor an answer. */
  readonly timeout?: { readonly ms: number; readonly reason: string };
}

export interface Pending {
  readonly reply: Promise<Reply>;
  /** Tells the server to stop, and fails `reply` with this reason. */
  cancel(reason: string): void;
}

interface Waiter extends RequestOptions {
  readonly method: string;
  readonly timer?: NodeJS.Timeout;
  resolve(reply: Reply): void;
  reject(error: Error): void;
  failing?: NodeJS.Timeout;
}

/** How long a request waits after an unreadable answer. A server may log an answer just before it sends it. */
const SECOND_CHANCE_MS = 500;

/** Some servers give a request's number back as text, which the official client accepts. */
const numberOf = (id: unknown): unknown => (typeof id === "string" ? Number(id) : id);

export class Connection implements LinkEvents {
  link: Link | undefined;
  /** Why it ended, once it has. */
  ended: string | undefined;
  #lastId = 0;
  readonly #waiting = new Map<unknown, Waiter>();
  /** The server's requests that wait for the client. */
  readonly #asking = new Map<unknown, AbortController>();
  readonly #owner: Owner;

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  request(method: string, params: Fields, { headers, onProgress, timeout }: RequestOptions = {}): Pending {
    const id = ++this.#lastId;
    const cancel = (reason: string) => this.#cancel(id, reason);
    const reply = new Promise<Reply>((resolve, reject) => {
      if (this.ended) throw unavailable(this.ended);
      // The request's own id is its progress token, so that two clients' tokens cannot be confused.
      const sent = onProgress ? { ...params, _meta: { ...fieldsOf(params._meta), progressToken: id } } : params;
      this.link?.send({ jsonrpc: "2.0", id, method, params: sent }, headers);
      // Sending ends a link whose server has stopped reading.
      if (this.ended) throw unavailable(this.ended);
      const timer = timeout && setTimeout(cancel, timeout.ms, timeout.reason);
      this.#waiting.set(id, { method, resolve, reject, onProgress, timer });
    });
    return { reply, cancel };
  }

  send(frame: Omit<Frame, "jsonrpc">): void {
    if (!this.ended) this.link?.send({ jsonrpc: "2.0", ...frame });
  }

  frame(frame: Frame, raw?: Buffer): void {
    try {
      if (!this.ended) this.#receive(frame, raw);
    } catch {
      // Such as one nested too deeply to write out again. No server's frame may end the gateway.
      this.#owner.garbage();
    }
  }

  garbage(id?: unknown): void {
    const waiter = this.#waiting.get(numberOf(id));
    const fail = () => this.#cancel(numberOf(id) as Id, "its answer was not valid JSON-RPC");
    if (waiter) waiter.failing ??= setTimeout(fail, SECOND_CHANCE_MS);
    this.#owner.garbage();
  }

  lost(id: unknown, reason: string): void {
    this.#take(id)?.reject(unavailable(reason));
  }

  /** Resolves once the link has ended too. */
  async closed(reason: string, needsLogin?: () => boolean): Promise<void> {
    if (!this.ended) {
      this.ended = reason;
      this.#owner.closed(reason, needsLogin);
      for (const withdrawal of this.#asking.values()) withdrawal.abort();
      for (const id of this.#waiting.keys()) this.lost(id, reason);
    }
    await this.link?.close();
  }

  #receive(frame: Frame, raw?: Buffer): void {
    const { id, method, params = {} } = frame;
    if (method === undefined) {
      const asked = this.#waiting.get(numberOf(id))?.method ?? "";
      const data = asked.startsWith("tasks/")
        ? frame.result
        : asked === "tools/call" && frame.result?.structuredContent;
      const { result, error } = raw && unsafeNumbersIn(data).length > 0 ? exactly(raw.toString(), frame) : frame;
      // The bytes of a frame with any other key would bring the client something that has no label.
      const isPlain = hasOnly(frame, "jsonrpc", "id", "result", "error");
      this.#take(id)?.resolve({ id, result, error, raw: isPlain ? raw : undefined });
    } else if (method === "notifications/progress") {
      const waiter = this.#waiting.get(numberOf(params.progressToken));
      waiter?.timer?.refresh();
      waiter?.onProgress?.(params);
    } else if (id !== undefined && id !== null) void this.#answer(id, { method, params });
    else if (method === "notifications/cancelled") this.#asking.get(params.requestId)?.abort();
    else this.#owner.listener().notified(method, params);
  }

  async #answer(id: Id, question: Question): Promise<void> {
    if (question.method === "ping") return this.send({ id, result: {} });
    const withdrawal = new AbortController();
    try {
      if (this.#asking.size >= LIMITS.backlog || this.#asking.has(id)) throw notAsked("too many requests are open");
      this.#asking.set(id, withdrawal);
      this.send({ id, result: await this.#owner.listener().asked(question, withdrawal.signal) });
    } catch (error) {
      const { code, message } = failureOf(error);
      if (!withdrawal.signal.aborted) this.send({ id, error: { code, message } });
    } finally {
      if (this.#asking.get(id) === withdrawal) this.#asking.delete(id);
    }
  }

  #cancel(id: Id, reason: string): void {
    if (!this.#waiting.has(id)) return;
    this.lost(id, reason);
    // The client's own reason stays here: nobody has checked it as a flow to this server.
    if (!this.link?.abandon?.(id)) this.send({ method: "notifications/cancelled", params: { requestId: id } });
  }

  #take(id: unknown): Waiter | undefined {
    const waiter = this.#waiting.get(numberOf(id));
    this.#waiting.delete(numberOf(id));
    clearTimeout(waiter?.timer);
    return waiter;
  }
}
