/** One configured server, across crashes and restarts, with the differences between revisions smoothed over. */
import { RpcError, reasonOf, unavailable } from "../failures.ts";
import type { Flight } from "../flight.ts";
import { CODE, type Fields, fieldsOf, type Greeting, META, MODERN, NO_CLIENT, type Reply } from "../protocol.ts";
import { atMost } from "../wait.ts";
import { loginCommand, type ServerConfig } from "./config.ts";
import { Connection, type Listener, type Pending, type RequestOptions } from "./connection.ts";
import { envelope, handshake, type Welcome } from "./handshake.ts";
import { launch } from "./local.ts";

export interface ServerOptions {
  /** The state folder, which holds the logins of remote servers. */
  readonly state?: string;
  /** Let it write to this process's standard error, where no label follows its words. */
  readonly serverStderr?: boolean;
  /** Tells the operator. A message quotes nothing that a server or a model wrote. */
  readonly warn?: (message: string) => void;
  /** Throws if the server may not be started as it is now configured. */
  readonly beforeLaunch?: (config: ServerConfig) => Promise<void>;
}

/** Long enough for a package runner to download the server first. */
const HANDSHAKE_MS = 120_000;
const LONGEST_PAUSE_MS = 60_000;

export class Server {
  readonly name: string;
  readonly config: ServerConfig;
  greeting: Greeting = NO_CLIENT;
  /** Set while the server is running. Each start makes a new one. */
  welcome: Welcome | undefined;
  /** Why it is not running. */
  problem: string | undefined;
  /** It has been sent a call, so what it now says of itself may quote a conversation. */
  hasBeenCalled = false;
  /** The calls that are running, in the order that they began. */
  readonly flights = new Set<Flight>();
  /** How many calls it may be running that no flight labels: look-ups, and those given up, which need never end. */
  unlabelled = 0;
  listener: Listener = {
    notified() {},
    asked: () => Promise.reject(new RpcError(CODE.unknownMethod, "No client is connected.")),
  };
  onStarted: () => void = () => {};

  readonly #options: ServerOptions;
  #connection: Connection | undefined;
  #starting: Promise<Welcome> | undefined;
  #closed = false;
  #wroteGarbage = false;
  #failures = 0;
  /** These two are by the monotonic clock: the time of day may be set back. */
  #startedAt = 0;
  #retryAt = 0;
  #logLevel: string | undefined;
  #needsLogin: (() => boolean) | undefined;

  constructor(config: ServerConfig, options: ServerOptions = {}) {
    this.name = config.name;
    this.config = config;
    this.#options = options;
  }

  get needsLogin(): boolean {
    return this.#needsLogin !== undefined;
  }

  /** One line for a status report. */
  get status(): string {
    const garbage = this.#wroteGarbage ? "; it wrote output that is not MCP" : "";
    if (this.welcome) return `running${garbage}`;
    return `${this.problem ? `not running: ${this.problem}` : "it has not answered yet"}${garbage}`;
  }

  /** Starts it unless it is running. After repeated failures it is left alone for a while, for longer each time. */
  start(): Promise<Welcome> {
    if (this.welcome) return Promise.resolve(this.welcome);
    const pointless = this.#needsLogin ? this.#needsLogin() : performance.now() < this.#retryAt;
    if (this.#closed || pointless) return Promise.reject(unavailable(this.problem ?? "it was closed"));
    this.#starting ??= this.#start().finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }

  /** `params` are in the legacy form. A modern server is also told who asks, by default the first client. */
  request(method: string, params: Fields, options?: RequestOptions, asker: Greeting = this.greeting): Pending {
    if (!this.#connection || !this.welcome) throw unavailable(this.problem ?? "it has not started");
    if (!this.welcome.modern) return this.#connection.request(method, params, options);
    const _meta = { [META.logLevel]: this.#logLevel, ...fieldsOf(params._meta), ...envelope(asker) };
    return this.#connection.request(method, { ...params, _meta }, options);
  }

  /** A request of the gateway's own, which is given up after a minute. */
  async ask(method: string, params: Fields): Promise<Reply> {
    return this.request(method, params, { timeout: { ms: 60_000, reason: `it did not answer ${method} in time` } })
      .reply;
  }

  /** The same, where the answer does not matter. */
  tell(method: string, params: Fields): void {
    this.ask(method, params).catch(() => {});
  }

  notify(method: string): void {
    if (this.welcome && !this.welcome.modern) this.#connection?.send({ method });
  }

  setLogLevel(level: string | undefined = this.#logLevel): void {
    this.#logLevel = level;
    if (level && this.welcome?.capabilities.logging && !this.welcome.modern) this.tell("logging/setLevel", { level });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.closed("the gateway is closing");
  }

  async #start(): Promise<Welcome> {
    // Nothing has been started yet, so a refusal here earns no pause.
    await this.#options.beforeLaunch?.(this.config).catch((error) => {
      this.problem = reasonOf(error);
      throw error;
    });
    try {
      const probe = this.greeting.version === MODERN;
      // Some legacy servers exit on any first request but `initialize`.
      this.welcome = await this.#connect(probe).catch((error) => {
        if (probe && "command" in this.config && performance.now() - this.#startedAt < HANDSHAKE_MS)
          return this.#connect(false);
        throw error;
      });
    } catch (error) {
      throw unavailable(this.#failed(reasonOf(error)));
    }
    this.problem = undefined;
    this.unlabelled = 0;
    this.setLogLevel();
    this.onStarted();
    return this.welcome;
  }

  async #connect(probe: boolean): Promise<Welcome> {
    if (this.#closed) throw unavailable("the gateway is closing");
    this.#startedAt = performance.now();
    this.#needsLogin = undefined;
    const connection = new Connection({
      listener: () => this.listener,
      garbage: () => {
        if (!this.#wroteGarbage)
          this.#options.warn?.(`Server "${this.name}" wrote output that is not MCP; it is ignored.`);
        this.#wroteGarbage = true;
      },
      closed: (reason, needsLogin) => {
        if (connection !== this.#connection) return;
        this.#needsLogin = needsLogin;
        if (this.welcome) this.#failed(reason);
      },
    });
    this.#connection = connection;
    try {
      connection.link =
        "command" in this.config
          ? await launch(this.config, connection, this.#options.serverStderr)
          : await (await import("./remote.ts")).connect(this.config, connection, this.#options.state);
      if (connection.ended) await connection.link.close();
      const welcome = await atMost(HANDSHAKE_MS, handshake(connection, this.greeting, probe));
      if (!welcome || connection.ended) throw unavailable(connection.ended ?? "it never answered");
      return welcome;
    } catch (error) {
      void connection.closed(reasonOf(error));
      throw error;
    }
  }

  #failed(cause: string): string {
    const reason = this.#needsLogin ? `${cause}: run \`${loginCommand(this.config, this.#options.state)}\`` : cause;
    const repeated = reason === this.problem;
    this.welcome = undefined;
    this.problem = reason;
    if (performance.now() - this.#startedAt > LONGEST_PAUSE_MS + HANDSHAKE_MS) this.#failures = 0;
    this.#retryAt = performance.now() + Math.min(500 * (2 ** this.#failures++ - 1), LONGEST_PAUSE_MS);
    if (!this.#closed && !repeated) this.#options.warn?.(`Server "${this.name}" is not running: ${reason}.`);
    return reason;
  }
}
