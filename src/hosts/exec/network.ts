/**
 * One network namespace for all of a conversation's commands, whose only ways out are here. Ports that its servers
 * open are forwarded to this machine's loopback. This machine's own ports appear inside, and each use of one is asked for.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { MayflowError } from "../../core/errors.ts";
import { smallText } from "../../packs/paths.ts";
import { packagePath } from "../../policy/package.ts";
import type { Order } from "./namespace.ts";
import { isAlive } from "./running.ts";

/** Whether this socket may be connected there. A port of this machine has the host `localhost`. */
export type MayConnect = (host: string, port: number, socket: Socket) => Promise<boolean>;

const LOOPBACK = "127.0.0.1";
const LISTENER = /^ *\d+: (0{8}|0100007F|0{32}|0{24}01000000|0{16}FFFF00000100007F):(\w{4}) \S+ 0A /gm;

/** How many sockets a process's namespace has. Unlike the tables themselves, this is quick to read. */
const socketCounts = (pid: number): number[] =>
  ["sockstat6", "sockstat"].map((name) =>
    Number(/^TCP6?: inuse (\d+)/m.exec(smallText(`/proc/${pid}/net/${name}`) ?? "")?.[1] ?? 0),
  );

/** The ports that can be reached on loopback in a process's namespace, each with its address. `ours` are not wanted. */
async function listening(pid: number, ours = 0): Promise<Map<number, string>> {
  const counts = socketCounts(pid);
  const tables = ["tcp6", "tcp"].map((name, i) =>
    counts[i] === (i === 0 ? 0 : ours) ? "" : readFile(`/proc/${pid}/net/${name}`, "utf8"),
  );
  const found = [...(await Promise.all(tables)).join("").matchAll(LISTENER)];
  return new Map(
    found.map(([, at = "", port = ""]) => [Number.parseInt(port, 16), /^0{24}01/.test(at) ? "::1" : LOOPBACK]),
  );
}

function couple(one: Socket, other: Socket | undefined): void {
  if (!other || one.destroyed) return void [one.destroy(), other?.destroy()];
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.on("error", () => {}).on("close", () => (from.readableEnded ? to.end() : to.destroy()));
    from.pipe(to);
  }
}

/** The library's proxy is slow to load, and most commands connect nowhere. */
async function httpProxy(mayConnect: MayConnect): Promise<Server> {
  const [{ createHttpProxyServer }, parent, { createResolvedAddressGuard }] = await Promise.all([
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js"),
  ]);
  return createHttpProxyServer({
    parentProxy: parent.resolveParentProxy(),
    // A name is looked up only once it is allowed, and may not then lead back to this machine.
    lookupFor: createResolvedAddressGuard().lookupFor,
    filter(port, spelt, socket) {
      const host = parent.isValidHost(spelt) && parent.canonicalizeHost(spelt);
      const isLocal = host && /^(127\.[\d.]+|0\.0\.0\.0|::1?|::ffff:(7f|0:|127\.|0\.).*|(.*\.)?localhost)$/.test(host);
      return host ? mayConnect(isLocal ? "localhost" : host, port, socket as Socket) : false;
    },
  });
}

export class Network {
  /** The ports inside at which the proxy and the broker listen. */
  readonly ports = { proxy: 0, broker: 0 };
  readonly #mayConnect: MayConnect;
  /** Holds a file for each port that any conversation forwards. */
  readonly #forwardedFolder: string;
  readonly #answers = new Map<number, (handle: unknown) => void>();
  readonly #mirrors = new Map<number, Server | undefined>();
  readonly #forwards = new Map<number, Server>();
  readonly #holder: ChildProcess;
  readonly #started: Promise<number>;
  #orders = 0;
  #polled = "";
  #refreshed: Promise<unknown> = Promise.resolve();

  constructor(state: string, mayConnect: MayConnect, broker: (socket: Socket) => void, onLost: () => void) {
    this.#forwardedFolder = join(state, "exec", "ports");
    mkdirSync(this.#forwardedFolder, { recursive: true });
    // Another conversation's server would answer with data under that conversation's label.
    this.#mayConnect = async (host, port, socket) =>
      !(host === "localhost" && this.#isForwarded(port)) && mayConnect(host, port, socket);
    const words = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", process.execPath];
    this.#holder = spawn("bwrap", [...words, packagePath("dist/exec-namespace.cjs")], {
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#holder.on("message", ({ id }: Order, handle) => this.#answers.get(id)?.(handle));
    this.#started = this.#start(broker, onLost);
  }

  async #start(broker: (socket: Socket) => void, onLost: () => void): Promise<number> {
    const complaint = text(this.#holder.stderr as Socket);
    const [first] = await Promise.race([once(this.#holder, "message"), once(this.#holder, "exit")]).catch(() => []);
    if (!first?.pid) {
      const cause = (await complaint).trim() || "bubblewrap (bwrap) is not installed";
      throw new MayflowError("not_confined", `The sandbox cannot start: ${cause}. Run "mayflow doctor".`);
    }
    this.#holder.on("exit", onLost);
    let proxy: Promise<Server> | undefined;
    const toProxy = async (socket: Socket) => {
      proxy ??= httpProxy(this.#mayConnect);
      (await proxy).emit("connection", socket);
    };
    const portOf = (server?: Server) => ((server as Server).address() as AddressInfo).port;
    this.ports.proxy = portOf(await this.#listenInside(0, toProxy));
    this.ports.broker = portOf(await this.#listenInside(0, broker));
    return first.pid;
  }

  /** The arguments with which `nsenter` runs a program inside the namespace. */
  async entry(): Promise<string[]> {
    return [`--target=${await this.#started}`, "--user", "--net", "--preserve-credentials", "--"];
  }

  #order<T>(kind: Order["kind"], host: string, port: number): Promise<T | undefined> {
    const id = this.#orders++;
    this.#holder.send({ id, kind, host, port } satisfies Order);
    return new Promise<T | undefined>((resolve) => this.#answers.set(id, resolve as () => void)).finally(() =>
      this.#answers.delete(id),
    );
  }

  async #listenInside(port: number, accept: (socket: Socket) => unknown): Promise<Server | undefined> {
    const server = await this.#order<Server>("listen", LOOPBACK, port);
    return server?.on("connection", (socket) =>
      accept(Object.assign(socket, { allowHalfOpen: true }).on("error", () => {})),
    );
  }

  #isForwarded(port: number): boolean {
    return isAlive(Number(smallText(join(this.#forwardedFolder, `${port}`))));
  }

  #forward(port: number, host: string): Server {
    const mark = join(this.#forwardedFolder, `${port}`);
    const server = createServer({ allowHalfOpen: true }, async (socket) =>
      couple(
        socket.on("error", () => {}),
        await this.#order<Socket>("connect", host, port),
      ),
    );
    server.once("listening", () => writeFileSync(mark, `${process.pid}`));
    return server.on("error", () => this.#forwards.delete(port)).listen(port, LOOPBACK);
  }

  async #refresh(): Promise<void> {
    const ours = 2 + [...this.#mirrors.values()].filter(Boolean).length;
    const [outside, inside] = await Promise.all([listening(process.pid), listening(await this.#started, ours)]);
    for (const [port, server] of this.#forwards) {
      if (inside.has(port)) continue;
      server.close();
      outside.delete(port);
      this.#forwards.delete(port);
      rmSync(join(this.#forwardedFolder, `${port}`), { force: true });
    }
    for (const [port, server] of this.#mirrors) {
      inside.delete(port);
      if (outside.has(port) && !this.#isForwarded(port)) continue;
      server?.close();
      this.#mirrors.delete(port);
    }
    for (const [port, host] of inside) {
      if (!outside.has(port) && !this.#forwards.has(port) && !Object.values(this.ports).includes(port))
        this.#forwards.set(port, this.#forward(port, host));
    }
    for (const [port, host] of outside) {
      if (inside.has(port) || this.#mirrors.has(port) || this.#isForwarded(port)) continue;
      const accept = async (socket: Socket) =>
        couple(socket, (await this.#mayConnect("localhost", port, socket)) ? connect(port, host) : undefined);
      this.#mirrors.set(port, await this.#listenInside(port, accept));
    }
  }

  get isForwarding(): boolean {
    return this.#forwards.size > 0;
  }

  /** `refresh`, if a socket has been opened or closed inside, or some seconds have passed. */
  async poll(): Promise<void> {
    const now = `${socketCounts(await this.#started)} ${Math.floor(Date.now() / 5000)}`;
    if (now !== this.#polled) await this.refresh();
    this.#polled = now;
  }

  /** Makes the ports on each side follow the servers that are running on the other. */
  refresh(): Promise<unknown> {
    this.#refreshed = this.#refreshed.then(() => this.#refresh());
    return this.#refreshed;
  }
}
