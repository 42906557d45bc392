/** What a server says of its own accord: notices of change, log lines, and requests to the client. */
import { setImmediate as afterReading } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Exchange } from "./clients/exchange.ts";
import { notAsked, RpcError, Stopped } from "./failures.ts";
import { checkQuestion, checkReply, type Flight, passes } from "./flight.ts";
import type { Hub } from "./hub.ts";
import { CHANGING, CODE, type Fields, LIMITS, LOG_LEVELS, META, missingCapability, type Question } from "./protocol.ts";
import type { Listener } from "./servers/connection.ts";
import type { Server } from "./servers/server.ts";

const LOG = "notifications/message";
const FOR_THE_GATEWAY = /^notifications\/(subscriptions|tasks)\b/;

/** Notices that arrived together, and the last to begin of the calls that they are checked with. */
interface Batch {
  readonly notices: { readonly method: string; readonly params: Fields; readonly hearer: Exchange }[];
  readonly newest: Flight | undefined;
}

const isLoudEnough = (method: string, { level }: Fields, least: unknown): boolean =>
  method !== LOG || LOG_LEVELS.indexOf(level as string) >= LOG_LEVELS.indexOf(least as string);

function wants({ modern, meta, round }: Exchange, method: string, params: Fields): boolean {
  if (!modern) return isLoudEnough(method, params, round.client.logLevel);
  return method === LOG && meta[META.logLevel] !== undefined && isLoudEnough(method, params, meta[META.logLevel]);
}

/**
 * Many servers log as they start. Under the default label that would restrict a conversation before it began, so
 * such a message is dropped unless the policy says how to label it.
 */
async function passUnprompted({ kernel, task, clients }: Hub, server: string, method: string, params: Fields) {
  const hearers = [...clients].filter(({ push, logLevel }) => push && isLoudEnough(method, params, logLevel));
  const [own, byDefault] = [server, undefined].map((each) => kernel.rules.channelFor(each, "messages")?.returns);
  if (hearers.length === 0 || (!kernel.options.observe && isDeepStrictEqual(own, byDefault))) return;
  const args = { method: method === LOG ? method : "other" };
  const result = await task.call({ server, channel: "messages", args }, () => params);
  if (result.ok && !result.rebuilt) for (const client of hearers) client.notify(method, params);
}

/** Gives the function that passes on a server's notices, each labelled before a client hears it. */
function noticesOf(hub: Hub, server: Server) {
  let open: Batch | undefined;
  let backlog = 0;

  /** One check for each call serves the whole batch. Otherwise n calls that each log a line would take n² checks. */
  function beginBatch(flights: readonly Flight[]): Batch {
    const batch: Batch = { notices: [], newest: flights.at(-1) };
    const text = afterReading().then(() => {
      if (open === batch) open = undefined;
      return JSON.stringify(batch.notices.map(({ params }) => params));
    });
    const sent = Promise.all([text, ...flights.map((flight) => passes(flight, text))])
      .then(([, ...passed]) => {
        if (passed.every(Boolean))
          for (const { hearer, method, params } of batch.notices) hearer.notify(method, params);
      })
      .catch(() => {})
      .finally(() => (backlog -= batch.notices.length));
    for (const flight of flights) flight.ahead = sent;
    return batch;
  }

  // The wire does not say which call a notice belongs to, so it must pass as part of every one that is running.
  return async (method: string, params: Fields): Promise<void> => {
    const flights = [...server.flights];
    const hearer = flights.find(({ exchange }) => wants(exchange, method, params))?.exchange;
    if (backlog >= LIMITS.backlog || server.unlabelled > 0 || (flights.length > 0 && !hearer)) return;
    backlog++;
    if (!hearer) return passUnprompted(hub, server.name, method, params).finally(() => backlog--);
    // A call that has begun since the batch did is not among those that check it.
    if (!open || open.newest !== flights.at(-1)) open = beginBatch(flights);
    open.notices.push({ method, params, hearer });
  };
}

/** Puts a legacy server's question to the one client that it can be meant for, and gives the checked answer. */
async function askClient(hub: Hub, server: Server, question: Question, withdrawn: AbortSignal): Promise<Fields> {
  const flights = [...server.flights];
  const task = flights.at(-1)?.task ?? hub.task;
  const listening = [...hub.clients].filter(({ push }) => push);
  const idle = listening.length > 0 ? listening : hub.clients;
  const [client, another] = new Set(flights.length > 0 ? flights.map(({ exchange }) => exchange.round.client) : idle);
  const elsewhere = flights.some((flight) => flight.task.conversation !== task.conversation);
  if (!client || another || elsewhere) throw notAsked("it is not known which client is meant");
  const greeting = flights[0]?.exchange.round.greeting ?? client.greeting;
  if (!greeting || missingCapability(greeting, question)) throw notAsked("it does not support this request");
  const checked = await checkQuestion(task, server.name, question, flights);
  // It travels with any call that is still running. That may not be the one that it is for, so it outlasts that call.
  const carrier = flights.find((flight) => server.flights.has(flight))?.exchange;
  if (!carrier && client.greeting) await client.reachable.promise;
  const outlet = carrier ? carrier.round.outlet : client.greeting && client.push;
  if (!outlet) throw notAsked("it is not listening");
  const { result, error } = await (carrier?.modern
    ? carrier.ask("question", checked, withdrawn)
    : client.ask(checked, outlet, withdrawn));
  // The client's own error text is unchecked, so the server gets its code alone.
  if (!result) throw new RpcError(error?.code ?? CODE.internal, "The client did not answer the request.");
  return checkReply(task, server.name, result);
}

export function listenerFor(hub: Hub, server: Server): Listener {
  const passNotice = noticesOf(hub, server);
  return {
    notified(method, params) {
      const changed = CHANGING.find((list) => method === `notifications/${list}/list_changed`);
      if (changed) hub.catalog.changed(server, changed);
      else if (method === "notifications/resources/updated") hub.subscriptions.updated(server, params.uri);
      else if (!FOR_THE_GATEWAY.test(method)) passNotice(method, params).catch(() => {});
    },
    asked: (question, withdrawn) =>
      askClient(hub, server, question, withdrawn).catch((error) => {
        if (!(error instanceof Stopped)) throw error;
        // A refusal names the conversation's earlier reads, which are no business of the server's.
        hub.warn(error.message);
        throw new RpcError(CODE.refused, "mayflow's policy refused this exchange with the client.");
      }),
  };
}
