/** Which handler answers which method, in which revisions. A method that is not here reaches no server. */
import type { Exchange } from "./clients/exchange.ts";
import { type Hub, hasCallers } from "./hub.ts";
import { CODE, type Fields, fieldsOf, LOG_LEVELS, META, MODERN, type Reply, RpcError } from "./protocol.ts";
import { complete, getPrompt, listDefinitions, listResources, readResource, subscribe } from "./resources.ts";
import { ownIdentity } from "./servers/handshake.ts";
import { CHANGING } from "./subscriptions.ts";
import { callTool, listTools } from "./tool-requests.ts";
import { capabilitiesOf, instructionsOf } from "./welcome.ts";

type Handler = (hub: Hub, exchange: Exchange) => Promise<Reply>;

const DONE: Reply = { result: {} };
const unknownMethod = () => new RpcError(CODE.unknownMethod, "Method not found.");

const needing =
  (capability: string, handler: Handler): Handler =>
  (hub, exchange) => {
    // A client that was promised the capability while a server was starting may still use it.
    const promised = (!exchange.modern && !hasCallers(hub)) || capabilitiesOf(hub)[capability];
    return promised ? handler(hub, exchange) : Promise.reject(unknownMethod());
  };

const introduction = async (hub: Hub) => ({
  capabilities: capabilitiesOf(hub),
  instructions: await instructionsOf(hub),
});

async function initialize(hub: Hub, { round: { client, greeting } }: Exchange): Promise<Reply> {
  const result = { protocolVersion: greeting.version, serverInfo: ownIdentity(), ...(await introduction(hub)) };
  const notify = (method: string, params?: Fields) => client.notify(method, params);
  hub.subscriptions.add(client, {
    lists: CHANGING.filter((list) => result.capabilities[list]),
    uris: new Map(),
    notify,
  });
  return { result };
}

async function setLogLevel(hub: Hub, { round: { client, params } }: Exchange): Promise<Reply> {
  const level = LOG_LEVELS.find((level) => level === params.level);
  if (!level) throw new RpcError(CODE.invalidParams, `The level must be one of: ${LOG_LEVELS.join(", ")}.`);
  client.logLevel = level;
  // Servers say all that any client wants, and each client is told what it asked for.
  const lowest = LOG_LEVELS.find((level) => [...hub.clients].some(({ logLevel }) => logLevel === level));
  for (const server of hub.servers) server.setLogLevel(lowest ?? level);
  return DONE;
}

/** Answers only when it is cancelled. */
async function listen(hub: Hub, exchange: Exchange): Promise<Reply> {
  const wanted = fieldsOf(exchange.round.params.notifications);
  const _meta = { [META.subscription]: exchange.round.id };
  const capabilities = capabilitiesOf(hub);
  const lists = CHANGING.filter((list) => wanted[`${list}ListChanged`] === true && capabilities[list]);
  let acknowledged = false;
  const notify = (method: string, params?: Fields) => acknowledged && exchange.notify(method, { ...params, _meta });
  const cancelled = new Promise<void>((resolve) => (exchange.over ? resolve() : exchange.onCancel.add(resolve)));
  hub.subscriptions.add(exchange, { lists, uris: new Map(), notify });

  const notifications: Fields = Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true]));
  const uris: unknown[] = [];
  for (const uri of capabilities.resources && Array.isArray(wanted.resourceSubscriptions)
    ? wanted.resourceSubscriptions
    : []) {
    if (!exchange.over && (await subscribe(hub, exchange, exchange, uri).catch(() => undefined))?.result)
      uris.push(uri);
  }
  if (uris.length > 0) notifications.resourceSubscriptions = uris;
  acknowledged = true;
  notify("notifications/subscriptions/acknowledged", { notifications });
  await cancelled;
  hub.subscriptions.remove(exchange);
  return DONE;
}

const SHARED: Record<string, Handler> = {
  "tools/call": callTool,
  "tools/list": listTools,
  "prompts/list": needing("prompts", (hub) => listDefinitions(hub, "prompts")),
  "prompts/get": needing("prompts", getPrompt),
  "resources/list": needing("resources", listResources),
  "resources/templates/list": needing("resources", (hub) => listDefinitions(hub, "resourceTemplates")),
  "resources/read": needing("resources", readResource),
  "completion/complete": needing("completions", complete),
};

const MODERN_METHODS = new Map<string, Handler>(
  Object.entries({
    ...SHARED,
    "server/discover": async (hub) => ({
      result: { supportedVersions: [MODERN], ...(await introduction(hub)), _meta: { [META.server]: ownIdentity() } },
    }),
    "subscriptions/listen": listen,
  } satisfies Record<string, Handler>),
);

const LEGACY_METHODS = new Map<string, Handler>(
  Object.entries({
    ...SHARED,
    initialize,
    ping: async () => DONE,
    "logging/setLevel": setLogLevel,
    "resources/subscribe": needing("resources", (hub, exchange) =>
      subscribe(hub, exchange, exchange.round.client, exchange.round.params.uri),
    ),
    "resources/unsubscribe": async ({ subscriptions }, { round }) => {
      subscriptions.unsubscribe(round.client, String(round.params.uri));
      return DONE;
    },
  } satisfies Record<string, Handler>),
);

export function serveMethod(hub: Hub, exchange: Exchange): Promise<Reply> {
  const handler = (exchange.modern ? MODERN_METHODS : LEGACY_METHODS).get(exchange.round.method);
  return handler ? handler(hub, exchange) : Promise.reject(unknownMethod());
}
