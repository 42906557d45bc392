/** What a server says of its own accord: notices of change, log lines, and requests to the client. */
import type { Task } from "../../api/task.ts";
import { failureOf } from "./clients/client.ts";
import type { Question } from "./clients/exchange.ts";
import type { Flight } from "./flights.ts";
import type { Hub } from "./hub.ts";
import { Notices } from "./notices.ts";
import { CODE, type Frame, type Id, LIMITS, type ListKind, type Reply, RpcError } from "./protocol.ts";
import { checkQuestion, checkReply, supports } from "./questions.ts";
import type { Connection } from "./servers/connection.ts";
import type { Server } from "./servers/server.ts";

const CHANGES = new Map<string, ListKind>([
  ["notifications/tools/list_changed", "tools"],
  ["notifications/prompts/list_changed", "prompts"],
  ["notifications/resources/list_changed", "resources"],
]);

const FOR_THE_GATEWAY = /^notifications\/(subscriptions|tasks)\b/;

const cannot = (why: string) => new RpcError(CODE.unknownMethod, `mayflow did not ask the client: ${why}.`);

export class ServerMessages {
  readonly #hub: Hub;
  readonly #server: Server;
  /** Its requests that wait for the client. */
  readonly #asking = new Map<unknown, AbortController>();
  readonly #notices: Notices;

  constructor(hub: Hub, server: Server) {
    this.#hub = hub;
    this.#server = server;
    this.#notices = new Notices(hub, server);
  }

  /** Nobody waits for the answers to an earlier life's requests, and the next life uses their ids again. */
  withdrawQuestions(): void {
    for (const withdrawal of this.#asking.values()) withdrawal.abort();
    this.#asking.clear();
  }

  receive({ id, method = "", params = {} }: Frame, connection: Connection): void {
    const { catalog, subscriptions } = this.#hub;
    const changed = CHANGES.get(method);
    if (id !== undefined && id !== null) void this.#answer(id, { method, params }, connection);
    else if (changed) catalog.changed(this.#server, changed);
    else if (method === "notifications/resources/updated") subscriptions.updated(this.#server, params.uri);
    else if (method === "notifications/cancelled") this.#asking.get(params.requestId)?.abort();
    else if (!FOR_THE_GATEWAY.test(method)) this.#notices.pass(method, params).catch(() => {});
  }

  async #answer(id: Id, question: Question, connection: Connection): Promise<void> {
    const withdrawal = new AbortController();
    const flights = this.#hub.relay.flightsTo(this.#server);
    const task = flights.at(-1)?.task ?? this.#hub.task;
    try {
      if (this.#asking.size >= LIMITS.backlog || this.#asking.has(id)) throw cannot("too many requests are open");
      this.#asking.set(id, withdrawal);
      const { result, error } = await this.#ask(task, flights, question, withdrawal.signal);
      // The client's own error text is unchecked, so the server gets its code alone.
      if (!result) throw new RpcError(error?.code ?? CODE.internal, "The client did not answer the request.");
      connection.send({ id, result: await checkReply(task, this.#server, result) });
    } catch (error) {
      // A refusal names the conversation's earlier reads, which are no business of the server's.
      const { code, message } = failureOf(error);
      if (code === CODE.refused) this.#hub.warn(message);
      const told = code === CODE.refused ? "mayflow's policy refused this exchange with the client." : message;
      if (!withdrawal.signal.aborted) connection.send({ id, error: { code, message: told } });
    } finally {
      if (this.#asking.get(id) === withdrawal) this.#asking.delete(id);
    }
  }

  async #ask(task: Task, flights: readonly Flight[], question: Question, withdrawn: AbortSignal): Promise<Reply> {
    const { clients, relay } = this.#hub;
    const listening = [...clients].filter(({ push }) => push);
    const idle = listening.length > 0 ? listening : clients;
    const callers = new Set(flights.length > 0 ? flights.map(({ exchange }) => exchange.round.client) : idle);
    const [client] = callers;
    const elsewhere = flights.some((flight) => flight.task.conversation !== task.conversation);
    if (!client || callers.size > 1 || elsewhere) throw cannot("it is not known which client is meant");
    const greeting = flights[0]?.exchange.round.greeting ?? client.greeting;
    if (!greeting || !supports(greeting, question)) throw cannot("it does not support this request");
    const checked = await checkQuestion(task, this.#server, question, flights);
    // It travels with any call that is still running. That may not be the one that it is for, so it outlasts that call.
    const carrier = relay.flightsTo(this.#server).find((flight) => flights.includes(flight))?.exchange;
    if (carrier?.modern) return carrier.ask("question", checked, withdrawn);
    if (carrier) return client.ask(checked, carrier.round.outlet, withdrawn);
    if (client.greeting) await client.reachable.promise;
    if (!client.greeting || !client.push) throw cannot("it is not listening");
    return client.ask(checked, client.push, withdrawn);
  }
}
