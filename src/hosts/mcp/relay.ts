/** The guarded call, for anything that goes to a server: `admit`, the server, `settle`. It decides nothing itself. */

import { resultText } from "../../api/agent-tools.ts";
import { portOf, type Task, type TaskCall } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import {
  type Admission,
  type Admitted,
  type Provenance,
  type Refusal,
  Reported,
  type Resume,
  rethrown,
  type Settled,
  type Ticket,
} from "../../kernel/port.ts";
import type { Exchange } from "./clients/exchange.ts";
import { type Destination, Flight } from "./flights.ts";
import type { Reply } from "./protocol.ts";
import { Stopped } from "./questions.ts";
import { unavailable } from "./servers/connection.ts";
import type { Server } from "./servers/server.ts";
import { type Shape, withoutRefusal } from "./shapes.ts";

export interface RelayOptions {
  readonly callTimeoutMs?: number;
  /** The client gets the result alone: no progress, log line or question. */
  readonly silent?: boolean;
  /** Puts an `ask` to the person, and tells whether they have answered. */
  askPerson(task: Task, exchange: Exchange, request: string): Promise<boolean>;
  /** Only observing: this is what would have stopped a call. */
  observed(refusal: Refusal): void;
}

/** A server's reply, and what its signed envelope says of it. */
export interface Answered extends Reply {
  readonly provenance?: Provenance;
}

function noAnswer(shape: Shape, { call }: Admitted, error: unknown): Reply {
  if (error instanceof Stopped) return error.refusal ? shape.refused(error.refusal) : shape.failed(error.message);
  if (!(error instanceof MayflowError) || error.code !== "server_unavailable") throw error;
  const advice = "The call may or may not have taken effect, and was not repeated.";
  return shape.failed(`mayflow: server "${call.server}" gave no answer: ${error.message}. ${advice}`);
}

export class Relay {
  readonly #task: Task;
  readonly #options: RelayOptions;
  readonly #flights: Set<Flight>;

  constructor(task: Task, options: RelayOptions, flights = new Set<Flight>()) {
    this.#task = task;
    this.#options = options;
    this.#flights = flights;
  }

  within(task: Task, options?: Partial<RelayOptions>): Relay {
    return new Relay(task, { ...this.#options, ...options }, this.#flights);
  }

  flightsTo(server: Server): Flight[] {
    return [...this.#flights].filter((flight) => flight.server === server);
  }

  async askPerson(exchange: Exchange, request: string): Promise<boolean> {
    return !this.#options.silent && (await this.#options.askPerson(this.#task, exchange, request)) && !exchange.over;
  }

  async admit(exchange: Exchange, call: TaskCall | Resume): Promise<Admission> {
    const admission = await this.#task.admit(call);
    if (admission.ok) {
      if (admission.observed) this.#options.observed(admission.observed);
      return admission;
    }
    const { request } = admission.refusal;
    return request && (await this.askPerson(exchange, request)) ? this.#task.admit({ resume: request }) : admission;
  }

  /** Runs an admitted call, and gives the client what `settle` lets it have. */
  async complete(admitted: Admitted, shape: Shape, run: () => Promise<Answered>): Promise<Reply> {
    let reply: Answered | undefined;
    let rest: Settled | undefined;
    let failure: unknown;
    const executed = await portOf(this.#task).execute(admitted, async (_args, emit) => {
      try {
        reply = await run();
      } catch (error) {
        failure = error;
        // Whether a call fails can tell of its arguments, so this too is labelled.
        return new Reported({ error: "no answer" });
      }
      const { result, error, provenance } = reply;
      if (result && shape.saysMore?.(result)) rest = await emit(null);
      return new Reported(result ? shape.outcome(result) : { error }, provenance);
    });
    const settled = rethrown(executed);
    if (!settled.ok) return shape.refused(settled.refusal);
    if (!reply) return noAnswer(shape, admitted, failure);
    const { result } = reply;
    if (!settled.rebuilt && (!rest || (rest.ok && !rest.rebuilt))) return withoutRefusal(reply);
    return result ? shape.rebuilt(settled, result) : shape.failed(resultText(settled));
  }

  /** Sends a request that has been admitted. Without its ticket, the client hears nothing that the server says meanwhile. */
  async fly(exchange: Exchange, destination: Destination, ticket?: Ticket): Promise<Reply> {
    if (exchange.over) throw unavailable("the call was cancelled");
    const flight = new Flight(exchange, destination.server, this.#task, this.#options.silent ? undefined : ticket);
    this.#flights.add(flight);
    try {
      return await flight.run(destination, this.#options.callTimeoutMs);
    } finally {
      // It is no longer running, so no later message waits for a ticket that is about to be settled.
      this.#flights.delete(flight);
      if (flight.ahead) await flight.ahead;
    }
  }
}
