/** One configured server, across crashes and restarts, with the differences between revisions smoothed over. */
import { MayflowError } from "../../../core/errors.ts";
import { CODE, type Fields, type Frame, fieldsOf, META, MODERN, type Reply } from "../protocol.ts";
import { atMost } from "../wait.ts";
import { loginCommand, type ServerConfig } from "./config.ts";
import { Connection, type LinkOptions, type Pending, type RequestOptions, unavailable } from "./connection.ts";
import { envelope, type Greeting, handshake, NO_CLIENT, type Welcome } from "./handshake.ts";

export interface ServerOptions extends LinkOptions {
  /** Tells the operator. The text is the gateway's own. */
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
  onMessage: (frame: Frame, connection: Connection) => void = ({ id }, connection) => {
    if (id !== undefined)
      connection.send({ id, error: { code: CODE.unknownMethod, message: "No client is connected." } });
  };
  onStarted: () => void = () => {};
  onEnded: () => void = () => {};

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

  /** A request of the gateway's own, which is given up after `ms`. */
  async ask(method: string, params: Fields, ms = 60_000): Promise<Reply> {
    const pending = this.request(method, params);
    const reply = await atMost(ms, pending.reply);
    if (!reply) pending.cancel(`it did not answer ${method} in time`);
    return pending.reply;
  }

  notify(method: string): void {
    if (this.welcome && !this.welcome.modern) this.#connection?.send({ method });
  }

  setLogLevel(level: string | undefined = this.#logLevel): void {
    this.#logLevel = level;
    if (!level || this.welcome?.modern || !this.welcome?.capabilities.logging) return;
    this.ask("logging/setLevel", { level }).catch(() => {});
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.close("the gateway is closing");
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
    this.setLogLevel();
    this.onStarted();
    return this.welcome;
  }

  async #connect(probe: boolean): Promise<Welcome> {
    if (this.#closed) throw unavailable("the gateway is closing");
    this.#startedAt = performance.now();
    this.#needsLogin = undefined;
    const connection = new Connection({
      message: (frame, from) => this.onMessage(frame, from),
      garbage: () => {
        if (!this.#wroteGarbage)
          this.#options.warn?.(`Server "${this.name}" wrote output that is not MCP; it is ignored.`);
        this.#wroteGarbage = true;
      },
      closed: (reason, needsLogin) => {
        if (connection !== this.#connection) return;
        this.#needsLogin = needsLogin;
        this.onEnded();
        if (this.welcome) this.#failed(reason);
      },
    });
    this.#connection = connection;
    try {
      await connection.open(this.config, this.#options);
      const welcome = await atMost(HANDSHAKE_MS, handshake(connection, this.greeting, probe));
      if (!welcome || connection.ended) throw unavailable(connection.ended ?? "it never answered");
      return welcome;
    } catch (error) {
      void connection.close(reasonOf(error));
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

/** Only mayflow's own errors are known to quote nothing. */
export const reasonOf = (error: unknown): string =>
  error instanceof MayflowError ? error.message : `an unexpected ${(error as Error)?.name ?? "failure"} occurred`;
