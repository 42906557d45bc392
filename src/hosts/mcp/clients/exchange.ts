/**
 * One request of a client, from its arrival to its response. A modern client cannot be sent a request, so a question
 * for it ends the round with `input_required`, and its retry picks the same exchange up again.
 */
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { own } from "../../../policy/evaluate.ts";
import { RpcError } from "../failures.ts";
import type { Fields, Greeting, Id, Question, Reply, RpcFailure } from "../protocol.ts";
import { CODE, fieldsOf, isFields, MODERN } from "../protocol.ts";
import { encode, inRevision, type Outlet, sendNotification } from "./encode.ts";

/** The client that a request came from, as the request's handlers see it. */
export interface Caller {
  /** Set by `initialize`: only a legacy client has one. */
  greeting: Greeting | undefined;
  logLevel: string | undefined;
  /** Where messages that belong to no request go, while there is such a place. */
  readonly push: Outlet | undefined;
  /** Resolved once the client may be sent requests by that way. */
  readonly reachable: { readonly promise: Promise<void> };
  readonly open: Map<Id, Exchange>;
  ask(question: Question, outlet: Pick<Outlet, "send">, withdrawn?: AbortSignal): Promise<Reply>;
  notify(method: string, params?: Fields): void;
}

/** A request as it arrived. An exchange has one for each round. */
interface Round {
  readonly client: Caller;
  readonly id: Id;
  readonly method: string;
  readonly params: Fields;
  readonly greeting: Greeting;
  readonly outlet: Outlet;
}

/** Exchanges that wait for a retry, by the random `requestState` that only their client was given. */
export type Parked = Map<string, Exchange>;

const PARKED_MS = 30 * 60_000;
export const UNANSWERED: Reply = { error: { code: CODE.internal, message: "The client did not answer." } };

export class Exchange {
  round: Round;
  /** Answered or cancelled. */
  over = false;
  readonly onCancel = new Set<() => void>();
  readonly #parked: Parked;
  #waiting: { readonly state: string; readonly timer: NodeJS.Timeout } | undefined;
  readonly #questions = new Map<string, { readonly question: Question; answer(reply: Reply): void }>();
  /** A response that was ready while no round was open. */
  #ready: Reply | undefined;

  constructor(round: Round, parked: Parked) {
    this.round = round;
    this.#parked = parked;
    round.client.open.set(round.id, this);
  }

  get modern(): boolean {
    return this.round.greeting.version === MODERN;
  }

  get meta(): Fields {
    return fieldsOf(this.round.params._meta);
  }

  notify(method: string, params: Fields): void {
    if (!this.over && !this.#waiting) sendNotification(this.round.outlet, method, params);
  }

  /** `key` names the question to a modern client. */
  ask(key: string, question: Question, signal?: AbortSignal): Promise<Reply> {
    if (this.over) return Promise.resolve(UNANSWERED);
    const questions = this.#questions;
    const unique = questions.has(key) ? `${key}-${randomBytes(4).toString("hex")}` : key;
    const withdrawal = new AbortController();
    return new Promise((resolve) => {
      const answer = (reply: Reply) => {
        questions.delete(unique);
        withdrawal.abort();
        resolve(reply);
      };
      questions.set(unique, { question, answer });
      signal?.addEventListener("abort", () => answer(UNANSWERED));
      // Questions that are asked together go out in one round.
      if (this.modern) queueMicrotask(() => this.#park());
      else this.round.client.ask(question, this.round.outlet, withdrawal.signal).then(answer);
    });
  }

  resume(round: Round): void {
    const subject = ({ method, params }: Round) => [method, params.name, params.uri, params.arguments ?? {}];
    if (!isDeepStrictEqual(subject(round), subject(this.round))) {
      throw new RpcError(CODE.invalidParams, "This requestState belongs to a different request.");
    }
    this.#unpark();
    this.round = round;
    round.client.open.set(round.id, this);

    for (const [key, { answer }] of this.#questions) {
      const result = own(round.params.inputResponses, key);
      if (isFields(result)) answer({ result });
    }
    if (this.#ready) this.finish(this.#ready);
    else this.#park();
  }

  finish(reply: Reply): void {
    if (this.over) return;
    if (this.#waiting) {
      this.#ready = reply;
      return;
    }
    const revised = (each: Reply) => inRevision(each, this.round.method, this.modern);
    const body = encode(this.round.id, reply, revised);
    this.#close();
    this.round.outlet.end(body, reply.error && revised(reply).error?.code);
  }

  /** A client that did not cancel the request itself is told `why`. */
  cancel(why?: RpcFailure): void {
    if (this.over) return;
    const parked = this.#waiting !== undefined;
    this.#unpark();
    this.#close();
    if (!parked) this.round.outlet.end(why && encode(this.round.id, { error: why }), why?.code);
    for (const stop of this.onCancel) stop();
  }

  #close(): void {
    this.over = true;
    if (this.round.client.open.get(this.round.id) === this) this.round.client.open.delete(this.round.id);
    for (const { answer } of this.#questions.values()) answer(UNANSWERED);
  }

  #park(): void {
    if (this.over || this.#waiting || this.#questions.size === 0) return;
    const state = randomBytes(18).toString("base64url");
    this.#waiting = { state, timer: setTimeout(() => this.cancel(), PARKED_MS).unref() };
    this.#parked.set(state, this);
    const { client, id, outlet } = this.round;
    client.open.delete(id);
    const inputRequests = Object.fromEntries([...this.#questions].map(([key, { question }]) => [key, question]));
    outlet.end(encode(id, { result: { resultType: "input_required", inputRequests, requestState: state } }));
  }

  #unpark(): void {
    if (!this.#waiting) return;
    clearTimeout(this.#waiting.timer);
    this.#parked.delete(this.#waiting.state);
    this.#waiting = undefined;
  }
}
