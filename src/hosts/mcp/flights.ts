/**
 * Requests on their way to a server and back. Whatever the server says meanwhile is part of that call's result, and
 * is labelled as such before the client hears it.
 */

import type { Task } from "../../api/task.ts";
import type { Ticket } from "../../kernel/port.ts";
import type { Exchange, Question } from "./clients/exchange.ts";
import { encodeHeader } from "./headers.ts";
import {
  CODE,
  capabilityFor,
  type Fields,
  fieldsOf,
  isFields,
  LIMITS,
  META,
  type Reply,
  RpcError,
  without,
} from "./protocol.ts";
import { checkQuestion, checkReply, supports } from "./questions.ts";
import { type Pending, type RequestOptions, unavailable } from "./servers/connection.ts";
import type { Server } from "./servers/server.ts";
import { resultOfTask, taskIn } from "./tasks.ts";

export interface Destination {
  readonly server: Server;
  readonly method: string;
  readonly params: Fields;
  readonly headers?: Record<string, string>;
}

/** How often a server may ask for more input before it answers. */
const MOST_ROUNDS = 32;
const ENVELOPE: readonly string[] = [META.version, META.capabilities, META.client, "progressToken"];

export class Flight {
  readonly exchange: Exchange;
  readonly server: Server;
  readonly task: Task;
  /** Absent when the result is not the client's to see, as in a plan or a fork: then it hears nothing of the call. */
  readonly #ticket: Ticket | undefined;
  #queue: Promise<unknown> | undefined;
  #backlog = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(exchange: Exchange, server: Server, task: Task, ticket: Ticket | undefined) {
    this.exchange = exchange;
    this.server = server;
    this.task = task;
    this.#ticket = ticket;
  }

  /**
   * Whether the client may have a message whole. As text it takes the strictest label of any part of the result that it
   * may quote; `null` quotes none, and takes the base label. Messages are checked in order, and before the result.
   */
  passes(text: string | null | Promise<string>): Promise<boolean> {
    const ticket = this.#ticket;
    if (!ticket || this.exchange.over || this.#backlog >= LIMITS.backlog) return Promise.resolve(false);
    this.#backlog++;
    const check = async () => {
      const settled = await Promise.resolve(text)
        .then((chunk) => this.task.settle(ticket, { chunk }))
        .catch(() => undefined);
      this.#backlog--;
      return settled?.ok === true && !settled.rebuilt;
    };
    const passed = this.#queue ? this.#queue.then(check) : check();
    this.#queue = passed;
    return passed;
  }

  /** Keeps the result behind a message that is still on its way to the client. */
  answerAfter(sent: Promise<unknown>): void {
    this.#queue = sent;
  }

  /** The messages that are still ahead of the result, if there have been any. */
  get ahead(): Promise<unknown> | undefined {
    return this.#queue;
  }

  /** `timeoutMs` is the longest silence. Fails with `server_unavailable` if there is no answer. */
  async run({ method, params, headers }: Destination, timeoutMs?: number): Promise<Reply> {
    const { exchange, server } = this;
    const onProgress =
      exchange.meta.progressToken === undefined && !timeoutMs ? undefined : (update: Fields) => this.#progress(update);
    let sent = await this.#firstParams(params);
    server.hasBeenCalled = true;
    let pending: Pending | undefined;
    let task: Fields | undefined;
    const cancel = () => {
      pending?.cancel("the call was cancelled");
      if (task) server.ask("tasks/cancel", { taskId: task.taskId }).catch(() => {});
    };
    const ask = async (method: string, params: Fields, options?: RequestOptions): Promise<Reply> => {
      if (exchange.over) throw unavailable("the call was cancelled");
      pending = server.request(method, params, options, exchange.round.greeting);
      if (timeoutMs) this.#timer = setTimeout(() => pending?.cancel("it was silent for too long"), timeoutMs);
      return pending.reply.finally(() => clearTimeout(this.#timer));
    };
    exchange.onCancel.add(cancel);
    try {
      for (let round = 0; round < MOST_ROUNDS; round++) {
        const reply = await ask(method, sent, { headers, onProgress });
        task = taskIn(reply, params.task !== undefined);
        if (task) {
          // A remote server's router finds the task by this header.
          const options = { headers: { "mcp-name": encodeHeader(String(task.taskId)) } };
          const gather = (requests: Fields) => this.#gather(requests);
          return await resultOfTask(task, { ask: (method, params) => ask(method, params, options), gather });
        }
        const kind = reply.result?.resultType;
        if (kind === undefined || kind === "complete") return reply;
        if (kind !== "input_required") throw unavailable("it answered with a kind of result that it was not offered");
        const { inputRequests, requestState } = reply.result as Fields;
        sent = { ...sent, inputResponses: await this.#gather(fieldsOf(inputRequests)), requestState };
      }
      throw unavailable(`it asked for more input ${MOST_ROUNDS} times`);
    } finally {
      exchange.onCancel.delete(cancel);
    }
  }

  /** Unknown keys of `_meta` go along. Those that speak to the gateway itself do not. */
  async #firstParams(params: Fields): Promise<Fields> {
    const { _meta, inputResponses } = params;
    if (_meta === undefined && inputResponses === undefined) return params;
    const sent = without(params, "_meta", "inputResponses");
    const meta = without(fieldsOf(_meta), ...ENVELOPE);
    if (Object.keys(meta).length > 0) sent._meta = meta;
    if (isFields(inputResponses)) sent.inputResponses = await checkReply(this.task, this.server, inputResponses);
    return sent;
  }

  #progress(update: Fields): void {
    this.#timer?.refresh();
    if (this.exchange.meta.progressToken === undefined) return;
    const wordless = Object.values(update).every((value) => typeof value === "number");
    void this.passes(wordless ? null : JSON.stringify(update)).then((passed) => {
      const { progressToken } = this.exchange.meta;
      if (passed && progressToken !== undefined)
        this.exchange.notify("notifications/progress", { ...update, progressToken });
    });
  }

  /** Puts a modern server's questions to the client, whichever revision that speaks. */
  async #gather(requests: Fields): Promise<Fields> {
    const questions: [string, Question][] = [];
    for (const [key, request] of Object.entries(requests)) {
      const { method, params } = fieldsOf(request);
      const question = { method: String(method), params: fieldsOf(params) };
      if (!supports(this.exchange.round.greeting, question)) {
        const requiredCapabilities = { [capabilityFor(method) ?? "unknown"]: {} };
        throw new RpcError(CODE.missingCapability, "The server needs something that this client lacks.", {
          requiredCapabilities,
        });
      }
      questions.push([key, await checkQuestion(this.task, this.server, question, [this], key)]);
    }
    const answers = await Promise.all(questions.map(([key, question]) => this.exchange.ask(key, question)));
    if (answers.some(({ result }) => !result)) throw unavailable("the client did not answer its question");
    const responses = Object.fromEntries(questions.map(([key], i) => [key, answers[i]?.result]));
    return questions.length > 0 ? checkReply(this.task, this.server, responses) : responses;
  }
}
