/** A server's log lines and other notifications, labelled before a client hears them. */
import { setImmediate as afterReading } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { kernelOf } from "../../api/flow.ts";
import type { Exchange } from "./clients/exchange.ts";
import type { Flight } from "./flights.ts";
import type { Hub } from "./hub.ts";
import { type Fields, LIMITS, LOG_LEVELS, META } from "./protocol.ts";
import type { Server } from "./servers/server.ts";

const LOG = "notifications/message";

interface Notice {
  readonly method: string;
  readonly params: Fields;
  readonly hearer: Exchange;
}

/** Notices that arrived together, and the last to begin of the calls that they are checked with. */
interface Batch {
  readonly notices: Notice[];
  readonly newest: Flight | undefined;
}

const isLoudEnough = ({ level }: Fields, least: unknown): boolean =>
  LOG_LEVELS.indexOf(level as string) >= LOG_LEVELS.indexOf(least as string);

function wants({ modern, meta, round }: Exchange, method: string, params: Fields): boolean {
  if (!modern) return method !== LOG || isLoudEnough(params, round.client.logLevel);
  return method === LOG && meta[META.logLevel] !== undefined && isLoudEnough(params, meta[META.logLevel]);
}

export class Notices {
  readonly #hub: Hub;
  readonly #server: Server;
  #batch: Batch | undefined;
  #backlog = 0;

  constructor(hub: Hub, server: Server) {
    this.#hub = hub;
    this.#server = server;
  }

  /** The wire does not say which call a notice belongs to, so it must pass as part of every one that is running. */
  async pass(method: string, params: Fields): Promise<void> {
    if (this.#backlog >= LIMITS.backlog) return;
    const flights = this.#hub.relay.flightsTo(this.#server);
    if (flights.length === 0) return this.#passUnprompted(method, params);
    const hearer = flights.find(({ exchange }) => wants(exchange, method, params))?.exchange;
    if (!hearer) return;
    this.#backlog++;
    // A call that has begun since the batch did is not among those that check it.
    const batch = this.#batch && this.#batch.newest === flights.at(-1) ? this.#batch : this.#begin(flights);
    batch.notices.push({ method, params, hearer });
  }

  /** One check for each call serves the whole batch. Otherwise n calls that each log a line would take n² checks. */
  #begin(flights: readonly Flight[]): Batch {
    const batch: Batch = { notices: [], newest: flights.at(-1) };
    this.#batch = batch;
    const text = afterReading().then(() => {
      if (this.#batch === batch) this.#batch = undefined;
      return JSON.stringify(batch.notices.map(({ params }) => params));
    });
    const sent = Promise.all([text, ...flights.map((flight) => flight.passes(text))])
      .then(([, ...passed]) => {
        if (passed.every(Boolean))
          for (const { hearer, method, params } of batch.notices) hearer.notify(method, params);
      })
      .catch(() => {})
      .finally(() => {
        this.#backlog -= batch.notices.length;
      });
    for (const flight of flights) flight.answerAfter(sent);
    return batch;
  }

  /**
   * Many servers log as they start. Under the default label that would restrict a conversation before it began, so
   * such a message is dropped unless the policy says how to label it.
   */
  async #passUnprompted(method: string, params: Fields): Promise<void> {
    const { flow, task, clients } = this.#hub;
    const { rules, options: host } = kernelOf(flow);
    const server = this.#server.name;
    const isLog = method === LOG;
    const hearers = [...clients].filter(({ push, logLevel }) => push && (!isLog || isLoudEnough(params, logLevel)));
    const [own, byDefault] = [server, undefined].map((each) => rules.channelFor(each, "messages")?.returns);
    const wanted = host.observe || !isDeepStrictEqual(own, byDefault);
    if (!wanted || hearers.length === 0) return;
    this.#backlog++;
    const result = await task
      .call({ server, channel: "messages", args: { method: isLog ? method : "other" } }, () => params)
      .finally(() => this.#backlog--);
    if (result.ok && !result.rebuilt) for (const client of hearers) client.notify(method, params);
  }
}
