/** One task's view of several MCP servers as one. It routes and translates; every decision is the runtime's. */
import type { Flow } from "../../api/flow.ts";
import type { Task } from "../../api/task.ts";
import { askPerson } from "./ask-person.ts";
import { Catalog } from "./catalog.ts";
import type { Client, Service } from "./clients/client.ts";
import type { Caller, Exchange, Parked } from "./clients/exchange.ts";
import type { Definitions } from "./definitions.ts";
import type { GatewayOptions, Hub } from "./hub.ts";
import { serveMethod } from "./methods.ts";
import { fleetOf } from "./open.ts";
import { isOwnName, ownTools } from "./own-tools.ts";
import { LISTS, type Reply } from "./protocol.ts";
import { Relay } from "./relay.ts";
import { ServerMessages } from "./server-messages.ts";
import type { Greeting } from "./servers/handshake.ts";
import type { Server } from "./servers/server.ts";
import { shownTool } from "./shown-tool.ts";
import { CHANGING, Subscriptions } from "./subscriptions.ts";

/** With one server there is nothing to offer without it, so it is waited for longer. */
const patienceFor = (servers: number): number => (servers > 1 ? 8000 : 30_000);
/** How often to look whether the policy has been reloaded, or a held definition accepted. */
const LOOK_MS = 1000;

export class Gateway implements Hub, Service {
  readonly flow: Flow;
  readonly task: Task;
  readonly options: GatewayOptions;
  readonly servers: readonly Server[];
  readonly definitions: Definitions;
  readonly catalog: Catalog;
  readonly relay: Relay;
  readonly subscriptions = new Subscriptions();
  readonly clients = new Set<Caller>();
  readonly parked: Parked = new Map();
  readonly warn: (message: string) => void;
  #opening: Promise<unknown> | undefined;
  #open = false;
  #watcher: NodeJS.Timeout | undefined;

  constructor(flow: Flow, task: Task, options: GatewayOptions, { servers, definitions } = fleetOf(flow, options)) {
    const { warn = () => {} } = options;
    this.flow = flow;
    this.task = task;
    this.options = options;
    this.warn = warn;
    this.definitions = definitions;
    this.servers = servers;
    this.catalog = new Catalog(this.servers, {
      definitions: this.definitions,
      patienceMs: options.startTimeoutMs ?? patienceFor(this.servers.length),
      isReserved: (name) => isOwnName(name) && ownTools(this).some((tool) => tool.name === name),
      onChange: (kind) => this.subscriptions.listChanged(LISTS[kind].capability),
      warn,
    });
    this.relay = new Relay(task, {
      callTimeoutMs: options.callTimeoutMs,
      askPerson: async (task, exchange, request) =>
        options.approveInClient === true && askPerson(flow, task, exchange, request),
      observed: ({ tool, code, decision }) =>
        warn(`OBSERVING: ${tool} ran, but would have been stopped (${code}, decision ${decision}).`),
    });
    for (const server of this.servers) {
      const messages = new ServerMessages(this, server);
      server.onMessage = (frame, connection) => messages.receive(frame, connection);
      server.onEnded = () => messages.withdrawQuestions();
      server.onStarted = () => this.#started(server);
    }
  }

  serve(exchange: Exchange): Promise<Reply> {
    const { client, method, greeting } = exchange.round;
    // This comes first, since a server may ask for roots as soon as it starts.
    if (method === "initialize" && !exchange.modern) {
      client.greeting = greeting;
      this.clients.add(client);
    }
    const ready = this.#open || method === "ping";
    return ready ? serveMethod(this, exchange) : this.#opened(greeting).then(() => serveMethod(this, exchange));
  }

  notified(method: string): void {
    if (method === "notifications/roots/list_changed") for (const server of this.servers) server.notify(method);
  }

  leave(client: Client): void {
    this.clients.delete(client);
    this.subscriptions.remove(client);
  }

  /** The schema of a tool's arguments, as the client was shown it. */
  async inputSchemaOf(name: unknown, greeting: Greeting): Promise<unknown> {
    await this.#opened(greeting);
    const entry = this.catalog.current("tools", String(name));
    return entry && shownTool(this, entry).inputSchema;
  }

  async close(): Promise<void> {
    clearInterval(this.#watcher);
    for (const exchange of this.parked.values()) exchange.cancel();
    await Promise.all(this.servers.map((server) => server.close()));
  }

  /** Servers start on the first request, since they must be told what its client can do. */
  #opened(greeting: Greeting): Promise<unknown> {
    this.#opening ??= Promise.all(
      this.servers.map(async (server) => {
        server.greeting = greeting;
        const tools = this.catalog.read(server, "tools");
        // Read now, these first lists cannot quote a call.
        for (const kind of ["prompts", "resourceTemplates"] as const) void this.catalog.read(server, kind);
        await tools;
        if (!server.welcome && !server.problem)
          this.warn(`Server "${server.name}" has not answered yet; going on without it.`);
      }),
    ).then(() => {
      this.#open = true;
      this.#watch();
    });
    return this.#opening;
  }

  #started(server: Server): void {
    this.subscriptions.restore(server);
    if (this.#open)
      for (const list of CHANGING) if (server.welcome?.capabilities[list]) this.catalog.announce(server, list);
  }

  #watch(): void {
    let policy = this.flow.policy;
    const look = async () => {
      if (policy !== this.flow.policy) this.subscriptions.listChanged("tools");
      policy = this.flow.policy;
      for (const { server: name, kind } of await this.definitions.newlyAccepted()) {
        const server = this.servers.find((server) => server.name === name);
        if (server && kind !== "instructions") this.catalog.announce(server, kind === "launch" ? "tools" : kind);
      }
    };
    this.#watcher = setInterval(() => look().catch(() => {}), LOOK_MS).unref();
  }
}
