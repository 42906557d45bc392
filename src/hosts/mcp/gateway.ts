/** One task's view of several MCP servers as one. It routes and translates; every decision is the kernel's. */
import { type Flow, kernelOf } from "../../api/flow.ts";
import type { Task } from "../../api/task.ts";
import { Catalog } from "./catalog.ts";
import type { Client, Service } from "./clients/client.ts";
import type { Exchange, Parked } from "./clients/exchange.ts";
import type { GatewayOptions, Hub } from "./hub.ts";
import { serveMethod } from "./methods.ts";
import { fleetOf } from "./open.ts";
import { ownToolNamed } from "./own-tools.ts";
import { CHANGING, type Greeting, LISTS, type ListKind, type Reply } from "./protocol.ts";
import { listenerFor } from "./server-messages.ts";
import type { Server } from "./servers/server.ts";
import { shownTool } from "./shown-tool.ts";
import { Subscriptions } from "./subscriptions.ts";

/** With one server there is nothing to offer without it, so it is waited for longer. */
const patienceFor = (servers: number): number => (servers > 1 ? 8000 : 30_000);
/** How often to look whether the policy has been reloaded, or a held definition accepted. */
const LOOK_MS = 1000;

export class Gateway implements Service {
  readonly hub: Hub;
  readonly parked: Parked = new Map();
  readonly warn: (message: string) => void;
  #opening: Promise<unknown> | undefined;
  #open = false;
  #watcher: NodeJS.Timeout | undefined;

  constructor(flow: Flow, task: Task, options: GatewayOptions, { servers, definitions } = fleetOf(flow, options)) {
    const { warn = () => {} } = options;
    const subscriptions = new Subscriptions();
    const catalog = new Catalog(servers, {
      definitions,
      patienceMs: options.startTimeoutMs ?? patienceFor(servers.length),
      isReserved: (name) => ownToolNamed(this.hub, name) !== undefined,
      onChange: (kind) => subscriptions.listChanged(LISTS[kind].capability),
      warn,
    });
    const kernel = kernelOf(flow);
    this.warn = warn;
    this.hub = { flow, kernel, task, options, servers, definitions, catalog, subscriptions, clients: new Set(), warn };
    for (const server of servers) {
      server.listener = listenerFor(this.hub, server);
      server.onStarted = () => this.#started(server);
    }
  }

  async serve(exchange: Exchange): Promise<Reply> {
    const { client, method, greeting } = exchange.round;
    // This comes first, since a server may ask for roots as soon as it starts.
    if (method === "initialize" && !exchange.modern) {
      client.greeting = greeting;
      this.hub.clients.add(client);
    }
    if (!this.#open && method !== "ping") await this.#opened(greeting);
    return serveMethod({ ...this.hub, exchange });
  }

  notified(method: string): void {
    if (method === "notifications/roots/list_changed") for (const server of this.hub.servers) server.notify(method);
  }

  leave(client: Client): void {
    this.hub.clients.delete(client);
    this.hub.subscriptions.remove(client);
  }

  /** The schema of a tool's arguments, as the client was shown it. */
  async inputSchemaOf(name: unknown, greeting: Greeting): Promise<unknown> {
    await this.#opened(greeting);
    const entry = await this.hub.catalog.find("tools", String(name), () => false);
    return entry && !entry.held ? shownTool(this.hub, entry).inputSchema : undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#watcher);
    for (const exchange of this.parked.values()) exchange.cancel();
    await Promise.all(this.hub.servers.map((server) => server.close()));
  }

  /** Servers start on the first request, since they must be told what its client can do. */
  #opened(greeting: Greeting): Promise<unknown> {
    const { servers, catalog, warn } = this.hub;
    const start = async (server: Server) => {
      server.greeting = greeting;
      // Read now, these first lists cannot quote a call.
      for (const kind of Object.keys(LISTS) as ListKind[]) void catalog.read(server, kind);
      await catalog.read(server, "tools");
      if (!server.welcome && !server.problem)
        warn(`Server "${server.name}" has not answered yet; going on without it.`);
    };
    this.#opening ??= Promise.all(servers.map(start)).then(() => {
      this.#open = true;
      this.#watch();
    });
    return this.#opening;
  }

  #started(server: Server): void {
    this.hub.subscriptions.restore(server);
    if (this.#open)
      for (const list of CHANGING) if (server.welcome?.capabilities[list]) this.hub.catalog.announce(server, list);
  }

  #watch(): void {
    const { flow, servers, definitions, catalog, subscriptions } = this.hub;
    let policy = flow.policy;
    const look = async () => {
      if (policy !== flow.policy) subscriptions.listChanged("tools");
      policy = flow.policy;
      for (const { server: name, kind } of await definitions.newlyAccepted()) {
        const server = servers.find((server) => server.name === name);
        if (!server || kind === "instructions" || kind === "extensions") continue;
        catalog.announce(server, kind === "launch" ? "tools" : kind);
      }
    };
    this.#watcher = setInterval(() => look().catch(() => {}), LOOK_MS).unref();
  }
}
