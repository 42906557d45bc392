/** One node: it listens, and on closing finishes the requests that it has begun. */
import { createServer, type ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { type Flow, kernelOf } from "../../api/flow.ts";
import type { GatewayOptions } from "../mcp/hub.ts";
import type { ServedOptions } from "../proxy/served.ts";
import { listen, originOf } from "../serving/listen.ts";
import { createApp } from "./app.ts";
import { authenticator } from "./authenticator.ts";
import { type JwtOptions, jwtVerifier } from "./jwt.ts";
import { Metrics } from "./metrics.ts";
import { notify, type Webhook } from "./webhook.ts";

export interface Listening {
  readonly port: number;
  readonly host?: string;
  readonly url?: string;
  readonly rate?: number;
}

export interface ServiceOptions extends Listening {
  readonly jwt?: JwtOptions;
  readonly webhook?: Webhook;
  /** The MCP servers to offer at /mcp. */
  readonly gateway?: GatewayOptions;
  /** The model's API to guard. */
  readonly proxy?: ServedOptions;
}

export interface Service {
  /** Where it listens. */
  readonly address: string;
  /** Where people reach it. */
  readonly url: string;
  /** Leaves the flow open. */
  close(): Promise<void>;
}

const DEFAULT_RATE = 1000;
const GRACE = 10_000;

export async function startService(flow: Flow, options: ServiceOptions): Promise<Service> {
  const { host = "127.0.0.1", port, rate = DEFAULT_RATE, jwt, webhook } = options;
  const kernel = kernelOf(flow);
  const metrics = new Metrics();
  kernel.onRecords((records) => metrics.countRecords(records));
  const identify = authenticator(kernel, jwt && (await jwtVerifier(jwt)));
  const mcp =
    options.gateway && (await import("./mcp.ts")).mcpEndpoint(flow, options.gateway, options.url ?? originOf(host));
  const proxy = options.proxy && (await import("../proxy/served.ts")).servedProxy(kernel, options.proxy, () => url);
  const listener = getRequestListener(
    createApp({ kernel, metrics, identify, rate, url: options.url, mcp: mcp?.fetch, proxy }).fetch,
  );
  const stopping = new AbortController();
  const answering = new Set<ServerResponse>();
  // Longer than a load balancer keeps an idle connection, so that it never writes to one that is being closed.
  const server = createServer({ keepAliveTimeout: 65_000, requestTimeout: 60_000 }, (request, response) => {
    if (stopping.signal.aborted) response.setHeader("connection", "close");
    // A GET changes nothing, and may be a stream that never ends.
    if (request.method !== "GET") answering.add(response.once("close", () => answering.delete(response)));
    return listener(request, response);
  });
  const address = await listen(server, port, host);
  const url: string = options.url ?? address;
  const notifying = webhook && notify({ kernel, metrics, url }, webhook, stopping.signal);

  async function close(): Promise<void> {
    stopping.abort();
    server.close();
    for (const deadline = Date.now() + GRACE; answering.size + metrics.inFlight > 0 && Date.now() < deadline; )
      await sleep(20);
    server.closeAllConnections();
    proxy?.close();
    await Promise.all([notifying, mcp?.close()]);
  }
  return { address, url, close };
}
