/**
 * One network namespace for all of a conversation's commands, whose only ways out are here. Ports that its servers
 * open are forwarded to this machine's loopback. This machine's own ports appear inside, and each use of one is asked for.
 */
import { mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { smallText, unlessRefused } from "../../packs/paths.ts";
import type { Confinement } from "./confinement.ts";
import type { Namespace } from "./open-namespace.ts";
import { portsFolder, servedFrom } from "./pages.ts";

/** Whether this socket may be connected there. A port of this machine has the host `localhost`. */
type MayConnect = (host: string, port: number, socket: Socket) => Promise<boolean>;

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

function pipeInto(from: Socket, to: Socket): void {
  from.allowHalfOpen = true;
  from.on("error", () => {}).on("close", () => (from.readableEnded ? to.end() : to.destroy()));
  from.pipe(to);
}

function couple(one: Socket, other: Socket | undefined): void {
  if (!other || one.destroyed) return void [one.destroy(), other?.destroy()];
  pipeInto(one, other);
  pipeInto(other, one);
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

export type Network = Awaited<ReturnType<typeof openNetwork>>;

export async function openNetwork(
  namespace: Namespace,
  state: string,
  confinement: Confinement,
  broker: (socket: Socket) => void,
) {
  const marks = portsFolder(state);
  mkdirSync(marks, { recursive: true });
  const isForwarded = (port: number): boolean => servedFrom(state, port) !== undefined;
  // Another conversation's server would answer with data under that conversation's label.
  const mayConnect: MayConnect = async (host, port, socket) =>
    !(host === "localhost" && isForwarded(port)) && confinement.mayConnect(host, port, socket);

  async function listenInside(port: number, accept: (socket: Socket) => unknown): Promise<Server | undefined> {
    return (await namespace.listen(LOOPBACK, port))?.on("connection", (socket) =>
      accept(Object.assign(socket, { allowHalfOpen: true }).on("error", () => {})),
    );
  }

  let proxy: Promise<Server> | undefined;
  const toProxy = async (socket: Socket) => {
    proxy ??= httpProxy(mayConnect);
    (await proxy).emit("connection", socket);
  };
  const portOf = (server?: Server) => ((server as Server).address() as AddressInfo).port;
  const ports = { proxy: portOf(await listenInside(0, toProxy)), broker: portOf(await listenInside(0, broker)) };
  const [mirrors, forwards] = [new Map<number, Server | undefined>(), new Map<number, Server>()];

  function forward(port: number, host: string): Server {
    const mark = join(marks, `${port}`);
    const noteAnswer = () => unlessRefused(() => utimesSync(mark, new Date(), new Date()));
    const server = createServer({ allowHalfOpen: true }, async (socket) => {
      socket.on("error", () => {});
      couple(socket, (await namespace.connect(host, port))?.on("data", noteAnswer));
    });
    server.once("listening", () => writeFileSync(mark, `${process.pid} ${confinement.conversation.project}`));
    return server.on("error", () => forwards.delete(port)).listen(port, LOOPBACK);
  }

  async function followServers(): Promise<void> {
    const ours = 2 + [...mirrors.values()].filter(Boolean).length;
    const [outside, inside] = await Promise.all([listening(process.pid), listening(namespace.pid, ours)]);
    for (const [port, server] of forwards) {
      if (inside.has(port)) continue;
      server.close();
      outside.delete(port);
      forwards.delete(port);
      rmSync(join(marks, `${port}`), { force: true });
    }
    for (const [port, server] of mirrors) {
      inside.delete(port);
      if (outside.has(port) && !isForwarded(port)) continue;
      server?.close();
      mirrors.delete(port);
    }
    for (const [port, host] of inside) {
      if (!outside.has(port) && !forwards.has(port) && !Object.values(ports).includes(port))
        forwards.set(port, forward(port, host));
    }
    for (const [port, host] of outside) {
      if (inside.has(port) || mirrors.has(port) || isForwarded(port)) continue;
      const accept = async (socket: Socket) =>
        couple(socket, (await mayConnect("localhost", port, socket)) ? connect(port, host) : undefined);
      mirrors.set(port, await listenInside(port, accept));
    }
  }

  let [refreshed, polled] = [Promise.resolve(), ""];

  /** Makes the ports on each side follow the servers that are running on the other. */
  function refresh(): Promise<void> {
    refreshed = refreshed.then(followServers);
    return refreshed;
  }

  /** `refresh`, if a socket has been opened or closed inside, or some seconds have passed. */
  async function poll(): Promise<void> {
    const now = `${socketCounts(namespace.pid)} ${Math.floor(Date.now() / 5000)}`;
    if (now !== polled) await refresh();
    polled = now;
  }

  // With these arguments `nsenter` runs a program inside the namespace.
  const entry = [`--target=${namespace.pid}`, "--user", "--net", "--preserve-credentials", "--"];
  return { ports, entry, refresh, poll, isForwarding: () => forwards.size > 0 };
}
